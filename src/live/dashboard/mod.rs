//! The web server of `--serve`: a page for people, and events, metrics and health for programs.
//!
//! Pictures are pulled, one per request, so none is encoded while nobody looks.

mod guard;
mod metrics;
mod page;
mod routes;

use std::collections::VecDeque;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use facstream_core::facs::Au;
use facstream_core::schema::Schema;
use metrics::Metrics;
use tokio::sync::{broadcast, watch};

use super::Status;
use super::message::{Body, Message};
use super::outlets::Outlets;

/// A viewer that falls this many messages behind skips ahead.
const VIEWER_QUEUE: usize = 256;
const LOG_LINES: usize = 50;

/// What the handlers share.
struct Shared {
    sources: Vec<Arc<Status>>,
    aus: Vec<Au>,
    token: Option<String>,
    messages: broadcast::Sender<Arc<Message>>,
    board: watch::Sender<Board>,
    metrics: Metrics,
}

/// What a viewer who comes late must still see.
#[derive(Default)]
struct Board {
    active_alerts: Vec<Arc<Message>>,
    /// The newest is first.
    log: VecDeque<(jiff::Timestamp, String)>,
}

/// Starts serving, and returns the address. Add it last, so that it knows the other outlets.
pub fn add(
    outlets: &mut Outlets,
    address: SocketAddr,
    token: Option<String>,
    sources: &[Arc<Status>],
    schema: &Schema,
) -> Result<SocketAddr> {
    let listener = TcpListener::bind(address).with_context(|| {
        format!("cannot listen on {address}, so give --serve another port or address")
    })?;
    let address = listener.local_addr()?;
    listener.set_nonblocking(true)?;
    let shared = Arc::new(Shared {
        sources: sources.to_vec(),
        aus: schema.aus.clone(),
        token,
        messages: broadcast::Sender::new(VIEWER_QUEUE),
        board: watch::Sender::default(),
        metrics: Metrics::new(outlets.losses()),
    });
    // One thread encodes pictures, however many people look.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(1)
        .enable_all()
        .build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let server = axum::serve(
        axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true))),
        routes::router(shared.clone()),
    );
    std::thread::spawn(move || runtime.block_on(server.into_future()));
    outlets.add(
        "dashboard",
        |_| true,
        move |messages| {
            messages
                .into_iter()
                .for_each(|message| shared.take(message))
        },
    );
    Ok(address)
}

impl Shared {
    fn take(&self, message: Arc<Message>) {
        self.metrics.observe(&message);
        if let Some(sentence) = message.sentence() {
            self.board
                .send_modify(|board| board.take(&message, sentence));
        }
        if message.body.is_for_programs() {
            // This fails only while nobody listens.
            self.messages.send(message).ok();
        }
    }
}

impl Board {
    fn take(&mut self, message: &Arc<Message>, sentence: String) {
        self.log.push_front((jiff::Timestamp::now(), sentence));
        self.log.truncate(LOG_LINES);
        if let Body::Alert {
            name, face, active, ..
        } = &message.body
        {
            self.active_alerts.retain(|other| {
                let is_same = matches!(&other.body, Body::Alert { name: theirs, face: whose, .. } if (theirs, whose) == (name, face));
                !(is_same && Arc::ptr_eq(&other.source, &message.source))
            });
            self.active_alerts.extend(active.then(|| message.clone()));
        }
    }
}
