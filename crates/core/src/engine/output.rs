//! What an engine gives back.

use std::time::Duration;

use super::analyzer::Analyzer;
use super::interpreter::Finished;
use crate::face::pose::Pose;
use crate::face::reliability::Reason;
use crate::face::search::MAX_FACES;
use crate::facs::{Au, Expression, Label};
use crate::jpml::OutputSpec;
use crate::measure::{FaceRecord, FrameRecord};
use crate::settings::{Mode, Rect};
use crate::temporal::{AuReading, Change, Event, Interpreted, Reading, Topic};

/// What one call of an [`Engine`](crate::Engine) has finished. Its times are those of the frames.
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
    /// The same two for [rules](crate::Settings::rules). One with `for` begins once it has held that long.
    pub rule_onsets: Vec<RuleOnset>,
    pub rule_events: Vec<RuleEvent>,
}

/// An event whose label is a rule's name. A rule about the whole picture has no face.
pub type RuleEvent = Event<Option<u32>, String>;
/// The start of a [`RuleEvent`].
pub type RuleOnset = Onset<Option<u32>, String>;

/// The start of an [`Event`] that has not ended yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Onset<F = u32, L = Label> {
    /// The person's number.
    pub face: F,
    /// An eye closure always starts as AU43, and ends as AU45 if it was a blink.
    pub label: L,
    /// Where the evidence began, which is a few frames before the one that made it enough.
    pub time: Duration,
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
    /// Whether the frame shows more than [`Settings::MOST_FACES`](crate::Settings::MOST_FACES), so
    /// that people may be left out. `facstream analyze` refuses such a video.
    pub crowded: bool,
}

/// One face in one frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Face {
    /// The person's number, from 0. Someone who returns gets theirs again if they clearly look the same.
    pub number: u32,
    /// From [`Settings::names`](crate::Settings::names).
    pub name: Option<String>,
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

impl Output {
    pub(super) fn new(finished: Finished, analyzer: &Analyzer) -> Self {
        let settings = &analyzer.settings;
        let marks_blinks = settings.mode.marks_blinks(&analyzer.model.spec);
        let frame =
            |it: Interpreted| FrameResult::new(it.record, it.readings, analyzer, marks_blinks);
        let mut output = Self {
            frames: finished.frames.into_iter().map(frame).collect(),
            onsets: Vec::new(),
            events: Vec::new(),
            rule_onsets: Vec::new(),
            rule_events: Vec::new(),
        };
        for change in &finished.changes {
            let (Change::Began(event) | Change::Ended(event)) = change;
            let built_in = (&mut output.onsets, &mut output.events);
            match (event.face, event.label) {
                (Some(face), Topic::Au(au)) => add(change, face, Label::Au(au), built_in),
                (Some(face), Topic::Expression(shown)) => {
                    add(change, face, Label::Expression(shown), built_in)
                }
                (face, rule) => add(
                    change,
                    face,
                    rule.name(&settings.rules),
                    (&mut output.rule_onsets, &mut output.rule_events),
                ),
            }
        }
        if settings.mode == Mode::Recording {
            output
                .events
                .sort_by_key(|event| (event.onset, event.face, event.label));
        }
        output
    }
}

type Lists<'a, F, L> = (&'a mut Vec<Onset<F, L>>, &'a mut Vec<Event<F, L>>);

fn add<F, L>(change: &Change, face: F, label: L, (onsets, events): Lists<F, L>) {
    match change {
        Change::Began(event) => onsets.push(Onset {
            face,
            label,
            time: event.onset,
        }),
        Change::Ended(event) => events.push(event.of(face, label)),
    }
}

impl FrameResult {
    pub(super) fn new(
        record: FrameRecord,
        readings: Vec<Option<Reading>>,
        analyzer: &Analyzer,
        marks_blinks: bool,
    ) -> Self {
        let face = |(face, reading): (FaceRecord, Option<Reading>)| Face {
            number: face.number,
            name: analyzer.settings.names.get(&face.number).cloned(),
            confidence: face.confidence,
            bounds: face.shape.bounds().into(),
            pose: face.pose,
            landmarks: face.shape.iter().map(|point| point.to_array()).collect(),
            actions: face.scores.map(|_| {
                Actions::new(
                    reading.expect("a face with scores has a reading"),
                    &analyzer.model.spec,
                    marks_blinks,
                )
            }),
        };
        Self {
            index: record.index,
            time: record.time,
            crowded: record.faces.len() > MAX_FACES,
            faces: record.faces.into_iter().zip(readings).map(face).collect(),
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

    fn new(reading: Reading, spec: &OutputSpec, marks_blinks: bool) -> Self {
        let (expression, probabilities) = reading.expression.unzip();
        Self {
            aus: spec.aus().map(|(_, au)| au).zip(reading.aus).collect(),
            blink: marks_blinks.then_some(reading.blink),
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
