//! Trains the AU model with JPML, and calibrates it on faces that it did not learn from.

use anyhow::{Context, Result};
use facstream::face::features::{Layout, Patch};
use facstream::face::shape::{Shape, inner_landmarks};
use facstream::facs::{Au, Expression};
use facstream::jpml::{Meaning, Measures, Model, Smoothing};
use facstream::learn::solver::{self, Coupling, Design, Output, Settings};
use facstream::linear::{Linear, sigmoid};
use facstream::network::{ExpressionNetworks, LabelTable, Softening};
use glam::Vec2;

use crate::acting::{AUS, SIDED};
use crate::calibrate::{Calibrated, calibrate};
use crate::labels::{Set, Witness};

pub fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Log odds of the training target per level.
pub const STEEPNESS: f32 = 1.3;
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
        resolution: knob("RES", 48.0),
        cell: knob("CELL", 6.0) as usize,
        finish: facstream::sift::Finish {
            floor: knob("FLOOR", 0.7),
            root: knob("ROOT", 1.0) > 0.0,
        },
        patches,
        shape_gain: Some(knob("SHAPE", 700.0)),
    }
}

pub fn train(reference: &Shape, training: &Set, held_out: &Set, ck: &LabelTable) -> Result<Model> {
    let layout = layout(reference);
    let measures: Vec<Measures> = (AUS.map(|au| Measures::Au(Au(au))).into_iter())
        .chain(SIDED.map(|au| Measures::Asymmetry(Au(au))))
        .chain(Expression::ALL.map(Measures::Expression))
        .collect();
    let design = Design::new(training.features(&layout).view())?;
    let mut outputs: Vec<Output> = measures
        .iter()
        .map(|&measures| output(measures, training))
        .collect();
    let settings = Settings {
        tolerance: knob("TOL", 3e-4).into(),
        coupling: coupling(),
        ..Settings::default()
    };
    let strongest = solver::strongest_alphas(&design, &outputs, &settings)?;
    // The easiest scores would otherwise be the most heavily penalised.
    let usual = strongest.iter().sum::<f64>() / strongest.len() as f64;
    outputs
        .iter_mut()
        .zip(strongest)
        .for_each(|(output, strongest)| {
            output.alpha = f64::from(knob("ALPHA", 0.015)) * strongest.min(usual)
        });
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
    let aucs = |witness: Witness| {
        let auc = |(index, &measures): (usize, &Measures)| {
            let labels = held_out.labels(measures);
            facstream::learn::metrics::auc(
                raw.column(index)
                    .iter()
                    .zip(labels)
                    .filter(|(_, label)| label.1 == witness && !label.0.is_nan())
                    .map(|(&raw, label)| (raw, label.0 >= 1.0)),
            )
        };
        crate::landmark_report::mean(
            measures[..AUS.len()]
                .iter()
                .enumerate()
                .filter_map(auc)
                .map(|auc| auc as f32),
        )
    };
    tracing::info!(
        "held-out mean AUC: teacher {:.4}, puppets {:.4}",
        aucs(Witness::Teacher),
        aucs(Witness::Puppeteer)
    );
    let softening = Softening {
        pseudo_count: 1.0,
        flip: knob("FLIP", 0.1).into(),
        neutral_share: knob("NEUTRAL", 0.2).into(),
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
            networks: ExpressionNetworks::learn(ck, &softening)?,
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
            .map(|&(one, other)| (crate::acting::position(one), crate::acting::position(other)))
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
        correlation: knob("PC", 0.0).into(),
        competition: knob("NC", 0.0).into(),
    }
}

/// Soft targets make a score rise with the level, and not only tell absent from present.
fn output(measures: Measures, set: &Set) -> Output {
    let (middle, taught, weak, sheet) = (
        knob("MID", 1.8),
        knob("TAUGHT", 1.0),
        knob("WEAK", 0.3),
        knob("SHEET", 2.0),
    );
    let row = |(label, witness): (f32, Witness)| {
        let target = match measures {
            _ if label.is_nan() => return (0.0, 0.0),
            Measures::Au(_) => sigmoid(STEEPNESS * (label - middle)),
            Measures::Asymmetry(_) => sigmoid(0.5 * label),
            Measures::Expression(_) => 0.01 + 0.98 * label,
        };
        let weight = match (witness, measures) {
            (Witness::Teacher, Measures::Au(au)) if WEAKLY_TAUGHT.contains(&au.0) => weak,
            (Witness::Teacher, Measures::Expression(_)) => weak,
            (Witness::Teacher, _) => taught,
            (Witness::ContactSheet, _) => sheet,
            (Witness::Puppeteer, _) => 1.0,
        };
        (target, weight)
    };
    let (targets, weights) = set.labels(measures).into_iter().map(row).unzip();
    Output {
        targets,
        weights,
        ..Output::default()
    }
}
