//! Face alignment by supervised descent (Xiong and De la Torre, CVPR 2013).
//!
//! Each stage reads SIFT at the present landmarks and moves them by a linear map, from a coarse
//! crop to a fine one. Every fit starts from the reference face: the last frame only says where the
//! head is. An error in the mouth or brows therefore cannot carry over and drift.

use glam::{Affine2, Vec2};
use serde::{Deserialize, Serialize};

use crate::features::Layout;
use crate::image::Picture;
use crate::linear::Linear;
use crate::shape::{LANDMARKS, Shape};

const COARSE_STAGES: usize = 2;

/// One step of the cascade.
#[derive(Serialize, Deserialize)]
pub struct Stage {
    pub layout: Layout,
    /// Gives the amount of each mode.
    pub amounts: Linear,
    /// The few ways in which this stage moves the landmarks together, in face units.
    pub modes: Vec<Shape>,
}

impl Stage {
    /// Moves `shape` as its `features` say.
    pub fn advance(&self, features: &[u8], shape: &mut Shape) {
        let to_picture = self.layout.reference.similarity_to(shape);
        let mut steps = [Vec2::ZERO; LANDMARKS];
        for (amount, mode) in self.amounts.apply(features).into_iter().zip(&self.modes) {
            for (step, &unit) in steps.iter_mut().zip(mode.iter()) {
                *step += amount * unit;
            }
        }
        for (point, step) in shape.iter_mut().zip(steps) {
            *point += to_picture.transform_vector2(step);
        }
    }
}

/// The cascade.
#[derive(Serialize, Deserialize)]
pub struct Aligner {
    pub stages: Vec<Stage>,
}

impl Aligner {
    /// The mean face, in face units.
    pub fn reference(&self) -> &Shape {
        &self.stages[0].layout.reference
    }

    /// Pixels per face unit in the last and finest stage.
    pub fn resolution(&self) -> f32 {
        self.stages[self.stages.len() - 1].layout.resolution
    }

    /// The map from face units to the picture that `shape` lies in.
    pub fn placement(&self, shape: &Shape) -> Affine2 {
        self.reference().similarity_to(shape)
    }

    /// The landmarks of the face near `placement`, which maps face units to the picture.
    pub fn fit(&self, picture: &Picture, placement: Affine2) -> Shape {
        self.run(&self.stages, picture, placement)
    }

    /// A better placement for the face near a rough one, from the coarse stages alone.
    pub fn locate(&self, picture: &Picture, placement: Affine2) -> Affine2 {
        self.placement(&self.run(&self.stages[..COARSE_STAGES], picture, placement))
    }

    fn run(&self, stages: &[Stage], picture: &Picture, placement: Affine2) -> Shape {
        let mut shape = self.reference().transformed(placement);
        for stage in stages {
            stage.advance(&stage.layout.describe(picture, &shape), &mut shape);
        }
        shape
    }
}
