//! Sends one source's messages to every outlet.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::message::{Body, Message, Moment};
use super::outlets::Outlets;
use super::status::Status;

#[derive(Clone, Copy)]
pub struct Publisher<'a> {
    pub status: &'a Arc<Status>,
    pub outlets: &'a Outlets,
}

impl Publisher<'_> {
    pub fn publish(&self, at: Moment, body: Body) -> Arc<Message> {
        let message = Arc::new(Message {
            body,
            source: self.status.clone(),
            at,
        });
        self.outlets.send(&message);
        message
    }

    pub fn notice(&self, text: impl Display) {
        self.tell(text, false);
    }

    /// Tells of something that makes the program end with status 1.
    pub fn failure(&self, text: impl Display) {
        self.status.has_failed.store(true, Ordering::Relaxed);
        self.tell(text, true);
    }

    fn tell(&self, text: impl Display, is_failure: bool) {
        self.publish(
            Moment::new(Duration::ZERO, Instant::now()),
            Body::Notice {
                text: text.to_string(),
                is_failure,
            },
        );
    }
}
