//! What an engine is built from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::Vec2;

use super::{Error, Rect};
use crate::face::search::MAX_FACES;
use crate::face::select::Selection;
use crate::facs::Au;
use crate::mode::Mode;
use crate::shape;

/// How to analyse. The defaults are those of `facstream analyze`.
///
/// Later versions may add fields, so end a literal with `..Settings::default()`.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub mode: Mode,
    /// A model file from `facstream train`, in place of the built-in model.
    pub model: Option<PathBuf>,
    /// The narrowest face to look for, in pixels, from [`Self::LEAST_MIN_FACE`]. Less is slower.
    pub min_face: u16,
    /// Follow at most this many faces at once. Those already followed stay, and a free
    /// place goes to the largest.
    pub max_faces: Option<usize>,
    /// Follow only the largest face of the moment, whatever [`Self::max_faces`] says.
    pub largest: bool,
    /// Follow only faces whose centre is in this box.
    pub region: Option<Rect>,
    pub neutral: Neutral,
    /// The probability from which an AU is present, above 0 and below 1. Other AUs keep the model's.
    pub thresholds: BTreeMap<Au, f32>,
}

/// What is taken for each person's neutral face.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Neutral {
    /// It is estimated as the video runs, so that a low brow or a deep fold is not an AU.
    #[default]
    Auto,
    /// Scores are taken as they are.
    Off,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            model: None,
            min_face: Selection::default().min_face as u16,
            max_faces: None,
            largest: false,
            region: None,
            neutral: Neutral::default(),
            thresholds: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The least value of [`Self::min_face`].
    pub const LEAST_MIN_FACE: u16 = 32;
    /// With more faces than this at once, a frame is [crowded](facstream::FrameResult::crowded).
    pub const MOST_FACES: usize = MAX_FACES;

    /// Fails unless every setting is in range, for a model that scores `aus`.
    pub(super) fn check(&self, aus: &[Au]) -> Result<(), Error> {
        let refuse = |fault: String| Err(Error::Settings(fault));
        if self.min_face < Self::LEAST_MIN_FACE {
            return refuse(format!(
                "min_face is {}; the least is {}",
                self.min_face,
                Self::LEAST_MIN_FACE
            ));
        }
        if self.max_faces == Some(0) {
            return refuse("max_faces is 0; None stands for no limit".to_owned());
        }
        if let Some(Rect {
            x,
            y,
            width,
            height,
        }) = self.region
            && !((x + y + width + height).is_finite() && width.min(height) > 0.0)
        {
            return refuse("the region must be finite, with a width and height above 0".to_owned());
        }
        for (au, &probability) in &self.thresholds {
            if !aus.contains(au) {
                return refuse(format!(
                    "there is a threshold for {au}, which the model does not score"
                ));
            }
            if !(0.0 < probability && probability < 1.0) {
                return refuse(format!(
                    "the threshold for {au} is {probability}; it must be above 0 and below 1"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn selection(&self) -> Selection {
        Selection {
            min_face: self.min_face.into(),
            region: self.region.map(
                |Rect {
                     x,
                     y,
                     width,
                     height,
                 }| shape::Rect {
                    min: Vec2::new(x, y),
                    max: Vec2::new(x + width, y + height),
                },
            ),
            max_faces: self.max_faces,
            largest: self.largest,
        }
    }
}
