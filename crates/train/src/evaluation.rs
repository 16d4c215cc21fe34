//! Measures models on labelled faces.
//!
//! Each face is read as analysis reads a still: with the networks, but with no baseline and no
//! smoothing. That is how both papers and the usual benchmarks score a method.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use facstream_core::bayes::Inference;
use facstream_core::facs::{Au, Expression, Label};
use facstream_core::jpml::{Model, Target};
use facstream_core::temporal::Refiner;
use itertools::Itertools;
use rayon::prelude::*;

use crate::data::Dataset;
use crate::examples::Examples;
use crate::folds::Split;
use crate::metrics::auc;
use crate::metrics_table::{MetricsTable, Trial};
use crate::solver::GROUP;

/// The curve of AUC against patches is measured on at most about this many faces of a fold.
const CURVE_FACES: usize = 4000;

/// How to split subjects.
#[derive(Clone, Copy)]
pub enum Folds {
    Random(usize),
    /// Those of the data set's usual protocol.
    Standard,
}

impl Folds {
    /// Fails if there are too few subjects, or no standard folds.
    pub fn splits(self, dataset: &Dataset, seed: u64) -> Result<Vec<Split>> {
        let rows = (0..dataset.samples.len()).collect_vec();
        let numbers = dataset.subject_numbers();
        let subjects = numbers.iter().unique().count();
        ensure!(
            subjects > 1,
            "there is a single subject, and folds must not share a subject"
        );
        if let Self::Random(count) = self {
            ensure!(
                count <= subjects,
                "{count} folds need as many subjects, and there are {subjects}"
            );
            return Ok(Split::by_subject(&rows, &numbers, count, seed));
        }
        ensure!(
            !dataset.standard_folds.is_empty(),
            "{} has no standard folds; give a number",
            dataset.kind
        );
        let fold_of: BTreeMap<&str, usize> = dataset
            .standard_folds
            .iter()
            .zip(0..)
            .flat_map(|(names, fold)| names.iter().map(move |name| (&**name, fold)))
            .collect();
        for sample in &dataset.samples {
            ensure!(
                fold_of.contains_key(&*sample.subject),
                "subject {} is in none of the standard folds of {}",
                sample.subject,
                dataset.kind
            );
        }
        let splits = Split::each(&rows, |row| fold_of[&*dataset.samples[row].subject]);
        ensure!(
            splits.len() > 1,
            "all subjects are in one of the standard folds of {}",
            dataset.kind
        );
        Ok(splits)
    }
}

/// Where in the model a decision is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// From the image alone.
    Image,
    /// An expression's own network, by most probable explanation.
    Network,
    /// What analysis reports: refined AUs, and the likeliest expression.
    Final,
}

/// A row, its score, and whether the label was taken to be present.
type Decision = (usize, f32, bool);

/// The decisions of one or more models on one set of examples.
pub struct Evaluation<'a> {
    examples: &'a Examples,
    decisions: BTreeMap<(Stage, Label), Vec<Decision>>,
    intensity_errors: BTreeMap<Au, Vec<f32>>,
    /// For each AU a curve per test, if they are wanted.
    curves: Option<BTreeMap<Au, Vec<Vec<f64>>>>,
    /// Whether any tested model had networks.
    pub has_networks: bool,
}

impl<'a> Evaluation<'a> {
    /// `traces_patches` makes each test measure [`Self::patch_curves`] too.
    pub fn new(examples: &'a Examples, traces_patches: bool) -> Self {
        Self {
            examples,
            decisions: BTreeMap::new(),
            intensity_errors: BTreeMap::new(),
            curves: traces_patches.then(BTreeMap::new),
            has_networks: false,
        }
    }

    /// Adds a model's decisions on `rows`. The model must have the examples' layout.
    pub fn test(&mut self, model: &Model, rows: &[usize]) {
        let (examples, spec) = (self.examples, &model.spec);
        self.has_networks |= !spec.networks.is_empty();
        self.trace_patches(model, rows);
        let mut refiner = Refiner::new(spec);
        let mut inference =
            Inference::new(&spec.networks, &spec.aus().map(|(_, au)| au).collect_vec());
        let all_scores: Vec<Vec<f32>> = rows
            .par_iter()
            .map(|&row| model.scorer.apply(examples.row(row)))
            .collect();
        for (&row, scores) in rows.iter().zip(all_scores) {
            let mut decide = |stage, label, score, present| {
                let decisions = self.decisions.entry((stage, label)).or_default();
                decisions.push((row, score, present));
            };
            let refined = refiner.refine(&scores);
            let mut readings = refiner.read_still(&scores).aus.into_iter();
            let (mut au_evidence, mut expression_evidence) =
                (Vec::new(), [0.0; Expression::ALL.len()]);
            for (score, &image, &refined) in
                itertools::izip!(&spec.scores, &scores, &refined.scores)
            {
                match score.target {
                    Target::Au(au) => {
                        au_evidence.push(image - score.prior);
                        let reading = readings.next().expect("each AU has a reading");
                        let label = Label::Au(au);
                        let present = image >= score.threshold + score.still_margin;
                        decide(Stage::Image, label, image, present);
                        decide(Stage::Final, label, refined, reading.present);
                        if let Some(coded) = examples.intensity(label, row) {
                            let errors = self.intensity_errors.entry(au).or_default();
                            errors.push((reading.intensity - coded).abs());
                        }
                    }
                    Target::Expression(expression) => {
                        expression_evidence[expression as usize] = image - score.prior;
                        let label = Label::Expression(expression);
                        decide(Stage::Image, label, image, image >= 0.0);
                    }
                    Target::Asymmetry(_) => {}
                }
            }
            if spec.networks.is_empty() || examples.dataset.samples[row].expression.is_none() {
                continue;
            }
            for explained in inference.explain(&au_evidence, Some(&expression_evidence)) {
                let own = explained.marginals.len() - 1;
                let label = Label::Expression(explained.expression);
                let chance = explained.marginals[own] as f32;
                decide(Stage::Network, label, chance, explained.most_probable[own]);
            }
            let chances = refined.expressions;
            let likeliest = chances.into_iter().position_max_by(f32::total_cmp);
            for (at, expression) in Expression::ALL.into_iter().enumerate() {
                let label = Label::Expression(expression);
                decide(Stage::Final, label, chances[at], likeliest == Some(at));
            }
        }
    }

    /// The table of the data's AUs.
    pub fn aus(&self, stage: Stage, seed: u64) -> MetricsTable {
        let aus = self.examples.dataset.aus.iter().copied();
        self.board(stage, aus.map(Label::Au), seed)
    }

    /// The table of the expressions that occur in the data, each as a binary label.
    pub fn expressions(&self, stage: Stage, seed: u64) -> MetricsTable {
        let labels = Expression::ALL.into_iter().map(Label::Expression);
        let occurs = |&label: &Label| self.examples.truth(label).contains(&Some(true));
        self.board(stage, labels.filter(occurs), seed)
    }

    fn board(&self, stage: Stage, labels: impl Iterator<Item = Label>, seed: u64) -> MetricsTable {
        let (dataset, subjects) = (&self.examples.dataset, &self.examples.subjects);
        // Rows are in order, so a recording is named by its first row.
        let mut first = 0;
        let recording = |row: usize| {
            let path = |row: usize| dataset.samples[row].place().map(|(path, _)| path);
            first = if path(row) == path(first) { first } else { row };
            path(row).map(|_| first)
        };
        let recordings = (0..subjects.len()).map(recording).collect_vec();
        let trials = |label| {
            let decisions = self.decisions.get(&(stage, label))?;
            let truth = self.examples.truth(label);
            let trial = |&(row, score, present): &(usize, f32, bool)| {
                Some(Trial {
                    subject: subjects[row],
                    recording: recordings[row],
                    truth: truth[row]?,
                    score,
                    present,
                })
            };
            let in_order = decisions.iter().sorted_by_key(|decision| decision.0);
            Some((label, in_order.filter_map(trial).collect()))
        };
        MetricsTable::new(&labels.filter_map(trials).collect_vec(), seed)
    }

    /// The mean absolute error of each AU's intensity, where it is present and one was coded.
    pub fn intensity_errors(&self) -> BTreeMap<String, f64> {
        let mean = |errors: &[f32]| {
            errors.iter().copied().map(f64::from).sum::<f64>() / errors.len() as f64
        };
        self.intensity_errors
            .iter()
            .map(|(au, errors)| (au.to_string(), mean(errors)))
            .collect()
    }

    /// Adds each AU's AUC on `rows` as the model's patches are taken in order of importance.
    fn trace_patches(&mut self, model: &Model, rows: &[usize]) {
        let (examples, Some(curves)) = (self.examples, &mut self.curves) else {
            return;
        };
        let step = rows.len().div_ceil(CURVE_FACES);
        let rows = rows.iter().copied().step_by(step).collect_vec();
        let groups = model.layout.groups();
        // Scores are linear, so a face with one patch left gives that patch's share plus a constant.
        let shares = |&row: &usize| {
            let alone = |group: usize| {
                let (mut features, range) =
                    (vec![0; groups * GROUP], group * GROUP..(group + 1) * GROUP);
                features[range.clone()].copy_from_slice(&examples.row(row)[range]);
                model.scorer.apply(&features)
            };
            ndarray::Array2::from_shape_vec(
                (groups, model.spec.scores.len()),
                (0..groups).flat_map(alone).collect(),
            )
            .expect("each group gives every score")
        };
        let shares: Vec<_> = rows.par_iter().map(shares).collect();
        for (output, au) in model.spec.aus() {
            let truth = examples.truth(Label::Au(au));
            let lengths = model.scorer.group_lengths(output, groups);
            let mut sums = vec![0.0; rows.len()];
            let with_next = |group: usize| {
                sums.iter_mut()
                    .zip(&shares)
                    .for_each(|(sum, shares)| *sum += shares[[group, output]]);
                let known = sums.iter().zip(&rows);
                auc(known.filter_map(|(&sum, &row)| Some((sum, truth[row]?))))
            };
            let by_importance =
                (0..groups).sorted_by(|&one, &other| lengths[other].total_cmp(&lengths[one]));
            if let Some(curve) = by_importance.map(with_next).collect() {
                curves.entry(au).or_default().push(curve);
            }
        }
    }

    /// For each AU, the AUC with 1, 2, ... patches, averaged over the traced folds.
    pub fn patch_curves(&self) -> Vec<(Au, Vec<f64>)> {
        let mean = |curves: &[Vec<f64>]| {
            (0..curves[0].len())
                .map(|at| curves.iter().map(|curve| curve[at]).sum::<f64>() / curves.len() as f64)
                .collect()
        };
        self.curves
            .iter()
            .flatten()
            .map(|(&au, curves)| (au, mean(curves)))
            .collect()
    }
}
