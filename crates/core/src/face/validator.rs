//! Judges a finished fit: whether it sits on a face, whether something covers that face, how the
//! head is turned, and what the person looks like. All four are read from one set of features.

use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::pose::Pose;
use crate::features::Layout;
use crate::image::Picture;
use crate::linear::{Linear, Mlp};
use crate::shape::Shape;

/// The learned parts of the validation.
#[derive(Serialize, Deserialize)]
pub struct FitValidator {
    pub layout: Layout,
    /// Gives the log odds that the fit sits on a face, and that the face is covered.
    pub verdict: Mlp,
    /// Gives the yaw, pitch and roll of the registered face.
    pub pose: Linear,
    /// Projects on directions in which people differ much, and one person's pictures little.
    pub identity: Linear,
}

/// Landmarks, and what validation made of them.
#[derive(Clone, Debug)]
pub struct Fit {
    pub shape: Shape,
    /// Log odds that the landmarks sit on a face.
    pub on_face: f32,
    /// Log odds that something hides part of the face.
    pub occluded: f32,
    pub pose: Pose,
    pub embedding: Embedding,
}

/// A summary of appearance. It lives in memory for one recording and is never stored.
#[derive(Clone, Debug)]
pub struct Embedding {
    /// Of unit length.
    direction: Vec<f32>,
    /// Mean Cb and Cr of the cheeks and nose.
    colour: Vec2,
}

impl FitValidator {
    /// Validates the landmarks `shape`.
    pub fn validate(&self, picture: &Picture, shape: Shape) -> Fit {
        let features = self.layout.describe(picture, &shape);
        let (verdict, pose) = (self.verdict.apply(&features), self.pose.apply(&features));
        let tilt = self
            .layout
            .reference
            .similarity_to(&shape)
            .matrix2
            .x_axis
            .to_angle();
        let skin = [
            (29, 29),
            (28, 28),
            (31, 41),
            (35, 46),
            (31, 2),
            (35, 14),
            (48, 41),
            (54, 46),
        ];
        let colour = skin
            .iter()
            .map(|&(one, other)| picture.chroma_at(shape[one].midpoint(shape[other])))
            .sum::<Vec2>();
        Fit {
            on_face: verdict[0],
            occluded: verdict[1],
            pose: Pose {
                yaw: pose[0],
                pitch: pose[1],
                roll: pose[2],
            }
            .turned(tilt),
            embedding: Embedding::new(self.identity.apply(&features), colour / skin.len() as f32),
            shape,
        }
    }
}

impl Embedding {
    /// An embedding from an identity projection of any length, and a colour.
    pub fn new(mut direction: Vec<f32>, colour: Vec2) -> Self {
        let length = direction
            .iter()
            .map(|value| value * value)
            .sum::<f32>()
            .sqrt()
            .max(f32::MIN_POSITIVE);
        direction.iter_mut().for_each(|value| *value /= length);
        Self { direction, colour }
    }

    /// About 0 for strangers and 1 for the same picture: the cosine of the two projections, less
    /// a penalty for skin colours further apart than noise explains.
    pub fn similarity(&self, other: &Self) -> f32 {
        const COLOUR_NOISE: f32 = 5.0;
        const COLOUR_PENALTY: f32 = 0.02;
        let cosine: f32 = self
            .direction
            .iter()
            .zip(&other.direction)
            .map(|(ours, theirs)| ours * theirs)
            .sum();
        cosine - COLOUR_PENALTY * (self.colour.distance(other.colour) - COLOUR_NOISE).max(0.0)
    }

    /// Moves this embedding by `share` of the way towards `other`.
    pub fn blend(&mut self, other: &Self, share: f32) {
        let direction = self
            .direction
            .iter()
            .zip(&other.direction)
            .map(|(ours, theirs)| ours + (theirs - ours) * share);
        *self = Self::new(direction.collect(), self.colour.lerp(other.colour, share));
    }
}
