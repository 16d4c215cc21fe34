//! Takes a stretch of a live source as each person's neutral face.

use std::ops::Range;
use std::time::Duration;

use facstream_core::jpml::OutputSpec;
use facstream_core::measure::{FaceRecord, FrameRecord};
use facstream_core::temporal::baseline::offsets_of_neutral;
use tokio::sync::oneshot;

use crate::pipeline::neutral::Offsets;

/// How long "set neutral now" looks.
pub const LOOK: Duration = Duration::from_secs(1);
/// Bounds the memory that a long stretch takes.
const MOST_FACES: usize = 10_000;

pub struct Sampling {
    span: Range<Duration>,
    faces: Vec<FaceRecord>,
    /// Those who wait to hear how many people were set.
    pub askers: Vec<oneshot::Sender<usize>>,
}

impl Sampling {
    pub fn new(span: Range<Duration>) -> Self {
        Self {
            span,
            faces: Vec::new(),
            askers: Vec::new(),
        }
    }

    /// Takes a frame, and says whether the stretch is over.
    pub fn take(&mut self, record: &FrameRecord) -> bool {
        if self.span.contains(&record.time) && self.faces.len() < MOST_FACES {
            self.faces.extend_from_slice(&record.faces);
        }
        record.time >= self.span.end
    }

    pub fn finish(self, spec: &OutputSpec) -> Offsets {
        let offsets = offsets_of_neutral(spec, self.faces);
        for asker in self.askers {
            asker.send(offsets.len()).ok();
        }
        offsets
    }
}
