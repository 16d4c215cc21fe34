//! The first half of analysis: from pixels to landmarks and raw scores.
//!
//! # Method
//!
//! A [`Tracker`] follows the faces, a [`Selection`] chooses among them, a [`Reidentifier`] numbers them,
//! and the [`Model`] scores each one that is reliable.
//!
//! # Conventions
//!
//! A [`FrameRecord`] holds all that the second half needs, so a run can be interpreted again without
//! its video. Frames' times must increase.
//!
//! # Limits
//!
//! In a recording, a frame waits up to 0.6 s so that a new face can be followed backwards. Without
//! that wait, a face is reported from the search that finds it.

use std::time::Duration;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::face::model::FaceModels;
use crate::face::pose::Pose;
use crate::face::reidentifier::Reidentifier;
use crate::face::reliability::Reason;
use crate::face::scheduler::DetectionScheduler;
use crate::face::select::Selection;
use crate::face::track::Observation;
use crate::face::tracker::{PARALLEL_FACES, Tracker};
use crate::image::{Frame, Picture};
use crate::jpml::Model;
use crate::linear::sigmoid;
use crate::mode::Mode;
use crate::shape::Shape;

/// What was measured in one frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrameRecord {
    /// From 0.
    pub index: u64,
    /// Since the first frame.
    pub time: Duration,
    /// In order of their numbers.
    pub faces: Vec<FaceRecord>,
}

/// What was measured on one face.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaceRecord {
    /// The person's number.
    pub number: u32,
    /// False where the face was found anew, as after a scene cut.
    pub continued: bool,
    /// From 0 to 1: how sure it is that the landmarks sit on a face.
    pub confidence: f32,
    pub pose: Pose,
    pub shape: Shape,
    /// The model's raw scores, or why there are none.
    pub scores: Result<Vec<f32>, Reason>,
}

impl FaceRecord {
    fn new(
        model: &Model,
        picture: &Picture,
        observation: Observation,
        (number, continued): (u32, bool),
    ) -> Self {
        let Observation {
            fit, unreliable, ..
        } = observation;
        let scores = unreliable.map_or_else(|| Ok(model.score(picture, &fit.shape)), Err);
        Self {
            number,
            continued,
            confidence: sigmoid(fit.on_face),
            pose: fit.pose,
            shape: fit.shape,
            scores,
        }
    }
}

/// Measures the faces of a still picture, numbered from left to right.
pub fn measure_still(
    faces: FaceModels,
    model: &Model,
    picture: &Picture,
    selection: &Selection,
) -> Vec<FaceRecord> {
    let observations = crate::face::find_in_still(faces, picture, selection);
    (0..)
        .zip(observations)
        .map(|(number, observation)| FaceRecord::new(model, picture, observation, (number, false)))
        .collect()
}

/// Measures one video. Records come out a few frames late, in order, each with its frame.
pub struct Measurer<'a, F> {
    model: &'a Model,
    selection: Selection,
    tracker: Tracker<'a, F>,
    reidentifier: Reidentifier,
    followed: Vec<u64>,
    next_index: u64,
    mode: Mode,
    has_ended: bool,
}

impl<'a, F: Frame> Measurer<'a, F> {
    /// A measurer for a recording, which waits for each face search and tracks backwards from it.
    pub fn new(faces: FaceModels<'a>, model: &'a Model, selection: Selection) -> Self {
        let scheduler = DetectionScheduler::new(selection.min_face);
        Self::with_scheduler(faces, model, selection, Some(scheduler))
    }

    /// Like [`Self::new`], but in the causal mode no frame waits, so none is tracked backwards.
    pub fn in_mode(
        faces: FaceModels<'a>,
        model: &'a Model,
        selection: Selection,
        mode: Mode,
    ) -> Self {
        Self {
            mode,
            ..Self::new(faces, model, selection)
        }
    }

    /// A measurer that gives each record at once. Its caller runs the searches that
    /// [`Tracker::take_request`] asks for, with a [`DetectionScheduler`], and [offers](Tracker::offer) the faces found.
    pub fn causal(faces: FaceModels<'a>, model: &'a Model, selection: Selection) -> Self {
        Self::with_scheduler(faces, model, selection, None)
    }

    pub fn tracker(&mut self) -> &mut Tracker<'a, F> {
        &mut self.tracker
    }

    fn with_scheduler(
        faces: FaceModels<'a>,
        model: &'a Model,
        selection: Selection,
        scheduler: Option<DetectionScheduler>,
    ) -> Self {
        let tracker = Tracker::new(faces, scheduler);
        Self {
            model,
            selection,
            tracker,
            reidentifier: Reidentifier::default(),
            followed: Vec::new(),
            next_index: 0,
            mode: Mode::Recording,
            has_ended: false,
        }
    }

    /// Takes the next frame. Call [`Self::pop`] until it gives nothing before the one after.
    pub fn push(&mut self, frame: F) {
        self.tracker.push(frame);
    }

    /// Says that no more frames come, so that [`Self::pop`] gives all the rest.
    pub fn end(&mut self) {
        self.tracker.search_rest();
        self.has_ended = true;
    }

    /// The next finished frame, if there is one.
    pub fn pop(&mut self) -> Option<(FrameRecord, F)> {
        let is_due = self.mode == Mode::Causal || self.has_ended || self.tracker.is_full();
        let mut tracked = is_due.then(|| self.tracker.pop())??;
        let (model, picture, time) = (self.model, tracked.frame.picture(), tracked.frame.time());
        let mut observations = std::mem::take(&mut tracked.observations);
        let mut passed_over: Vec<u64> = observations
            .iter()
            .filter(|observation| observation.holds())
            .map(|observation| observation.track)
            .collect();
        self.selection.apply(&mut observations, &self.followed);
        self.followed = observations
            .iter()
            .map(|observation| observation.track)
            .collect();
        passed_over.retain(|track| !self.followed.contains(track));
        let numbered = self
            .reidentifier
            .number(&observations, &passed_over, time, |track| {
                self.tracker.coming(track)
            });
        let mut faces: Vec<FaceRecord> = (observations
            .into_par_iter()
            .zip(numbered)
            .with_min_len(PARALLEL_FACES / 2))
        .filter_map(|(observation, number)| {
            Some(FaceRecord::new(model, &picture, observation, number?))
        })
        .collect();
        faces.sort_by_key(|face| face.number);
        self.next_index += 1;
        Some((
            FrameRecord {
                index: self.next_index - 1,
                time,
                faces,
            },
            tracked.frame,
        ))
    }
}
