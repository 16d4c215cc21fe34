//! The search and the inference against brute force.

use facstream_core::bayes::*;
use facstream_core::facs::{Au, Expression};
use itertools::Itertools;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::samples::{NodeSet, Samples};
use super::search::best_structure;
use super::*;

const AUS: [Au; 7] = [Au(1), Au(2), Au(4), Au(6), Au(12), Au(15), Au(43)];

/// Three expressions and neutral with noisy prototypes. AU43 is rarely known.
fn table(seed: u64) -> LabelTable {
    let mut rng = Pcg64::seed_from_u64(seed);
    let prototypes: [(Expression, &[u8]); 4] = [
        (Expression::Happy, &[6, 12]),
        (Expression::Sadness, &[1, 4, 15]),
        (Expression::Surprise, &[1, 2]),
        (Expression::Neutral, &[]),
    ];
    let row = |index: usize| {
        let (expression, shown) = prototypes[index % 4];
        let mut aus = AUS.map(|au| Some(shown.contains(&au.0) != rng.random_bool(0.08)));
        aus[6] = aus[6].filter(|_| index < 10);
        LabelRow {
            aus: aus.to_vec(),
            expression: Some(expression),
        }
    };
    LabelTable {
        aus: AUS.to_vec(),
        rows: (0..240).map(row).collect(),
    }
}

fn learned(seed: u64, flip: f64) -> ExpressionNetworks {
    learn_networks(
        &table(seed),
        &Softening {
            flip,
            ..Softening::default()
        },
    )
    .unwrap()
}

/// Each node copies an earlier one, or the exclusive or of two, with noise.
fn chained_samples(nodes: usize, seed: u64) -> Samples {
    let mut rng = Pcg64::seed_from_u64(seed);
    let causes: Vec<NodeSet> = (0..nodes)
        .map(|node| 1 << rng.random_range(0..=node) | 1 << rng.random_range(0..=node))
        .collect();
    let mut draw = || {
        causes
            .iter()
            .enumerate()
            .fold(0, |state: NodeSet, (node, cause)| {
                let on = ((state & cause).count_ones() == 1) != rng.random_bool(0.2);
                state | NodeSet::from(on) << node
            })
    };
    Samples::new(nodes, (0..300).map(|_| (draw(), 1.0)))
}

fn local_score(samples: &Samples, node: usize, parents: NodeSet) -> f64 {
    samples.log_likelihood(node, parents) - samples.penalty(parents.count_ones() as usize)
}

/// The posterior weight of every assignment, from the definition.
fn enumerate(network: &Network, flip: f64, evidence: &[f32]) -> Vec<f64> {
    let (nodes, aus) = (network.nodes.len(), network.aus.len() as i32);
    let weight = |shown: u64| {
        let sources = (0..1u64 << nodes).filter(|hidden| (hidden ^ shown) >> aus == 0);
        let prior = sources.map(|hidden| {
            let flips = (hidden ^ shown).count_ones() as i32;
            network.probability(hidden) * flip.powi(flips) * (1.0 - flip).powi(aus - flips)
        });
        let present = (0..nodes).filter(|node| shown >> node & 1 == 1);
        prior.sum::<f64>()
            * present
                .map(|node| f64::from(evidence[node]))
                .sum::<f64>()
                .exp()
    };
    (0..1 << nodes).map(weight).collect()
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn the_search_finds_the_best_of_all_graphs(seed: u64) {
        let samples = chained_samples(5, seed);
        let scores: Vec<Vec<f64>> = (0..5)
            .map(|node| (0..32).map(|parents| local_score(&samples, node, parents)).collect())
            .collect();
        let order_score = |order: Vec<usize>| {
            let best = |at: usize| {
                let sets = order[..at].iter().map(|node| 1 << node).powerset();
                sets.map(|set| scores[order[at]][set.iter().sum::<usize>()]).fold(f64::MIN, f64::max)
            };
            (0..5).map(best).sum::<f64>()
        };
        let best = (0..5).permutations(5).map(order_score).fold(f64::MIN, f64::max);
        let found = best_structure(&samples, EXACT_NODES);
        let rescored: f64 = (0..5).map(|node| scores[node][found.parents[node] as usize]).sum();
        prop_assert!((found.bic - best).abs() < 1e-6 && (rescored - best).abs() < 1e-6);
        prop_assert_eq!(found.bound, found.bic);
    }

    #[test]
    fn beyond_the_exact_limit_the_best_score_lies_under_the_bound(seed: u64) {
        let samples = chained_samples(10, seed);
        let best = best_structure(&samples, EXACT_NODES).bic;
        let found = best_structure(&samples, 4);
        prop_assert!(found.bic <= best + 1e-6 && best <= found.bound + 1e-6);
        prop_assert!(found.bic > best * 1.03, "{} is far below {best}", found.bic);
    }

    #[test]
    fn inference_agrees_with_enumeration(
        seed: u64,
        flip in 0.0..0.3,
        aus in prop::array::uniform7(-6f32..6.0),
        expressions in prop::array::uniform8(-4f32..4.0),
    ) {
        let networks = learned(seed, flip);
        networks.validate().unwrap();
        let explained = Inference::new(&networks, &AUS).explain(&aus, Some(&expressions));
        prop_assert_eq!(explained.len(), 3);
        for (network, explanation) in networks.networks.iter().zip(explained) {
            let of_aus = network.aus.iter().map(|au| aus[AUS.binary_search(au).unwrap()]);
            let evidence = of_aus.chain([expressions[network.expression as usize]]).collect_vec();
            let weights = enumerate(network, flip, &evidence);
            let best = weights.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap();
            for node in 0..network.nodes.len() {
                let present = (0..weights.len()).filter(|state| state >> node & 1 == 1);
                let marginal = present.map(|state| weights[state]).sum::<f64>() / weights.iter().sum::<f64>();
                prop_assert!((explanation.marginals[node] - marginal).abs() < 1e-6);
                prop_assert_eq!(explanation.most_probable[node], best >> node & 1 == 1);
            }
        }
    }

    #[test]
    fn no_evidence_makes_the_networks_invent_an_au(
        image in prop::array::uniform7(prop_oneof![-3f32..3.0, -1e9f32..1e9, Just(0.0)]),
        expressions in prop::array::uniform8(-100f32..100.0),
    ) {
        let mut refined = image;
        let chances = Inference::new(&learned(1, 0.0), &AUS).refine(&mut refined, Some(&expressions));
        prop_assert!((chances.iter().sum::<f32>() - 1.0).abs() < 1e-5);
        for (image, refined) in image.iter().zip(refined) {
            prop_assert!(refined.is_finite() && (*image > 0.0 || refined <= 0.0));
        }
        prop_assert_eq!(refined[6], image[6], "AU43 is in no network");
    }
}

#[test]
fn a_smile_is_happy_and_supports_a_faint_cheek_raise() {
    let mut inference = Inference::new(&learned(1, 0.02), &AUS);
    let mut smile = [-4.0, -4.0, -4.0, 1.0, 6.0, -4.0, 0.0];
    assert!(inference.refine(&mut smile, None)[Expression::Happy as usize] > 0.7);
    assert!(smile[3] > 1.2, "{smile:?}");
    assert!(inference.refine(&mut [-4.0; 7], None)[Expression::Neutral as usize] > 0.8);
}

#[test]
fn added_neutral_rows_set_the_prior() {
    let softening = Softening {
        neutral_share: 0.7,
        ..Softening::default()
    };
    let networks = learn_networks(&table(1), &softening).unwrap();
    for explanation in Inference::new(&networks, &[]).explain(&[], None) {
        assert!((explanation.marginals.last().unwrap() - 0.1).abs() < 0.02);
    }
}

#[test]
fn labels_without_expressions_give_no_networks() {
    let mut table = table(1);
    table.rows.iter_mut().for_each(|row| row.expression = None);
    assert!(
        learn_networks(&table, &Softening::default())
            .unwrap()
            .is_empty()
    );
}

#[test]
fn damaged_networks_are_refused() {
    type Damage = fn(&mut Network);
    let cases: [(Damage, &str); 5] = [
        (
            |network| network.nodes[0].present[0] = f64::NAN,
            "between 0 and 1",
        ),
        (
            |network| network.nodes[0].parents.push(99),
            "unknown or repeated parent",
        ),
        (
            |network| network.nodes[0].present.push(0.5),
            "does not match its parents",
        ),
        (|network| network.aus.clear(), "do not match its AUs"),
        (
            |network| {
                network.nodes[0] = Node {
                    parents: vec![0],
                    present: vec![0.5; 2],
                }
            },
            "cycle",
        ),
    ];
    for (damage, cause) in cases {
        let mut networks = learned(1, 0.0);
        damage(&mut networks.networks[0]);
        let message = format!("{:#}", networks.validate().unwrap_err());
        assert!(message.contains(cause), "{message}");
    }
}
