//! Watches live sources and hands what it sees to people, files and other programs.
//!
//! Each source has a thread that tracks, scores and interprets every frame at once, and another
//! that searches for new faces. Each output has a thread of its own behind a bounded queue, so a
//! slow one loses messages and never holds up analysis.

mod alerts;
pub mod dashboard;
mod message;
mod monitor;

pub mod outlets;
mod publisher;
mod recorder;
mod searcher;
mod slots;
mod status;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use facstream_core::engine::Analyzer;
use facstream_core::rules::Rule;
use facstream_core::schema::Schema;
pub use status::Status;

use crate::video::live::{FeedOptions, Source};

/// How every source of one call is watched.
pub struct Plan<'a> {
    pub analyzer: Analyzer,
    /// The values of a face in messages.
    pub schema: Arc<Schema>,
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
            scope.spawn(move || {
                monitor::run(source, publisher::Publisher { status, outlets }, plan)
            });
        }
    });
}
