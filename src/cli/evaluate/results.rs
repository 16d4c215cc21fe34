//! What `evaluate` found, as JSON and as tables.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use facstream_train::evaluation::{Evaluation, Stage};
use facstream_train::examples::Examples;
use facstream_train::folds::Split;
use facstream_train::metrics_table::{Estimate, Line, MetricsTable};
use facstream_train::recipe::Trained;
use facstream_train::relations::Relations;
use itertools::{Itertools, chain};
use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::print::{cells, table};

type Column = (&'static str, fn(&Estimate) -> String);

const MEASURES: [Column; 4] = [
    ("F1", |of| with_interval(of.figures.f1, of.intervals.f1)),
    ("F1-Norm", |of| {
        with_interval(of.figures.f1_norm, of.intervals.f1_norm)
    }),
    ("F1-Event", |of| {
        with_interval(of.figures.f1_event, of.intervals.f1_event)
    }),
    ("AUC", |of| with_interval(of.figures.auc, of.intervals.auc)),
];
const BASELINES: [Column; 2] = [
    ("Always: F1", |of| percent(of.always_present.f1)),
    ("Always: F1-Norm", |of| percent(of.always_present.f1_norm)),
];
const STAGES: [(Stage, &str); 3] = [
    (Stage::Image, "image"),
    (Stage::Network, "network"),
    (Stage::Final, "final"),
];

/// The results of one model or method.
#[derive(Serialize)]
pub struct Results {
    pub method: Option<String>,
    #[serde(flatten)]
    pub aus: MetricsTable,
    /// The same before the networks, if there are any.
    pub image_only: Option<MetricsTable>,
    /// By expression, then by stage.
    pub expressions: BTreeMap<String, BTreeMap<&'static str, Line>>,
    pub intensity_error: BTreeMap<String, f64>,
    pub folds: Vec<Value>,
    pub notes: Vec<String>,
}

impl Results {
    /// Fails if there is nothing to report.
    pub fn new(evaluation: &Evaluation, tested: &Examples, seed: u64) -> Result<Self> {
        let aus = evaluation.aus(Stage::Final, seed);
        let mut expressions: BTreeMap<String, BTreeMap<_, _>> = BTreeMap::new();
        for (stage, name) in STAGES {
            for (expression, line) in evaluation.expressions(stage, seed).lines {
                expressions
                    .entry(expression)
                    .or_default()
                    .insert(name, line);
            }
        }
        ensure!(
            !aus.lines.is_empty() || !expressions.is_empty(),
            "the model scores none of the data's AUs: {}",
            tested.dataset.aus.iter().join(", ")
        );
        let remark = |au: String| match aus.lines.get(&au) {
            None => Some(format!("{au} is not in the model, so it has no figures")),
            Some(line) if line.positives == 0 => Some(format!(
                "{au} has no positive example to test on, so it has no figures"
            )),
            Some(_) => None,
        };
        let mut notes = cells(&tested.dataset.aus)
            .into_iter()
            .filter_map(remark)
            .collect_vec();
        if tested.subjects_in(&tested.rows()) == 1 {
            notes.push("there is a single subject, so there are no intervals".to_owned());
        }
        let image_only = evaluation
            .has_networks
            .then(|| evaluation.aus(Stage::Image, seed));
        Ok(Self {
            method: None,
            aus,
            image_only,
            expressions,
            intensity_error: evaluation.intensity_errors(),
            folds: Vec::new(),
            notes,
        })
    }

    fn tables(&self) -> Vec<String> {
        let mut tables = Vec::from_iter(self.method.as_ref().map(|method| format!("## {method}")));
        tables.push(board_table(&self.aus));
        if let Some(MetricsTable { mean, .. }) = &self.image_only {
            tables.push(format!(
                "Before the networks, the mean F1 is {} and the mean AUC {}.",
                percent(mean.figures.f1),
                percent(mean.figures.auc)
            ));
        }
        if !self.intensity_error.is_empty() {
            let errors = self
                .intensity_error
                .iter()
                .map(|(au, error)| format!("{au} {error:.2}"))
                .join(", ");
            tables.push(format!(
                "Mean error of intensity where the AU is present: {errors}."
            ));
        }
        if !self.expressions.is_empty() {
            let headings = STAGES
                .iter()
                .flat_map(|(_, stage)| [format!("F1, {stage}"), format!("Accuracy, {stage}")]);
            let mut rows = vec![chain(cells(["Expression"]), headings).collect_vec()];
            for (expression, stages) in &self.expressions {
                let figures =
                    STAGES.map(|(_, stage)| stages.get(stage).map(|line| line.estimate.figures));
                let values = figures
                    .into_iter()
                    .flat_map(|of| [of.and_then(|of| of.f1), of.and_then(|of| of.accuracy)]);
                rows.push(chain([expression.clone()], values.map(percent)).collect());
            }
            tables.push(table(&rows));
        }
        tables
    }
}

fn percent(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| format!("{:.1}", 100.0 * value))
}

fn with_interval(value: Option<f64>, interval: Option<[f64; 2]>) -> String {
    let interval =
        interval.map(|[low, high]| format!(" ({}-{})", percent(Some(low)), percent(Some(high))));
    percent(value) + &interval.unwrap_or_default()
}

/// The measures, without F1-Event where there are no events.
fn measures(board: &MetricsTable) -> Vec<Column> {
    let has_events = board.mean.figures.f1_event.is_some();
    MEASURES
        .into_iter()
        .filter(|(name, _)| has_events || *name != "F1-Event")
        .collect()
}

fn headings(first: &[&str], columns: &[Column]) -> Vec<String> {
    cells(chain(first, columns.iter().map(|(name, _)| name)))
}

fn row(first: &[&str], columns: &[Column], estimate: &Estimate) -> Vec<String> {
    chain(cells(first), columns.iter().map(|(_, cell)| cell(estimate))).collect()
}

/// A row for each label and one for the mean.
pub fn board_table(board: &MetricsTable) -> String {
    let columns = chain(measures(board), BASELINES).collect_vec();
    let mut rows = vec![headings(&["Label", "Positives", "Skew"], &columns)];
    for (label, line) in &board.lines {
        let skew = line
            .skew
            .map_or("-".to_owned(), |skew| format!("{skew:.1}"));
        let positives = line.positives.to_string();
        rows.push(row(&[label, &positives, &skew], &columns, &line.estimate));
    }
    rows.push(row(&["Mean", "", ""], &columns, &board.mean));
    table(&rows)
}

/// Each method's tables, and their means side by side if there are several.
pub fn tables(all: &[Results]) -> String {
    let mut tables = all.iter().flat_map(Results::tables).collect_vec();
    if all.len() > 1 {
        let columns = measures(&all[0].aus);
        let mut rows = vec![headings(&["Method"], &columns)];
        for Results { method, aus, .. } in all {
            rows.push(row(method.as_deref().as_slice(), &columns, &aus.mean));
        }
        tables.extend(["## Means over AUs".to_owned(), table(&rows)]);
    }
    tables.push("Figures are percentages, with 95% intervals over subjects. \"Always\" is a detector that always says present.".to_owned());
    tables.join("\n\n")
}

/// Who was tested in a fold, and what was chosen without them.
pub fn fold_json(tested: &Examples, split: &Split, trained: &Trained) -> Value {
    let (penalties, relations) = (&trained.penalties, &trained.relations);
    let alphas: Value = trained
        .labels
        .iter()
        .zip(&penalties.strengths)
        .map(|((label, _), &alpha)| (label.to_string(), alpha))
        .collect();
    json!({
        "subjects": split.test.iter().map(|&row| &*tested.dataset.samples[row].subject).dedup().collect_vec(),
        "alpha": alphas,
        "beta1": penalties.correlation,
        "beta2": penalties.competition,
        "positive": Relations::names(&relations.positive),
        "negative": Relations::names(&relations.negative),
    })
}
