//! Where messages go. Each outlet reads its own bounded queue on its own thread.

pub mod console;
pub mod lines;
pub mod lsl;
pub mod osc;
pub mod webhook;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};

use super::message::{Body, Message};

const QUEUE: usize = 4096;
/// Frames fill only this much of a queue. That keeps room for events, which are not repeated.
const ROOM_FOR_FRAMES: usize = 256;
/// At the end, the outlets get this long to send what is left.
const DRAINING: Duration = Duration::from_secs(3);

type Messages = Receiver<Arc<Message>>;

/// The outlets of one call.
pub struct Outlets {
    all: Vec<Outlet>,
    blocks: bool,
}

struct Outlet {
    name: &'static str,
    wants: fn(&Body) -> bool,
    queue: Sender<Arc<Message>>,
    lost: Arc<AtomicU64>,
    /// Disconnected once the thread has ended.
    running: Receiver<()>,
}

impl Outlets {
    /// With `blocks`, a slow outlet slows the sources down and loses nothing.
    pub fn new(blocks: bool) -> Self {
        Self {
            all: Vec::new(),
            blocks,
        }
    }

    /// Starts a thread that gets each message which it `wants`.
    pub(super) fn add(
        &mut self,
        name: &'static str,
        wants: fn(&Body) -> bool,
        consume: impl FnOnce(Messages) + Send + 'static,
    ) {
        let ((queue, messages), (alive, running)) = (bounded(QUEUE), bounded(0));
        std::thread::spawn(move || {
            consume(messages);
            drop(alive);
        });
        self.all.push(Outlet {
            name,
            wants,
            queue,
            lost: Arc::default(),
            running,
        });
    }

    pub(super) fn send(&self, message: &Arc<Message>) {
        let is_frame = matches!(message.body, Body::Frame { .. });
        for outlet in self
            .all
            .iter()
            .filter(|outlet| (outlet.wants)(&message.body))
        {
            let is_backed_up = is_frame && outlet.queue.len() >= ROOM_FOR_FRAMES;
            if self.blocks {
                outlet.queue.send(message.clone()).ok();
            } else if is_backed_up
                || matches!(
                    outlet.queue.try_send(message.clone()),
                    Err(TrySendError::Full(_))
                )
            {
                outlet.lost.fetch_add(1, Ordering::Relaxed);
            }
        }
    }

    /// Each outlet's running count of the messages that it had no room for.
    pub(super) fn losses(&self) -> Vec<(&'static str, Arc<AtomicU64>)> {
        self.all
            .iter()
            .map(|outlet| (outlet.name, outlet.lost.clone()))
            .collect()
    }

    /// Lets the outlets finish, and names those that lost messages, with the count.
    pub fn close(self) -> Vec<(&'static str, u64)> {
        let deadline = Instant::now() + DRAINING;
        let closing: Vec<_> = self
            .all
            .into_iter()
            .map(
                |Outlet {
                     name,
                     lost,
                     running,
                     ..
                 }| (name, lost, running),
            )
            .collect();
        let lost = |(name, lost, running): (_, Arc<AtomicU64>, Receiver<()>)| {
            let is_stuck = if self.blocks {
                running.recv().is_ok()
            } else {
                running
                    .recv_deadline(deadline)
                    .is_err_and(|error| error.is_timeout())
            };
            // One that is stuck holds at least the message that it is stuck on.
            Some((name, lost.load(Ordering::Relaxed) + u64::from(is_stuck)))
                .filter(|(_, lost)| *lost > 0)
        };
        closing.into_iter().filter_map(lost).collect()
    }
}
