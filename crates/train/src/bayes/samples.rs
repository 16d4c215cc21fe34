//! Complete binary samples, counted, and the likelihoods that BIC is made of.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use facstream_core::bayes::graph::gather;

/// A set of nodes, one bit each.
pub(super) type NodeSet = u64;

/// The members of a set, ascending.
pub(super) fn members(set: NodeSet) -> Vec<usize> {
    ascending(set).collect()
}

pub(super) fn ascending(mut set: NodeSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = std::num::NonZero::new(set)?.trailing_zeros();
        set &= set - 1;
        Some(lowest as usize)
    })
}

/// `count * ln(count)`, which is 0 at 0.
pub(super) fn count_log_count(count: f64) -> f64 {
    fn exact(count: f64) -> f64 {
        if count > 0.0 { count * count.ln() } else { 0.0 }
    }
    // Nearly all counts are small and whole, and their logarithms took longer than the counting.
    static SMALL: LazyLock<[f64; 1024]> =
        LazyLock::new(|| std::array::from_fn(|count| exact(count as f64)));
    let whole = count as u32;
    match SMALL.get(whole as usize) {
        Some(&known) if f64::from(whole) == count => known,
        _ => exact(count),
    }
}

/// The distinct assignments of some binary nodes, and how much weight each has.
pub(super) struct Samples {
    pub nodes: usize,
    pub counts: Vec<(NodeSet, f64)>,
}

impl Samples {
    pub fn new(nodes: usize, rows: impl IntoIterator<Item = (NodeSet, f64)>) -> Self {
        let mut counts = BTreeMap::new();
        for (state, weight) in rows {
            *counts.entry(state).or_insert(0.0) += weight;
        }
        Self {
            nodes,
            counts: counts.into_iter().collect(),
        }
    }

    /// The same samples, seen on `nodes` alone and numbered in that order.
    pub fn project(&self, nodes: &[usize]) -> Self {
        let rows = self.counts.iter();
        Self::new(
            nodes.len(),
            rows.map(|&(state, weight)| (gather(state, nodes) as u64, weight)),
        )
    }

    pub fn total(&self) -> f64 {
        self.counts.iter().map(|&(_, weight)| weight).sum()
    }

    /// The maximised log-likelihood of one node given a set of parents.
    pub fn log_likelihood(&self, node: usize, parents: NodeSet) -> f64 {
        let concentration = |set| -> f64 {
            let cells = self.project(&members(set)).counts;
            cells.iter().map(|cell| count_log_count(cell.1)).sum()
        };
        concentration(parents | 1 << node) - concentration(parents)
    }

    /// What BIC charges a binary node that has this many parents.
    pub fn penalty(&self, parents: usize) -> f64 {
        (parents as f64).exp2() * self.total().ln() / 2.0
    }
}
