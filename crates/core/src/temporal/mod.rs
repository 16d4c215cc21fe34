//! The second half of analysis: from raw scores to AUs, expressions and events.
//!
//! # Method
//!
//! Each face's scores lose the person's neutral [`baseline`], are [unmixed](crate::jpml::Unmixer), and
//! are refined by the expression [networks](crate::bayes). They are then smoothed with a
//! triangle, and a fixed-lag Viterbi recursion decides what is present. [`CausalFilter`] adds up the same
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
mod causal;
mod events;
mod evidence;
mod refine;
pub mod saved;
mod smoother;
mod viterbi;

use std::time::Duration;

pub use causal::CausalFilter;
pub use events::{AnyEvent, Change, Edge, Event, EventState, Topic};
pub use refine::{BELOW_ONE, Refined, Refiner};
pub use smoother::LookAheadFilter;

use crate::facs::{Au, Expression};
use crate::jpml::OutputSpec;
use crate::measure::FrameRecord;

/// A shorter eye closure is a blink.
const LONGEST_BLINK: Duration = Duration::from_millis(500);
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

impl Reading {
    /// For each AU and then the expression, the event that it is in, with its strength.
    fn shown<'a>(
        &'a self,
        spec: &'a OutputSpec,
    ) -> impl Iterator<Item = Option<(Topic, f32)>> + 'a {
        let aus = spec.aus().zip(&self.aus).map(|((_, au), reading)| {
            let blink = (au == Au::EYES_CLOSED && self.blink).then_some(Au::BLINK);
            Some((
                Topic::Au(blink.or(reading.present.then_some(au))?),
                reading.intensity,
            ))
        });
        let expression = self
            .expression
            .filter(|(shown, _)| *shown != Expression::Neutral);
        aus.chain([expression.map(|(shown, all)| (Topic::Expression(shown), all[shown as usize]))])
    }
}

/// A frame, with a reading for each face that has scores.
#[derive(Clone, Debug, PartialEq)]
pub struct Interpreted {
    pub record: FrameRecord,
    pub readings: Vec<Option<Reading>>,
    /// Where the next frame begins, or is expected to.
    pub ends_at: Duration,
}

/// A frame, and the step from the frame before it.
pub struct Paced {
    pub record: FrameRecord,
    pub step: Duration,
    pub after_gap: bool,
}

/// Decides over time what is present, for the faces of one video.
pub trait TemporalFilter: Send {
    /// Takes the next frame, with the refined scores of each face that has scores.
    fn push(&mut self, spec: &OutputSpec, frame: Paced, refined: Vec<Option<Refined>>);

    /// The frames that are decided by now. If the video `has_ended`, that is all, and every event ends.
    fn drain(
        &mut self,
        spec: &OutputSpec,
        has_ended: bool,
        changes: &mut Vec<Change>,
    ) -> Vec<Interpreted>;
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
