//! Trains the [`Unmixer`] on how puppets' scores change from their own rest.
//!
//! It also learns to leave the scores of expressive photos as they are. From puppets alone, it would
//! take much of a real expression for echoes.

use facstream_core::facs::Au;
use facstream_core::jpml::{Scale, Target, Unmixer};
use facstream_core::linear::sigmoid;
use ndarray::{Array2, ArrayView2};

use super::labels::{Change, LabelSource, Set};
use crate::acting::{AUS, Levels};
use crate::mlp::{self, Plan};
use crate::rng::SeededRng;

/// Log odds of the training target per level, and the level at which that target is even.
const STEEPNESS: f32 = 1.5;
const MIDDLE: f32 = 1.5;
/// A photo is expressive if some AU has this level, and this share of such photos is used.
const EXPRESSIVE: f32 = 2.0;
const PHOTOS: f32 = 0.4;
/// Trusted in full, the network does better on puppets and worse on real clips.
const TRUST: f32 = 0.6;
const PLAN: Plan = Plan {
    hidden: 96,
    epochs: 60,
    rate: 0.006,
    decay: 0.01,
    dropout: 0.0,
};

/// `scores` has a row per example, whose first columns are the AUs'.
pub fn train(scores: ArrayView2<f32>, set: &Set, scales: Vec<Scale>) -> Unmixer {
    let above = |example: usize, rest: &dyn Fn(usize) -> f32| {
        Levels(std::array::from_fn(|au| {
            (scores[[example, au]] - rest(au)) / scales[au].per_level
        }))
    };
    let acts = (set.changes().into_iter())
        .map(|Change { rest, act, levels }| (above(act, &|au| scores[[rest, au]]), levels));
    let labels = AUS.map(|au| set.labels(Target::Au(Au(au))));
    let mut rng = SeededRng::new("unmixing", 0);
    let photos = (0..set.examples.len())
        .filter(|&example| {
            labels[0][example].1 != LabelSource::Puppeteer
                && labels.iter().any(|labels| labels[example].0 >= EXPRESSIVE)
                && rng.happens(PHOTOS)
        })
        .map(|example| above(example, &|au| scales[au].rest))
        .map(|levels| (levels, levels));
    let (scored, wanted): (Vec<Levels>, Vec<Levels>) = acts.chain(photos).unzip();
    let shape = (scored.len(), AUS.len());
    let inputs = Array2::from_shape_fn(shape, |(row, au)| Unmixer::byte(scored[row].0[au]));
    let targets = Array2::from_shape_fn(shape, |(row, au)| {
        sigmoid(STEEPNESS * (wanted[row].0[au] - MIDDLE))
    });
    let mut network = mlp::train(inputs.view(), targets.view(), &PLAN);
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
