//! The learned parts of face tracking, which are built into the program.

use std::sync::LazyLock;

use glam::{Affine2, Vec2};
use serde::{Deserialize, Serialize};

use super::align::Aligner;
use super::inspect::{Fit, Inspector};
use super::propose::Proposer;
use super::shape::Rect;
use crate::picture::Picture;
use crate::sealed::Format;

/// The part of a picture that a fit reads, in face units.
const READ: Rect = Rect {
    min: Vec2::new(-1.9, -1.65),
    max: Vec2::new(1.9, 2.2),
};

/// Proposes, aligns and inspects faces. It never changes, so threads share it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FaceModel {
    pub proposer: Proposer,
    pub aligner: Aligner,
    pub inspector: Inspector,
}

impl FaceModel {
    /// The format of `models/tracker.bin`.
    pub const FORMAT: Format = Format {
        name: "tracker",
        mark: *b"FACSTRAK",
        version: 1,
    };

    /// The built-in model.
    pub fn shipped() -> &'static Self {
        static SHIPPED: LazyLock<FaceModel> = LazyLock::new(|| {
            FaceModel::FORMAT
                .open(include_bytes!("../../models/tracker.bin"))
                .expect("the built-in tracker is intact")
        });
        &SHIPPED
    }

    /// Aligns and inspects the face near `placement`, which maps face units to the picture.
    pub fn fit(&self, picture: &Picture, placement: Affine2) -> Fit {
        let finest = self.aligner.resolution();
        let to_picture = placement
            * Affine2::from_scale_angle_translation(Vec2::splat(1.0 / finest), 0.0, READ.min);
        picture.reduced(to_picture, READ.size() * finest, |picture| {
            self.inspector
                .inspect(picture, self.aligner.fit(picture, placement))
        })
    }

    /// Like [`Self::fit`], from a rough placement: a first pass finds the head, a second fits it.
    pub fn fit_afresh(&self, picture: &Picture, placement: Affine2) -> Fit {
        self.fit(picture, self.aligner.locate(picture, placement))
    }
}
