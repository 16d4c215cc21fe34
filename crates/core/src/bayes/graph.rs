//! One expression's network, as it is stored.

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::facs::{Au, Expression, Label};

/// The most AUs in one network. Each further one doubles the cost of inference.
pub const MAX_BLANKET: usize = 14;

/// No probability is nearer to 0 or 1 than this, so that no product of them underflows.
pub const LEAST_CHANCE: f64 = 1e-9;

/// A Bayesian network of binary nodes: an expression and the AUs of its Markov blanket.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub expression: Expression,
    pub aus: Vec<Au>,
    /// One node for each of `aus`, and last the expression's.
    pub nodes: Vec<Node>,
}

/// A node's parents and conditional probabilities.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Indices into [`Network::nodes`].
    pub parents: Vec<usize>,
    /// The chance that the node is present. Bit `k` of the index is the state of `parents[k]`.
    pub present: Vec<f64>,
}

/// Packs the bits of `state` at `positions` into an index.
pub fn gather(state: u64, positions: &[usize]) -> usize {
    let bits = positions.iter().map(|&position| state >> position & 1);
    bits.rev().fold(0, |index, bit| index << 1 | bit as usize)
}

impl Network {
    /// What each node stands for.
    pub fn labels(&self) -> Vec<Label> {
        let aus = self.aus.iter().copied().map(Label::Au);
        aus.chain([Label::Expression(self.expression)]).collect()
    }

    /// The probability of a full assignment, in which bit `k` is the state of node `k`.
    pub fn probability(&self, state: u64) -> f64 {
        let factor = |(index, node): (usize, &Node)| {
            let present = node.present[gather(state, &node.parents)];
            if state >> index & 1 == 1 {
                present
            } else {
                1.0 - present
            }
        };
        self.nodes.iter().enumerate().map(factor).product()
    }

    /// The covariance of two nodes: positive if they tend to be present together.
    pub fn covariance(&self, one: usize, other: usize) -> f64 {
        let chance = |present: u64| {
            let states = (0..1 << self.nodes.len()).filter(|state| state & present == present);
            states.map(|state| self.probability(state)).sum::<f64>()
        };
        chance(1 << one | 1 << other) - chance(1 << one) * chance(1 << other)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let count = self.nodes.len();
        ensure!(
            self.expression != Expression::Neutral,
            "neutral takes no network"
        );
        ensure!(
            self.aus.len() <= MAX_BLANKET,
            "it has more than {MAX_BLANKET} AUs"
        );
        ensure!(self.aus.iter().all_unique(), "it names an AU twice");
        ensure!(
            count == self.aus.len() + 1,
            "its nodes do not match its AUs"
        );
        for node in &self.nodes {
            ensure!(
                node.parents.iter().all(|&parent| parent < count)
                    && node.parents.iter().all_unique(),
                "a node has an unknown or repeated parent"
            );
            ensure!(
                node.present.len() == 1 << node.parents.len(),
                "a node's table does not match its parents"
            );
            let allowed = LEAST_CHANCE..=1.0 - LEAST_CHANCE;
            ensure!(
                node.present.iter().all(|chance| allowed.contains(chance)),
                "a probability is not strictly between 0 and 1"
            );
        }
        ensure!(self.is_acyclic(), "its arcs form a cycle");
        Ok(())
    }

    /// Whether all nodes can be placed after their parents.
    fn is_acyclic(&self) -> bool {
        let mut placed = vec![false; self.nodes.len()];
        for _ in &self.nodes {
            for (at, node) in self.nodes.iter().enumerate() {
                placed[at] = node.parents.iter().all(|&parent| placed[parent]);
            }
        }
        !placed.contains(&false)
    }
}
