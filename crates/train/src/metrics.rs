//! How well decisions and scores match labels.
//!
//! F1-Norm and F1-Event are those of the JPML paper, whose printed F1-Norm formula is garbled:
//! with the skew `s` (negatives per positive) it is `2TP / (2TP + FP/s + FN)`. A measure that its
//! input does not define, such as recall without a positive, is `None`.

/// F1-Event is averaged over the thresholds 0, 0.01, ..., 0.99.
const THRESHOLDS: usize = 100;

fn share(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// The counts of right and wrong decisions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Confusion {
    pub true_positives: f64,
    pub false_positives: f64,
    pub false_negatives: f64,
    pub true_negatives: f64,
}

impl Confusion {
    /// Counts pairs of (predicted, truth).
    pub fn count(pairs: impl IntoIterator<Item = (bool, bool)>) -> Self {
        let mut counts = Self::default();
        for pair in pairs {
            *match pair {
                (true, true) => &mut counts.true_positives,
                (true, false) => &mut counts.false_positives,
                (false, true) => &mut counts.false_negatives,
                (false, false) => &mut counts.true_negatives,
            } += 1.0;
        }
        counts
    }

    /// Adds other counts, `times` over.
    pub fn add_times(&mut self, other: &Self, times: f64) {
        self.true_positives += times * other.true_positives;
        self.false_positives += times * other.false_positives;
        self.false_negatives += times * other.false_negatives;
        self.true_negatives += times * other.true_negatives;
    }

    pub fn positives(&self) -> f64 {
        self.true_positives + self.false_negatives
    }

    pub fn negatives(&self) -> f64 {
        self.false_positives + self.true_negatives
    }

    /// The counts of a detector that always says "present", on the same labels.
    pub fn always_present(&self) -> Self {
        Self {
            true_positives: self.positives(),
            false_positives: self.negatives(),
            ..Self::default()
        }
    }

    /// Negatives per positive.
    pub fn skew(&self) -> Option<f64> {
        share(self.negatives(), self.positives())
    }

    pub fn accuracy(&self) -> Option<f64> {
        share(
            self.true_positives + self.true_negatives,
            self.positives() + self.negatives(),
        )
    }

    pub fn f1(&self) -> Option<f64> {
        let hits = 2.0 * self.true_positives;
        (self.positives() > 0.0)
            .then(|| hits / (hits + self.false_positives + self.false_negatives))
    }

    /// F1 as it would be with as many negatives as positives.
    pub fn f1_norm(&self) -> Option<f64> {
        Self {
            false_positives: share(self.false_positives, self.skew()?)?,
            ..*self
        }
        .f1()
    }
}

/// The area under the ROC curve of (score, truth) pairs. Ties count half.
pub fn auc(pairs: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    let mut pairs: Vec<(f32, bool)> = pairs.into_iter().collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    sorted_auc(pairs.into_iter().map(|(score, truth)| (score, truth, 1.0)))
}

/// The area under the ROC curve of (score, truth, weight), given by rising score.
pub fn sorted_auc(rows: impl IntoIterator<Item = (f32, bool, f64)>) -> Option<f64> {
    let (mut positives, mut negatives, mut ordered) = (0.0, 0.0, 0.0);
    let (mut level, mut tied_positives, mut tied_negatives) = (f32::NAN, 0.0, 0.0);
    for (score, truth, weight) in rows {
        if score != level {
            (level, tied_positives, tied_negatives) = (score, 0.0, 0.0);
        }
        if truth {
            ordered += weight * (negatives - tied_negatives / 2.0);
            positives += weight;
            tied_positives += weight;
        } else {
            ordered += weight * tied_positives / 2.0;
            negatives += weight;
            tied_negatives += weight;
        }
    }
    share(ordered, positives * negatives)
}

/// The score above which to say "present" for the best `measure`, such as [`Confusion::f1`].
///
/// It lies midway between two scores.
pub fn best_threshold(
    pairs: impl IntoIterator<Item = (f32, bool)>,
    measure: impl Fn(&Confusion) -> Option<f64>,
) -> Option<f32> {
    let mut pairs: Vec<(f32, bool)> = pairs.into_iter().collect();
    pairs.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut counts = Confusion::count(pairs.iter().map(|&(_, truth)| (false, truth)));
    let mut best: Option<(f64, f32)> = None;
    for (&(score, truth), &(next, _)) in pairs.iter().zip(pairs.iter().skip(1)) {
        if truth {
            counts.true_positives += 1.0;
            counts.false_negatives -= 1.0;
        } else {
            counts.false_positives += 1.0;
            counts.true_negatives -= 1.0;
        }
        let value = measure(&counts)?;
        if next < score && best.is_none_or(|(best, _)| value > best) {
            best = Some((value, score.midpoint(next)));
        }
    }
    best.map(|(_, threshold)| threshold)
}

/// For true and for predicted events, how many overlap the other kind by each whole percentage.
#[derive(Clone, Debug, PartialEq)]
pub struct EventOverlaps {
    truth: [f64; THRESHOLDS + 1],
    predicted: [f64; THRESHOLDS + 1],
}

impl Default for EventOverlaps {
    fn default() -> Self {
        Self {
            truth: [0.0; THRESHOLDS + 1],
            predicted: [0.0; THRESHOLDS + 1],
        }
    }
}

impl EventOverlaps {
    /// The events of consecutive frames, given as (predicted, truth). An event is a run of positives.
    pub fn of_frames(frames: &[(bool, bool)]) -> Self {
        let tally = |own: fn(&(bool, bool)) -> bool| {
            let mut counts = [0.0; THRESHOLDS + 1];
            for run in frames
                .chunk_by(|a, b| own(a) == own(b))
                .filter(|run| own(&run[0]))
            {
                let shared = run.iter().filter(|&&frame| frame == (true, true)).count();
                counts[shared * THRESHOLDS / run.len()] += 1.0;
            }
            counts
        };
        Self {
            truth: tally(|frame| frame.1),
            predicted: tally(|frame| frame.0),
        }
    }

    /// Adds other events, `times` over.
    pub fn add_times(&mut self, other: &Self, times: f64) {
        for at in 0..=THRESHOLDS {
            self.truth[at] += times * other.truth[at];
            self.predicted[at] += times * other.predicted[at];
        }
    }

    pub fn true_events(&self) -> f64 {
        self.truth.iter().sum()
    }

    pub fn predicted_events(&self) -> f64 {
        self.predicted.iter().sum()
    }

    /// The harmonic mean of event recall and precision, when `percent` of overlap makes a hit.
    pub fn f1_at(&self, percent: usize) -> Option<f64> {
        let hits = |counts: &[f64]| share(counts.iter().skip(percent).sum(), counts.iter().sum());
        let (recall, precision) = (hits(&self.truth)?, hits(&self.predicted).unwrap_or(0.0));
        Some(share(2.0 * recall * precision, recall + precision).unwrap_or(0.0))
    }

    /// F1-Event: the mean over all thresholds.
    pub fn f1(&self) -> Option<f64> {
        let sum: Option<f64> = (0..THRESHOLDS).map(|percent| self.f1_at(percent)).sum();
        Some(sum? / THRESHOLDS as f64)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn auc_is_the_share_of_rightly_ordered_pairs() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        for _ in 0..50 {
            let rows: Vec<(f32, bool)> = (0..30)
                .map(|_| (rng.random_range(0..6) as f32, rng.random()))
                .collect();
            let pairs = itertools::iproduct!(&rows, &rows).filter(|(a, b)| a.1 && !b.1);
            let credits: Vec<f64> = pairs
                .map(|(a, b)| f64::from((a.0 - b.0).clamp(-0.5, 0.5)) + 0.5)
                .collect();
            let expected = credits.iter().sum::<f64>() / credits.len() as f64;
            assert!((auc(rows).unwrap() - expected).abs() < 1e-12);
        }
        assert_eq!(auc([(1.0, true)]), None);
    }

    #[test]
    fn always_present_has_an_f1_norm_of_two_thirds() {
        let counts = Confusion::count((0..50).map(|row| (row < 3, row % 10 == 0))).always_present();
        assert!((counts.f1_norm().unwrap() - 2.0 / 3.0).abs() < 1e-12);
        assert_eq!((counts.skew(), counts.f1()), (Some(9.0), Some(10.0 / 55.0)));
        assert_eq!(Confusion::count([(true, false)]).f1(), None);
    }

    #[test]
    fn an_event_counts_up_to_its_overlap() {
        let frames = [(false, true), (true, true), (false, false), (true, false)];
        let events = EventOverlaps::of_frames(&frames);
        assert_eq!(
            [0, 50, 51].map(|percent| events.f1_at(percent).unwrap()),
            [1.0, 2.0 / 3.0, 0.0]
        );
    }

    #[test]
    fn the_best_threshold_never_splits_a_tie() {
        let rows = [
            (3.0, true),
            (2.0, true),
            (2.0, false),
            (0.0, false),
            (-1.0, false),
        ];
        assert_eq!(best_threshold(rows, Confusion::f1), Some(1.0));
    }
}
