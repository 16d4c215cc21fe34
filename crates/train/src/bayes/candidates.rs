//! The parent sets that can appear in a best network.
//!
//! BIC is a sum over nodes, so a parent set that scores no better than one of its subsets is
//! never needed, and neither is one whose penalty exceeds all the likelihood there is to gain.

use super::samples::{NodeSet, Samples, ascending, count_log_count};

/// The most node sets that are counted, and the most visits to samples in counting them.
const MAX_SETS: f64 = 5e6;
const MAX_VISITS: f64 = 4e9;

/// A parent set and the node's share of BIC with it.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub parents: NodeSet,
    pub score: f64,
}

/// The useful parent sets of one node.
pub(super) struct Candidates {
    /// Best first. The empty set is always last.
    pub ranked: Vec<Candidate>,
    /// A bound on the score of the sets that were too large to try, if any could be useful.
    pub untried: Option<f64>,
}

impl Candidates {
    /// The best set that lies within `allowed`.
    pub fn best_within(&self, allowed: NodeSet) -> Candidate {
        let mut ranked = self.ranked.iter().copied();
        ranked
            .find(|candidate| candidate.parents & !allowed == 0)
            .expect("the empty set is a candidate")
    }
}

/// Scores the parent sets of every node.
pub(super) fn candidates(samples: &Samples) -> Vec<Candidates> {
    let everyone: NodeSet = (0..samples.nodes).map(|node| 1 << node).sum();
    let penalties: Vec<f64> = (0..=samples.nodes)
        .map(|size| samples.penalty(size))
        .collect();
    let ceilings: Vec<f64> = (0..samples.nodes)
        .map(|node| samples.log_likelihood(node, everyone ^ 1 << node))
        .collect();
    let useful_sizes: Vec<usize> = (0..samples.nodes)
        .map(|node| {
            let alone = samples.log_likelihood(node, 0) - penalties[0];
            let sizes = 1..samples.nodes;
            sizes
                .take_while(|&size| ceilings[node] - penalties[size] > alone)
                .count()
        })
        .collect();
    let useful = useful_sizes.iter().copied().max().unwrap_or(0);
    let tried = useful.min(affordable_set_size(samples) - 1);

    let mut sets = vec![(0, count_log_count(samples.total()))];
    count_supersets(
        samples,
        0,
        &vec![0; samples.counts.len()],
        1,
        tried + 1,
        &mut sets,
    );
    sets.sort_by_key(|&(set, _)| set.count_ones());
    let places = Places::new(samples.nodes, tried + 1);
    let mut concentration = vec![0.0; sets.len()];
    for &(set, value) in &sets {
        concentration[places.of(set)] = value;
    }

    // For each set, the best score of it and its subsets. Smaller sets come first.
    let mut best = vec![0.0; sets.len()];
    let of_node = |node: usize| {
        let mut ranked: Vec<Candidate> = Vec::new();
        for &(parents, of_parents) in &sets {
            let size = parents.count_ones() as usize;
            if size > tried.min(useful_sizes[node]) {
                break;
            }
            if parents >> node & 1 == 1 {
                continue;
            }
            let score =
                concentration[places.of(parents | 1 << node)] - of_parents - penalties[size];
            let rivals = places.of_one_fewer(parents).map(|place| best[place]);
            let to_beat = rivals.fold(f64::NEG_INFINITY, f64::max);
            best[places.of(parents)] = to_beat.max(score);
            if score > to_beat {
                ranked.push(Candidate { parents, score });
            }
        }
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        let untried = (tried < useful_sizes[node]).then(|| ceilings[node] - penalties[tried + 1]);
        Candidates { ranked, untried }
    };
    (0..samples.nodes).map(of_node).collect()
}

/// Numbers all sets up to some size from 0, by the combinatorial number system.
struct Places {
    /// `choose[k][n]` is the number of ways to take `k` of `n`.
    choose: Vec<[usize; NodeSet::BITS as usize + 1]>,
    /// By size, the number of smaller sets.
    starts: Vec<usize>,
}

impl Places {
    fn new(nodes: usize, largest: usize) -> Self {
        let (mut choose, mut starts) = (vec![[1; _]], vec![0]);
        for size in 1..=largest {
            let mut row = [0; _];
            for count in 1..=nodes {
                row[count] = row[count - 1] + choose[size - 1][count - 1];
            }
            starts.push(starts[size - 1] + choose[size - 1][nodes]);
            choose.push(row);
        }
        Self { choose, starts }
    }

    fn of(&self, set: NodeSet) -> usize {
        let terms = ascending(set)
            .zip(&self.choose[1..])
            .map(|(node, choose)| choose[node]);
        self.starts[set.count_ones() as usize] + terms.sum::<usize>()
    }

    /// The places of the sets that lack one member of `set`.
    fn of_one_fewer(&self, set: NodeSet) -> impl Iterator<Item = usize> {
        let rest = set & set.wrapping_sub(1);
        let mut place = self.of(rest);
        let first = (set != 0).then_some(place);
        // From one to the next, the member that was left out takes the place of the one after it.
        let swaps = ascending(set).zip(ascending(rest)).zip(&self.choose[1..]);
        first
            .into_iter()
            .chain(swaps.map(move |((back, out), choose)| {
                place = place + choose[back] - choose[out];
                place
            }))
    }
}

/// The largest size up to which all node sets can be counted within the limits.
fn affordable_set_size(samples: &Samples) -> usize {
    let limit = MAX_SETS.min(MAX_VISITS / samples.counts.len() as f64);
    let (mut of_size, mut sets) = (1.0, 1.0);
    let fits = |&size: &usize| {
        of_size *= (samples.nodes + 1 - size) as f64 / size as f64;
        sets += of_size;
        sets <= limit
    };
    (1..=samples.nodes).take_while(fits).count().max(1)
}

/// Records `sum(n ln n)` over the cells of each set that adds up to `room` higher nodes to `set`.
///
/// `cells` numbers the cell of each sample under `set`, so one more node only splits cells.
fn count_supersets(
    samples: &Samples,
    set: NodeSet,
    cells: &[usize],
    cell_count: usize,
    room: usize,
    sets: &mut Vec<(NodeSet, f64)>,
) {
    let mut split = vec![0; cells.len()];
    let mut numbers = vec![usize::MAX; 2 * cell_count];
    let mut weights: Vec<f64> = Vec::new();
    for node in (NodeSet::BITS - set.leading_zeros()) as usize..samples.nodes {
        numbers.fill(usize::MAX);
        weights.clear();
        for ((&(state, weight), &cell), new_cell) in
            samples.counts.iter().zip(cells).zip(&mut split)
        {
            let number = &mut numbers[2 * cell + (state >> node & 1) as usize];
            if *number == usize::MAX {
                *number = weights.len();
                weights.push(0.0);
            }
            weights[*number] += weight;
            *new_cell = *number;
        }
        let larger = set | 1 << node;
        sets.push((larger, weights.iter().copied().map(count_log_count).sum()));
        if room > 1 {
            count_supersets(samples, larger, &split, weights.len(), room - 1, sets);
        }
    }
}
