//! Turns raw scores into log odds, thresholds and intensities, on faces that were not learned from.

use facstream::jpml::{Measures, Neutral, Score};
use facstream::learn::calibration::Platt;
use itertools::Itertools;

use crate::actions::{STEEPNESS, knob};
use crate::labels::Set;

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
        (platt.slope as f32, platt.offset as f32, platt.base as f32)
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
            quantile(knob("LOW", 0.1)) - typical,
            quantile(knob("HIGH", 0.97)) - typical,
        ],
    });
    // Even odds, unless that would flag too many resting faces whose own neutral is not known.
    let still_margin = quantile(knob("STILL", 0.975)).max(0.0);
    let score = Score {
        measures,
        prior,
        threshold: 0.0,
        still_margin,
        intensity_slope: knob("GAIN", 1.3) / (slope * STEEPNESS),
        neutral,
    };
    Some(Calibrated {
        slope,
        offset,
        score,
    })
}
