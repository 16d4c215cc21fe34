//! The structure with the best BIC score.
//!
//! Every acyclic graph follows some order of its nodes, and within an order each node simply takes
//! its best parents among the earlier ones. Dynamic programming over subsets finds the best order.
//! With too many nodes for that, blocks of nodes are ordered exactly while all other nodes are
//! free to be their parents, which bounds the score, and single nodes are then moved while the
//! score rises.

use std::ops::Range;

use super::candidates::{Candidate, Candidates, candidates};
use super::samples::{NodeSet, Samples};

/// The most nodes for which the best order is found exactly; it then takes about 220 MB.
pub const EXACT_NODES: usize = 22;

/// Score differences below this are rounding.
const ROUNDING: f64 = 1e-7;

/// An acyclic graph and its score.
pub(super) struct Structure {
    pub parents: Vec<NodeSet>,
    pub bic: f64,
    /// No graph scores above this. It equals `bic` when the graph is proven best.
    pub bound: f64,
}

impl Structure {
    /// A node's parents, its children and their other parents.
    pub fn blanket(&self, node: usize) -> NodeSet {
        let families = (self.parents.iter().zip(0..)).map(|(set, child)| set | 1 << child);
        let own = families.filter(|family| family >> node & 1 == 1);
        own.fold(0, |all, family| all | family) & !(1 << node)
    }
}

/// Finds the best structure, exactly if there are at most `block` nodes.
pub(super) fn best_structure(samples: &Samples, block: usize) -> Structure {
    let candidates = candidates(samples);
    let blocks = || {
        (0..samples.nodes)
            .step_by(block)
            .map(|at| at..samples.nodes.min(at + block))
    };
    let (mut order, mut bound) = (Vec::new(), 0.0);
    for nodes in blocks() {
        let (part, score) = best_order(&candidates, nodes, |_| None);
        order.extend(part);
        bound += score;
    }
    if candidates.iter().any(|node| node.untried.is_some()) {
        bound = blocks()
            .map(|nodes| best_order(&candidates, nodes, |node| node.untried).1)
            .sum();
    }
    if samples.nodes > block {
        improve(&candidates, &mut order);
    }
    let mut parents = vec![0; samples.nodes];
    for (&node, chosen) in order.iter().zip(choices(&candidates, &order)) {
        parents[node] = chosen.parents;
    }
    let bic = score(&candidates, &order);
    let bound = if bound - bic < ROUNDING { bic } else { bound };
    Structure {
        parents,
        bic,
        bound,
    }
}

/// The best parents of each node of an order, among the nodes before it.
fn choices(candidates: &[Candidates], order: &[usize]) -> impl Iterator<Item = Candidate> {
    order.iter().scan(0, |earlier: &mut NodeSet, &node| {
        let best = candidates[node].best_within(*earlier);
        *earlier |= 1 << node;
        Some(best)
    })
}

fn score(candidates: &[Candidates], order: &[usize]) -> f64 {
    choices(candidates, order).map(|chosen| chosen.score).sum()
}

/// Moves single nodes to other places in the order until no move raises the score.
fn improve(candidates: &[Candidates], order: &mut Vec<usize>) {
    let mut best = score(candidates, order);
    loop {
        let before = best;
        for (from, to) in itertools::iproduct!(0..order.len(), 0..order.len()) {
            let mut moved = order.clone();
            let node = moved.remove(from);
            moved.insert(to, node);
            let moved_score = score(candidates, &moved);
            if moved_score > best + ROUNDING {
                (*order, best) = (moved, moved_score);
            }
        }
        if best == before {
            return;
        }
    }
}

/// The best order of `block` and its score, with all other nodes free to be parents.
///
/// `floor` is a score that a node is granted wherever it stands.
fn best_order(
    candidates: &[Candidates],
    block: Range<usize>,
    floor: impl Fn(&Candidates) -> Option<f64>,
) -> (Vec<usize>, f64) {
    let nodes = &candidates[block.clone()];
    let ranks: Vec<Vec<u32>> = (0..nodes.len())
        .map(|at| best_ranks(&nodes[at], &block, at))
        .collect();
    let floors: Vec<f64> = nodes
        .iter()
        .map(|node| floor(node).unwrap_or(f64::MIN))
        .collect();
    let mut best = vec![0.0; 1 << nodes.len()];
    let best_last = |best: &[f64], set: usize| {
        let (mut winner, mut left) = ((f64::NEG_INFINITY, 0), set);
        while left != 0 {
            let last = left.trailing_zeros() as usize;
            left &= left - 1;
            let rank = ranks[last][without_bit(set, last)] as usize;
            let score = best[set ^ 1 << last] + nodes[last].ranked[rank].score.max(floors[last]);
            if score > winner.0 {
                winner = (score, last);
            }
        }
        winner
    };
    for set in 1..best.len() {
        best[set] = best_last(&best, set).0;
    }
    let (mut order, mut set) = (Vec::new(), best.len() - 1);
    while set != 0 {
        let last = best_last(&best, set).1;
        order.insert(0, block.start + last);
        set ^= 1 << last;
    }
    (order, best[best.len() - 1])
}

/// For every subset of the block's other nodes, the rank of the best candidate that it allows.
fn best_ranks(node: &Candidates, block: &Range<usize>, position: usize) -> Vec<u32> {
    let mut ranks = vec![u32::MAX; 1 << (block.len() - 1)];
    for (rank, candidate) in node.ranked.iter().enumerate().rev() {
        let within = (candidate.parents >> block.start) as usize & ((1 << block.len()) - 1);
        ranks[without_bit(within, position)] = rank as u32;
    }
    for bit in 0..block.len() - 1 {
        for pair in ranks.chunks_exact_mut(2 << bit) {
            let (without, with) = pair.split_at_mut(1 << bit);
            for (with, without) in with.iter_mut().zip(without) {
                *with = (*with).min(*without);
            }
        }
    }
    ranks
}

/// Removes one bit and closes the gap.
fn without_bit(set: usize, bit: usize) -> usize {
    let low = (1 << bit) - 1;
    set & low | set >> 1 & !low
}
