//! Linear maps from byte features, with eight-bit weights.
//!
//! Sums are exact integers, so they do not depend on the instruction set. Whole descriptors whose
//! weights are zero are neither stored nor read.

use anyhow::{Result, ensure};
use ndarray::{ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::features::sift::LENGTH as GROUP;
use crate::simd::vectorised;

/// With more inputs, a sum could overflow 32 bits.
const MAX_INPUTS: usize = 65_536;
/// No output of a valid map is larger, so that sums and products of outputs stay finite.
pub const MAX_OUTPUT: f32 = 1e9;

/// `output = weights · features + bias`, for several outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    outputs: Vec<Output>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Output {
    runs: Vec<GroupSpan>,
    scale: f32,
    bias: f32,
}

/// The weights of neighbouring features, as signed bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct GroupSpan {
    start: usize,
    #[serde(with = "serde_bytes")]
    weights: Vec<u8>,
}

impl Linear {
    /// Rounds `weights`, which has a row per output. At the features `typical`, such as their mean
    /// in training, the rounding errors cancel exactly.
    pub fn quantise(
        weights: ArrayView2<f32>,
        biases: ArrayView1<f32>,
        typical: ArrayView1<f32>,
    ) -> Self {
        let outputs = weights.outer_iter().zip(biases).map(|(weights, &bias)| {
            let scale = weights.fold(f32::MIN_POSITIVE * 127.0, |most, weight| {
                most.max(weight.abs())
            }) / 127.0;
            let rounded = weights.mapv(|weight| (weight / scale).round());
            let bytes: Vec<u8> = rounded.iter().map(|&weight| weight as i8 as u8).collect();
            let mut runs: Vec<GroupSpan> = Vec::new();
            for (group, weights) in bytes
                .chunks(GROUP)
                .enumerate()
                .filter(|(_, weights)| weights.iter().any(|&weight| weight != 0))
            {
                match runs.last_mut() {
                    Some(run) if run.end() == group * GROUP => run.weights.extend(weights),
                    _ => runs.push(GroupSpan {
                        start: group * GROUP,
                        weights: weights.to_vec(),
                    }),
                }
            }
            Output {
                runs,
                scale,
                bias: bias + (&weights - rounded * scale).dot(&typical),
            }
        });
        Self {
            outputs: outputs.collect(),
        }
    }

    /// Checks a map that came from a file.
    pub fn validate(&self, inputs: usize, outputs: usize) -> Result<()> {
        ensure!(
            inputs <= MAX_INPUTS,
            "it has {inputs} features; the limit is {MAX_INPUTS}"
        );
        ensure!(
            self.outputs.len() == outputs,
            "it has weights for {} scores, not {outputs}",
            self.outputs.len()
        );
        for output in &self.outputs {
            let weights = output.runs.iter().flat_map(|run| &run.weights);
            let size: u64 = weights
                .map(|&weight| u64::from((weight as i8).unsigned_abs()))
                .sum();
            ensure!(
                output.scale >= 0.0
                    && 255.0 * size as f32 * output.scale + output.bias.abs() <= MAX_OUTPUT,
                "a weight is out of range"
            );
            ensure!(
                output.runs.iter().all(|run| run.end() <= inputs),
                "its weights do not fit its features"
            );
            ensure!(
                output
                    .runs
                    .is_sorted_by(|one, next| one.end() <= next.start),
                "its weights overlap"
            );
        }
        Ok(())
    }

    /// The length of an output's weights on each of `groups` descriptors.
    pub fn group_lengths(&self, output: usize, groups: usize) -> Vec<f32> {
        let Output { runs, scale, .. } = &self.outputs[output];
        let mut squares = vec![0.0f32; groups];
        for run in runs {
            for (offset, &weight) in run.weights.iter().enumerate() {
                squares[(run.start + offset) / GROUP] += f32::from(weight as i8).powi(2);
            }
        }
        squares
            .into_iter()
            .map(|square| square.sqrt() * scale)
            .collect()
    }

    /// Every output. Panics if `features` is shorter than the features that the map was made for.
    pub fn apply(&self, features: &[u8]) -> Vec<f32> {
        let mut values = vec![0.0; self.outputs.len()];
        vectorised!({
            for (value, output) in values.iter_mut().zip(&self.outputs) {
                let mut sum = 0;
                for run in &output.runs {
                    sum += dot(&features[run.start..run.end()], &run.weights);
                }
                *value = sum as f32 * output.scale + output.bias;
            }
        });
        values
    }
}

impl GroupSpan {
    #[inline(always)]
    fn end(&self) -> usize {
        self.start.saturating_add(self.weights.len())
    }
}

#[inline(always)]
fn dot(features: &[u8], weights: &[u8]) -> i32 {
    let mut sum = 0;
    for (&feature, &weight) in features.iter().zip(weights) {
        sum += i32::from(feature) * i32::from(weight as i8);
    }
    sum
}

/// A network with one hidden layer of rectified units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mlp {
    pub hidden: Linear,
    /// Per output, a weight for each hidden unit and the bias.
    pub outputs: Vec<(Vec<f32>, f32)>,
}

impl Mlp {
    /// Checks a network that came from a file.
    pub fn validate(&self, inputs: usize, outputs: usize) -> Result<()> {
        let units = self.hidden.outputs.len();
        let fits = |(weights, bias): &(Vec<f32>, f32)| {
            weights.len() == units
                && weights
                    .iter()
                    .chain([bias])
                    .all(|weight| weight.abs() < 1e3)
        };
        ensure!(
            self.outputs.len() == outputs && self.outputs.iter().all(fits),
            "its perceptron is not valid"
        );
        self.hidden.validate(inputs, units)
    }

    /// Every output, before any sigmoid.
    pub fn apply(&self, features: &[u8]) -> Vec<f32> {
        let hidden = self.hidden.apply(features);
        let output = |(weights, bias): &(Vec<f32>, f32)| {
            bias + weights
                .iter()
                .zip(&hidden)
                .map(|(weight, unit)| weight * unit.max(0.0))
                .sum::<f32>()
        };
        self.outputs.iter().map(output).collect()
    }
}

/// The probability that has these log odds.
pub fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// The log odds of a probability.
pub fn logit(probability: f32) -> f32 {
    (probability / (1.0 - probability)).ln()
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2};
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn agrees_with_floats_at_any_length_and_sparsity(seed: u64, inputs in 1usize..700, kept: u8) {
            let mut rng = rand_pcg::Pcg64::seed_from_u64(seed);
            let weights = Array2::from_shape_fn((2, inputs), |(_, input)| {
                f32::from(kept >> (input / GROUP) & 1) * rng.random_range(-0.01..0.01)
            });
            let features: Vec<u8> = (0..inputs).map(|_| rng.random()).collect();
            let biases = Array1::from(vec![0.5, -2.0]);
            let map = Linear::quantise(weights.view(), biases.view(), Array1::from_elem(inputs, 128.0).view());
            map.validate(inputs, 2).unwrap();
            let exact = weights.dot(&features.iter().map(|&byte| f32::from(byte)).collect::<Array1<_>>()) + biases;
            for (ours, exact) in map.apply(&features).iter().zip(exact) {
                prop_assert!((ours - exact).abs() < 0.008 * (inputs as f32).sqrt());
            }
            for (group, length) in map.group_lengths(0, inputs.div_ceil(GROUP)).iter().enumerate() {
                prop_assert!(kept >> group & 1 == 1 || *length == 0.0);
            }
        }
    }

    #[test]
    fn weights_beyond_the_features_are_refused() {
        let map = Linear::quantise(
            Array2::ones((1, 256)).view(),
            Array1::zeros(1).view(),
            Array1::zeros(256).view(),
        );
        assert!(map.validate(128, 1).is_err());
    }
}
