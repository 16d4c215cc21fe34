//! Watches live sources and hands what it sees to people, files and other programs.
//!
//! Each source has a thread that tracks, scores and interprets every frame at once, and another
//! that searches for new faces. Each output has a thread of its own behind a bounded queue, so a
//! slow one loses messages and never holds up analysis.

mod alerts;
pub mod dashboard;
mod message;
mod monitor;
mod neutral;
pub mod outlets;
mod recorder;
mod searcher;
mod slots;
mod status;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use facstream_core::jpml::StoredModel;
use facstream_core::rules::Rule;
use facstream_store::interpreting::Basis;
use facstream_store::run::Settings;
pub use status::Status;

use crate::pipeline::neutral::Offsets;
use crate::video::live::{FeedOptions, Source};

/// How every source of one call is watched.
pub struct Plan<'a> {
    pub model: &'a StoredModel,
    pub settings: Settings,
    pub basis: Basis,
    /// The neutral faces that are known from the start.
    pub neutral: Offsets,
    pub alerts: Vec<Rule>,
    pub feed: FeedOptions,
    /// Where the runs go, if they are kept.
    pub out: Option<PathBuf>,
    /// The length of each run's folder, in media time.
    pub part: Duration,
    /// A source is left once its frames reach this time.
    pub duration: Option<Duration>,
    pub stop: &'a AtomicBool,
}

/// Watches the sources until all have ended or `plan.stop` is set. What failed has been told to
/// the outlets, and is marked in its source's status.
pub fn watch(
    sources: &[Source],
    statuses: &[Arc<Status>],
    plan: &Plan,
    outlets: &outlets::Outlets,
) {
    std::thread::scope(|scope| {
        for (source, status) in sources.iter().zip(statuses) {
            scope.spawn(move || monitor::run(source, message::Publisher { status, outlets }, plan));
        }
    });
}
