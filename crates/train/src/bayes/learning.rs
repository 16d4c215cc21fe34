//! From a label table to each expression's blanket, structure and parameters.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use facstream_core::bayes::graph::{LEAST_CHANCE, MAX_BLANKET, Network, Node, gather};
use facstream_core::facs::{Au, Expression};
use itertools::Itertools;
use rayon::prelude::*;

use super::samples::{NodeSet, Samples, members};
use super::search::{EXACT_NODES, best_structure};
use super::table::{LabelRow, LabelTable};

/// BIC needs complete rows, so an AU that is known in a smaller share of them is left out.
const LEAST_KNOWN_SHARE: f64 = 0.8;

/// How far the networks may depart from the labels' own statistics.
///
/// Posed data sets were labelled to fit prototypes, so their statistics are too sharp for everyday
/// faces. The default is the paper's method with add-one smoothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Softening {
    /// Added to both states in every row of a conditional probability table.
    pub pseudo_count: f64,
    /// The chance that each AU differs from what the network says. It bounds how far other
    /// evidence can move an AU.
    pub flip: f64,
    /// Rows with no AU are added until neutral rows make up this share of the table.
    pub neutral_share: f64,
    /// Whether the seven expressions get equal weight, however many rows each has.
    pub equal_expressions: bool,
}

impl Default for Softening {
    fn default() -> Self {
        Self {
            pseudo_count: 1.0,
            flip: 0.0,
            neutral_share: 0.0,
            equal_expressions: false,
        }
    }
}

/// What the search found for one expression.
pub struct Discovery {
    /// The AUs that were known often enough to take part.
    pub searched: Vec<Au>,
    /// The complete rows that were used.
    pub rows: usize,
    /// The score of the best structure found over the expression and all AUs.
    pub bic: f64,
    /// No structure scores above this. It equals `bic` when the search was exact.
    pub bic_bound: f64,
    /// The expression's Markov blanket in that structure.
    pub blanket: Vec<Au>,
    pub network: Network,
}

/// Searches for the network of each expression that the table has both with and without.
pub fn discover(table: &LabelTable, softening: &Softening) -> Result<Vec<Discovery>> {
    discover_watched(table, softening, |_| {})
}

/// Like [`discover`], and tells `watch` the share of the searches that have ended.
pub fn discover_watched(
    table: &LabelTable,
    softening: &Softening,
    watch: impl Fn(f64) + Sync,
) -> Result<Vec<Discovery>> {
    ensure!(
        softening.pseudo_count >= 0.0
            && (0.0..0.5).contains(&softening.flip)
            && (0.0..1.0).contains(&softening.neutral_share),
        "the softening is out of range: {softening:?}"
    );
    let width = table.aus.len();
    ensure!(
        table.rows.iter().all(|row| row.aus.len() == width),
        "a row of labels does not have one value for each AU"
    );
    let (aus, mut rows) = complete_rows(table)?;
    reweigh(&mut rows, softening);
    let varies = |&expression: &Expression| {
        let shown = rows.iter().filter(|row| row.expression == expression);
        expression != Expression::Neutral && (1..rows.len()).contains(&shown.count())
    };
    let expressions: Vec<Expression> = Expression::ALL.into_iter().filter(varies).collect();
    let search = |expression| discover_one(expression, &aus, &rows, softening.pseudo_count);
    let (ended, all) = (AtomicUsize::new(0), expressions.len() as f64);
    let count = |_: &Discovery| watch((ended.fetch_add(1, Relaxed) + 1) as f64 / all);
    let found = expressions.into_par_iter().map(search);
    Ok(found.inspect(count).collect())
}

struct Row {
    aus: NodeSet,
    expression: Expression,
    weight: f64,
}

/// The AUs that are known often enough, and the rows that know them all and an expression.
fn complete_rows(table: &LabelTable) -> Result<(Vec<Au>, Vec<Row>)> {
    let labelled: Vec<&LabelRow> = table
        .rows
        .iter()
        .filter(|row| row.expression.is_some())
        .collect();
    let is_known = |&column: &usize| {
        let known = labelled.iter().filter_map(|row| row.aus[column]).count();
        known > 0 && known as f64 >= LEAST_KNOWN_SHARE * labelled.len() as f64
    };
    let columns: Vec<usize> = (0..table.aus.len()).filter(is_known).collect();
    let most = NodeSet::BITS as usize - 1;
    ensure!(
        columns.len() <= most,
        "expression networks take at most {most} AUs, not {}",
        columns.len()
    );
    let complete = |row: &&LabelRow| {
        let bits = columns.iter().enumerate();
        let bits = bits.map(|(bit, &column)| Some(NodeSet::from(row.aus[column]?) << bit));
        Some(Row {
            aus: bits.sum::<Option<NodeSet>>()?,
            expression: row.expression?,
            weight: 1.0,
        })
    };
    let rows = labelled.iter().filter_map(complete).collect();
    let aus = columns.iter().map(|&column| table.aus[column]).collect();
    Ok((aus, rows))
}

fn reweigh(rows: &mut Vec<Row>, softening: &Softening) {
    let mut counts = rows.iter().counts_by(|row| row.expression);
    let neutral = counts.remove(&Expression::Neutral).unwrap_or(0);
    let expressive = (rows.len() - neutral) as f64;
    for row in rows.iter_mut() {
        if softening.equal_expressions && row.expression != Expression::Neutral {
            row.weight = expressive / (counts.len() * counts[&row.expression]) as f64;
        }
    }
    let wanted = expressive * softening.neutral_share / (1.0 - softening.neutral_share);
    if wanted > neutral as f64 {
        rows.push(Row {
            aus: 0,
            expression: Expression::Neutral,
            weight: wanted - neutral as f64,
        });
    }
}

fn discover_one(expression: Expression, aus: &[Au], rows: &[Row], pseudo_count: f64) -> Discovery {
    let target = aus.len();
    let state = |row: &Row| row.aus | NodeSet::from(row.expression == expression) << target;
    let samples = Samples::new(target + 1, rows.iter().map(|row| (state(row), row.weight)));
    let whole = best_structure(&samples, EXACT_NODES);
    let blanket = members(whole.blanket(target));

    let information = |&au: &usize| samples.log_likelihood(target, 1 << au);
    let strongest = blanket
        .iter()
        .copied()
        .sorted_by(|a, b| information(b).total_cmp(&information(a)));
    let kept: Vec<usize> = strongest.take(MAX_BLANKET).sorted().collect();
    let local = samples.project(&[&kept[..], &[target]].concat());
    let parents = best_structure(&local, EXACT_NODES).parents;
    let nodes = (0..)
        .zip(parents)
        .map(|(node, set)| estimate(&local, node, members(set), pseudo_count));
    let named = |nodes: &[usize]| nodes.iter().map(|&node| aus[node]).collect();
    Discovery {
        searched: aus.to_vec(),
        rows: rows.len(),
        bic: whole.bic,
        bic_bound: whole.bound,
        blanket: named(&blanket),
        network: Network {
            expression,
            aus: named(&kept),
            nodes: nodes.collect(),
        },
    }
}

fn estimate(samples: &Samples, node: usize, parents: Vec<usize>, pseudo_count: f64) -> Node {
    let mut counts = vec![[pseudo_count.max(f64::MIN_POSITIVE); 2]; 1 << parents.len()];
    for &(state, weight) in &samples.counts {
        counts[gather(state, &parents)][gather(state, &[node])] += weight;
    }
    let chance = |[absent, present]: [f64; 2]| {
        (present / (absent + present)).clamp(LEAST_CHANCE, 1.0 - LEAST_CHANCE)
    };
    Node {
        parents,
        present: counts.into_iter().map(chance).collect(),
    }
}
