//! The learned parts of face tracking, which are built into the program.

use std::sync::LazyLock;

use glam::Affine2;
use serde::{Deserialize, Serialize};

use super::align::Aligner;
use super::inspect::{Fit, Inspector};
use super::propose::Proposer;
use crate::picture::Picture;
use crate::sealed::Format;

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
        self.inspector
            .inspect(picture, self.aligner.fit(picture, placement))
    }

    /// Like [`Self::fit`], from a rough placement: a first pass finds the head, a second fits it.
    pub fn fit_afresh(&self, picture: &Picture, placement: Affine2) -> Fit {
        self.fit(picture, self.aligner.locate(picture, placement))
    }
}
