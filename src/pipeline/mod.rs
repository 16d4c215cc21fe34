//! Wires the stages together.
//!
//! A recording passes through three threads, joined by bounded queues: GStreamer decodes, the
//! caller's thread measures, and a third interprets and writes. A full queue blocks, so no frame is
//! dropped and memory stays flat.

pub mod inputs;
mod interpreting;
mod measuring;
pub mod neutral;
mod recording;
mod stills;
mod tables;
mod writing;

use std::time::Instant;

pub use interpreting::Basis;
pub use measuring::measure_video;
pub use recording::analyze_recording;
pub use stills::{StillCounts, analyze_stills};
pub use writing::RunWriter;

use crate::export::run::Settings;
use crate::export::scores::Header;
use crate::jpml::StoredModel;
use crate::video::ReadOptions;

/// What every input of one call is analysed with.
pub struct Job<'a> {
    pub model: &'a StoredModel,
    pub settings: Settings,
    pub reading: ReadOptions<'a>,
}

impl Job<'_> {
    /// What the scores of this job are.
    pub fn header(&self) -> Header {
        Header {
            model: self.model.checksum.clone(),
            meaning: self.model.model.meaning.clone(),
        }
    }
}

/// Runs `work` in a span, and adds the seconds that it took to `total`.
fn timed<T>(span: tracing::Span, total: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = span.in_scope(work);
    *total += start.elapsed().as_secs_f64();
    result
}
