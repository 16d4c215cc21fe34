//! Bayesian networks that join expressions and action units.
//!
//! # Method
//!
//! The method is that of "Capture Expression-dependent AU Relations for Expression Recognition".
//! Each of the seven expressions is a binary label, and gets a network in three steps:
//!
//! 1. The structure with the best BIC score over the expression and every AU gives the
//!    expression's Markov blanket.
//! 2. The best structure over the expression and that blanket is the network.
//! 3. Its parameters are the smoothed maximum-likelihood estimates.
//!
//! [`Inference`] joins a network with what the image shows, exactly. The paper's measurements are
//! binary and it ends with seven separate answers; here evidence is a likelihood ratio, and the
//! answers are joined into one expression and one set of AUs.
//!
//! # Conventions
//!
//! Evidence is a log likelihood ratio: a calibrated logit less the logit of its base rate, so zero
//! says nothing. Neutral has no network; it is the chance that none of the seven holds.
//!
//! # Limits
//!
//! A network keeps at most [`MAX_BLANKET`] AUs. `facstream-train` learns the networks.

pub mod graph;
mod inference;
mod joint;

use anyhow::{Context, Result, ensure};
pub use graph::{MAX_BLANKET, Network, Node};
pub use inference::{Explanation, Inference};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// One network for each expression that the labels held. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExpressionNetworks {
    pub networks: Vec<Network>,
    /// The chance that an AU differs from what its network says.
    pub flip: f64,
}

impl ExpressionNetworks {
    /// Whether there is no network, so that nothing can be said about expressions.
    pub fn is_empty(&self) -> bool {
        self.networks.is_empty()
    }

    /// Checks networks that were read from a file. Inference on valid ones cannot fail.
    pub fn validate(&self) -> Result<()> {
        ensure!(
            (0.0..0.5).contains(&self.flip),
            "the networks' flip rate {} is not at least 0 and under 0.5",
            self.flip
        );
        let mut expressions = self.networks.iter().map(|network| network.expression);
        ensure!(expressions.all_unique(), "an expression has two networks");
        self.networks.iter().try_for_each(|network| {
            network
                .validate()
                .with_context(|| format!("the network for {} is invalid", network.expression))
        })
    }
}
