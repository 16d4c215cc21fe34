//! Learns the expression networks, and weighs them against the expressions' own scores.

use anyhow::Result;
use facstream_core::bayes::ExpressionNetworks;
use facstream_core::facs::{Au, Expression};
use facstream_core::jpml::{OutputSpec, Target};
use facstream_core::temporal::Refiner;
use facstream_train::bayes::{LabelRow, LabelTable, Softening, learn_networks};
use itertools::Itertools;
use ndarray::ArrayView2;

use super::examples::{Example, Source};
use super::labels::Set;
use crate::fairface::Photo;

/// How often each of [`Expression::ALL`] is taken to show. Contempt is rare, and at even odds it
/// takes faint smiles; most faces are neutral.
const SHARES: [f32; 8] = [1.0, 0.1, 0.7, 1.0, 1.0, 1.0, 1.0, 1.6];
/// The part of an expression's weight that its puppets get, where it has real faces enough.
const PUPPETS_PART: f32 = 0.4;
/// The weight of a smile that only the teacher saw, and of a clear expression, where a slight one has 1.
const TAUGHT: f32 = 0.3;
const CLEAR: f32 = 2.0;
/// The networks learn from this many, since all of them would drown the CK+ table.
const PHOTOS_PER_EXPRESSION: usize = 120;

/// A weight per example, so that each expression counts by its share however few faces show it.
fn balance(set: &Set, puppets_part: f32) -> Vec<f32> {
    let row = |example: &Example| {
        let expression = set.expression(example)? as usize;
        let Source::Photo(photo) = example.source else {
            return Some((expression, 1, 1.0));
        };
        let weight = match &set.photos[photo].seen {
            seen if seen.expression.is_none() => TAUGHT,
            seen if seen.is_clear => CLEAR,
            _ => 1.0,
        };
        Some((expression, 0, weight))
    };
    let rows = set.examples.iter().map(row).collect_vec();
    let mut totals = [[0.0; 2]; 8];
    rows.iter()
        .flatten()
        .for_each(|&(expression, source, weight)| totals[expression][source] += weight);
    let weight = |(expression, source, weight): (usize, usize, f32)| {
        // Hardly a photo shows contempt.
        let part = if expression == Expression::Contempt as usize {
            0.9
        } else {
            puppets_part
        };
        SHARES[expression] * [1.0 - part, part][source] * weight / totals[expression][source]
    };
    rows.into_iter()
        .map(|row| row.map_or(0.0, weight))
        .collect()
}

/// The weights that the expressions' own scores learn with.
pub fn training_weights(set: &Set) -> Vec<f32> {
    balance(set, PUPPETS_PART)
}

/// Learns from the CK+ table and the contact sheets together. CK+ alone was posed in silence, and
/// would make parted lips proof against anger, sadness and neutral.
pub fn networks(ck: &LabelTable, photos: &[Photo]) -> Result<ExpressionNetworks> {
    let aus = crate::acting::AUS.map(Au).to_vec();
    let coded = ck.rows.iter().map(|row| LabelRow {
        aus: aus
            .iter()
            .map(|au| row.aus[ck.aus.iter().position(|other| other == au)?])
            .collect(),
        expression: row.expression,
    });
    // The search needs complete rows, so what a sheet did not name counts as absent. Filled in from
    // the teacher, the rows make networks that lower the AUCs.
    let seen = photos.iter().map(|photo| LabelRow {
        aus: aus
            .iter()
            .map(|&au| photo.seen.shows(au).or(Some(false)))
            .collect(),
        expression: photo.seen.expression,
    });

    let seen = Expression::ALL.into_iter().flat_map(|expression| {
        seen.clone()
            .filter(move |row| row.expression == Some(expression))
            .take(PHOTOS_PER_EXPRESSION)
    });
    let rows = coded.chain(seen).collect();
    let softening = Softening {
        pseudo_count: 1.0,
        flip: 0.15,
        neutral_share: 0.125,
        equal_expressions: true,
    };
    learn_networks(&LabelTable { aus, rows }, &softening)
}

/// Sets each expression's prior so that, on the real faces of `set`, its probability averages its
/// share. Returns the gain on the expressions' scores with which those faces are likeliest; the
/// priors are for scores that have been multiplied by it.
pub fn weigh(spec: &mut OutputSpec, scores: ArrayView2<f32>, set: &Set) -> f32 {
    let faces = itertools::izip!(scores.outer_iter(), set.examples, balance(set, 0.0))
        .filter_map(|(scores, example, weight)| {
            (weight > 0.0).then_some((scores, set.expression(example)?, weight))
        })
        .collect_vec();
    let fitted = |gain: f32| {
        let (mut spec, mut loss) = (spec.clone(), 0.0);
        for _ in 0..25 {
            let (mut refiner, mut means) = (Refiner::new(&spec), [0.0; 8]);
            loss = 0.0;
            for (scores, shown, weight) in &faces {
                let gained = scores.iter().zip(&spec.scores).map(|(value, score)| {
                    if matches!(score.target, Target::Expression(_)) {
                        gain * value
                    } else {
                        *value
                    }
                });
                let chances = refiner.refine(&gained.collect_vec()).expressions;
                for (mean, chance) in means.iter_mut().zip(chances) {
                    *mean += weight * chance;
                }
                loss -= weight * (chances[*shown as usize] + 1e-3).ln();
            }
            let excess = |expression: Expression| {
                (means[expression as usize] / SHARES[expression as usize]).ln()
            };
            for score in &mut spec.scores {
                if let Target::Expression(expression) = score.target {
                    score.prior += excess(expression) - 0.5 * excess(Expression::Neutral);
                }
            }
        }
        tracing::info!("expression gain {gain}: held-out loss {loss:.3}");
        (loss, gain, spec)
    };
    let best = [0.7, 1.0, 1.4, 2.0]
        .map(fitted)
        .into_iter()
        .min_by(|one, other| one.0.total_cmp(&other.0));
    let (_, gain, best) = best.expect("there are gains");
    *spec = best;
    gain
}
