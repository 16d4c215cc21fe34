//! Folds that never share a subject, and the balanced sampling of training rows.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

/// Rows to train on, and rows to test on.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

impl Split {
    /// One split for each value of `fold`, which it tests on.
    pub fn each(rows: &[usize], fold: impl Fn(usize) -> usize) -> Vec<Self> {
        let split = |held_out| {
            let (test, train) = rows.iter().partition(|&&row| fold(row) == held_out);
            Self { train, test }
        };
        rows.iter()
            .map(|&row| fold(row))
            .unique()
            .sorted()
            .map(split)
            .collect()
    }

    /// Deals whole subjects at random into at most `count` folds of about equal size.
    pub fn by_subject(rows: &[usize], subjects: &[usize], count: usize, seed: u64) -> Vec<Self> {
        let mut sizes: Vec<(usize, usize)> = rows
            .iter()
            .map(|&row| subjects[row])
            .counts()
            .into_iter()
            .sorted()
            .collect();
        sizes.shuffle(&mut Pcg64::seed_from_u64(seed));
        let (mut filled, mut folds) = (vec![0; count.min(sizes.len())], BTreeMap::new());
        for (subject, size) in sizes {
            let emptiest = filled.iter().position_min().unwrap_or(0);
            filled[emptiest] += size;
            folds.insert(subject, emptiest);
        }
        Self::each(rows, |row| folds[&subjects[row]])
    }
}

/// Chooses what each label trains on: per subject at most `most` positives and twice as many
/// negatives, as in the JPML paper, weighted so that both classes count alike.
///
/// Returns the rows that any label uses, and each label's weights for them. All labels draw in one
/// random order, so they share most of their rows.
pub fn balanced(
    rows: &[usize],
    subjects: &[usize],
    truths: &[Vec<Option<bool>>],
    most: usize,
    seed: u64,
) -> (Vec<usize>, Vec<Vec<f32>>) {
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.shuffle(&mut Pcg64::seed_from_u64(seed));
    let weigh = |truth: &Vec<Option<bool>>| {
        let (mut taken, mut totals) = (BTreeMap::new(), [0.0f32; 2]);
        let mut classes = vec![None; rows.len()];
        for &at in &order {
            let Some(present) = truth[rows[at]] else {
                continue;
            };
            let count = taken.entry((subjects[rows[at]], present)).or_insert(0);
            if *count < most.saturating_mul(if present { 1 } else { 2 }) {
                *count += 1;
                totals[usize::from(present)] += 1.0;
                classes[at] = Some(usize::from(present));
            }
        }
        classes
            .into_iter()
            .map(|class| class.map_or(0.0, |class| 1.0 / totals[class]))
            .collect()
    };
    let weights: Vec<Vec<f32>> = truths.iter().map(weigh).collect();
    let used: Vec<usize> = (0..rows.len())
        .filter(|&at| weights.iter().any(|weights| weights[at] > 0.0))
        .collect();
    let narrowed = weights
        .iter()
        .map(|weights| used.iter().map(|&at| weights[at]).collect());
    (
        used.iter().map(|&at| rows[at]).collect(),
        narrowed.collect(),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn every_row_is_tested_once_and_never_beside_its_subject(
            subjects in prop::collection::vec(0usize..9, 1..60),
            count in 2usize..12,
            seed: u64,
        ) {
            let rows: Vec<usize> = (0..subjects.len()).step_by(2).collect();
            let splits = Split::by_subject(&rows, &subjects, count, seed);
            prop_assert_eq!(splits.len(), count.min(rows.iter().unique_by(|&&row| subjects[row]).count()));
            prop_assert_eq!(splits.iter().flat_map(|split| split.test.clone()).sorted().collect_vec(), rows.clone());
            for Split { train, test } in splits {
                prop_assert_eq!(train.len() + test.len(), rows.len());
                prop_assert!(itertools::iproduct!(&train, &test).all(|(&a, &b)| subjects[a] != subjects[b]));
            }
        }
    }

    #[test]
    fn sampling_caps_each_subject_and_evens_the_classes() {
        let rows: Vec<usize> = (0..100).collect();
        let subjects: Vec<usize> = rows.iter().map(|row| row / 50).collect();
        let truth: Vec<Option<bool>> = rows
            .iter()
            .map(|&row| (row < 90).then_some(row < 20 || row == 60))
            .collect();
        let (used, weights) = balanced(&rows, &subjects, std::slice::from_ref(&truth), 5, 1);
        let counts = used
            .iter()
            .counts_by(|&row| (subjects[row], truth[row].unwrap()));
        assert_eq!(
            [(0, true), (0, false), (1, true), (1, false)].map(|key| counts[&key]),
            [5, 10, 1, 10]
        );
        let balance: f32 = used
            .iter()
            .zip(&weights[0])
            .map(|(&row, weight)| {
                if truth[row].unwrap() {
                    *weight
                } else {
                    -weight
                }
            })
            .sum();
        assert!(balance.abs() < 1e-6);
    }
}
