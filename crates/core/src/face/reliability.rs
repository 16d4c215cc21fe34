//! Decides whether a fit is good enough to measure AUs on.

use serde::{Deserialize, Serialize};

use super::validator::Fit;
use crate::image::Picture;
use crate::shape::{Rect, inner_landmarks};

/// Below this width in pixels, an eyelid is less than a pixel.
const MIN_WIDTH: f32 = 36.0;
/// In degrees. The training faces end at about these angles.
const MAX_YAW: f32 = 45.0;
const MAX_PITCH: f32 = 40.0;
/// Log odds of being covered, above which a face is not measured.
const OCCLUDED: f32 = 1.0;
/// Of the 49 inner landmarks.
const MAX_OUTSIDE: usize = 4;

/// Why a face has no AUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    LostFit,
    OutOfPicture,
    TooSmall,
    TurnedAway,
    Covered,
}

impl Reason {
    /// The name in output files.
    pub fn name(self) -> &'static str {
        match self {
            Self::LostFit => "lost_fit",
            Self::OutOfPicture => "out_of_picture",
            Self::TooSmall => "too_small",
            Self::TurnedAway => "turned_away",
            Self::Covered => "covered",
        }
    }

    /// What is wrong with `fit`, if anything. The `last` frame's reason ends only with some margin,
    /// so that a face at a limit does not flicker.
    #[doc(hidden)]
    pub fn against(fit: &Fit, picture: &Picture, last: Option<Self>) -> Option<Self> {
        let margin = |reason, margin: f32| if last == Some(reason) { margin } else { 0.0 };
        let frame = Rect::of_size(picture.size());
        let turn = (fit.pose.yaw.abs() - MAX_YAW).max(fit.pose.pitch.abs() - MAX_PITCH);
        let faults = [
            (Self::LostFit, fit.on_face < margin(Self::LostFit, 1.5)),
            (
                Self::OutOfPicture,
                inner_landmarks()
                    .filter(|&landmark| !frame.contains(fit.shape[landmark]))
                    .count()
                    > MAX_OUTSIDE,
            ),
            (
                Self::TooSmall,
                fit.shape.bounds().size().x < MIN_WIDTH + margin(Self::TooSmall, 2.0),
            ),
            (Self::TurnedAway, turn > -margin(Self::TurnedAway, 3.0)),
            (Self::Covered, fit.occluded > OCCLUDED),
        ];
        faults
            .into_iter()
            .find_map(|(reason, holds)| holds.then_some(reason))
    }
}
