//! Turns scores into calibrated log odds, by Platt's method.
//!
//! It fits `log odds = slope * score + offset` by maximum likelihood. Targets are drawn in by one
//! imagined case of each class, so that scores that separate the classes give a finite slope. The
//! scores should come from faces that the classifier was not trained on.

/// A calibration: `log odds = slope * score + offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Platt {
    pub slope: f32,
    pub offset: f32,
    /// The log odds of the base rate. A calibrated score less this is a log likelihood ratio.
    pub base: f32,
}

impl Platt {
    /// Fits (score, target in 0..=1, weight). Returns `None` unless both classes have weight.
    ///
    /// The slope is never negative: scores that point the wrong way are taken to say nothing.
    pub fn fit(rows: impl IntoIterator<Item = (f32, f32, f32)>) -> Option<Self> {
        let rows = rows.into_iter().filter(|row| row.2 > 0.0);
        let mut rows: Vec<[f64; 3]> = rows
            .map(|row| <[f32; 3]>::from(row).map(f64::from))
            .collect();
        let total: f64 = rows.iter().map(|[_, _, weight]| weight).sum();
        let present = rows.iter().map(|[_, target, weight]| target * weight);
        let rate = present.sum::<f64>() / total;
        if !(rate > 0.0 && rate < 1.0) {
            return None;
        }
        let positives: f64 = rows.iter().map(|[_, target, _]| target).sum();
        let low = 1.0 / (rows.len() as f64 - positives + 2.0);
        let high = 1.0 - 1.0 / (positives + 2.0);
        for [_, target, weight] in &mut rows {
            (*target, *weight) = (low + (high - low) * *target, *weight / total);
        }
        let base = (rate / (1.0 - rate)).ln();
        let [slope, offset] = Some(minimise(&rows, [0.0, base]))
            .filter(|line| line[0] > 0.0)
            .unwrap_or([0.0, base]);
        Some(Self {
            slope: slope as f32,
            offset: offset as f32,
            base: base as f32,
        })
    }

    /// The calibrated log odds of a score.
    pub fn log_odds(&self, score: f32) -> f32 {
        self.slope * score + self.offset
    }
}

/// Newton's method on the cross-entropy, halving steps that do not lower it.
fn minimise(rows: &[[f64; 3]], mut line: [f64; 2]) -> [f64; 2] {
    let loss = |[slope, offset]: [f64; 2]| {
        let of_row = |&[score, target, weight]: &[f64; 3]| {
            let odds = slope * score + offset;
            weight * (odds.max(0.0) + (-odds.abs()).exp().ln_1p() - target * odds)
        };
        rows.iter().map(of_row).sum::<f64>()
    };
    for _ in 0..100 {
        let (mut gradient, mut curvature) = (glam::DVec2::ZERO, glam::DMat2::IDENTITY * 1e-10);
        for &[score, target, weight] in rows {
            let chance = 1.0 / (1.0 + (-line[0] * score - line[1]).exp());
            let input = glam::dvec2(score, 1.0);
            gradient += weight * (chance - target) * input;
            curvature +=
                glam::DMat2::from_cols(input * score, input) * (weight * chance * (1.0 - chance));
        }
        let (step, current) = (curvature.inverse() * gradient, loss(line));
        let mut trials = (0..20)
            .map(|halvings| (glam::DVec2::from(line) - step * 0.5f64.powi(halvings)).to_array());
        if step.dot(gradient) < 1e-12 {
            break;
        }
        let Some(better) = trials.find(|&trial| loss(trial) < current) else {
            break;
        };
        line = better;
    }
    line
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_known_calibration_is_recovered_from_weighted_rows() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        let rows = (0..40_000).filter_map(|row| {
            let score: f32 = rng.random_range(-2.0..2.0);
            let present = rng.random::<f32>() < 1.0 / (1.0 + (1.0 - 2.5 * score).exp());
            // Half of the negatives are left out, and the rest count double.
            (present || row % 2 == 0).then_some((
                score,
                f32::from(present),
                if present { 1.0 } else { 2.0 },
            ))
        });
        let platt = Platt::fit(rows).unwrap();
        assert!(
            (platt.slope - 2.5).abs() < 0.08 && (platt.offset + 1.0).abs() < 0.06,
            "{platt:?}"
        );
    }

    #[test]
    fn awkward_scores_give_a_finite_calibration_or_none() {
        let fit =
            |scores: [f32; 2]| Platt::fit([(scores[0], 0.0, 1.0), (scores[1], 1.0, 1.0)]).unwrap();
        assert!((fit([-1.0, 1.0]).log_odds(1.0) - 2f32.ln()).abs() < 1e-4);
        assert_eq!(
            [fit([1.0, -1.0]).slope, fit([3.0, 3.0]).log_odds(3.0)],
            [0.0, 0.0]
        );
        assert_eq!(Platt::fit([(1.0, 1.0, 1.0)]), None);
    }
}
