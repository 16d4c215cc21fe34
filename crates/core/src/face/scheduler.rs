//! Plans each face search of a video: where to look, and for which roll.

use super::change::Changes;
use super::model::FaceModels;
use super::search::{Effort, Search};
use super::validator::Fit;
use crate::image::Picture;
use crate::shape::Rect;

/// Every so many searches, the whole picture is scanned and not only what has changed.
const WHOLE_EVERY: usize = 6;

/// A tracker's wish for a search.
pub struct Request {
    /// Whether even the parts that have not changed must be scanned.
    pub(super) whole: bool,
    /// The faces that are already followed.
    pub(super) known: Vec<Rect>,
}

/// Searches the frames of one video.
pub struct DetectionScheduler {
    min_width: f32,
    changes: Changes,
    searches: usize,
    /// The roll of the faces that were last found on their side or upside down.
    turned: Option<f32>,
}

impl DetectionScheduler {
    /// A scheduler for faces at least `min_width` pixels wide.
    pub fn new(min_width: f32) -> Self {
        Self {
            min_width,
            changes: Changes::default(),
            searches: 0,
            turned: None,
        }
    }

    /// The faces in `picture` that the request does not know of.
    pub fn search(&mut self, model: FaceModels, picture: &Picture, request: &Request) -> Vec<Fit> {
        let changed = self.changes.take(picture, &request.known);
        let is_due = self.searches.is_multiple_of(WHOLE_EVERY);
        let whole = request.whole || is_due;
        let search = Search {
            region: if whole {
                Rect::of_size(picture.size())
            } else {
                changed
            },
            min_width: self.min_width,
            // The roll alternates between whole scans too.
            effort: Effort::Quick {
                clockwise: (self.searches + self.searches / WHOLE_EVERY).is_multiple_of(2),
                rolled_from: if whole { 1.5 } else { 3.0 },
            },
        };
        self.searches += 1;
        let mut found = search.run(model, picture, &request.known);
        if is_due && found.is_empty() && request.known.is_empty() {
            let Some((roll, found)) = search.other_ways_up(model, picture) else {
                return found;
            };
            self.turned = Some(roll);
            return found;
        }
        if let Some(roll) = self.turned {
            let upright = found.iter().map(|fit| fit.shape.bounds());
            let known: Vec<Rect> = request.known.iter().copied().chain(upright).collect();
            let effort = Effort::Turned(roll);
            found.extend(Search { effort, ..search }.run(model, picture, &known));
        }
        found
    }
}
