//! Seeded randomness. Every sample has a generator of its own, so threads do not change results.

use std::f32::consts::TAU;

use glam::{Affine2, Vec2};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;
use sha2::{Digest, Sha256};

/// A random number generator with the draws that the recipe uses.
pub struct SeededRng(pub Pcg64);

impl SeededRng {
    /// The generator for sample `index` of the set called `purpose`.
    pub fn new(purpose: &str, index: usize) -> Self {
        Self(Pcg64::from_seed(
            Sha256::digest(format!("{purpose} {index}")).into(),
        ))
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.random::<f32>()
    }

    /// Uniform in the logarithm.
    pub fn scale(&mut self, low: f32, high: f32) -> f32 {
        self.between(low.ln(), high.ln()).exp()
    }

    pub fn normal(&mut self, deviation: f32) -> f32 {
        deviation * self.0.sample::<f32, _>(StandardNormal)
    }

    pub fn offset(&mut self, deviation: f32) -> Vec2 {
        Vec2::new(self.normal(deviation), self.normal(deviation))
    }

    pub fn direction(&mut self) -> Vec2 {
        Vec2::from_angle(self.between(0.0, TAU))
    }

    pub fn happens(&mut self, probability: f32) -> bool {
        self.0.random::<f32>() < probability
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// An error of placement in face units; a `size` of 1 is that of a typical proposal.
    pub fn misplacement(&mut self, size: f32) -> Affine2 {
        let scale = Vec2::splat(self.normal(0.11 * size).exp());
        Affine2::from_scale_angle_translation(
            scale,
            self.normal(0.2 * size),
            self.offset(0.13 * size),
        )
    }
}
