//! What `train`, `evaluate`, `relations` and `model` share: options, pictures and printing.

use std::fmt::Display;
use std::fs;
use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::ProgressBar;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::cli::report::{self, counted};
use crate::export::replace_file;
use crate::face::features::Layout;
use crate::facs::Au;
use crate::jpml::StoredModel;
use crate::learn::data::Dataset;
use crate::learn::examples::{Examples, paper_layout};
use crate::learn::method::Method;
use crate::learn::plot;
use crate::learn::relations::Relations;
use crate::learn::training::{Goal, Recipe};
use crate::network::Network;

/// The steps of a bar that shows a share.
const STEPS: u64 = 1000;

/// Which labels to read, and where to keep features.
#[derive(Args)]
pub struct DataOptions {
    /// The AUs to use, such as 1,2,12 [default: a manifest's columns, or a data set's usual benchmark]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub aus: Option<Vec<Au>>,
    /// Keep the faces' features in this folder, so that later runs skip the pictures
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Decides folds, sampling and the bootstrap; the same seed and data give the same result
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

impl DataOptions {
    pub fn open(&self, path: &Path) -> Result<Dataset> {
        let dataset = Dataset::open(path, self.aus.as_deref())?;
        dataset.notes.iter().for_each(note);
        Ok(dataset)
    }

    /// Extracts the features, and says which pictures were left out.
    pub fn examples(&self, path: &Path, dataset: Dataset, layout: &Layout) -> Result<Examples> {
        let bar = report::bar("faces", Some(1));
        let examples = Examples::extract(dataset, layout, self.cache.as_deref(), &bar);
        bar.finish_and_clear();
        let examples = examples.with_context(|| path.display().to_string())?;
        let (coverage, subjects) = (
            &examples.coverage,
            counted(examples.subjects_in(&examples.rows()), "subject"),
        );
        let cached = if coverage.cached > 0 {
            format!("; {} from the cache", coverage.cached)
        } else {
            String::new()
        };
        report::line(format_args!(
            "{}: a usable face in {} of {}, of {subjects}{cached}",
            path.display(),
            coverage.used,
            counted(coverage.listed, "picture")
        ));
        coverage
            .reasons()
            .iter()
            .for_each(|reason| report::line(format_args!("  left out: {reason}")));
        coverage.failures.iter().for_each(report::failure);
        Ok(examples)
    }
}

/// Failure if a file could not be read, although the rest was used.
pub fn status<'a>(examples: impl IntoIterator<Item = &'a Examples>) -> ExitCode {
    let is_whole = examples
        .into_iter()
        .all(|examples| examples.coverage.failures.is_empty());
    if is_whole {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// How to train. A command puts the options that make it train into the group `trains`.
#[derive(Args)]
#[command(next_help_heading = "Training")]
#[group(requires = "trains", multiple = true)]
pub struct TrainingOptions {
    /// Where AU relations come from: discover (in the training labels), paper (its Table 1), or a CSV file
    #[arg(long, value_name = "SOURCE", default_value = "discover")]
    relations: PathBuf,
    /// The penalty's strength, above 0 and below 1; larger values keep fewer patches [default: cross-validated for each label]
    #[arg(long, value_name = "SHARE", value_parser = strength)]
    alpha: Option<f64>,
    /// The weight of the positive-correlation term, from 0 to 1 [default: cross-validated]
    #[arg(long, value_name = "WEIGHT", value_parser = weight)]
    beta1: Option<f64>,
    /// The weight of the negative-competition term, from 0 to 1 [default: cross-validated]
    #[arg(long, value_name = "WEIGHT", value_parser = weight)]
    beta2: Option<f64>,
    /// Sample at most this many positives, and twice as many negatives, per subject and label
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(Recipe::default().per_subject).expect("it is not zero"))]
    per_subject: NonZeroUsize,
    /// What each AU's threshold maximises
    #[arg(long, value_name = "MEASURE", default_value = "f1")]
    tune_for: Goal,
    /// Use the built-in model's features in place of the paper's 49 patches
    #[arg(long)]
    extra_patches: bool,
}

impl TrainingOptions {
    pub fn recipe(&self, method: Method, seed: u64) -> Result<Recipe> {
        let relations = match self.relations.to_str() {
            Some("discover") => None,
            Some("paper") => Some(Relations::paper()),
            _ => Some(Relations::read(&self.relations).context("--relations")?),
        };
        let (correlation, competition, per_subject) =
            (self.beta1, self.beta2, self.per_subject.get());
        Ok(Recipe {
            method,
            relations,
            alpha: self.alpha,
            correlation,
            competition,
            per_subject,
            goal: self.tune_for,
            seed,
        })
    }

    pub fn layout(&self) -> Layout {
        let shipped = &StoredModel::shipped().model.layout;
        if self.extra_patches {
            shipped.clone()
        } else {
            paper_layout(shipped)
        }
    }
}

fn weight(text: &str) -> Result<f64> {
    text.parse()
        .ok()
        .filter(|weight| (0.0..=1.0).contains(weight))
        .context("give a number from 0 to 1")
}

fn strength(text: &str) -> Result<f64> {
    weight(text)
        .ok()
        .filter(|&share| share > 0.0 && share < 1.0)
        .context("give a number above 0 and below 1")
}

/// Where pictures go.
#[derive(Args)]
pub struct PlotOptions {
    /// Write pictures as SVG into this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

impl PlotOptions {
    pub fn are_wanted(&self) -> bool {
        self.plots.is_some()
    }

    /// Refuses to replace a file unasked, and makes sure that its folder can be written to.
    pub fn claim(&self, path: &Path) -> Result<()> {
        ensure!(
            !path.is_dir(),
            "{} is a folder, and a file was to be written there",
            path.display()
        );
        ensure!(
            self.force || !path.exists(),
            "{} exists; --force replaces it",
            path.display()
        );
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        probe
            .map(drop)
            .with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// Claims the pictures that may be written, before any long work.
    pub fn prepare(&self, names: impl IntoIterator<Item = impl Display>) -> Result<()> {
        let Some(folder) = &self.plots else {
            return Ok(());
        };
        names
            .into_iter()
            .try_for_each(|name| self.claim(&folder.join(format!("{name}.svg"))))
    }

    /// Draws a picture that was prepared, if pictures are wanted.
    pub fn write(&self, name: &str, draw: impl FnOnce() -> String) -> Result<()> {
        self.plots.as_ref().map_or(Ok(()), |folder| {
            replace_file(&folder.join(format!("{name}.svg")), draw().as_bytes())
        })
    }

    /// Like [`Self::prepare`], for these pictures and those of networks.
    pub fn prepare_with_networks(&self, names: &[&str]) -> Result<()> {
        self.prepare(names)?;
        self.prepare(crate::facs::Expression::ALL.map(|expression| format!("network-{expression}")))
    }

    pub fn write_networks<'a>(
        &self,
        networks: impl IntoIterator<Item = &'a Network>,
    ) -> Result<()> {
        networks.into_iter().try_for_each(|network| {
            self.write(&format!("network-{}", network.expression), || {
                plot::network(network)
            })
        })
    }
}

/// A bar for several trainings in a row.
pub struct TrainingBar(ProgressBar);

impl TrainingBar {
    pub fn new(trainings: usize) -> Self {
        Self(report::bar("training", Some(STEPS * trainings as u64)))
    }

    /// What the training with this number calls with the share that it has done.
    pub fn follow(&self, number: usize, name: String) -> impl Fn(f64) {
        self.0.set_message(name);
        move |share| {
            self.0
                .set_position(((number as f64 + share) * STEPS as f64) as u64)
        }
    }
}

impl Drop for TrainingBar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

pub fn note(text: impl Display) {
    report::line(format_args!("note: {text}"));
}

/// Writes a result to stdout. A reader that has stopped listening is no failure.
pub fn print(text: impl Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to stdout")
        }
        _ => Ok(()),
    }
}

/// A Markdown table that is aligned as plain text too. The first row is the header.
pub fn table(rows: &[Vec<String>]) -> String {
    let widest = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths = (0..rows[0].len()).map(widest).collect_vec();
    let line = |row: &Vec<String>| {
        format!(
            "| {} |",
            row.iter()
                .zip(&widths)
                .map(|(cell, &width)| format!("{cell:<width$}"))
                .join(" | ")
        )
    };
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    [&rows[0], &rule]
        .into_iter()
        .chain(&rows[1..])
        .map(line)
        .join("\n")
}

/// A row of a [`table`].
pub fn cells(cells: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    cells.into_iter().map(|cell| cell.to_string()).collect()
}

/// A network's nodes by name, each with its parents and conditional probabilities.
pub fn network_json(network: &Network) -> Value {
    let names = cells(network.labels());
    let node = |(name, node): (&String, &crate::network::Node)| {
        let parents = node
            .parents
            .iter()
            .map(|&parent| &names[parent])
            .collect_vec();
        (
            name.clone(),
            json!({ "parents": parents, "present": node.present }),
        )
    };
    names.iter().zip(&network.nodes).map(node).collect()
}

/// A network's arcs, such as `happy -> AU06 AU12; AU12 -> AU25`.
pub fn arcs(network: &Network) -> String {
    let labels = network.labels();
    let from = |parent: usize| {
        let children = network
            .nodes
            .iter()
            .positions(|node| node.parents.contains(&parent))
            .map(|child| labels[child])
            .join(" ");
        (!children.is_empty()).then(|| format!("{} -> {children}", labels[parent]))
    };
    (0..labels.len()).rev().filter_map(from).join("; ")
}
