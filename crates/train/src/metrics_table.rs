//! All measures for several labels, with intervals from a bootstrap over subjects.
//!
//! Frames of one person are far from independent, so whole subjects are drawn, with replacement.
//! An interval holds the middle 95% of the draws. It shows the spread due to who was tested, not
//! that due to who was trained on.

use std::collections::BTreeMap;

use facstream_core::facs::Label;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;
use serde::Serialize;

use crate::metrics::{Confusion, EventOverlaps, sorted_auc};

const DRAWS: u64 = 1000;

/// One decision on one face, and the truth.
#[derive(Clone, Copy)]
pub struct Trial {
    pub subject: usize,
    /// Successive trials of one recording are consecutive frames; `None` for a lone picture.
    pub recording: Option<usize>,
    pub truth: bool,
    pub score: f32,
    pub present: bool,
}

/// One value for each measure. It is `None` where the data does not define it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figures<T> {
    pub f1: Option<T>,
    pub f1_norm: Option<T>,
    pub f1_event: Option<T>,
    pub auc: Option<T>,
    pub accuracy: Option<T>,
}

impl<T: Copy> Figures<T> {
    /// Makes each measure's value from a way to pick that measure.
    fn from_each(value: impl Fn(fn(&Figures<f64>) -> Option<f64>) -> Option<T>) -> Self {
        Self {
            f1: value(|figures| figures.f1),
            f1_norm: value(|figures| figures.f1_norm),
            f1_event: value(|figures| figures.f1_event),
            auc: value(|figures| figures.auc),
            accuracy: value(|figures| figures.accuracy),
        }
    }
}

/// Figures and their intervals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    #[serde(flatten)]
    pub figures: Figures<f64>,
    pub intervals: Figures<[f64; 2]>,
    /// What a detector gets that always says "present".
    pub always_present: Figures<f64>,
}

/// The result for one label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Line {
    #[serde(flatten)]
    pub estimate: Estimate,
    pub labelled: usize,
    pub positives: usize,
    pub skew: Option<f64>,
}

/// The results by label, and their mean over the labels for which each is defined.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MetricsTable {
    #[serde(rename = "aus")]
    pub lines: BTreeMap<String, Line>,
    pub mean: Estimate,
}

/// One label's trials, arranged so that subjects can be weighted.
struct Tally {
    by_score: Vec<Trial>,
    confusions: Vec<Confusion>,
    events: Vec<(usize, EventOverlaps)>,
}

impl Tally {
    fn new(trials: &[Trial], subjects: usize) -> Self {
        let mut confusions = vec![Confusion::default(); subjects];
        let mut events: BTreeMap<usize, EventOverlaps> = BTreeMap::new();
        for run in trials
            .chunk_by(|one, next| (one.subject, one.recording) == (next.subject, next.recording))
        {
            let (subject, frames) = (
                run[0].subject,
                run.iter()
                    .map(|trial| (trial.present, trial.truth))
                    .collect_vec(),
            );
            confusions[subject].add_times(&Confusion::count(frames.iter().copied()), 1.0);
            if run[0].recording.is_some() {
                events
                    .entry(subject)
                    .or_default()
                    .add_times(&EventOverlaps::of_frames(&frames), 1.0);
            }
        }
        let by_score = trials
            .iter()
            .copied()
            .sorted_by(|one, other| one.score.total_cmp(&other.score))
            .collect();
        Self {
            by_score,
            confusions,
            events: events.into_iter().collect(),
        }
    }

    fn confusion(&self, weights: &[f64]) -> Confusion {
        let mut sum = Confusion::default();
        self.confusions
            .iter()
            .zip(weights)
            .for_each(|(counts, &weight)| sum.add_times(counts, weight));
        sum
    }

    fn figures(&self, weights: &[f64]) -> Figures<f64> {
        let (counts, mut events) = (self.confusion(weights), EventOverlaps::default());
        self.events
            .iter()
            .for_each(|(subject, overlaps)| events.add_times(overlaps, weights[*subject]));
        let auc = sorted_auc(
            self.by_score
                .iter()
                .map(|trial| (trial.score, trial.truth, weights[trial.subject])),
        );
        Figures {
            f1: counts.f1(),
            f1_norm: counts.f1_norm(),
            f1_event: events.f1(),
            auc,
            accuracy: counts.accuracy(),
        }
    }
}

fn mean(all: &[Figures<f64>]) -> Figures<f64> {
    Figures::from_each(|measure| {
        let values = all.iter().filter_map(measure).collect_vec();
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    })
}

/// The figures of each label, and last their mean.
fn all_figures(tallies: &[Tally], weights: &[f64]) -> Vec<Figures<f64>> {
    let mut figures = tallies
        .iter()
        .map(|tally| tally.figures(weights))
        .collect_vec();
    figures.push(mean(&figures));
    figures
}

impl MetricsTable {
    /// Scores each label's trials. With one subject there are no intervals.
    pub fn new(labels: &[(Label, Vec<Trial>)], seed: u64) -> Self {
        let tested = labels
            .iter()
            .flat_map(|(_, trials)| trials)
            .map(|trial| trial.subject)
            .sorted()
            .dedup()
            .collect_vec();
        let once = vec![1.0; tested.last().map_or(0, |last| last + 1)];
        let tallies = labels
            .iter()
            .map(|(_, trials)| Tally::new(trials, once.len()))
            .collect_vec();
        let always = |trial: &Trial| Trial {
            present: true,
            score: 0.0,
            ..*trial
        };
        let trivial = labels
            .iter()
            .map(|(_, trials)| Tally::new(&trials.iter().map(always).collect_vec(), once.len()))
            .collect_vec();
        let draw = |draw: u64| {
            let (mut rng, mut weights) = (
                Pcg64::seed_from_u64(seed ^ draw << 32),
                vec![0.0; once.len()],
            );
            tested
                .iter()
                .for_each(|_| weights[tested[rng.random_range(0..tested.len())]] += 1.0);
            all_figures(&tallies, &weights)
        };
        let draws: Vec<_> = (0..if tested.len() > 1 { DRAWS } else { 0 })
            .into_par_iter()
            .map(draw)
            .collect();

        let (figures, always_present) =
            (all_figures(&tallies, &once), all_figures(&trivial, &once));
        let estimate = |at: usize| {
            let intervals = Figures::from_each(|measure| {
                let values = draws
                    .iter()
                    .filter_map(|draw| measure(&draw[at]))
                    .sorted_by(f64::total_cmp)
                    .collect_vec();
                let (last, tail) = (values.len().checked_sub(1)?, values.len() / 40);
                Some([values[tail], values[last - tail]])
            });
            Estimate {
                figures: figures[at],
                intervals,
                always_present: always_present[at],
            }
        };
        let line = |(at, (label, trials)): (usize, &(Label, Vec<Trial>))| {
            let counts = tallies[at].confusion(&once);
            let line = Line {
                estimate: estimate(at),
                labelled: trials.len(),
                positives: counts.positives() as usize,
                skew: counts.skew(),
            };
            (label.to_string(), line)
        };
        Self {
            lines: labels.iter().enumerate().map(line).collect(),
            mean: estimate(labels.len()),
        }
    }
}

#[cfg(test)]
mod tests {
    use facstream_core::facs::Au;

    use super::*;

    /// The decisions are all right for even subjects and all wrong for odd ones.
    fn board(subjects: usize, frames: usize) -> Line {
        let trial = |(subject, frame): (usize, usize)| {
            let (truth, present) = (
                frame < frames / 2,
                (frame < frames / 2) == (subject % 2 == 0),
            );
            Trial {
                subject,
                recording: Some(0),
                truth,
                score: f32::from(present),
                present,
            }
        };
        let trials = itertools::iproduct!(0..subjects, 0..frames)
            .map(trial)
            .collect();
        MetricsTable::new(&[(Label::Au(Au(1)), trials)], 1).lines["AU01"]
    }

    #[test]
    fn intervals_follow_the_subjects_and_not_the_frames() {
        // The share of good subjects is binomial, so the interval is 0.5 ± 1.96 * 0.5 / 10.
        let Estimate {
            figures, intervals, ..
        } = board(100, 2).estimate;
        let [low, high] = intervals.accuracy.unwrap();
        assert!(
            (low - 0.402).abs() < 0.015 && (high - 0.598).abs() < 0.015,
            "{low} to {high}"
        );
        assert_eq!((figures.f1, figures.auc), (Some(0.5), Some(0.5)));
        assert_eq!(
            board(100, 40).estimate.intervals.accuracy,
            intervals.accuracy
        );
    }

    #[test]
    fn one_subject_has_figures_but_no_intervals() {
        let Estimate {
            figures,
            intervals,
            always_present,
        } = board(1, 10).estimate;
        assert_eq!(
            (figures.f1_event, intervals.f1, always_present.f1),
            (Some(1.0), None, Some(2.0 / 3.0))
        );
    }
}
