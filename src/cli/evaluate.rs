//! `facstream evaluate`.

mod coding;
mod results;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use facstream_core::jpml::{Model, StoredModel};
use facstream_store::run;
use facstream_train::evaluation::{Evaluation, Folds};
use facstream_train::examples::Examples;
use facstream_train::folds::Split;
use facstream_train::method::Method;
use facstream_train::plot;
use facstream_train::recipe::Recipe;
use facstream_train::training::train;
use itertools::Itertools;
use results::Results;
use serde_json::{Value, json};

use super::options::{DataOptions, PlotOptions, ThreadOptions, TrainingOptions, status};
use super::print;
use super::progress::TaskBar;
use super::report::{counted, note};

const CURVE: &str = "patch-curve";

/// Measure a model or a training method on FACS-coded data, or a run against a person's coding
#[derive(Args)]
#[command(after_help = "Examples:
  facstream evaluate coded/manifest.csv
  facstream evaluate BP4D --folds standard --method jpml,patch,svm --cache features
  facstream evaluate MMI --train-on CK+
  facstream evaluate out/talk --coding talk.eaf")]
pub struct Evaluate {
    /// A manifest CSV, or the folder of CK+, DISFA, BP4D or MMI; with --coding, a run's folder
    data: PathBuf,
    /// The model to measure as it is [default: the built-in one]
    #[arg(long, value_name = "FILE", conflicts_with = "trains")]
    model: Option<PathBuf>,
    /// Cross-validate by subject: a number of folds, or `standard` for the data set's own
    #[arg(long, value_name = "N", group = "trains", value_parser = folds)]
    folds: Option<Folds>,
    /// Train on this other data, then test on DATA
    #[arg(long, value_name = "OTHER", group = "trains")]
    train_on: Option<PathBuf>,
    /// The methods to compare, with commas between them
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "jpml", value_parser = super::options::choice::<Method>(),
        requires = "trains"
    )]
    method: Vec<Method>,
    /// Score a run against a person's coding: an ELAN file, or a table like events.csv
    #[arg(long, value_name = "FILE", conflicts_with_all = ["trains", "model", "plots", "cache", "seed", "force"])]
    coding: Option<PathBuf>,
    /// The face that was coded, if the run has several
    #[arg(long, value_name = "N", requires = "coding")]
    face: Option<u32>,
    /// Print JSON in place of tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: DataOptions,
    #[command(flatten)]
    plots: PlotOptions,
    #[command(flatten)]
    threads: ThreadOptions,
    #[command(flatten)]
    training: TrainingOptions,
}

fn folds(text: &str) -> Result<Folds> {
    let count = text
        .parse()
        .ok()
        .filter(|&count| count >= 2)
        .map(Folds::Random);
    count
        .or((text == "standard").then_some(Folds::Standard))
        .context("give a number from 2, or standard")
}

impl Evaluate {
    pub fn run(self) -> Result<ExitCode> {
        self.threads.apply()?;
        if let Some(path) = &self.coding {
            coding::score(
                &self.data,
                path,
                self.face,
                self.input.aus.chosen(),
                self.json,
            )?;
            return Ok(ExitCode::SUCCESS);
        }
        ensure!(
            !self.data.join(run::FILE).is_file(),
            "{} is a run's folder; --coding gives the coding to score it against",
            self.data.display()
        );
        let recipe = self.training.recipe(Method::Jpml, self.input.seed)?;
        let stored = StoredModel::open(self.model.as_deref())?;
        let dataset = self.input.open(&self.data)?;
        let other = self
            .train_on
            .as_ref()
            .map(|path| self.input.open(path).map(|dataset| (path, dataset)))
            .transpose()?;
        // Asked of the labels first, this fails before the long work on the pictures.
        let data = || self.data.display().to_string();
        if let Some(folds) = self.folds {
            folds.splits(&dataset, 0).with_context(data)?;
        }
        self.plots.prepare([CURVE])?;

        let trains = self.folds.is_some() || other.is_some();
        let layout = if trains {
            self.training.layout()
        } else {
            stored.model.layout.clone()
        };
        let tested = self.input.examples(&self.data, dataset, &layout)?;
        let other = other
            .map(|(path, dataset)| self.input.examples(path, dataset, &layout))
            .transpose()?;
        let (protocol, all) = match (self.folds, &other) {
            (Some(folds), _) => {
                let splits = folds
                    .splits(&tested.dataset, self.input.seed)
                    .with_context(data)?;
                (
                    format!("{}-fold cross-validation by subject", splits.len()),
                    self.compare_methods(&recipe, &tested, &tested, &splits)?,
                )
            }
            (None, Some(other)) => {
                let split = Split {
                    train: other.rows(),
                    test: tested.rows(),
                };
                (
                    format!("trained on {}", counted(split.train.len(), "other face")),
                    self.compare_methods(&recipe, other, &tested, &[split])?,
                )
            }
            (None, None) => (
                format!("the model {:.12}, as it is", stored.checksum),
                vec![self.as_it_is(&stored.model, &tested)?],
            ),
        };
        all.iter()
            .flat_map(|results| &results.notes)
            .unique()
            .for_each(note);
        if self.json {
            let mut report = json!(all[0]);
            let methods: Value = all
                .iter()
                .filter_map(|results| Some((results.method.clone()?, json!(results))))
                .collect();
            (report["protocol"], report["faces"], report["methods"]) =
                (json!(protocol), json!(tested.coverage), methods);
            print::json(&report)?;
        } else {
            let faces = format!(
                "{} of {}",
                tested.coverage.used,
                counted(tested.coverage.listed, "picture")
            );
            let subjects = counted(tested.subjects_in(&tested.rows()), "subject");
            print::text(format_args!(
                "{faces} of {subjects}; {protocol}\n\n{}",
                results::tables(&all)
            ))?;
        }
        Ok(status([&tested].into_iter().chain(&other)))
    }

    fn as_it_is(&self, model: &Model, tested: &Examples) -> Result<Results> {
        let mut evaluation = Evaluation::new(tested, self.plots.are_wanted());
        evaluation.test(model, &tested.rows());
        self.plots
            .write(CURVE, || plot::patch_curves(&evaluation.patch_curves()))?;
        Results::new(&evaluation, tested, self.input.seed)
    }

    fn compare_methods(
        &self,
        recipe: &Recipe,
        taught: &Examples,
        tested: &Examples,
        splits: &[Split],
    ) -> Result<Vec<Results>> {
        let methods = self.method.iter().copied().unique().collect_vec();
        let bar = TaskBar::new("training", methods.len() * splits.len());
        let measure = |(number, method): (usize, Method)| {
            // The picture is of the first method.
            let draws = number == 0 && self.plots.are_wanted();
            let (mut evaluation, mut folds, mut notes) =
                (Evaluation::new(tested, draws), Vec::new(), Vec::new());
            for (fold, split) in splits.iter().enumerate() {
                let name = format!("{method}, fold {}", fold + 1);
                let progress = bar.follow(number * splits.len() + fold, name.clone());
                let trained = train(
                    taught,
                    &split.train,
                    &Recipe {
                        method,
                        ..recipe.clone()
                    },
                    &progress,
                )
                .context(name)?;
                evaluation.test(&trained.model, &split.test);
                folds.push(results::fold_json(tested, split, &trained));
                notes.extend(trained.notes);
            }
            if draws {
                self.plots
                    .write(CURVE, || plot::patch_curves(&evaluation.patch_curves()))?;
            }
            let mut results = Results::new(&evaluation, tested, self.input.seed)?;
            let counts = notes.iter().counts();
            let in_folds = |note: &String| {
                if splits.len() > 1 {
                    format!("in {} of {} folds, {note}", counts[note], splits.len())
                } else {
                    note.clone()
                }
            };
            results.notes.extend(notes.iter().unique().map(in_folds));
            Ok(Results {
                method: Some(method.to_string()),
                folds,
                ..results
            })
        };
        methods.into_iter().enumerate().map(measure).collect()
    }
}
