//! Multi-label learning: the relation terms (the paper's Algorithm 2), joined by ADMM.
//!
//! The paper keeps two copies of the weights, one for patch learning and one for the relation
//! terms, and ADMM brings them together. The relation terms see the weights only through the
//! scores, so here the second copy is a copy of the scores. The minimum is the same, and that
//! copy's update falls apart into a small problem per face, with no pass over the features.

use anyhow::{Result, ensure};
use facstream_core::simd::vectorised;
use ndarray::{Array2, ArrayViewMut2, Axis, Zip};
use rayon::prelude::*;

use super::descent::Descent;
use super::loss::{Anchor, mean_squared_difference};

/// Nesterov's μ: `|s|` becomes `s²/2μ` within this distance of 0, and `|s| - μ/2` beyond.
pub const SMOOTHING: f32 = 0.1;

/// The faces whose scores are updated together, one per vector lane.
const BATCH: usize = 128;

/// The relations between outputs, as pairs of their indices, and the weights of their terms.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coupling {
    pub correlated: Vec<(usize, usize)>,
    pub competing: Vec<(usize, usize)>,
    /// The paper's β₁γ.
    pub correlation: f64,
    /// The paper's β₂.
    pub competition: f64,
}

/// The smoothed absolute value and its derivative.
#[inline(always)]
fn smooth_abs(score: f32) -> (f32, f32) {
    let sign = (score * (1.0 / SMOOTHING)).clamp(-1.0, 1.0);
    (sign * (score - SMOOTHING / 2.0 * sign), sign)
}

impl Coupling {
    pub(super) fn validate(&self, outputs: usize) -> Result<()> {
        let mut pairs = self.correlated.iter().chain(&self.competing);
        ensure!(
            pairs.all(|&(a, b)| a != b && a.max(b) < outputs),
            "a relation does not join two outputs"
        );
        let weights = [self.correlation, self.competition];
        ensure!(
            weights
                .iter()
                .all(|weight| (0.0..f64::INFINITY).contains(weight)),
            "a relation's weight is negative or not a number"
        );
        Ok(())
    }

    /// The relation terms, for the centred scores of each output.
    pub(super) fn value(&self, scores: &[&[f32]]) -> f64 {
        let apart = |&(a, b): &(usize, usize)| mean_squared_difference(scores[a], scores[b]);
        let together = |&(a, b): &(usize, usize)| {
            let sizes = scores[a]
                .iter()
                .zip(scores[b])
                .map(|(&a, &b)| smooth_abs(a).0 + smooth_abs(b).0);
            sizes.map(|size| f64::from(size).powi(2)).sum::<f64>() / scores[a].len() as f64
        };
        self.correlation / 2.0 * self.correlated.iter().map(apart).sum::<f64>()
            + self.competition * self.competing.iter().map(together).sum::<f64>()
    }

    /// The derivative of each face's relation terms by each of its scores.
    #[inline(always)]
    pub(super) fn slopes<const FACES: usize>(
        &self,
        scores: &[[f32; FACES]],
        slopes: &mut [[f32; FACES]],
    ) {
        slopes.fill([0.0; FACES]);
        let (correlation, competition) = (self.correlation as f32, 2.0 * self.competition as f32);
        for &(a, b) in &self.correlated {
            let [to_a, to_b] = slopes
                .get_disjoint_mut([a, b])
                .expect("the pair was validated");
            for face in 0..FACES {
                let pull = correlation * (scores[a][face] - scores[b][face]);
                to_a[face] += pull;
                to_b[face] -= pull;
            }
        }
        for &(a, b) in &self.competing {
            let [to_a, to_b] = slopes
                .get_disjoint_mut([a, b])
                .expect("the pair was validated");
            for face in 0..FACES {
                let ((size_a, sign_a), (size_b, sign_b)) =
                    (smooth_abs(scores[a][face]), smooth_abs(scores[b][face]));
                let push = competition * (size_a + size_b);
                to_a[face] += push * sign_a;
                to_b[face] += push * sign_b;
            }
        }
    }

    /// The curvature of the relation terms along one output, away from the kinks.
    fn stiffness(&self, output: usize) -> f64 {
        let degree = |pairs: &[(usize, usize)]| {
            pairs
                .iter()
                .filter(|&&(a, b)| a == output || b == output)
                .count() as f64
        };
        self.correlation * degree(&self.correlated)
            + 2.0 * self.competition * degree(&self.competing)
    }
}

/// The second copy of the scores and the multipliers, with a row per output.
pub(super) struct Admm {
    coupling: Coupling,
    /// ρ for each output; 0 for those in no relation.
    strengths: Vec<f64>,
    copies: Array2<f32>,
    /// The multipliers divided by ρ.
    multipliers: Array2<f32>,
}

impl Admm {
    pub fn new(coupling: &Coupling, descents: &mut [Descent]) -> Self {
        let mut coupling = coupling.clone();
        for (pairs, weight) in [
            (&mut coupling.correlated, coupling.correlation),
            (&mut coupling.competing, coupling.competition),
        ] {
            pairs.retain(|&(a, b)| weight > 0.0 && !descents[a].constant && !descents[b].constant);
        }
        let strengths: Vec<f64> = (0..descents.len())
            .map(|output| 2.0 * coupling.stiffness(output))
            .collect();
        let coupled = strengths.iter().any(|&strength| strength > 0.0);
        let faces = if coupled {
            descents[0].scores().len()
        } else {
            0
        };
        let zeros = Array2::zeros((descents.len(), faces));
        let mut admm = Self {
            coupling,
            strengths,
            copies: zeros.clone(),
            multipliers: zeros,
        };
        admm.update(descents, 0.0);
        admm
    }

    fn coupled(&self) -> impl Iterator<Item = usize> {
        (0..self.strengths.len()).filter(|&output| self.strengths[output] > 0.0)
    }

    /// The relation terms at the current weights.
    pub fn penalty(&self, descents: &[Descent]) -> f64 {
        self.coupling
            .value(&descents.iter().map(Descent::scores).collect::<Vec<_>>())
    }

    fn squared_gap(&self, descents: &[Descent], output: usize) -> f64 {
        let copy = self
            .copies
            .row(output)
            .to_slice()
            .expect("rows are contiguous");
        mean_squared_difference(descents[output].scores(), copy)
    }

    pub fn disagreement(&self, descents: &[Descent]) -> f64 {
        let sum: f64 = self
            .coupled()
            .map(|output| self.squared_gap(descents, output))
            .sum();
        (sum / self.coupled().count().max(1) as f64).sqrt().abs()
    }

    /// Equations 9 and 10. Ends the coupled outputs once they have settled and the copies agree.
    pub fn update(&mut self, descents: &mut [Descent], tolerance: f64) {
        if self.coupled().all(|output| descents[output].done) {
            return;
        }
        for (mut multipliers, descent) in self.multipliers.rows_mut().into_iter().zip(&*descents) {
            multipliers += &ndarray::aview1(descent.scores());
        }
        let batches = self
            .copies
            .axis_chunks_iter_mut(Axis(1), BATCH)
            .into_par_iter();
        batches
            .zip(self.multipliers.axis_chunks_iter_mut(Axis(1), BATCH))
            .for_each(|(copies, shifted)| {
                update_batch(&self.coupling, &self.strengths, copies, shifted);
            });
        let agrees = |output: usize| {
            let descent = &descents[output];
            let cost = self.strengths[output] * self.squared_gap(descents, output);
            descent.has_settled(tolerance) && cost <= tolerance * descent.own_objective()
        };
        let done = self.coupled().all(agrees);
        for output in self.coupled() {
            let targets = (&self.copies.row(output) - &self.multipliers.row(output)).to_vec();
            descents[output].pull(Anchor {
                strength: self.strengths[output],
                targets,
            });
            descents[output].done = done;
        }
    }
}

/// Minimises `relation terms + ρ/2 (copy - shifted)²` by accelerated gradient descent, and leaves
/// the new multipliers in `shifted`, which holds scores plus multipliers.
fn update_batch(
    coupling: &Coupling,
    strengths: &[f64],
    mut copies: ArrayViewMut2<f32>,
    mut shifted: ArrayViewMut2<f32>,
) {
    let padded = |values: &ArrayViewMut2<f32>| -> Vec<[f32; BATCH]> {
        let row = |row: ndarray::ArrayView1<f32>| {
            std::array::from_fn(|face| row.get(face).copied().unwrap_or(0.0))
        };
        values.rows().into_iter().map(row).collect()
    };
    let (targets, mut current) = (padded(&shifted), padded(&copies));
    // Relative to ρ the curvature is at least 1, and is largest at a kink beside a large score.
    let reach = targets
        .iter()
        .chain(&current)
        .flatten()
        .fold(0.0, |most, score| score.abs().max(most));
    let condition = 2.0
        + if coupling.competing.is_empty() {
            0.0
        } else {
            reach / SMOOTHING
        };
    let carry = (condition.sqrt() - 1.0) / (condition.sqrt() + 1.0);
    let (mut ahead, mut slopes) = (current.clone(), current.clone());
    vectorised!(for _ in 0..(6.0 * condition.sqrt()) as usize {
        coupling.slopes(&ahead, &mut slopes);
        for (output, &strength) in strengths
            .iter()
            .enumerate()
            .filter(|(_, strength)| **strength > 0.0)
        {
            let (ahead, current, give) = (
                &mut ahead[output],
                &mut current[output],
                1.0 / strength as f32,
            );
            let (slopes, targets, step) = (&slopes[output], &targets[output], 1.0 / condition);
            for face in 0..BATCH {
                let next = ahead[face] - step * (give * slopes[face] + ahead[face] - targets[face]);
                ahead[face] = next + carry * (next - current[face]);
                current[face] = next;
            }
        }
    });
    Zip::indexed(&mut copies)
        .and(&mut shifted)
        .for_each(|(output, face), copy, shifted| {
            *copy = current[output][face];
            *shifted -= *copy;
        });
}
