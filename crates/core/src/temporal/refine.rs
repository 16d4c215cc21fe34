//! Runs the expression networks on one face's scores.

use super::{AuReading, Reading};
use crate::bayes::Inference;
use crate::facs::{Au, Expression};
use crate::jpml::{Calibration, OutputSpec, Target};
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

/// Refines scores of one model.
pub struct Refiner {
    spec: OutputSpec,
    inference: Inference,
}

impl Refiner {
    pub fn new(spec: &OutputSpec) -> Self {
        let aus: Vec<Au> = spec.aus().map(|(_, au)| au).collect();
        Self {
            spec: spec.clone(),
            inference: Inference::new(&spec.networks, &aus),
        }
    }

    /// Like [`Self::refine`], after unmixing `scores`, whose baseline has been removed.
    pub fn unmix_and_refine(&mut self, mut scores: Vec<f32>) -> Refined {
        if let Some(unmixer) = &self.spec.unmixer {
            let mut aus: Vec<f32> = self.spec.aus().map(|(index, _)| scores[index]).collect();
            unmixer.apply(&mut aus);
            self.spec
                .aus()
                .zip(aus)
                .for_each(|((index, _), score)| scores[index] = score);
        }
        self.refine(&scores)
    }

    /// Runs the networks.
    pub fn refine(&mut self, scores: &[f32]) -> Refined {
        let (mut aus, mut expressions) = (Vec::with_capacity(scores.len()), [0.0; 8]);
        for (score, value) in self.spec.scores.iter().zip(scores) {
            match score.target {
                Target::Au(_) => aus.push(value - score.prior),
                Target::Expression(expression) => {
                    expressions[expression as usize] = value - score.prior
                }
                Target::Asymmetry(_) => {}
            }
        }
        let expressions = self.inference.refine(&mut aus, Some(&expressions));
        let mut scores = scores.to_vec();
        for ((index, _), evidence) in self.spec.aus().zip(aus) {
            scores[index] = evidence + self.spec.scores[index].prior;
        }
        Refined {
            scores,
            expressions,
        }
    }

    /// The reading of a still picture with no baseline, which has stricter thresholds in its place.
    pub fn read_still(&mut self, scores: &[f32]) -> Reading {
        self.refine(scores).still_reading(&self.spec, |_| true)
    }
}

impl Refined {
    /// The reading of a still picture, which has no smoothing and no blinks. The threshold of each
    /// AU that `is_strict` is raised by its margin for stills.
    pub(crate) fn still_reading(
        &self,
        spec: &OutputSpec,
        is_strict: impl Fn(Au) -> bool,
    ) -> Reading {
        let chance = |expression: &Expression| self.expressions[*expression as usize];
        let likeliest = Expression::ALL
            .into_iter()
            .max_by(|one, other| chance(one).total_cmp(&chance(other)));
        let au = |(index, au): (usize, Au)| {
            let (mut score, log_odds) = (spec.scores[index].clone(), self.scores[index]);
            score.threshold += if is_strict(au) {
                score.still_margin
            } else {
                0.0
            };
            au_reading(&score, log_odds, log_odds >= score.threshold)
        };
        let rest = self.reading(
            spec,
            std::iter::empty(),
            likeliest.expect("there are expressions"),
        );
        Reading {
            aus: spec.aus().map(au).collect(),
            ..rest
        }
    }

    /// The reading, given which AUs are present and which expression holds.
    pub(super) fn reading(
        &self,
        spec: &OutputSpec,
        present: impl Iterator<Item = bool>,
        expression: Expression,
    ) -> Reading {
        let au =
            |((index, _), present)| au_reading(&spec.scores[index], self.scores[index], present);
        Reading {
            aus: spec.aus().zip(present).map(au).collect(),
            asymmetries: spec
                .asymmetries()
                .map(|(index, _)| self.scores[index])
                .collect(),
            blink: false,
            expression: (!spec.networks.is_empty()).then_some((expression, self.expressions)),
        }
    }
}

fn au_reading(score: &Calibration, log_odds: f32, present: bool) -> AuReading {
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
