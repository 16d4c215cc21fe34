//! Exact inference on a network's full joint table.
//!
//! A blanket is small, so the table fits in the cache. Summing out one node after another halves
//! it each time, and all marginals together cost about four operations per entry.

use super::graph::Network;
use crate::simd::vectorised;

/// A network's joint distribution and the room to work on it.
#[derive(Clone, Debug)]
pub(super) struct Joint {
    /// At `2^k..2^(k+1)`, the table over the first `k` nodes, with the others weighed by their
    /// evidence and summed out. The last level is the joint table itself.
    levels: Vec<f64>,
    /// The likelihood of each assignment of the first nodes.
    likelihoods: Vec<f64>,
}

impl Joint {
    /// Multiplies the network out, then lets each AU differ from it with chance `flip`.
    pub fn new(network: &Network, flip: f64) -> Self {
        let size = 1 << network.nodes.len();
        let mut table: Vec<f64> = (0..size as u64)
            .map(|state| network.probability(state))
            .collect();
        for node in 0..network.aus.len() {
            for pair in table.chunks_exact_mut(2 << node) {
                let (absent, present) = pair.split_at_mut(1 << node);
                for (absent, present) in absent.iter_mut().zip(present) {
                    let moved = flip * (*present - *absent);
                    *absent += moved;
                    *present -= moved;
                }
            }
        }
        Self {
            levels: [vec![0.0; size], table].concat(),
            likelihoods: vec![1.0; size],
        }
    }

    /// Writes each node's odds given the evidence on all *other* nodes.
    ///
    /// Evidence is a likelihood ratio per node, so a node's posterior odds are the product of both.
    pub fn context_odds(&mut self, ratios: &[f64], odds: &mut [f64]) {
        vectorised!({
            for (node, ratio) in ratios.iter().enumerate().skip(1).rev() {
                let (smaller, table) = self.levels[1 << node..].split_at_mut(1 << node);
                let (absent, present) = table.split_at(1 << node);
                for ((sum, absent), present) in smaller.iter_mut().zip(absent).zip(present) {
                    *sum = absent + ratio * present;
                }
            }
            for (node, odds) in odds.iter_mut().enumerate() {
                let (absent, present) = self.levels[2 << node..4 << node].split_at(1 << node);
                let earlier = &self.likelihoods[..1 << node];
                *odds = dot(present, earlier) / dot(absent, earlier);
                if node + 1 < ratios.len() {
                    self.extend_likelihoods(node, ratios[node]);
                }
            }
        });
    }

    /// The assignment of all nodes that is most probable given the evidence.
    pub fn most_probable(&mut self, ratios: &[f64]) -> usize {
        for (node, &ratio) in ratios.iter().enumerate() {
            self.extend_likelihoods(node, ratio);
        }
        let table = &self.levels[self.likelihoods.len()..];
        let weight = |state: usize| table[state] * self.likelihoods[state];
        (0..table.len()).fold(0, |best, state| {
            if weight(state) > weight(best) {
                state
            } else {
                best
            }
        })
    }

    #[inline(always)]
    fn extend_likelihoods(&mut self, node: usize, ratio: f64) {
        let (absent, present) = self.likelihoods.split_at_mut(1 << node);
        for (present, absent) in present.iter_mut().zip(absent) {
            *present = ratio * *absent;
        }
    }
}

/// The dot product of two slices whose length is a power of two.
#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    const LANES: usize = 16;
    if a.len() < LANES {
        return a.iter().zip(b).map(|(a, b)| a * b).sum();
    }
    let mut sums = [0.0; LANES];
    for (a, b) in a
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(b.as_chunks::<LANES>().0)
    {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum()
}
