//! Scores action units with the linear classifiers of Joint Patch and Multi-label Learning (Zhao,
//! Chu, De la Torre, Cohn and Zhang, CVPR 2015), and stores them as model files.
//!
//! # Method
//!
//! A score is a weighted sum of a face's [features](crate::features). Training sets the
//! weights of most patches to zero for each AU, and those patches cost nothing here.
//!
//! # Conventions
//!
//! Scores come in the order of [`OutputSpec::scores`], and [`Target`] gives each one's unit. They
//! are raw: the person's neutral face is still in them. A model is known by its file's SHA-256.
//!
//! # Limits
//!
//! A score sees one frame and knows nothing of motion. It is calibrated on the model's training
//! faces, which [`Model::card`] describes. A model file has less than 64 MB.

mod spec;
mod unmix;

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
pub use spec::{Calibration, Neutral, OutputSpec, Smoothing, Target};
pub use unmix::{Scale, Unmixer};

use crate::container;
use crate::container::Format;
use crate::features::Layout;
use crate::image::Picture;
use crate::linear::Linear;
use crate::shape::Shape;

const FORMAT: Format = Format {
    name: "model",
    mark: *b"FACSMODL",
    version: 1,
};
const MAX_BYTES: u64 = 64 << 20;

/// All that turns an aligned face into AUs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// What the model learned from and how well it does, in Markdown.
    pub card: String,
    pub layout: Layout,
    /// One output for each of `spec.scores`.
    pub scorer: Linear,
    #[serde(rename = "meaning")]
    pub spec: OutputSpec,
}

/// A valid model with the checksum of its file.
#[derive(Clone, Debug)]
pub struct StoredModel {
    pub model: Model,
    pub checksum: String,
}

impl Model {
    /// The raw scores of the face whose landmarks are `shape`.
    pub fn score(&self, picture: &Picture, shape: &Shape) -> Vec<f32> {
        self.scorer.apply(&self.layout.describe(picture, shape))
    }

    /// How many groups of features a score has weights on.
    pub fn groups_used(&self, output: usize) -> usize {
        let lengths = self.scorer.group_lengths(output, self.layout.groups());
        lengths.iter().filter(|&&length| length > 0.0).count()
    }

    /// The bytes of a model file.
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.seal(self)
    }

    fn validate(&self) -> Result<()> {
        self.layout.validate()?;
        self.scorer
            .validate(self.layout.length(), self.spec.scores.len())?;
        self.spec.validate()
    }
}

impl StoredModel {
    /// The built-in model.
    pub fn shipped() -> &'static Self {
        static SHIPPED: LazyLock<StoredModel> = LazyLock::new(|| {
            StoredModel::from_bytes(include_bytes!("../../models/default.model"))
                .expect("the built-in model is intact")
        });
        &SHIPPED
    }

    /// The model at `path`, or the built-in one. An error names the file and what is wrong with it.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self::shipped().clone());
        };
        let read = || {
            let mut bytes = Vec::new();
            std::fs::File::open(path)?
                .take(MAX_BYTES)
                .read_to_end(&mut bytes)?;
            ensure!(
                (bytes.len() as u64) < MAX_BYTES,
                "not a facstream model: it is larger than {} MB",
                MAX_BYTES >> 20
            );
            Self::from_bytes(&bytes)
        };
        read().with_context(|| path.display().to_string())
    }

    /// Reads a model file's bytes. Fails if they are foreign, newer or damaged.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let model: Model = FORMAT.open(bytes)?;
        model.validate().context("the model is damaged")?;
        Ok(Self {
            model,
            checksum: container::checksum(bytes),
        })
    }
}
