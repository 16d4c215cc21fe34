//! The penalty on the weights, and its proximal step in the preconditioner's metric.
//!
//! The step `d` from `w` minimises `gradient·d + stiffness/2 * (|d|² + |Vᵀd|²) + penalty(w + d)`.
//! Given `a = Vᵀd`, that is the paper's shrinkage applied to `w - gradient/stiffness - V a`. So only
//! the few numbers `a` are unknown, and Newton's method on the concave dual finds them.

use facstream_core::simd::vectorised;

use super::Output;
use super::dense::{add_scaled, dot, factorise, solve};
use super::kernel::GROUP;
use super::metric::{Block, Metric};

/// The step is good enough when its duality gap is this share of its squared length.
const INEXACTNESS: f64 = 0.01;
const MAX_TRIALS: usize = 60;

/// What the sparsity term drops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sparsity {
    /// Whole groups: the paper's patch learning.
    Patches,
    /// Single features: the L1 penalty.
    Values,
}

/// The terms of one output that depend on its weights alone.
#[derive(Clone, Copy)]
pub(super) struct Penalty<'a> {
    pub output: &'a Output,
    pub sparsity: Sparsity,
}

impl Penalty<'_> {
    pub fn allows(&self, group: usize) -> bool {
        self.output
            .groups
            .as_ref()
            .is_none_or(|allowed| allowed[group])
    }

    #[inline(always)]
    pub fn value(&self, weights: &[f64]) -> f64 {
        let mut value = 0.0;
        for group in weights.chunks(GROUP) {
            let square = dot(group, group);
            let size = match self.sparsity {
                Sparsity::Patches => square.sqrt(),
                Sparsity::Values => group.iter().map(|weight| weight.abs()).sum(),
            };
            value += self.output.alpha * size + self.output.ridge / 2.0 * square;
        }
        value
    }

    /// The least alpha that holds the weights at zero against this gradient.
    pub fn resistance(&self, gradient: &[f64]) -> f64 {
        let allowed = gradient
            .chunks(GROUP)
            .enumerate()
            .filter(|&(group, _)| self.allows(group));
        let size = |(_, group): (usize, &[f64])| match self.sparsity {
            Sparsity::Patches => dot(group, group).sqrt(),
            Sparsity::Values => group.iter().fold(0.0, |most, value| value.abs().max(most)),
        };
        allowed.map(size).fold(0.0, f64::max)
    }
}

/// The problem of one proximal step.
pub(super) struct Step<'a> {
    pub metric: &'a Metric,
    pub penalty: Penalty<'a>,
    pub from: &'a [f64],
    pub gradient: &'a [f64],
    pub stiffness: f64,
}

/// The weights that belong to one value of the dual variables.
pub(super) struct Trial {
    pub weights: Vec<f64>,
    /// `|d|² + |Vᵀd|²`.
    pub squared_length: f64,
    duals: Vec<f64>,
    value: f64,
    slope: Vec<f64>,
    /// The share of each group's length that shrinkage left.
    kept: Vec<f64>,
}

impl Step<'_> {
    pub fn take(&self) -> Trial {
        let mut best = self.trial(vec![0.0; self.metric.rank]);
        let mut trials = 0;
        while dot(&best.slope, &best.slope) > INEXACTNESS * best.squared_length
            && trials < MAX_TRIALS
        {
            let mut direction = best.slope.clone();
            solve(&self.factorised_curvature(&best), &mut direction);
            let (rise, mut share) = (dot(&direction, &best.slope), 1.0);
            while trials < MAX_TRIALS {
                trials += 1;
                let mut duals = best.duals.clone();
                add_scaled(&mut duals, share, &direction);
                let trial = self.trial(duals);
                // The second test needs no difference of nearly equal values.
                if trial.value > best.value + 0.01 * share * rise
                    || dot(&trial.slope, &direction) > -0.1 * rise
                {
                    best = trial;
                    break;
                }
                share *= 0.4;
            }
        }
        best
    }

    fn threshold(&self) -> f64 {
        self.penalty.output.alpha / self.stiffness
    }

    fn ridge_factor(&self) -> f64 {
        1.0 / (1.0 + self.penalty.output.ridge / self.stiffness)
    }

    fn trial(&self, duals: Vec<f64>) -> Trial {
        let mut weights = vec![0.0; self.from.len()];
        let mut kept = vec![0.0; self.metric.blocks.len()];
        let mut projection = vec![0.0; duals.len()];
        let (mut square, mut descent) = (0.0, 0.0);
        let penalty = vectorised!({
            for (group, block) in self.metric.blocks.iter().enumerate() {
                if !self.penalty.allows(group) {
                    continue;
                }
                let range = group * GROUP..(group + 1) * GROUP;
                let (from, gradient) = (&self.from[range.clone()], &self.gradient[range.clone()]);
                let weights = &mut weights[range];
                let mut pull = [0.0; GROUP];
                for (direction, &dual) in block.directions.iter().zip(&duals) {
                    add_scaled(&mut pull, dual as f32, direction);
                }
                for at in 0..GROUP {
                    weights[at] = from[at] - gradient[at] / self.stiffness - f64::from(pull[at]);
                }
                kept[group] = self.shrink(weights);
                let moved: [f64; GROUP] = std::array::from_fn(|at| weights[at] - from[at]);
                let moved_square = dot(&moved, &moved);
                if moved_square > 0.0 {
                    square += moved_square;
                    descent += dot(&moved, gradient);
                    let moved = moved.map(|value| value as f32);
                    for (sum, direction) in projection.iter_mut().zip(&block.directions) {
                        *sum += f64::from(dot(direction, &moved));
                    }
                }
            }
            self.penalty.value(&weights)
        });
        let coupling = dot(&duals, &projection) - dot(&duals, &duals) / 2.0;
        let squared_length = square + dot(&projection, &projection);
        add_scaled(&mut projection, -1.0, &duals);
        let value = (penalty + descent) / self.stiffness + square / 2.0 + coupling;
        Trial {
            weights,
            squared_length,
            duals,
            value,
            slope: projection,
            kept,
        }
    }

    /// The plain proximal step on one group. Returns the share of its length that is left.
    #[inline(always)]
    fn shrink(&self, weights: &mut [f64]) -> f64 {
        let threshold = self.threshold();
        let kept = match self.penalty.sparsity {
            Sparsity::Patches => {
                (1.0 - threshold / dot(weights, weights).sqrt().max(f64::MIN_POSITIVE)).max(0.0)
            }
            Sparsity::Values => {
                weights
                    .iter_mut()
                    .for_each(|weight| *weight -= weight.clamp(-threshold, threshold));
                1.0
            }
        };
        let factor = kept * self.ridge_factor();
        weights.iter_mut().for_each(|weight| *weight *= factor);
        kept
    }

    /// The Cholesky factor of `I + Vᵀ J V`, where `J` is the derivative of the shrinkage.
    fn factorised_curvature(&self, at: &Trial) -> Vec<f64> {
        let rank = self.metric.rank;
        let mut sum = vec![0.0f32; rank * rank];
        let groups = itertools::izip!(&self.metric.blocks, at.weights.chunks(GROUP), &at.kept);
        vectorised!(for (block, weights, &kept) in groups {
            if kept > 0.0 {
                self.add_curvature(&mut sum, block, weights, kept as f32);
            }
        });
        let mut matrix: Vec<f64> = sum
            .iter()
            .map(|&value| f64::from(value) * self.ridge_factor())
            .collect();
        (0..rank).for_each(|at| matrix[at * (rank + 1)] += 1.0);
        factorise(&mut matrix, rank);
        matrix
    }

    /// Adds one group's share to the lower triangle of `sum`.
    #[inline(always)]
    fn add_curvature(&self, sum: &mut [f32], block: &Block, weights: &[f64], kept: f32) {
        let rank = self.metric.rank;
        let lower = |row: usize| (row + 1).next_multiple_of(16);
        let mut vector = vec![0.0; rank];
        if self.penalty.sparsity == Sparsity::Values {
            for feature in (0..GROUP).filter(|&feature| weights[feature] != 0.0) {
                vector
                    .iter_mut()
                    .zip(&block.directions)
                    .for_each(|(value, direction)| *value = direction[feature]);
                for (row, sum) in sum.chunks_mut(rank).enumerate() {
                    add_scaled(&mut sum[..lower(row)], vector[row], &vector);
                }
            }
            return;
        }
        // Shrinking a group scales changes across it by `kept`, and leaves those along it.
        let length = dot(weights, weights).sqrt().max(f64::MIN_POSITIVE);
        let along: [f32; GROUP] = std::array::from_fn(|at| (weights[at] / length) as f32);
        for (value, direction) in vector.iter_mut().zip(&block.directions) {
            *value = dot(direction, &along);
        }
        let rows = sum.chunks_mut(rank).zip(block.gram.chunks(rank));
        for (row, (sum, gram)) in rows.enumerate() {
            let factor = (1.0 - kept) * vector[row];
            for ((sum, gram), value) in sum[..lower(row)].iter_mut().zip(gram).zip(&vector) {
                *sum += kept * gram + factor * value;
            }
        }
    }
}
