//! Turns raw scores into log odds, thresholds and intensities, on faces that were not learned from.

use facstream_core::jpml::{Calibration, Neutral, Scale, Target};
use facstream_train::calibration::Platt;
use itertools::Itertools;
use ndarray::{Array1, ArrayView1};

use super::labels::{LabelSource, Set};

/// The share of resting faces that an AU may be flagged on in stills. A third of all photos show
/// AU12 or AU25, so for those a miss is the likelier error, and they get the second share.
/// A baseline is capped at the same score.
const FLAGGED_AT_REST: [f32; 2] = [0.015, 0.04];
/// The share of resting faces that score below the lowest baseline.
const BELOW_BASELINES: f32 = 0.06;
/// The share of the faces that show an AU which score below its intensity 5.
const BELOW_STRONGEST: f32 = 0.995;

fn labelled(target: Target, scores: ArrayView1<f32>, set: &Set) -> Vec<(f32, f32, LabelSource)> {
    let rows = scores.into_iter().zip(set.labels(target));
    rows.filter(|(_, (label, _))| !label.is_nan())
        .map(|(&score, (label, source))| (score, label, source))
        .collect()
}

fn quantiles(values: impl Iterator<Item = f32>) -> impl Fn(f32) -> f32 {
    let sorted = values.sorted_by(f32::total_cmp).collect_vec();
    move |share| sorted[(share * sorted.len() as f32) as usize]
}

/// The line that calibrates a raw score. Gives nothing if the set has no labels of both kinds.
pub fn line(target: Target, raw: ArrayView1<f32>, set: &Set) -> Option<Platt> {
    let known = labelled(target, raw, set).into_iter();
    match target {
        Target::Au(_) => {
            Platt::fit(known.map(|(raw, level, _)| (raw, f32::from(level >= 1.0), 1.0)))
        }
        // The line through the origin that gives back differences in level.
        Target::Asymmetry(_) => {
            let (cross, square) = known.fold((0.0, 0.0), |(cross, square), (raw, label, _)| {
                (cross + raw * label, square + raw * raw)
            });
            Some(Platt {
                slope: cross / square,
                offset: 0.0,
                base: 0.0,
            })
        }
        // These are weighed together with the networks.
        Target::Expression(_) => Some(Platt {
            slope: 1.0,
            offset: 0.0,
            base: 0.0,
        }),
    }
}

/// How calibrated `scores` lie on resting faces. The threshold is even odds, until it is tuned.
pub fn at_rest(target: Target, prior: f32, scores: ArrayView1<f32>, set: &Set) -> Calibration {
    let resting = scores
        .into_iter()
        .zip(set.examples)
        .filter(|(_, example)| set.is_resting(example));
    let quantile = quantiles(resting.map(|(&score, _)| score));
    let typical = quantile(0.5);
    let is_common = matches!(target, Target::Au(au) if [12, 25].contains(&au.0));
    let highest = quantile(1.0 - FLAGGED_AT_REST[usize::from(is_common)]);
    Calibration {
        // Tuning lowers the threshold, and keeps its sum with this margin.
        still_margin: highest,
        neutral: Some(Neutral {
            typical,
            range: [quantile(BELOW_BASELINES) - typical, highest - typical],
        }),
        ..Calibration::new(target, prior)
    }
}

/// A puppet's levels are exact, so they show how far a score rises per level.
pub fn scale(score: &Calibration, scores: ArrayView1<f32>, set: &Set) -> Scale {
    let acted = labelled(score.target, scores, set)
        .into_iter()
        .filter(|row| row.2 == LabelSource::Puppeteer);
    let (scores, levels): (Vec<f32>, Vec<f32>) =
        acted.map(|(score, level, _)| (score, level)).unzip();
    let levels = Array1::from(levels);
    let levels = &levels - levels.mean().unwrap_or(0.0);
    Scale {
        rest: score.neutral.map_or(0.0, |neutral| neutral.typical),
        per_level: levels.dot(&Array1::from(scores)) / levels.dot(&levels),
    }
}

/// The median score of the photos in which an AU has just begun.
pub fn onset(target: Target, scores: ArrayView1<f32>, set: &Set) -> f32 {
    let begun = labelled(target, scores, set)
        .into_iter()
        .filter(|row| row.2 != LabelSource::Puppeteer && (0.8..1.2).contains(&row.1));
    quantiles(begun.map(|row| row.0))(0.5)
}

/// The score that intensity 5 stands for. Real smiles go further than puppets do, and puppets
/// further than the photos of a rare AU, so it is the higher of the two.
pub fn strongest(target: Target, scores: ArrayView1<f32>, set: &Set) -> f32 {
    let known = labelled(target, scores, set);
    let of = |is_puppet: bool| {
        let shown = known
            .iter()
            .filter(|row| row.1 >= 1.0 && (row.2 == LabelSource::Puppeteer) == is_puppet);
        shown.clone().next().map_or(f32::MIN, |_| {
            quantiles(shown.map(|row| row.0))(BELOW_STRONGEST)
        })
    };
    of(true).max(of(false))
}
