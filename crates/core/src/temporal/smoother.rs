//! Decides what is present with a fixed lag, and smooths each face's scores over time.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::evidence::Evidence;
use super::viterbi::viterbi;
use super::{
    Change, Edge, EventState, Interpreted, LONGEST_BLINK, Paced, Reading, Refined, TemporalFilter,
};
use crate::facs::{Au, Expression};
use crate::jpml::OutputSpec;
use crate::measure::FaceRecord;

/// How far the filter looks ahead: long enough to tell a blink from a closure.
const LAG: Duration = Duration::from_millis(800);
/// At low frame rates it looks at least this many frames ahead.
const LAG_FRAMES: usize = 3;

/// The filter of recordings. Frames come out 0.8 s late.
#[derive(Default)]
pub struct LookAheadFilter {
    frames: VecDeque<Paced>,
    smoothers: BTreeMap<u32, FixedLagSmoother>,
}

impl TemporalFilter for LookAheadFilter {
    fn push(&mut self, spec: &OutputSpec, frame: Paced, refined: Vec<Option<Refined>>) {
        for (face, refined) in frame.record.faces.iter().zip(refined) {
            let Some(refined) = refined else { continue };
            let smoother = self
                .smoothers
                .entry(face.number)
                .or_insert_with(|| FixedLagSmoother::new(spec, face.number));
            smoother.push(spec, &frame, face.continued && !frame.after_gap, refined);
        }
        self.frames.push_back(frame);
    }

    fn drain(
        &mut self,
        spec: &OutputSpec,
        has_ended: bool,
        changes: &mut Vec<Change>,
    ) -> Vec<Interpreted> {
        let next = || {
            let ahead =
                (self.frames.back()?.record.time).saturating_sub(self.frames[0].record.time);
            let is_due = has_ended || ahead >= LAG && self.frames.len() > LAG_FRAMES;
            let Paced { record, step, .. } = self.frames.pop_front_if(|_| is_due)?;
            let next = self.frames.front().filter(|next| !next.after_gap);
            let ends_at = next.map_or(record.time + step, |next| next.record.time);
            let read = |face: &FaceRecord| {
                let smoother = self.smoothers.get_mut(&face.number)?;
                face.scores
                    .is_ok()
                    .then(|| smoother.read(spec, ends_at, changes))
            };
            let readings = record.faces.iter().map(read).collect();
            self.smoothers
                .retain(|_, smoother| smoother.next < smoother.samples.len());
            Some(Interpreted {
                record,
                readings,
                ends_at,
            })
        };
        std::iter::from_fn(next).collect()
    }
}

struct Sample {
    index: u64,
    time: Duration,
    step: Duration,
    /// Whether it follows the sample before it without a break.
    continues: bool,
    refined: Refined,
    evidence: Evidence,
}

/// The samples of one face around the frame that is read next.
struct FixedLagSmoother {
    face: u32,
    samples: VecDeque<Sample>,
    /// The sample that is read next; those before it are kept for averaging.
    next: usize,
    /// The position of AU43 among the AUs, and the index of its score.
    closure: Option<(usize, usize)>,
    present: Vec<bool>,
    is_blink: bool,
    expression: Expression,
    /// For each AU, and then the expression.
    events: Vec<EventState>,
}

impl FixedLagSmoother {
    fn new(spec: &OutputSpec, face: u32) -> Self {
        Self {
            face,
            samples: VecDeque::new(),
            next: 0,
            closure: spec.aus().enumerate().find_map(|(position, (index, au))| {
                (au == Au::EYES_CLOSED).then_some((position, index))
            }),
            present: vec![false; spec.aus().count()],
            is_blink: false,
            expression: Expression::Neutral,
            events: (0..=spec.aus().count())
                .map(|_| EventState::default())
                .collect(),
        }
    }

    fn push(&mut self, spec: &OutputSpec, frame: &Paced, continued: bool, refined: Refined) {
        let (record, step) = (&frame.record, frame.step);
        self.samples.push_back(Sample {
            index: record.index,
            time: record.time,
            step,
            continues: continued
                && self
                    .samples
                    .back()
                    .is_some_and(|last| last.index + 1 == record.index),
            evidence: Evidence::of(spec, &refined, step),
            refined,
        });
    }

    /// Reads the next sample, whose frame lasts until `ends_at`.
    fn read(&mut self, spec: &OutputSpec, ends_at: Duration, changes: &mut Vec<Change>) -> Reading {
        self.forget_past(spec.smoothing.reach);
        let (past, ahead) = self.samples.make_contiguous().split_at(self.next);
        let ahead = &ahead[..=ahead[1..]
            .iter()
            .take_while(|sample| sample.continues)
            .count()];
        let (time, is_first) = (ahead[0].time, !ahead[0].continues);
        if is_first {
            self.present.fill(false);
            self.expression = Expression::Neutral;
        }
        let was_closed = self
            .closure
            .is_some_and(|(position, _)| self.present[position]);
        for (position, present) in self.present.iter_mut().enumerate() {
            *present = is_present(position, *present, ahead);
        }
        self.expression = Expression::ALL[viterbi(
            self.expression as usize,
            ahead.iter().map(|sample| sample.evidence.for_expressions),
        )];

        let mut smoothed = averaged(past.iter().chain(ahead), time, spec.smoothing.reach);
        if let Some((position, index)) = self.closure {
            // Averaging would flatten a blink.
            smoothed.scores[index] = ahead[0].refined.scores[index];
            if self.present[position] && !was_closed {
                self.is_blink = duration_of_presence(position, ahead) < LONGEST_BLINK;
            }
        }
        let mut reading = smoothed.reading(spec, self.present.iter().copied(), self.expression);

        if let Some((position, _)) = self.closure.filter(|_| self.is_blink) {
            reading.blink = std::mem::take(&mut reading.aus[position].present);
        }
        let at = Edge {
            time,
            since: time,
            is_first,
        };
        for (event, shown) in self.events.iter_mut().zip(reading.shown(spec)) {
            event.advance(Some(self.face), shown, at, changes);
            if ahead.len() == 1 {
                event.end(ends_at, true, changes);
            }
        }
        self.next += 1;
        reading
    }

    /// Drops the samples that the next average cannot reach.
    fn forget_past(&mut self, reach: f32) {
        let next = &self.samples[self.next];
        let is_stale = |past: &&Sample| {
            !next.continues || next.time.abs_diff(past.time).as_secs_f32() >= reach
        };
        let stale = self.samples.range(..self.next).take_while(is_stale).count();
        self.samples.drain(..stale);
        self.next -= stale;
    }
}

fn is_present(position: usize, was_present: bool, ahead: &[Sample]) -> bool {
    // Most frames agree with the state before them, and then the frames after cannot change it.
    if (ahead[0].evidence.for_aus[position] > 0.0) == was_present {
        return was_present;
    }
    viterbi(
        was_present.into(),
        ahead
            .iter()
            .map(|sample| [0.0, sample.evidence.for_aus[position]]),
    ) == 1
}

/// How long an AU that is present in the first of `ahead` stays so, as far as can be seen.
fn duration_of_presence(position: usize, ahead: &[Sample]) -> Duration {
    let last = &ahead[ahead.len() - 1];
    let first_absent = (1..ahead.len()).find(|&frame| !is_present(position, true, &ahead[frame..]));
    first_absent
        .map_or(last.time + last.step, |frame| ahead[frame].time)
        .saturating_sub(ahead[0].time)
}

/// The mean of the samples under a triangle around `time`.
fn averaged<'a>(samples: impl Iterator<Item = &'a Sample>, time: Duration, reach: f32) -> Refined {
    let mut mean = Refined {
        scores: Vec::new(),
        expressions: [0.0; 8],
    };
    let mut total = 0.0;
    for sample in samples {
        let weight = 1.0 - sample.time.abs_diff(time).as_secs_f32() / reach;
        if weight <= 0.0 {
            break;
        }
        total += weight;
        mean.scores.resize(sample.refined.scores.len(), 0.0);
        let values = sample
            .refined
            .scores
            .iter()
            .chain(&sample.refined.expressions);
        for (mean, value) in mean
            .scores
            .iter_mut()
            .chain(&mut mean.expressions)
            .zip(values)
        {
            *mean += (value - *mean) * weight / total;
        }
    }
    mean
}
