//! The learned parts of face tracking, which are built into the program.

use std::sync::LazyLock;

use glam::{Affine2, Vec2};
use serde::{Deserialize, Serialize};

use super::align::Aligner;
use super::detector::{FaceDetector, Proposal, Sieve};
use super::validator::{Fit, FitValidator};
use crate::container::{Format, checksum};
use crate::image::Picture;
use crate::shape::{Rect, Shape};

static SHIPPED_BYTES: &[u8] = include_bytes!("../../models/tracker.bin");
/// The part of a picture that a fit reads, in face units.
const READ: Rect = Rect {
    min: Vec2::new(-1.9, -1.65),
    max: Vec2::new(1.9, 2.2),
};

/// What searching and tracking need of a model. Placements map face units to the picture.
pub trait FaceFitter: Sync {
    /// The mean face, in face units.
    fn reference(&self) -> &Shape;

    /// Adds the places in `region` that may hold a face with the size and roll of `basis`.
    fn propose(
        &self,
        picture: &Picture,
        basis: Affine2,
        region: Rect,
        sieve: Sieve,
        out: &mut Vec<Proposal>,
    );

    /// A better placement for the face near a rough one.
    fn locate(&self, picture: &Picture, placement: Affine2) -> Affine2;

    /// Aligns and validates the face near `placement`.
    fn fit(&self, picture: &Picture, placement: Affine2) -> Fit;

    /// Like [`Self::fit`], from a rough placement: a first pass finds the head, a second fits it.
    fn fit_afresh(&self, picture: &Picture, placement: Affine2) -> Fit {
        self.fit(picture, self.locate(picture, placement))
    }

    /// The placement of a face's landmarks.
    fn placement(&self, shape: &Shape) -> Affine2 {
        self.reference().similarity_to(shape)
    }
}

/// Another face detector, which judges doubtful fits and is the last resort for stills.
pub trait SecondDetector: Sync {
    /// Whether it sees a face at `placement`.
    fn confirms(&self, _picture: &Picture, _placement: Affine2) -> bool {
        false
    }

    /// The placements of the faces that it finds.
    fn search(&self, _picture: &Picture) -> Vec<Affine2> {
        Vec::new()
    }
}

/// Confirms nothing, so that only sure fits count as faces.
#[derive(Default)]
pub struct NoSecondDetector;

impl SecondDetector for NoSecondDetector {}

/// All that finds faces.
#[derive(Clone, Copy)]
pub struct FaceModels<'a> {
    pub fitter: &'a dyn FaceFitter,
    pub second: &'a dyn SecondDetector,
    /// The SHA-256 of the fitter's file, which runs record.
    pub checksum: &'a str,
}

impl<'a> FaceModels<'a> {
    /// The built-in tracker, with a second detector beside it.
    pub fn shipped(second: &'a dyn SecondDetector) -> Self {
        static CHECKSUM: LazyLock<String> = LazyLock::new(|| checksum(SHIPPED_BYTES));
        Self {
            fitter: FaceModel::shipped(),
            second,
            checksum: &CHECKSUM,
        }
    }
}

/// Proposes, aligns and validates faces. It never changes, so threads share it.
#[derive(Serialize, Deserialize)]
pub struct FaceModel {
    #[serde(rename = "proposer")]
    pub detector: FaceDetector,
    pub aligner: Aligner,
    #[serde(rename = "inspector")]
    pub validator: FitValidator,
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
                .open(SHIPPED_BYTES)
                .expect("the built-in tracker is intact")
        });
        &SHIPPED
    }
}

impl FaceFitter for FaceModel {
    fn reference(&self) -> &Shape {
        self.aligner.reference()
    }

    fn propose(
        &self,
        picture: &Picture,
        basis: Affine2,
        region: Rect,
        sieve: Sieve,
        out: &mut Vec<Proposal>,
    ) {
        self.detector.propose(picture, basis, region, sieve, out);
    }

    fn locate(&self, picture: &Picture, placement: Affine2) -> Affine2 {
        self.aligner.locate(picture, placement)
    }

    fn fit(&self, picture: &Picture, placement: Affine2) -> Fit {
        let finest = self.aligner.resolution();
        let to_picture = placement
            * Affine2::from_scale_angle_translation(Vec2::splat(1.0 / finest), 0.0, READ.min);
        picture.reduced(to_picture, READ.size() * finest, |picture| {
            self.validator
                .validate(picture, self.aligner.fit(picture, placement))
        })
    }
}
