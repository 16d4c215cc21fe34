//! The preconditioner: the features' covariance, as its strongest directions plus a constant.
//!
//! Neighbouring SIFT values are so correlated that a few directions hold the step size of plain
//! gradient descent down. Measuring steps in the metric `I + V Vᵀ`, where `V` spans those
//! directions, lifts that limit and leaves the objective as it is. `V` is a Nyström approximation
//! from a few rounds of subspace iteration.

use facstream_core::simd::vectorised;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::dense::{add_scaled, dot, factorise};
use super::features::Features;
use super::kernel::GROUP;

const ROUNDS: usize = 3;

/// Added to every variance, so that fewer faces than directions, or equal faces, do no harm.
const LEAST_VARIANCE: f64 = 1e-6;

/// `variance * (I + V Vᵀ)`, close to the covariance where that is large and above it elsewhere.
pub(super) struct Metric {
    pub variance: f64,
    pub rank: usize,
    pub blocks: Vec<Block>,
}

/// The rows of `V` that belong to one group.
pub(super) struct Block {
    /// The group's part of each direction.
    pub directions: Vec<[f32; GROUP]>,
    /// The products of those parts with each other, by rows.
    pub gram: Vec<f32>,
}

impl Metric {
    /// Estimates the metric for a design of `rows` rows from a sample of them.
    pub fn estimate(sample: &Features, rows: usize) -> Self {
        // More directions make a step dearer, which pays only when a pass over the data is dear too.
        let rank = (rows / 128)
            .clamp(32, 192)
            .min(sample.width() / 2)
            .next_multiple_of(32);
        let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
        let mut random = || {
            (0..sample.width())
                .map(|_| rng.random_range(-1.0..1.0))
                .collect()
        };
        let mut images: Vec<Vec<f64>> = (0..rank).map(|_| random()).collect();
        let mut basis: Vec<Vec<f64>> = Vec::new();
        for _ in 0..ROUNDS {
            basis = orthonormal(images);
            images = covariance_times(sample, &basis);
        }
        let pairs = itertools::iproduct!(&basis, &images);
        let mut core: Vec<f64> = pairs.map(|(a, b)| vectorised!(dot(a, b))).collect();
        let variance = core[rank * rank - 1].max(LEAST_VARIANCE);
        factorise(&mut core, rank);
        for (at, row) in core.chunks(rank).enumerate() {
            let (earlier, rest) = images.split_at_mut(at);
            for (earlier, factor) in earlier.iter().zip(row) {
                vectorised!(add_scaled(&mut rest[0], -factor, earlier));
            }
            rest[0].iter_mut().for_each(|value| *value /= row[at]);
        }
        let block = |group: usize| {
            let part = |image: &Vec<f64>| {
                std::array::from_fn(|at| (image[group * GROUP + at] / variance.sqrt()) as f32)
            };
            let directions: Vec<[f32; GROUP]> = images.iter().map(part).collect();
            let pairs = itertools::iproduct!(&directions, &directions);
            let gram = pairs.map(|(a, b)| vectorised!(dot(a, b))).collect();
            Block { directions, gram }
        };
        Self {
            variance,
            rank,
            blocks: (0..sample.width() / GROUP)
                .into_par_iter()
                .map(block)
                .collect(),
        }
    }
}

fn covariance_times(sample: &Features, vectors: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let scores = sample.times(&vectors.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let mut images = sample.transposed_times(&scores);
    for (image, vector) in images.iter_mut().zip(vectors) {
        for (value, original) in image.iter_mut().zip(vector) {
            *value = *value / sample.rows as f64 + LEAST_VARIANCE * original;
        }
    }
    images
}

/// Modified Gram-Schmidt.
fn orthonormal(mut vectors: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for at in 0..vectors.len() {
        let (axis, later) = vectors[at..]
            .split_first_mut()
            .expect("the range is not empty");
        let length = dot(axis, axis).sqrt();
        axis.iter_mut().for_each(|value| *value /= length);
        for vector in later {
            vectorised!({
                let overlap = dot(axis, vector);
                add_scaled(vector, -overlap, axis);
            });
        }
    }
    vectors
}
