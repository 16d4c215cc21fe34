//! How `train` and `evaluate` train.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use facstream_core::features::Layout;
use facstream_core::jpml::StoredModel;
use facstream_train::examples::paper_layout;
use facstream_train::method::Method;
use facstream_train::recipe::{Goal, Recipe};
use facstream_train::relations::Relations;

/// A command puts the options that make it train into the group `trains`.
#[derive(Args)]
#[command(next_help_heading = "Training")]
#[group(requires = "trains", multiple = true)]
pub struct TrainingOptions {
    /// Where AU relations come from: discover (in the training labels), paper (its Table 1), or a CSV file
    #[arg(long, value_name = "SOURCE", default_value = "discover")]
    relations: PathBuf,
    /// The penalty's strength, above 0 and below 1; larger values keep fewer patches [default: cross-validated for each label]
    #[arg(long, value_name = "SHARE", value_parser = strength)]
    alpha: Option<f64>,
    /// The weight of the positive-correlation term, from 0 to 1 [default: cross-validated]
    #[arg(long, value_name = "WEIGHT", value_parser = weight)]
    beta1: Option<f64>,
    /// The weight of the negative-competition term, from 0 to 1 [default: cross-validated]
    #[arg(long, value_name = "WEIGHT", value_parser = weight)]
    beta2: Option<f64>,
    /// Sample at most this many positives, and twice as many negatives, per subject and label
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(Recipe::default().per_subject).expect("it is not zero"))]
    per_subject: NonZeroUsize,
    /// What each AU's threshold maximises
    #[arg(long, value_name = "MEASURE", default_value = "f1", value_parser = super::choice::<Goal>())]
    tune_for: Goal,
    /// Use the built-in model's features in place of the paper's 49 patches
    #[arg(long)]
    extra_patches: bool,
}

impl TrainingOptions {
    pub fn recipe(&self, method: Method, seed: u64) -> Result<Recipe> {
        let relations = match self.relations.to_str() {
            Some("discover") => None,
            Some("paper") => Some(Relations::paper()),
            _ => Some(Relations::read(&self.relations).context("--relations")?),
        };
        Ok(Recipe {
            method,
            relations,
            alpha: self.alpha,
            correlation: self.beta1,
            competition: self.beta2,
            per_subject: self.per_subject.get(),
            goal: self.tune_for,
            seed,
        })
    }

    pub fn layout(&self) -> Layout {
        let shipped = &StoredModel::shipped().model.layout;
        if self.extra_patches {
            shipped.clone()
        } else {
            paper_layout(shipped)
        }
    }
}

fn weight(text: &str) -> Result<f64> {
    text.parse()
        .ok()
        .filter(|weight| (0.0..=1.0).contains(weight))
        .context("give a number from 0 to 1")
}

fn strength(text: &str) -> Result<f64> {
    weight(text)
        .ok()
        .filter(|&share| share > 0.0 && share < 1.0)
        .context("give a number above 0 and below 1")
}
