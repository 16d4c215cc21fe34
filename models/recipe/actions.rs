//! Trains the AU model with JPML, and calibrates it on faces that it did not learn from.

use anyhow::{Context, Result};
use facstream::face::features::{Layout, Patch};
use facstream::face::shape::{Shape, inner_landmarks};
use facstream::facs::{Au, Expression};
use facstream::jpml::{Meaning, Measures, Model, Neutral, Score, Smoothing};
use facstream::learn::calibration::Platt;
use facstream::learn::solver::{self, Design, Output, Settings};
use facstream::linear::{Linear, sigmoid};
use facstream::network::{ExpressionNetworks, LabelTable, Softening};
use glam::Vec2;
use ndarray::Array2;

use crate::acting::{AUS, SIDED};
use crate::canvas::picture;
use crate::examples::{Example, Source};
use crate::fairface::Photo;
use crate::ridge::rows;
use crate::teacher;

pub fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Examples with the photos that they refer to.
pub struct Set<'a> {
    pub examples: &'a [Example],
    pub photos: &'a [Photo],
}

impl Set<'_> {
    pub fn features(&self, layout: &Layout) -> Array2<u8> {
        rows(self.examples, |example| {
            layout.describe(&picture(&example.image()), &example.shape)
        })
    }

    /// Per example: an AU's level, a difference in levels, or 1 and 0 for an expression. NaN is unknown.
    pub fn labels(&self, measures: Measures) -> Vec<f32> {
        let label = |example: &Example| {
            let (levels, asymmetries, expression) = match example.source {
                Source::Photo(photo) => {
                    let photo = &self.photos[photo];
                    (
                        teacher::levels(photo),
                        teacher::asymmetries(photo),
                        teacher::expression(photo),
                    )
                }
                Source::Puppet {
                    levels,
                    asymmetries,
                    expression,
                } => (levels, asymmetries, expression),
            };
            match measures {
                Measures::Au(au) => levels[au.0],
                Measures::Asymmetry(au) => {
                    asymmetries[SIDED
                        .iter()
                        .position(|&sided| sided == au.0)
                        .expect("it is sided")]
                }
                Measures::Expression(wanted) => {
                    expression.map_or(f32::NAN, |shown| f32::from(shown == wanted))
                }
            }
        };
        self.examples.iter().map(label).collect()
    }

    fn is_resting(&self, example: &Example) -> bool {
        matches!(example.source, Source::Photo(photo) if teacher::is_resting(&self.photos[photo]))
    }
}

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
        floor: knob("FLOOR", 0.7),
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
    tracing::info!("{} examples described", training.examples.len());
    let mut outputs: Vec<Output> = measures
        .iter()
        .map(|&measures| output(measures, training))
        .collect();
    let settings = Settings {
        tolerance: knob("TOL", 1e-3).into(),
        ..Settings::default()
    };
    let strongest = solver::strongest_alphas(&design, &outputs, &settings)?;
    outputs
        .iter_mut()
        .zip(strongest)
        .for_each(|(output, strongest)| output.alpha = f64::from(knob("ALPHA", 0.02)) * strongest);
    let fit = solver::fit(&design, &outputs, &settings, None, |_| ())?;
    tracing::info!("JPML took {} passes", fit.history.len());

    let mut classifiers = fit.classifiers;
    let raw = classifiers.scores(held_out.features(&layout).view());
    let mut scores = Vec::new();
    for (index, &measures) in measures.iter().enumerate() {
        let (slope, offset, score) = calibrate(measures, &raw.column(index).to_vec(), held_out)
            .with_context(|| format!("{measures:?} has no labels"))?;
        classifiers
            .weights
            .row_mut(index)
            .mapv_inplace(|weight| weight * slope);
        classifiers.biases[index] = classifiers.biases[index] * slope + offset;
        tracing::info!(
            "{score:.2?} patches {}",
            classifiers
                .importance(index)
                .iter()
                .filter(|&&length| length > 0.0)
                .count()
        );
        scores.push(score);
    }
    let softening = Softening {
        pseudo_count: 1.0,
        flip: 0.05,
        neutral_share: 0.4,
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

/// Soft targets make a score rise with the level, and not only tell absent from present.
fn output(measures: Measures, set: &Set) -> Output {
    let labels = set.labels(measures);
    let target = |label: f32| match measures {
        _ if label.is_nan() => 0.0,
        Measures::Au(_) => sigmoid(knob("STEEP", 1.3) * (label - knob("MID", 1.8))),
        Measures::Asymmetry(_) => sigmoid(0.5 * label),
        Measures::Expression(_) => 0.02 + 0.96 * label,
    };
    let puppet = knob("PUPPET", 1.0);
    let weight = |(label, example): (&f32, &Example)| match example.source {
        _ if label.is_nan() => 0.0,
        Source::Photo(_) => 1.0,
        Source::Puppet { .. } => puppet,
    };
    let weights = labels.iter().zip(set.examples).map(weight).collect();
    Output {
        weights,
        targets: labels.into_iter().map(target).collect(),
        ridge: knob("RIDGE", 0.0).into(),
        ..Output::default()
    }
}

/// The slope and offset that calibrate `raw` scores, and the calibrated score's description.
fn calibrate(measures: Measures, raw: &[f32], set: &Set) -> Option<(f32, f32, Score)> {
    let known: Vec<(f32, f32)> = raw
        .iter()
        .copied()
        .zip(set.labels(measures))
        .filter(|(_, label)| !label.is_nan())
        .collect();
    let (slope, offset, prior) = match measures {
        Measures::Asymmetry(_) => (2.0, 0.0, 0.0),
        _ => {
            let platt = Platt::fit(
                known
                    .iter()
                    .map(|&(score, label)| (score, f32::from(label >= 1.0), 1.0)),
            )?;
            (platt.slope as f32, platt.offset as f32, platt.base as f32)
        }
    };
    let mut resting: Vec<f32> = raw
        .iter()
        .zip(set.examples)
        .filter(|(_, example)| set.is_resting(example))
        .map(|(raw, _)| slope * raw + offset)
        .collect();
    resting.sort_by(f32::total_cmp);
    let quantile = |share: f32| resting[(share * resting.len() as f32) as usize];
    let typical = quantile(0.5);
    let neutral = Some(Neutral {
        typical,
        range: [quantile(0.1) - typical, quantile(0.95) - typical],
    });
    let threshold = quantile(0.98).max(0.0);
    Some((
        slope,
        offset,
        Score {
            measures,
            prior,
            threshold,
            intensity_slope: 1.0 / (slope * knob("STEEP", 1.3)),
            neutral,
        },
    ))
}
