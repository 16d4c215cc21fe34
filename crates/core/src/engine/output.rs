//! What an engine gives back.

use std::time::Duration;

use super::Finished;
use crate::face::pose::Pose;
use crate::face::reliability::Reason;
use crate::face::search::MAX_FACES;
use crate::facs::{Au, Expression};
use crate::jpml::OutputSpec;
use crate::measure::FaceRecord;
use crate::mode::Mode;
use crate::temporal::modal::Onset;
use crate::temporal::{AuReading, Event, Interpreted, Reading};

/// What one call of an [`Engine`](facstream::Engine) has finished. Its times are those of the frames.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "results come out only once"]
pub struct Output {
    /// Every frame comes out once, in order.
    pub frames: Vec<FrameResult>,
    /// The events that have begun. Only the causal [`Mode`] announces them.
    pub onsets: Vec<Onset>,
    /// The events that have ended.
    pub events: Vec<Event>,
}

/// The faces of one frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FrameResult {
    /// From 0.
    pub index: u64,
    pub time: Duration,
    /// In order of their numbers.
    pub faces: Vec<Face>,
    /// Whether the frame shows more than [`Settings::MOST_FACES`](facstream::Settings::MOST_FACES), so
    /// that people may be left out. `facstream analyze` refuses such a video.
    pub crowded: bool,
}

/// One face in one frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Face {
    /// The person's number, from 0. Someone who returns gets theirs again if they clearly look the same.
    pub number: u32,
    /// From 0 to 1: how sure it is that the landmarks sit on a face.
    pub confidence: f32,
    /// The box around the landmarks, from brows to chin.
    pub bounds: Rect,
    pub pose: Pose,
    /// The x and y of 68 points, in the usual Multi-PIE order.
    pub landmarks: Vec<[f32; 2]>,
    /// What the face does, or why that cannot be told.
    pub actions: Result<Actions, Reason>,
}

/// The AUs and the expression of one face.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Actions {
    /// Every AU that the model scores.
    pub aus: Vec<(Au, AuReading)>,
    /// AU45. None in the causal [`Mode`], or if the model does not score AU43.
    pub blink: Option<bool>,
    /// For some AUs, the intensity on the subject's left less that on their right.
    pub asymmetries: Vec<(Au, f32)>,
    /// None if the model knows no expressions.
    pub expression: Option<Expression>,
    /// The probability of each expression, if the model knows them.
    pub expressions: Vec<(Expression, f32)>,
}

/// An upright box, in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    /// The left edge.
    pub x: f32,
    /// The top edge.
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Output {
    pub(super) fn new(finished: Finished, spec: &OutputSpec, mode: Mode) -> Self {
        let frame = |Interpreted { record, readings }| FrameResult {
            index: record.index,
            time: record.time,
            crowded: record.faces.len() > MAX_FACES,
            faces: (record.faces.into_iter().zip(readings))
                .map(|(face, reading)| Face::new(face, reading, spec, mode))
                .collect(),
        };
        Self {
            frames: finished.frames.into_iter().map(frame).collect(),
            onsets: finished.onsets,
            events: finished.events,
        }
    }
}

impl Face {
    fn new(face: FaceRecord, reading: Option<Reading>, spec: &OutputSpec, mode: Mode) -> Self {
        let bounds = face.shape.bounds();
        Self {
            number: face.number,
            confidence: face.confidence,
            bounds: Rect {
                x: bounds.min.x,
                y: bounds.min.y,
                width: bounds.size().x,
                height: bounds.size().y,
            },
            pose: face.pose,
            landmarks: face.shape.iter().map(|point| point.to_array()).collect(),
            actions: face.scores.map(|_| {
                Actions::new(
                    reading.expect("a face with scores has a reading"),
                    spec,
                    mode,
                )
            }),
        }
    }
}

impl Actions {
    /// One AU, if the model scores it.
    pub fn au(&self, au: Au) -> Option<AuReading> {
        self.aus
            .iter()
            .find_map(|&(scored, reading)| (scored == au).then_some(reading))
    }

    fn new(reading: Reading, spec: &OutputSpec, mode: Mode) -> Self {
        let (expression, probabilities) = reading.expression.unzip();
        Self {
            aus: spec.aus().map(|(_, au)| au).zip(reading.aus).collect(),
            blink: mode.marks_blinks(spec).then_some(reading.blink),
            asymmetries: (spec.asymmetries().map(|(_, au)| au))
                .zip(reading.asymmetries)
                .collect(),
            expression,
            expressions: (Expression::ALL.into_iter())
                .zip(probabilities.into_iter().flatten())
                .collect(),
        }
    }
}
