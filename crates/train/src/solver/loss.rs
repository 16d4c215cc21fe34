//! The terms of one output that depend on its scores.

use super::Output;

/// How a score is charged for missing its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Cross-entropy; the scores are logits.
    Logistic,
    /// The squared hinge of a linear support vector machine.
    SquaredHinge,
}

impl Loss {
    /// The loss and its derivative. A soft target counts as that share of a positive.
    #[inline(always)]
    fn at(self, score: f32, target: f32) -> (f32, f32) {
        match self {
            Self::Logistic => {
                let tail = (-score.abs()).exp();
                let chance = if score > 0.0 { 1.0 } else { tail } / (1.0 + tail);
                (
                    tail.ln_1p() + (score.max(0.0) - target * score),
                    chance - target,
                )
            }
            Self::SquaredHinge => {
                let (short, over) = ((1.0 - score).max(0.0), (1.0 + score).max(0.0));
                let (short_share, over_share) = (target * short, (1.0 - target) * over);
                (
                    short_share * short + over_share * over,
                    2.0 * (over_share - short_share),
                )
            }
        }
    }

    /// The best constant score for this share of positives, and the loss's curvature there.
    pub(super) fn constant(self, share: f64) -> (f64, f64) {
        match self {
            Self::Logistic => ((share / (1.0 - share)).ln(), share * (1.0 - share)),
            Self::SquaredHinge => (2.0 * share - 1.0, 2.0),
        }
    }
}

/// ADMM's pull on an output's centred scores: `strength/2 * mean (score - target)²`.
pub(super) struct Anchor {
    pub strength: f64,
    pub targets: Vec<f32>,
}

impl Anchor {
    pub fn value(&self, scores: &[f32]) -> f64 {
        self.strength / 2.0 * mean_squared_difference(scores, &self.targets)
    }

    pub fn add_slopes(&self, scores: &[f32], slopes: &mut [f32]) {
        let factor = (self.strength / scores.len() as f64) as f32;
        for ((slope, score), target) in slopes.iter_mut().zip(scores).zip(&self.targets) {
            *slope += factor * (score - target);
        }
    }
}

pub(super) fn mean_squared_difference(a: &[f32], b: &[f32]) -> f64 {
    let squares = a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2));
    squares.sum::<f64>() / a.len() as f64
}

/// The weighted mean loss of one output.
pub(super) struct Risk<'a> {
    loss: Loss,
    output: &'a Output,
    total_weight: f64,
}

impl<'a> Risk<'a> {
    pub fn new(loss: Loss, output: &'a Output) -> Self {
        let total: f64 = output.weights.iter().map(|&weight| f64::from(weight)).sum();
        Self {
            loss,
            output,
            total_weight: total.max(f64::MIN_POSITIVE),
        }
    }

    /// The weighted mean of the targets.
    pub fn positive_share(&self) -> f64 {
        let rows = self.output.targets.iter().zip(&self.output.weights);
        rows.map(|(&target, &weight)| f64::from(target * weight))
            .sum::<f64>()
            / self.total_weight
    }

    /// The mean loss. `slope` gets each labelled row and the derivative by its score.
    pub fn evaluate(&self, scores: &[f32], bias: f64, mut slope: impl FnMut(usize, f32)) -> f64 {
        let (bias, scale) = (bias as f32, (1.0 / self.total_weight) as f32);
        let rows = itertools::izip!(0.., scores, &self.output.targets, &self.output.weights);
        let mut sum = 0.0;
        for (row, score, &target, &weight) in rows.filter(|&(.., &weight)| weight > 0.0) {
            let (loss, derivative) = self.loss.at(score + bias, target);
            sum += f64::from(weight) * f64::from(loss);
            slope(row, weight * scale * derivative);
        }
        sum / self.total_weight
    }
}
