//! Trains the AU model with JPML, and calibrates it on faces that it did not learn from.

use anyhow::{Context, Result};
use facstream::face::features::{Layout, Patch};
use facstream::face::shape::{Shape, inner_landmarks};
use facstream::facs::{Au, Expression};
use facstream::jpml::{Meaning, Measures, Model, Smoothing};
use facstream::learn::solver::{self, Coupling, Design, Output, Settings};
use facstream::linear::{Linear, sigmoid};
use facstream::network::{ExpressionNetworks, LabelTable, Softening};
use facstream::sift::Finish;
use glam::Vec2;

use super::calibrate::{Calibrated, calibrate};
use super::labels::{Set, Witness};
use crate::acting::{AUS, SIDED, position, with_speech};

/// Log odds of the training target per level.
const STEEPNESS: f32 = 1.3;
/// The level at which that target is even.
const MIDDLE: f32 = 1.8;
/// The patch penalty, as a share of the one that would drop every patch.
const SPARSITY: f64 = 0.011;
/// More than suits the puppets alone, since it carries over to real faces better.
const RIDGE: f64 = 0.00025;
/// The weight of both relation terms.
const RELATIONS: f64 = 0.0005;
/// The weights of a weak teacher's label and of a contact sheet's, where any other has 1.
const WEAK_WEIGHT: f32 = 0.3;
const SHEET_WEIGHT: f32 = 2.0;
/// The AUs for which the teacher's signal is weak, or mixed up with smiling.
const WEAKLY_TAUGHT: [u8; 8] = [6, 7, 10, 14, 17, 20, 24, 27];

/// The paper's 49 patches, and more where AUs crease the skin.
pub fn layout(reference: &Shape) -> Layout {
    let beside = |one, other, x, y| Patch {
        between: [one, other],
        offset: Vec2::new(x, y),
    };
    let middle = [
        beside(21, 22, 0.0, 0.0),
        beside(21, 22, 0.0, -0.32),
        beside(57, 8, 0.0, 0.0),
    ];
    let pairs = [
        ([19, 20], [24, 23], 0.0, -0.3),
        ([36, 36], [45, 45], 0.2, 0.03),
        ([40, 41], [47, 46], 0.03, 0.25),
        ([31, 48], [35, 54], 0.2, -0.1),
        ([48, 48], [54, 54], 0.2, 0.0),
        ([48, 59], [54, 55], 0.1, 0.25),
    ];
    let pairs = pairs.into_iter().flat_map(|(right, left, x, y)| {
        [
            beside(right[0], right[1], -x, y),
            beside(left[0], left[1], x, y),
        ]
    });
    let patches = inner_landmarks()
        .map(Patch::on)
        .chain(middle)
        .chain(pairs)
        .collect();
    Layout {
        reference: reference.clone(),
        resolution: 48.0,
        cell: 6,
        finish: Finish {
            floor: 0.7,
            root: true,
        },
        patches,
        shape_gain: Some(700.0),
    }
}

pub fn train(reference: &Shape, training: &Set, held_out: &Set, ck: &LabelTable) -> Result<Model> {
    let layout = layout(reference);
    let measures: Vec<Measures> = (AUS.map(|au| Measures::Au(Au(au))).into_iter())
        .chain(SIDED.map(|au| Measures::Asymmetry(Au(au))))
        .chain(
            Expression::ALL
                .into_iter()
                .filter(|&shown| shown != Expression::Neutral)
                .map(Measures::Expression),
        )
        .collect();
    let mut outputs: Vec<Output> = measures
        .iter()
        .map(|&measures| output(measures, training))
        .collect();
    let design = Design::new(training.features(&layout).view())?;
    let settings = Settings {
        tolerance: 3e-4,
        coupling: coupling(),
        ..Settings::default()
    };
    let strongest = solver::strongest_alphas(&design, &outputs, &settings)?;
    // The easiest scores would otherwise be the most heavily penalised.
    let usual = strongest.iter().sum::<f64>() / strongest.len() as f64;
    outputs
        .iter_mut()
        .zip(strongest)
        .for_each(|(output, strongest)| output.alpha = SPARSITY * strongest.min(usual));
    let fit = solver::fit(&design, &outputs, &settings, None, |_| ())?;
    tracing::info!(
        "JPML took {} passes over {} examples",
        fit.history.len(),
        training.examples.len()
    );

    let mut classifiers = fit.classifiers;
    let raw = classifiers.scores(held_out.features(&layout).view());
    let mut scores = Vec::new();
    for (index, &measures) in measures.iter().enumerate() {
        let Calibrated {
            slope,
            offset,
            score,
        } = calibrate(measures, &raw.column(index).to_vec(), held_out)
            .with_context(|| format!("{measures:?} has no labels"))?;
        classifiers
            .weights
            .row_mut(index)
            .mapv_inplace(|weight| weight * slope);
        classifiers.biases[index] = classifiers.biases[index] * slope + offset;
        scores.push(score);
    }
    let softening = Softening {
        pseudo_count: 1.0,
        flip: 0.06,
        neutral_share: 0.125,
        equal_expressions: true,
    };
    Ok(Model {
        card: String::new(),
        scorer: Linear::quantise(
            classifiers.weights.view(),
            classifiers.biases.view(),
            design.mean().view(),
        ),
        meaning: Meaning {
            scores,
            networks: ExpressionNetworks::learn(&with_speech(ck), &softening)?,
            smoothing: Smoothing::default(),
        },
        layout,
    })
}

/// The paper's relations among our AUs. They pull scores together, so they get little weight.
fn coupling() -> Coupling {
    let pairs = |pairs: &[(u8, u8)]| {
        pairs
            .iter()
            .map(|&(one, other)| (position(one), position(other)))
            .collect()
    };
    Coupling {
        correlated: pairs(&[(1, 2), (6, 7), (6, 12)]),
        competing: pairs(&[
            (1, 6),
            (2, 6),
            (2, 7),
            (10, 24),
            (12, 15),
            (12, 17),
            (12, 24),
            (15, 24),
        ]),
        correlation: RELATIONS,
        competition: RELATIONS,
    }
}

/// Soft targets make a score rise with the level, and not only tell absent from present.
fn output(measures: Measures, set: &Set) -> Output {
    let row = |(label, witness): (f32, Witness)| {
        let target = match measures {
            _ if label.is_nan() => return (0.0, 0.0),
            Measures::Au(_) => sigmoid(STEEPNESS * (label - MIDDLE)),
            Measures::Asymmetry(_) => sigmoid(0.5 * label),
            Measures::Expression(_) => 0.01 + 0.98 * label,
        };
        let weight = match (witness, measures) {
            (Witness::Teacher, Measures::Au(au)) if WEAKLY_TAUGHT.contains(&au.0) => WEAK_WEIGHT,
            (Witness::Teacher, Measures::Expression(_)) => WEAK_WEIGHT,
            (Witness::ContactSheet, _) => SHEET_WEIGHT,
            _ => 1.0,
        };
        (target, weight)
    };
    let (targets, weights) = set.labels(measures).into_iter().map(row).unzip();
    Output {
        targets,
        weights,
        ridge: RIDGE,
        ..Output::default()
    }
}
