//! Trains the classifiers with JPML.

use anyhow::Result;
use facstream_core::facs::{Au, Expression};
use facstream_core::features::sift::Finish;
use facstream_core::features::{Layout, Patch};
use facstream_core::jpml::Target;
use facstream_core::linear::sigmoid;
use facstream_core::shape::{Shape, inner_landmarks};
use facstream_train::solver;
use facstream_train::solver::{Classifiers, Coupling, Design, FitOptions, Output};
use glam::Vec2;
use itertools::{Itertools, izip};
use ndarray::{Array1, Array2, Axis};

use super::expressions;
use super::labels::{Change, LabelSource, Set};
use crate::acting::{AUS, SIDED, position};
use crate::ridge::{mean, rows};

/// Log odds of the training target per level.
const STEEPNESS: f32 = 1.3;
/// The level at which that target is even.
const MIDDLE: f32 = 1.8;
/// The patch penalty, as a share of the one that would drop every patch.
const SPARSITY: f64 = 0.011;
/// More than suits the puppets alone, since it carries over to real faces better.
const RIDGE: f64 = 0.00012;
/// For the scores that learn mostly from photos, which are fewer: the expressions and AU12.
const FIRM_RIDGE: f64 = 0.0006;
/// The weight of both relation terms.
const RELATIONS: f64 = 0.0005;
/// The weights of labels, where the teacher's and a contact sheet's have 1.
const WEAK_WEIGHT: f32 = 0.3;
const PUPPET_WEIGHT: f32 = 0.25;
const TRANSPLANT_WEIGHT: f32 = 0.6;
/// Photos show every degree of smile, and faint ones are found better with fewer puppets.
const PUPPET_SMILE_WEIGHT: f32 = 0.04;
/// A contact sheet's observation of any AU but the common 12, 25 and 26.
const RARE_WEIGHT: f32 = 3.0;
/// The AUs for which the teacher's signal is weak, or mixed up with smiling.
pub const WEAKLY_TAUGHT: [u8; 8] = [6, 7, 10, 14, 17, 20, 24, 27];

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

/// What each score measures. The AUs come first.
pub fn measured() -> Vec<Target> {
    let expressions = Expression::ALL
        .into_iter()
        .filter(|&shown| shown != Expression::Neutral);
    (AUS.map(|au| Target::Au(Au(au))).into_iter())
        .chain(SIDED.map(|au| Target::Asymmetry(Au(au))))
        .chain(expressions.map(Target::Expression))
        .collect()
}

/// Raw classifiers for [`measured`], the examples' features, and the mean of all that they learned from.
pub struct Trained {
    pub layout: Layout,
    pub classifiers: Classifiers,
    pub features: Array2<u8>,
    pub mean: Array1<f32>,
}

pub fn train(reference: &Shape, training: &Set) -> Result<Trained> {
    let (layout, changes) = (layout(reference), training.changes());
    let output = |target| output(target, training, &changes);
    let mut outputs = measured().into_iter().map(output).collect_vec();
    let mut features = with_transplants(training.features(&layout), &changes);
    let design = Design::new(features.view())?;
    features.slice_axis_inplace(Axis(0), (..training.examples.len()).into());
    let settings = FitOptions {
        tolerance: 3e-4,
        coupling: coupling(),
        ..FitOptions::default()
    };
    let strongest = solver::strongest_alphas(&design, &outputs, &settings)?;
    // The easiest scores would otherwise be the most heavily penalised.
    let usual = strongest.iter().sum::<f64>() / strongest.len() as f64;
    for (output, strongest) in outputs.iter_mut().zip(strongest) {
        output.alpha = SPARSITY * strongest.min(usual);
    }
    let fit = solver::fit(&design, &outputs, &settings, None, |_| ())?;
    tracing::info!(
        "JPML took {} passes over {} examples",
        fit.history.len(),
        training.examples.len()
    );

    Ok(Trained {
        layout,
        classifiers: fit.classifiers,
        features,
        mean: design.mean().to_owned(),
    })
}

/// The features, and below them each change moved onto the mean resting puppet. With identity taken
/// out, those rows teach a score to ignore its neighbours' movements, which is what counts in a video.
fn with_transplants(mut features: Array2<u8>, changes: &[Change]) -> Array2<u8> {
    let rests: Vec<_> = changes.iter().map(|change| change.rest).dedup().collect();
    let average = mean(features.select(Axis(0), &rests).view());
    let transplants = rows(changes, |change| {
        let (act, rest) = (features.row(change.act), features.row(change.rest));
        izip!(act, rest, &average)
            .map(|(&act, &rest, mean)| (mean + f32::from(act) - f32::from(rest)).round() as u8)
            .collect()
    });
    features
        .append(Axis(0), transplants.view())
        .expect("the rows are as long");
    features
}

/// The paper's relations among our AUs. They pull scores together, so they get little weight.
fn coupling() -> Coupling {
    let outputs = |&(one, other): &(u8, u8)| (position(one), position(other));
    let pairs = |pairs: &[(u8, u8)]| pairs.iter().map(outputs).collect();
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
fn output(target: Target, set: &Set, changes: &[Change]) -> Output {
    let labels = set.labels(target);
    let weight = |&(label, source): &(f32, LabelSource)| match (source, target) {
        (LabelSource::Puppeteer, Target::Au(Au(12))) => PUPPET_SMILE_WEIGHT,
        (LabelSource::Puppeteer, _) => PUPPET_WEIGHT,
        (LabelSource::Teacher, Target::Au(au)) if WEAKLY_TAUGHT.contains(&au.0) => WEAK_WEIGHT,
        (LabelSource::ContactSheet, Target::Au(au))
            if label >= 1.0 && ![12, 25, 26].contains(&au.0) =>
        {
            RARE_WEIGHT
        }
        _ => 1.0,
    };
    let by_source = || labels.iter().map(weight).collect();
    let (weights, transplant_weight, ridge) = match target {
        Target::Expression(_) => (expressions::training_weights(set), 0.0, FIRM_RIDGE),
        Target::Au(Au(12)) => (by_source(), PUPPET_SMILE_WEIGHT, FIRM_RIDGE),
        _ => (by_source(), TRANSPLANT_WEIGHT, RIDGE),
    };
    let row = |(label, weight): (f32, f32)| match target {
        _ if label.is_nan() => (0.0, 0.0),
        Target::Au(_) => (sigmoid(STEEPNESS * (label - MIDDLE)), weight),
        Target::Asymmetry(_) => (sigmoid(0.5 * label), weight),
        Target::Expression(_) => (0.005 + 0.99 * label, weight),
    };
    let transplants = changes
        .iter()
        .map(|change| (labels[change.act].0, transplant_weight));
    let examples = izip!(&labels, weights, set.race_weights())
        .map(|(label, weight, race)| (label.0, weight * race));
    let (targets, weights) = examples.chain(transplants).map(row).unzip();
    Output {
        targets,
        weights,
        ridge,
        ..Output::default()
    }
}
