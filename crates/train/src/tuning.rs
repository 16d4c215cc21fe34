//! Chooses the penalties by cross-validation inside the training rows.
//!
//! First each label takes its own strength, with no relations. Then one pair of relation weights
//! is chosen for all, from a grid that includes zero. Settings are compared by AUC, which needs no
//! threshold. The winner's out-of-fold scores are what calibration is fitted to.

use std::cell::Cell;

use anyhow::Result;
use facstream_core::facs::{Au, Label};
use itertools::{Itertools, iproduct, izip};
use ndarray::{Array2, Axis};

use crate::examples::Examples;
use crate::folds::{Split, balanced};
use crate::metrics::auc;
use crate::recipe::{Penalties, Recipe};
use crate::relations::Relations;
use crate::solver;
use crate::solver::{Classifiers, Coupling, Design, Fit, FitOptions, Output};

const INNER_FOLDS: usize = 3;
/// Strongest first, so that each fit starts from the one before.
const STRENGTHS: [f64; 5] = [0.3, 0.1, 0.03, 0.01, 0.003];
const CORRELATIONS: [f64; 3] = [0.0, 1e-3, 1e-2];
const COMPETITIONS: [f64; 3] = [0.0, 1e-4, 1e-3];
/// A stronger penalty wins if its AUC is within this of the best, since it needs fewer patches.
const AUC_SLACK: f64 = 0.002;
const TUNING_TOLERANCE: f64 = 1e-3;

/// What is to be learned, and from what.
pub(super) struct Task<'a> {
    pub examples: &'a Examples,
    pub rows: &'a [usize],
    pub recipe: &'a Recipe,
    pub labels: &'a [Label],
    /// For each label, the truth in every row of the examples.
    pub truths: &'a [Vec<Option<bool>>],
    pub relations: &'a Relations,
}

/// A row for every example and a column per label; NaN where there is no out-of-fold score.
type HeldOut = Array2<f32>;

/// The result of [`Task::solve`].
pub(super) struct Solved {
    pub penalties: Penalties,
    pub fit: Fit,
    /// The mean of each feature in training.
    pub mean: ndarray::Array1<f32>,
    pub held_out: HeldOut,
}

/// Some rows, ready to be fitted with any penalties.
struct Problem {
    design: Design,
    outputs: Vec<Output>,
    strongest_alphas: Vec<f64>,
}

impl Task<'_> {
    /// Tunes, then fits all rows. `progress` gets the share that is done.
    pub fn solve(&self, progress: &dyn Fn(f64)) -> Result<Solved> {
        let (recipe, labels) = (self.recipe, self.labels.len());
        let grid =
            |fixed: Option<f64>, all: &[f64]| fixed.map_or(all.to_vec(), |fixed| vec![fixed]);
        let weights = |pairs: &[(Au, Au)], fixed, all| {
            if pairs.is_empty() {
                vec![0.0]
            } else {
                grid(fixed, all)
            }
        };
        let strengths = grid(recipe.alpha, &STRENGTHS);
        let correlations = weights(&self.relations.positive, recipe.correlation, &CORRELATIONS);
        let betas = iproduct!(
            correlations,
            weights(&self.relations.negative, recipe.competition, &COMPETITIONS)
        )
        .collect_vec();
        let splits = self.splits();
        let path = if strengths.len() > 1 {
            &strengths[..]
        } else {
            &[]
        };
        let (done, fits) = (Cell::new(0), splits.len() * (path.len() + betas.len()) + 2);
        let advance = || progress(f64::from(done.replace(done.get() + 1) + 1) / fits as f64);

        let auc = |scores: &HeldOut, label| self.auc(scores, label).unwrap_or(0.0);
        let mut chosen = vec![0; labels];
        let mut starts = vec![None; splits.len()];
        if !path.is_empty() {
            let plain = |&strength| Penalties {
                strengths: vec![strength; labels],
                correlation: 0.0,
                competition: 0.0,
            };
            let settings = path.iter().map(plain).collect_vec();
            let (scores, fitted) = self.cross_validate(&splits, &settings, &starts, &advance)?;
            for (label, chosen) in chosen.iter_mut().enumerate() {
                *chosen = first_near_best(scores.iter().map(|held| auc(held, label)), AUC_SLACK);
            }
            starts = fitted
                .iter()
                .map(|path| Some(assemble(path, &chosen)))
                .collect();
        }
        let strengths: Vec<f64> = chosen.iter().map(|&at| strengths[at]).collect();
        let related = |&(correlation, competition)| Penalties {
            strengths: strengths.clone(),
            correlation,
            competition,
        };
        let mut candidates = betas.iter().map(related).collect_vec();
        let (mut scores, _) = self.cross_validate(&splits, &candidates, &starts, &advance)?;
        let summed = |scores| (0..labels).map(|label| auc(scores, label)).sum();
        let best = first_near_best(scores.iter().map(summed), AUC_SLACK / 2.0);

        let (penalties, mut problem) = (candidates.swap_remove(best), self.problem(self.rows)?);
        let fit = self.fit(
            &mut problem,
            &penalties,
            FitOptions::default().tolerance,
            None,
        )?;
        progress(1.0);
        Ok(Solved {
            penalties,
            fit,
            mean: problem.design.mean(),
            held_out: scores.swap_remove(best),
        })
    }

    /// Folds by subject. One subject's rows are cut into blocks, so that neighbours stay together.
    fn splits(&self) -> Vec<Split> {
        if self.examples.subjects_in(self.rows) > 1 {
            let subjects = &self.examples.subjects;
            return Split::by_subject(self.rows, subjects, INNER_FOLDS, self.recipe.seed);
        }
        Split::each(self.rows, |row| {
            self.rows.partition_point(|&other| other < row) * INNER_FOLDS / self.rows.len()
        })
    }

    /// The out-of-fold scores of each setting, and each fold's classifiers for each setting.
    fn cross_validate(
        &self,
        splits: &[Split],
        settings: &[Penalties],
        starts: &[Option<Classifiers>],
        advance: &dyn Fn(),
    ) -> Result<(Vec<HeldOut>, Vec<Vec<Classifiers>>)> {
        let unscored =
            Array2::from_elem((self.examples.subjects.len(), self.labels.len()), f32::NAN);
        let (mut all_scores, mut all_fitted) = (vec![unscored; settings.len()], Vec::new());
        for (Split { train, test }, start) in splits.iter().zip(starts) {
            let mut problem = self.problem(train)?;
            let features = self.examples.features.select(Axis(0), test);
            let learnable = (self.truths.iter())
                .positions(|truth| has_both(truth, train))
                .collect_vec();
            let mut fitted: Vec<Classifiers> = Vec::new();
            for (penalties, all_scores) in settings.iter().zip(&mut all_scores) {
                let start = start.as_ref().or(fitted.last());
                let classifiers = self
                    .fit(&mut problem, penalties, TUNING_TOLERANCE, start)?
                    .classifiers;
                let scores = classifiers.scores(features.view());
                for ((at, &row), &label) in iproduct!(test.iter().enumerate(), &learnable) {
                    all_scores[[row, label]] = scores[[at, label]];
                }
                fitted.push(classifiers);
                advance();
            }
            all_fitted.push(fitted);
        }
        Ok((all_scores, all_fitted))
    }

    /// Each training row that has a truth and an out-of-fold score: (row, score, truth).
    pub fn judged(&self, scores: &Array2<f32>, label: usize) -> Vec<(usize, f32, bool)> {
        let rows = self
            .rows
            .iter()
            .filter_map(|&row| Some((row, scores[[row, label]], self.truths[label][row]?)));
        rows.filter(|(_, score, _)| !score.is_nan()).collect()
    }

    pub fn auc(&self, scores: &Array2<f32>, label: usize) -> Option<f64> {
        let judged = self.judged(scores, label).into_iter();
        auc(judged.map(|(_, score, truth)| (score, truth)))
    }

    fn problem(&self, rows: &[usize]) -> Result<Problem> {
        let (examples, recipe) = (self.examples, self.recipe);
        let subjects = &examples.subjects;
        let (mut used, mut weights) =
            balanced(rows, subjects, self.truths, recipe.per_subject, recipe.seed);
        if used.is_empty() {
            // A fold without a single label still gets classifiers, constant ones.
            (used, weights) = (vec![rows[0]], vec![vec![0.0]; self.labels.len()]);
        }
        let mut outputs = Vec::new();
        for (&label, truth, weights) in izip!(self.labels, self.truths, weights) {
            let target = |&row: &usize| f32::from(truth[row] == Some(true));
            outputs.push(Output {
                targets: used.iter().map(target).collect(),
                weights,
                groups: recipe.method.groups(label, &examples.layout),
                ..Output::default()
            });
        }
        let design = Design::of_rows(examples.features.view(), &used)?;
        let strongest_alphas = solver::strongest_alphas(&design, &outputs, &self.settings())?;
        Ok(Problem {
            design,
            outputs,
            strongest_alphas,
        })
    }

    fn settings(&self) -> FitOptions {
        FitOptions {
            loss: self.recipe.method.loss(),
            sparsity: self.recipe.method.sparsity(),
            ..FitOptions::default()
        }
    }

    fn fit(
        &self,
        problem: &mut Problem,
        penalties: &Penalties,
        tolerance: f64,
        start: Option<&Classifiers>,
    ) -> Result<Fit> {
        let alphas = penalties.strengths.iter().zip(&problem.strongest_alphas);
        for (output, (&strength, &strongest)) in problem.outputs.iter_mut().zip(alphas) {
            (output.alpha, output.ridge) = self.recipe.method.penalty(strength, strongest);
        }
        let output = |au| self.labels.iter().position(|&label| label == Label::Au(au));
        let both = |&(first, second): &(Au, Au)| output(first).zip(output(second));
        let outputs = |pairs: &[(Au, Au)]| pairs.iter().filter_map(both).collect();
        let coupling = Coupling {
            correlated: outputs(&self.relations.positive),
            competing: outputs(&self.relations.negative),
            correlation: penalties.correlation,
            competition: penalties.competition,
        };
        let settings = FitOptions {
            coupling,
            tolerance,
            ..self.settings()
        };
        solver::fit(&problem.design, &problem.outputs, &settings, start, |_| ())
    }
}

/// Whether `rows` have both a positive and a negative.
pub(super) fn has_both(truth: &[Option<bool>], rows: &[usize]) -> bool {
    [true, false]
        .iter()
        .all(|&class| rows.iter().any(|&row| truth[row] == Some(class)))
}

/// The index of the first value that is within `slack` of the largest.
fn first_near_best(values: impl Iterator<Item = f64>, slack: f64) -> usize {
    let values = values.collect_vec();
    let best = values.iter().copied().fold(f64::MIN, f64::max);
    // With nothing to compare, the middle of the grid is the safest.
    if best == 0.0 {
        return values.len() / 2;
    }
    (values.iter().position(|&value| value >= best - slack)).unwrap_or(0)
}

/// Takes each label's classifier from the fit that was chosen for it.
fn assemble(path: &[Classifiers], chosen: &[usize]) -> Classifiers {
    let mut classifiers = path[0].clone();
    for (label, &at) in chosen.iter().enumerate() {
        let weights = path[at].weights.row(label);
        classifiers.weights.row_mut(label).assign(&weights);
        classifiers.biases[label] = path[at].biases[label];
    }
    classifiers
}
