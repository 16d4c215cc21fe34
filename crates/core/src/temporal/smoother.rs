//! Smooths one face's refined scores over time.

use std::collections::VecDeque;
use std::time::Duration;

use super::events::{Event, Moment, OpenEvents};
use super::evidence::Evidence;
use super::viterbi::viterbi;
use super::{LONGEST_BLINK, Reading, Refined};
use crate::facs::{Au, Expression, Label};
use crate::jpml::OutputSpec;
use crate::measure::FrameRecord;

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
pub struct FixedLagSmoother<'a> {
    spec: &'a OutputSpec,
    samples: VecDeque<Sample>,
    /// The sample that is read next; those before it are kept for averaging.
    next: usize,
    /// The position of AU43 among the AUs, and the index of its score.
    closure: Option<(usize, usize)>,
    present: Vec<bool>,
    is_blink: bool,
    expression: Expression,
    open: OpenEvents,
}

impl<'a> FixedLagSmoother<'a> {
    pub fn new(spec: &'a OutputSpec, face: u32) -> Self {
        Self {
            spec,
            samples: VecDeque::new(),
            next: 0,
            closure: spec.aus().enumerate().find_map(|(position, (index, au))| {
                (au == Au::EYES_CLOSED).then_some((position, index))
            }),
            present: vec![false; spec.aus().count()],
            is_blink: false,
            expression: Expression::Neutral,
            open: OpenEvents::new(face),
        }
    }

    /// Whether every sample has been read.
    pub fn is_drained(&self) -> bool {
        self.next == self.samples.len()
    }

    pub fn push(
        &mut self,
        record: &FrameRecord,
        step: Duration,
        continued: bool,
        refined: Refined,
    ) {
        self.samples.push_back(Sample {
            index: record.index,
            time: record.time,
            step,
            continues: continued
                && self
                    .samples
                    .back()
                    .is_some_and(|last| last.index + 1 == record.index),
            evidence: Evidence::of(self.spec, &refined, step),
            refined,
        });
    }

    /// Reads the next sample, whose frame lasts until `ends_at`.
    pub fn read(&mut self, ends_at: Duration, ended: &mut Vec<Event>) -> Reading {
        self.forget_past();
        let (past, ahead) = self.samples.make_contiguous().split_at(self.next);
        let ahead = &ahead[..=ahead[1..]
            .iter()
            .take_while(|sample| sample.continues)
            .count()];
        let moment = Moment {
            time: ahead[0].time,
            ends_at,
            is_first: !ahead[0].continues,
            is_last: ahead.len() == 1,
        };
        if moment.is_first {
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

        let mut smoothed = averaged(
            past.iter().chain(ahead),
            moment.time,
            self.spec.smoothing.reach,
        );
        if let Some((position, index)) = self.closure {
            // Averaging would flatten a blink.
            smoothed.scores[index] = ahead[0].refined.scores[index];
            if self.present[position] && !was_closed {
                self.is_blink = duration_of_presence(position, ahead) < LONGEST_BLINK;
            }
        }
        let mut reading =
            smoothed.reading(self.spec, self.present.iter().copied(), self.expression);
        let mut active = self.active(&reading);
        if let Some((position, _)) = self.closure.filter(|_| self.is_blink) {
            reading.blink = std::mem::take(&mut reading.aus[position].present);
            active
                .iter_mut()
                .filter(|(label, _)| *label == Label::Au(Au::EYES_CLOSED))
                .for_each(|(label, _)| *label = Label::Au(Au::BLINK));
        }
        self.open.advance(&moment, &active, ended);
        self.next += 1;
        reading
    }

    /// Drops the samples that the next average cannot reach.
    fn forget_past(&mut self) {
        let next = &self.samples[self.next];
        let is_stale = |past: &&Sample| {
            !next.continues
                || next.time.abs_diff(past.time).as_secs_f32() >= self.spec.smoothing.reach
        };
        let stale = self.samples.range(..self.next).take_while(is_stale).count();
        self.samples.drain(..stale);
        self.next -= stale;
    }

    fn active(&self, reading: &Reading) -> Vec<(Label, f32)> {
        let aus = self
            .spec
            .aus()
            .zip(&reading.aus)
            .filter(|(_, reading)| reading.present);
        let expression = reading
            .expression
            .filter(|(expression, _)| *expression != Expression::Neutral);
        aus.map(|((_, au), reading)| (Label::Au(au), reading.intensity))
            .chain(expression.map(|(expression, probabilities)| {
                (
                    Label::Expression(expression),
                    probabilities[expression as usize],
                )
            }))
            .collect()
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
