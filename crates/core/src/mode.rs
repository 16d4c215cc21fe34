//! Whether analysis may look ahead.

use crate::facs::Au;
use crate::jpml::OutputSpec;

/// How a video is analysed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// As `facstream analyze` does it. A new face is followed backwards, and the neutral face and
    /// the smoothing look ahead, so results come about 4.4 s of video late.
    #[default]
    Recording,
    /// As `facstream analyze --causal` does it: each frame is judged at once, from itself and those
    /// before it.
    ///
    /// Probabilities are not smoothed, and an AU counts as present a few frames after the onset of
    /// its event. Every eye closure reads as AU43; only its event tells a blink from it.
    Causal,
}

impl Mode {
    /// Whether a frame's reading tells if it is part of a blink.
    #[doc(hidden)]
    pub fn marks_blinks(self, spec: &OutputSpec) -> bool {
        self == Self::Recording && spec.aus().any(|(_, au)| au == Au::EYES_CLOSED)
    }
}
