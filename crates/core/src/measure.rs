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

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tracing::trace_span;

use crate::face::model::FaceModels;
use crate::face::pose::Pose;
use crate::face::reidentifier::Reidentifier;
use crate::face::reliability::Reason;
use crate::face::scheduler::DetectionScheduler;
use crate::face::search::MAX_FACES;
use crate::face::select::Selection;
use crate::face::track::Observation;
use crate::face::tracker::{PARALLEL_FACES, Tracker};
use crate::image::{Frame, Picture};
use crate::jpml::Model;
use crate::linear::sigmoid;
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

/// When a video's face searches run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detection {
    /// Each is waited for, and a new face is followed backwards, for which frames wait.
    Backtracked,
    /// Each is waited for, and no frame waits.
    Awaited,
    /// The caller runs those that [`Tracker::take_request`] asks for, and [offers](Tracker::offer)
    /// the faces found. No frame waits.
    Deferred,
}

/// Seconds of wall time.
#[derive(Clone, Copy, Debug, Default)]
pub struct MeasuringTimes {
    pub decode_wait: f64,
    pub track: f64,
    pub score: f64,
}

/// Runs `work` in a span, and adds the seconds that it took to `total`.
pub fn timed<T>(span: tracing::Span, total: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = span.in_scope(work);
    *total += start.elapsed().as_secs_f64();
    result
}

/// Measures one video. Records come out in order, each with its frame.
pub struct Measurer<F> {
    model: Arc<Model>,
    selection: Selection,
    tracker: Tracker<'static, F>,
    reidentifier: Reidentifier,
    followed: Vec<u64>,
    next_index: u64,
    detection: Detection,
    has_ended: bool,
}

impl<F: Frame> Measurer<F> {
    pub fn new(
        faces: FaceModels<'static>,
        model: Arc<Model>,
        selection: Selection,
        detection: Detection,
    ) -> Self {
        let scheduler =
            (detection != Detection::Deferred).then(|| DetectionScheduler::new(selection.min_face));
        Self {
            model,
            selection,
            tracker: Tracker::new(faces, scheduler),
            reidentifier: Reidentifier::default(),
            followed: Vec::new(),
            next_index: 0,
            detection,
            has_ended: false,
        }
    }

    pub fn tracker(&mut self) -> &mut Tracker<'static, F> {
        &mut self.tracker
    }

    /// Measures a whole video, and passes each record and its frame to `take`. If reading fails
    /// midway, the frames before that are all passed on, and then the error is returned.
    pub fn run(
        mut self,
        mut frames: impl Iterator<Item = Result<F>>,
        times: &mut MeasuringTimes,
        mut take: impl FnMut(FrameRecord, F) -> Result<()>,
    ) -> Result<()> {
        loop {
            let next = timed(trace_span!("decode"), &mut times.decode_wait, || {
                frames.next().transpose()
            });
            let has_more = timed(trace_span!("track"), &mut times.track, || match next {
                Ok(Some(frame)) => {
                    self.push(frame);
                    Ok(true)
                }
                end => {
                    self.end();
                    end.map(|_| false)
                }
            });
            while let Some((record, frame)) =
                timed(trace_span!("score"), &mut times.score, || self.pop())
            {
                check_face_count(&record.faces)?;
                take(record, frame)?;
            }
            if !has_more? {
                return Ok(());
            }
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
        let is_due =
            self.detection != Detection::Backtracked || self.has_ended || self.tracker.is_full();
        let mut tracked = is_due.then(|| self.tracker.pop())??;
        let (model, picture, time) = (&*self.model, tracked.frame.picture(), tracked.frame.time());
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

/// Refuses a crowd at which the search gives up, since it would leave people out without a word.
pub fn check_face_count(faces: &[FaceRecord]) -> Result<()> {
    ensure!(
        faces.len() <= MAX_FACES,
        "it shows more than {MAX_FACES} faces at once, which is the limit; choose among them with --max-faces or --region"
    );
    Ok(())
}
