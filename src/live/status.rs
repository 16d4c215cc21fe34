//! What other threads may know of a source, and ask of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crossbeam_channel::{Receiver, Sender, bounded};
use facstream_core::measure::FaceRecord;
use facstream_core::temporal::Reading;
use tokio::sync::oneshot;

use crate::video::live::{LiveFrame, Source};

const MOST_REQUESTS: usize = 32;

/// The running counts of one source.
pub struct Status {
    pub name: String,
    pub label: String,
    pub is_up: AtomicBool,
    /// Whether the source was given up, or some of its results could not be stored.
    pub has_failed: AtomicBool,
    pub frames: AtomicU64,
    pub dropped: Arc<AtomicU64>,
    pub gaps: AtomicU64,
    pub(super) requests: (Sender<Request>, Receiver<Request>),
}

/// Answered at the source's next frame.
pub(super) enum Request {
    Picture(oneshot::Sender<Shot>),
    /// The answer is the count of people whose neutral face was set.
    Neutral(oneshot::Sender<usize>),
}

/// A frame and what was seen in it.
pub(super) struct Shot {
    pub frame: Arc<LiveFrame>,
    pub faces: Vec<FaceRecord>,
    pub readings: Vec<Option<Reading>>,
}

impl Status {
    pub fn new(source: &Source) -> Arc<Self> {
        Arc::new(Self {
            name: source.name.clone(),
            label: source.label.clone(),
            is_up: false.into(),
            has_failed: false.into(),
            frames: 0.into(),
            dropped: Arc::default(),
            gaps: 0.into(),
            requests: bounded(MOST_REQUESTS),
        })
    }
}
