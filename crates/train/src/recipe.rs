//! How to train, and what comes of it.

use facstream_core::facs::Label;
use facstream_core::jpml::Model;
use strum::{EnumMessage, VariantArray};

use crate::method::Method;
use crate::relations::Relations;
use crate::solver::Pass;

/// How to train.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub method: Method,
    /// `None` discovers them in the training labels.
    pub relations: Option<Relations>,
    /// The penalty's strength from 0 to 1; for sparse methods, a share of the alpha that drops
    /// every feature. `None` tunes it, as for the two relation weights.
    pub alpha: Option<f64>,
    pub correlation: Option<f64>,
    pub competition: Option<f64>,
    /// The most positives that one subject gives one label.
    pub per_subject: usize,
    pub goal: Goal,
    pub seed: u64,
}

/// What each AU's threshold maximises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Goal {
    F1,
    F1Norm,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            method: Method::Jpml,
            relations: None,
            alpha: None,
            correlation: None,
            competition: None,
            per_subject: 400,
            goal: Goal::F1,
            seed: 0,
        }
    }
}

/// One setting of the penalties.
pub struct Penalties {
    /// For each label; see [`Recipe::alpha`].
    pub strengths: Vec<f64>,
    pub correlation: f64,
    pub competition: f64,
}

/// A model and how it came about.
pub struct Trained {
    pub model: Model,
    pub relations: Relations,
    pub penalties: Penalties,
    /// The label of each of the model's scores, and its AUC out of fold.
    pub labels: Vec<(Label, Option<f64>)>,
    /// The course of the last fit.
    pub history: Vec<Pass>,
    /// What the user should know.
    pub notes: Vec<String>,
}
