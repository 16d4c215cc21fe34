//! Runs the expression networks on one face's scores.

use super::{AuReading, Reading};
use crate::bayes::Inference;
use crate::facs::{Au, Expression};
use crate::jpml::{Meaning, Measures, Score};
use crate::linear::sigmoid;

/// The highest intensity that still prints as less than 1.
pub const BELOW_ONE: f32 = 0.999;

/// One face's scores after the networks.
#[derive(Clone, Debug)]
pub struct Refined {
    /// The scores in their own order, the AUs' log odds refined.
    pub scores: Vec<f32>,
    /// In the order of [`Expression::ALL`].
    pub expressions: [f32; 8],
}

/// Refines scores that have one meaning.
pub struct Refiner<'a> {
    meaning: &'a Meaning,
    inference: Inference,
}

impl<'a> Refiner<'a> {
    pub fn new(meaning: &'a Meaning) -> Self {
        let aus: Vec<Au> = meaning.aus().map(|(_, au)| au).collect();
        Self {
            meaning,
            inference: Inference::new(&meaning.networks, &aus),
        }
    }

    /// Like [`Self::refine`], after unmixing `scores`, whose baseline has been removed.
    pub fn unmix_and_refine(&mut self, mut scores: Vec<f32>) -> Refined {
        if let Some(unmixer) = &self.meaning.unmixer {
            let mut aus: Vec<f32> = self.meaning.aus().map(|(index, _)| scores[index]).collect();
            unmixer.apply(&mut aus);
            self.meaning
                .aus()
                .zip(aus)
                .for_each(|((index, _), score)| scores[index] = score);
        }
        self.refine(&scores)
    }

    /// Runs the networks.
    pub fn refine(&mut self, scores: &[f32]) -> Refined {
        let (mut aus, mut expressions) = (Vec::with_capacity(scores.len()), [0.0; 8]);
        for (score, value) in self.meaning.scores.iter().zip(scores) {
            match score.measures {
                Measures::Au(_) => aus.push(value - score.prior),
                Measures::Expression(expression) => {
                    expressions[expression as usize] = value - score.prior
                }
                Measures::Asymmetry(_) => {}
            }
        }
        let expressions = self.inference.refine(&mut aus, Some(&expressions));
        let mut scores = scores.to_vec();
        for ((index, _), evidence) in self.meaning.aus().zip(aus) {
            scores[index] = evidence + self.meaning.scores[index].prior;
        }
        Refined {
            scores,
            expressions,
        }
    }

    /// The reading of a still picture, which has no baseline, no smoothing and no blinks.
    pub fn read_still(&mut self, scores: &[f32]) -> Reading {
        let refined = self.refine(scores);
        let likeliest = Expression::ALL.into_iter().max_by(|&one, &other| {
            refined.expressions[one as usize].total_cmp(&refined.expressions[other as usize])
        });
        let au = |(index, _): (usize, Au)| {
            let (score, log_odds) = (&self.meaning.scores[index], refined.scores[index]);
            let strict = Score {
                threshold: score.threshold + score.still_margin,
                ..*score
            };
            au_reading(&strict, log_odds, log_odds >= strict.threshold)
        };
        let rest = refined.reading(
            self.meaning,
            std::iter::empty(),
            likeliest.expect("there are expressions"),
        );
        Reading {
            aus: self.meaning.aus().map(au).collect(),
            ..rest
        }
    }
}

impl Refined {
    /// The reading, given which AUs are present and which expression holds.
    pub(super) fn reading(
        &self,
        meaning: &Meaning,
        present: impl Iterator<Item = bool>,
        expression: Expression,
    ) -> Reading {
        let au =
            |((index, _), present)| au_reading(&meaning.scores[index], self.scores[index], present);
        Reading {
            aus: meaning.aus().zip(present).map(au).collect(),
            asymmetries: meaning
                .asymmetries()
                .map(|(index, _)| self.scores[index])
                .collect(),
            blink: false,
            expression: (!meaning.networks.is_empty()).then_some((expression, self.expressions)),
        }
    }
}

fn au_reading(score: &Score, log_odds: f32, present: bool) -> AuReading {
    let intensity = score.intensity(log_odds);
    let intensity = if present {
        intensity.max(1.0)
    } else {
        intensity.min(BELOW_ONE)
    };
    AuReading {
        probability: sigmoid(log_odds),
        intensity,
        present,
    }
}
