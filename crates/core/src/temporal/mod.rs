//! The second half of analysis: from raw scores to AUs, expressions and events.
//!
//! # Method
//!
//! Each face's scores lose the person's neutral [`baseline`], are [unmixed](crate::jpml::Unmixer), and
//! are refined by the expression [networks](crate::bayes). They are then smoothed with a
//! triangle, and a fixed-lag Viterbi recursion decides what is present. [`causal`] adds up the same
//! evidence without looking ahead.
//!
//! # Conventions
//!
//! Everything is set in seconds, so it behaves alike at any frame rate. An [`Event`] runs from its
//! first active frame to the start of the first inactive one. An eye closure under half a second is
//! a blink, AU45, and a longer one is AU43.
//!
//! # Limits
//!
//! The baseline looks 3 s ahead and the smoothing 0.8 s, so frames come out that much later. A frame
//! without usable scores, or a hole in time, ends the face's events as truncated. Only an eye
//! closure can last a single frame. A mild AU that is held most of the time can pass for the neutral face.

pub mod baseline;
pub mod causal;
mod events;
mod evidence;
pub mod modal;
mod refine;
mod smoother;
#[cfg(test)]
mod tests;
mod viterbi;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use baseline::{Baseline, Baselines};
pub use events::Event;
pub use refine::{BELOW_ONE, Refined, Refiner};
use smoother::FixedLagSmoother;

use crate::facs::Expression;
use crate::jpml::OutputSpec;
use crate::measure::FrameRecord;

/// A shorter eye closure is a blink.
const LONGEST_BLINK: Duration = Duration::from_millis(500);
/// How far the temporal filter looks ahead: long enough to tell a blink from a closure.
const SMOOTHING_LAG: Duration = Duration::from_millis(800);
/// At low frame rates it looks at least this many frames ahead.
const SMOOTHING_FRAMES: usize = 3;
/// How far the estimate of a baseline looks ahead.
const BASELINE_LAG: Duration = Duration::from_secs(3);
/// A step between frames is a gap if it is longer than this and than three steps before it.
const GAP: Duration = Duration::from_millis(500);
/// A longer step is a gap at any frame rate.
const LONGEST_STEP: Duration = Duration::from_secs(5);
/// Stands in for the step between frames until there are two.
const USUAL_STEP: Duration = Duration::from_nanos(33_333_333);

/// One AU on one face.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AuReading {
    pub probability: f32,
    /// From 0 to 5. It is at least 1 exactly when the AU is present, except that AU43's follows
    /// blinks too.
    pub intensity: f32,
    pub present: bool,
}

/// The meaning of one face's scores.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// In the order of [`OutputSpec::aus`].
    pub aus: Vec<AuReading>,
    /// In the order of [`OutputSpec::asymmetries`].
    pub asymmetries: Vec<f32>,
    /// AU45.
    pub blink: bool,
    /// The expression, and the probabilities in the order of [`Expression::ALL`].
    pub expression: Option<(Expression, [f32; 8])>,
}

/// A frame, with a reading for each face that has scores.
#[derive(Clone, Debug, PartialEq)]
pub struct Interpreted {
    pub record: FrameRecord,
    pub readings: Vec<Option<Reading>>,
}

/// The newest record's time, and the usual step.
#[derive(Default)]
pub struct Pace(Option<(Duration, Option<Duration>)>);

impl Pace {
    /// The time that a record counts for, and whether a gap came before it.
    pub fn step_to(&mut self, record: &FrameRecord) -> (Duration, bool) {
        let (step, usual) = self.0.map_or((None, None), |(time, usual)| {
            (Some(record.time.saturating_sub(time)), usual)
        });
        let longest = usual.map_or(LONGEST_STEP, |usual| (3 * usual).clamp(GAP, LONGEST_STEP));
        let after_gap = step.is_some_and(|step| step > longest);
        // A gap is not the new pace, but a lasting fall in the rate becomes it within a few frames.
        self.0 = Some((
            record.time,
            if after_gap {
                usual.map(|usual| (2 * usual).min(LONGEST_STEP))
            } else {
                step
            },
        ));
        (
            if after_gap { usual } else { step }.unwrap_or(USUAL_STEP),
            after_gap,
        )
    }
}

/// A frame and the step from the frame before it.
struct Waiting {
    record: FrameRecord,
    step: Duration,
    after_gap: bool,
}

/// Interprets the records of one video. They come out a few seconds late, in order.
pub struct Interpreter<'a> {
    spec: &'a OutputSpec,
    refiner: Refiner<'a>,
    baselines: Baselines<'a>,
    for_baseline: VecDeque<Waiting>,
    for_smoothing: VecDeque<Waiting>,
    smoothers: BTreeMap<u32, FixedLagSmoother<'a>>,
    events: Vec<Event>,
    pace: Pace,
    has_ended: bool,
}

impl<'a> Interpreter<'a> {
    pub fn new(spec: &'a OutputSpec, baseline: Baseline) -> Self {
        Self {
            spec,
            refiner: Refiner::new(spec),
            baselines: Baselines::new(spec, baseline),
            for_baseline: VecDeque::new(),
            for_smoothing: VecDeque::new(),
            smoothers: BTreeMap::new(),
            events: Vec::new(),
            pace: Pace::default(),
            has_ended: false,
        }
    }

    /// Takes the next record, whose scores must be those of this interpreter's meaning. Call
    /// [`Self::pop`] until it gives nothing before the one after.
    pub fn push(&mut self, record: FrameRecord) {
        let (step, after_gap) = self.pace.step_to(&record);
        self.has_ended = false;
        self.baselines.observe(&record, step);
        let lag = if self.baselines.look_ahead() {
            BASELINE_LAG
        } else {
            Duration::ZERO
        };
        let due = record.time.checked_sub(lag);
        self.for_baseline.push_back(Waiting {
            record,
            step,
            after_gap,
        });
        while let Some(waiting) = self
            .for_baseline
            .pop_front_if(|waiting| Some(waiting.record.time) <= due)
        {
            self.refine(waiting);
        }
    }

    /// Says that no more records come for now, so that [`Self::pop`] gives all the rest and ends
    /// every event. Baselines carry over to any later records.
    pub fn end(&mut self) {
        while let Some(waiting) = self.for_baseline.pop_front() {
            self.refine(waiting);
        }
        self.has_ended = true;
    }

    /// The next finished frame, if there is one.
    pub fn pop(&mut self) -> Option<Interpreted> {
        let ahead = self
            .for_smoothing
            .back()?
            .record
            .time
            .saturating_sub(self.for_smoothing[0].record.time);
        let is_due =
            self.has_ended || ahead >= SMOOTHING_LAG && self.for_smoothing.len() > SMOOTHING_FRAMES;
        let Waiting { record, step, .. } = self.for_smoothing.pop_front_if(|_| is_due)?;
        let ends_at = self
            .for_smoothing
            .front()
            .filter(|next| !next.after_gap)
            .map_or(record.time + step, |next| next.record.time);
        let readings = (record.faces.iter())
            .map(|face| {
                Some(
                    self.smoothers
                        .get_mut(&face.number)
                        .filter(|_| face.scores.is_ok())?
                        .read(ends_at, &mut self.events),
                )
            })
            .collect();
        self.smoothers.retain(|_, smoother| !smoother.is_drained());
        Some(Interpreted { record, readings })
    }

    /// The events that have ended since the last call, sorted by onset.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.events
            .sort_by_key(|event| (event.onset, event.face, event.label));
        std::mem::take(&mut self.events)
    }

    /// Changes where the neutral face comes from, for the records that are not yet refined.
    pub fn set_baseline(&mut self, baseline: Baseline) {
        self.baselines.source = baseline;
    }

    /// What the estimates rest on, for [`Baseline::Running`].
    pub fn learned(&self) -> &baseline::Learned {
        &self.baselines.histograms
    }

    /// Each person's baseline as it stands.
    pub fn offsets(&self) -> BTreeMap<u32, Vec<f32>> {
        self.baselines.all_offsets()
    }

    fn refine(&mut self, waiting: Waiting) {
        let Waiting {
            record,
            step,
            after_gap,
        } = &waiting;
        for face in &record.faces {
            let Ok(scores) = &face.scores else { continue };
            let refined = self.baselines.refine(&mut self.refiner, scores, face);
            let smoother = self
                .smoothers
                .entry(face.number)
                .or_insert_with(|| FixedLagSmoother::new(self.spec, face.number));
            smoother.push(record, *step, face.continued && !after_gap, refined);
        }
        self.for_smoothing.push_back(waiting);
    }
}
