//! Chooses whom to follow.

use serde::{Deserialize, Serialize};

use super::track::Observation;
use crate::shape::Rect;

/// Which faces are looked for and reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The narrowest face that is sure to be found, in pixels. Once found, a face may shrink.
    pub min_face: f32,
    /// Only faces whose centre lies here, in pixels of the upright picture.
    pub region: Option<Rect>,
    /// At most this many at once. Those already followed stay; a free place goes to the largest.
    pub max_faces: Option<usize>,
    /// Only the largest face of the moment.
    pub largest: bool,
}

impl Default for Selection {
    fn default() -> Self {
        Self {
            min_face: 64.0,
            region: None,
            max_faces: None,
            largest: false,
        }
    }
}

impl Selection {
    /// Only the largest face.
    pub fn only_largest() -> Self {
        Self {
            largest: true,
            ..Self::default()
        }
    }
    /// Keeps the chosen observations. `followed` has the tracks that were chosen in the last frame.
    pub fn apply(&self, observations: &mut Vec<Observation>, followed: &[u64]) {
        // Two faces of nearly one size must not take turns, and with `max_faces` a newcomer waits.
        let loyalty = if self.largest { 1.3 } else { 1e6 };
        let claim = |observation: &Observation| {
            observation.fit.shape.bounds().area()
                * if followed.contains(&observation.track) {
                    loyalty
                } else {
                    1.0
                }
        };
        observations.retain(|observation| {
            self.region
                .is_none_or(|region| region.contains(observation.fit.shape.bounds().centre()))
        });
        if let Some(most) = self.largest.then_some(1).or(self.max_faces) {
            observations.sort_by(|one, other| claim(other).total_cmp(&claim(one)));
            observations.truncate(most);
        }
        // Newcomers are numbered from left to right.
        let left = |observation: &Observation| observation.fit.shape.bounds().min.x;
        observations.sort_by(|one, other| left(one).total_cmp(&left(other)));
    }
}
