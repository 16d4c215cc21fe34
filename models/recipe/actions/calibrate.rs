//! Turns raw scores into log odds, thresholds and intensities, on faces that were not learned from.

use facstream::facs::Expression;
use facstream::jpml::{Measures, Neutral, Score};
use facstream::learn::calibration::Platt;
use itertools::Itertools;
use ndarray::Array1;

use super::labels::{Set, Witness};

/// The quantiles of resting faces' scores that cap a baseline.
const NEUTRAL_RANGE: [f32; 2] = [0.1, 0.94];
/// The share of resting faces that an AU may be flagged on in stills.
const FLAGGED_AT_REST: f32 = 0.025;
/// Log odds. Contempt is rare, and at even odds it took many of the faint smiles among the checked
/// training photos.
const CONTEMPT_HANDICAP: f32 = 3.0;

/// A score's calibration, with the line that it takes its raw value through.
pub struct Calibrated {
    pub slope: f32,
    pub offset: f32,
    pub score: Score,
}

/// Gives nothing if the set has no labels of both kinds.
pub fn calibrate(measures: Measures, raw: &[f32], set: &Set) -> Option<Calibrated> {
    let known = raw
        .iter()
        .zip(set.labels(measures))
        .map(|(&raw, (label, _))| (raw, label))
        .filter(|(_, label)| !label.is_nan())
        .collect_vec();
    let (slope, offset, prior) = if let Measures::Asymmetry(_) = measures {
        // The line through the origin that gives back differences in level.
        let sum = |term: fn(&(f32, f32)) -> f32| known.iter().map(term).sum::<f32>();
        (
            sum(|(raw, label)| raw * label) / sum(|(raw, _)| raw * raw),
            0.0,
            0.0,
        )
    } else {
        let platt = Platt::fit(
            known
                .iter()
                .map(|&(raw, label)| (raw, f32::from(label >= 1.0), 1.0)),
        )?;
        (
            platt.slope,
            platt.offset,
            platt.base
                + if measures == Measures::Expression(Expression::Contempt) {
                    CONTEMPT_HANDICAP
                } else {
                    0.0
                },
        )
    };

    let resting = raw
        .iter()
        .zip(set.examples)
        .filter(|(_, example)| set.is_resting(example));
    let resting = resting
        .map(|(raw, _)| slope * raw + offset)
        .sorted_by(f32::total_cmp)
        .collect_vec();
    let quantile = |share: f32| resting[(share * resting.len() as f32) as usize];
    let typical = quantile(0.5);
    let neutral = Some(Neutral {
        typical,
        range: [
            quantile(NEUTRAL_RANGE[0]) - typical,
            quantile(NEUTRAL_RANGE[1]) - typical,
        ],
    });
    // Where a person's own neutral is not known, only a few resting faces may be flagged. Tuning then
    // lowers the threshold, and keeps its sum with this margin.
    let still_margin = quantile(1.0 - FLAGGED_AT_REST);
    // A puppet's levels are exact, so they show how far a score rises per level within one person.
    let acted = raw
        .iter()
        .zip(set.labels(measures))
        .filter(|(_, (label, witness))| *witness == Witness::Puppeteer && !label.is_nan());
    let (raws, levels): (Vec<f32>, Vec<f32>) = acted.map(|(&raw, (level, _))| (raw, level)).unzip();
    let levels = Array1::from(levels);
    let levels = &levels - levels.mean()?;
    let rise = slope * levels.dot(&Array1::from(raws)) / levels.dot(&levels);
    let score = Score {
        measures,
        prior,
        threshold: 0.0,
        still_margin,
        intensity_slope: 1.0 / rise,
        neutral,
    };
    Some(Calibrated {
        slope,
        offset,
        score,
    })
}
