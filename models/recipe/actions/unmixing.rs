//! Trains the [`Unmixer`] on how puppets' scores change from their own rest.

use facstream::jpml::{Scale, Unmixer};
use facstream::linear::sigmoid;
use ndarray::{Array2, ArrayView2};

use super::labels::Change;
use crate::acting::AUS;
use crate::perceptron::{self, Plan};

/// Log odds of the training target per level, and the level at which that target is even.
const STEEPNESS: f32 = 1.5;
const MIDDLE: f32 = 1.5;
/// The network has seen only puppets. Trusted in full, it does better on them and worse on real clips.
const TRUST: f32 = 0.5;
const PLAN: Plan = Plan {
    hidden: 96,
    epochs: 60,
    rate: 0.006,
    decay: 0.01,
    dropout: 0.0,
};

/// `scores` has a row per example, whose first columns are the AUs'.
pub fn train(scores: ArrayView2<f32>, changes: &[Change], scales: Vec<Scale>) -> Unmixer {
    let shape = (changes.len(), AUS.len());
    let inputs = Array2::from_shape_fn(shape, |(row, au)| {
        let Change { rest, act, .. } = changes[row];
        Unmixer::byte((scores[[act, au]] - scores[[rest, au]]) / scales[au].per_level)
    });
    let targets = Array2::from_shape_fn(shape, |(row, au)| {
        sigmoid(STEEPNESS * (changes[row].levels.0[au] - MIDDLE))
    });
    let mut network = perceptron::train(inputs.view(), targets.view(), &PLAN);
    for (weights, bias) in &mut network.outputs {
        weights.iter_mut().for_each(|weight| *weight /= STEEPNESS);
        *bias = *bias / STEEPNESS + MIDDLE;
    }
    Unmixer {
        scales,
        network,
        trust: TRUST,
    }
}
