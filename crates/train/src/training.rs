//! From labelled faces to a model.
//!
//! The classifiers are fitted to all rows. What turns their scores into meaning is fitted to
//! out-of-fold scores, since scores of training faces are too confident: the calibration, which is
//! also the networks' measurement model, and then thresholds, intensities and neutral ranges.

use anyhow::{Result, bail, ensure};
use facstream_core::facs::{Au, Expression, Label};
use facstream_core::jpml::{Calibration, Model, Neutral, OutputSpec, Smoothing, Target};
use facstream_core::linear::logit;
use facstream_core::temporal::Refiner;
use itertools::Itertools;
use ndarray::Array2;

use crate::bayes::{Softening, learn_networks};
use crate::calibration::Platt;
use crate::examples::Examples;
use crate::metrics::{Confusion, best_threshold};
use crate::recipe::{Goal, Recipe, Trained};
use crate::relations::{Relations, associations};
use crate::tuning::{Solved, Task, has_both};

/// Mild, since the user's labels are trusted; the neutral rows keep a resting face neutral.
const SOFTENING: Softening = Softening {
    pseudo_count: 1.0,
    flip: 0.02,
    neutral_share: 0.2,
    equal_expressions: false,
};

/// With fewer subjects, how much neutral faces differ is unknown and the model gets no baseline.
const LEAST_SUBJECTS_FOR_BASELINE: usize = 8;

/// Trains on `rows`, which are in rising order. `progress` gets the share that is done.
pub fn train(
    examples: &Examples,
    rows: &[usize],
    recipe: &Recipe,
    progress: &dyn Fn(f64),
) -> Result<Trained> {
    let mut notes = Vec::new();
    let (labels, truths) = learnable(examples, rows, &mut notes)?;
    if examples.subjects_in(rows) == 1 {
        notes.push("there is a single subject to train on, so tuning used blocks of its rows and the model may not suit anyone else".to_owned());
    }
    let table = examples.label_table(rows, &labels);
    let relations = match &recipe.relations {
        _ if !recipe.method.uses_relations() => Relations::default(),
        Some(given) => given.clone().among(|au| table.aus.contains(&au)),
        None => Relations::discover(&associations(&table)),
    };
    let task = Task {
        examples,
        rows,
        recipe,
        labels: &labels,
        truths: &truths,
        relations: &relations,
    };
    let Solved {
        penalties,
        fit,
        mean,
        mut held_out,
    } = task.solve(progress)?;
    if !fit.converged {
        notes.push(format!(
            "the fit was stopped after {} passes, before it settled; a larger --alpha helps",
            fit.history.len() - 1
        ));
    }

    let (mut classifiers, mut scores, mut aucs) = (fit.classifiers, Vec::new(), Vec::new());
    for (at, &label) in labels.iter().enumerate() {
        aucs.push(task.auc(&held_out, at));
        let platt = calibrate(&task, &held_out, at, &mut notes);
        classifiers.calibrate(at, &platt);
        held_out
            .column_mut(at)
            .mapv_inplace(|score| platt.log_odds(score));
        let target = match label {
            Label::Au(au) => Target::Au(au),
            Label::Expression(expression) => Target::Expression(expression),
        };
        scores.push(Calibration {
            neutral: neutral_range(&task, &held_out, at),
            ..Calibration::new(target, platt.base)
        });
    }
    let mut spec = OutputSpec {
        scores,
        unmixer: None,
        networks: learn_networks(&table, &SOFTENING)?,
        smoothing: Smoothing::default(),
    };
    if spec.networks.is_empty() && labels.len() > table.aus.len() {
        notes.push(
            "no row has both an expression and all common AUs, so the model gives no expressions"
                .to_owned(),
        );
    }
    let refined = refine(&spec, held_out, rows);
    for (at, score) in spec.scores.iter_mut().enumerate().take(table.aus.len()) {
        set_threshold(score, &task, &refined, at);
    }
    spec.validate()?;

    let model = Model {
        card: String::new(),
        layout: examples.layout.clone(),
        scorer: classifiers.quantised(&mean),
        spec,
    };
    let labels = labels.iter().copied().zip(aucs).collect();
    let mut trained = Trained {
        model,
        relations,
        penalties,
        labels,
        history: fit.history,
        notes,
    };
    trained.model.card = crate::card::write(examples, rows, recipe, &trained);
    Ok(trained)
}

type Truths = Vec<Vec<Option<bool>>>;

/// The labels that have both positives and negatives, AUs first, and their truths.
fn learnable(
    examples: &Examples,
    rows: &[usize],
    notes: &mut Vec<String>,
) -> Result<(Vec<Label>, Truths)> {
    let (mut labels, mut truths) = (Vec::new(), Vec::new());
    let aus = examples.dataset.aus.iter().copied().map(Label::Au);
    for label in aus.chain(Expression::ALL.map(Label::Expression)) {
        let truth = examples.truth(label);
        if label == Label::Au(Au::BLINK) {
            notes.push(format!(
                "{label} is left out, since a blink is a short {}",
                Au::EYES_CLOSED
            ));
        } else if has_both(&truth, rows) {
            labels.push(label);
            truths.push(truth);
        } else if let Label::Au(au) = label {
            let lacking = if rows.iter().any(|&row| truth[row] == Some(true)) {
                "negative"
            } else {
                "positive"
            };
            notes.push(format!(
                "{au} has no {lacking} example to train on, and is left out"
            ));
        }
    }
    if !matches!(labels.first(), Some(Label::Au(_))) {
        ensure!(!notes.is_empty(), "no AU can be trained: the data has none");
        bail!("no AU can be trained: {}", notes.join("; "));
    }
    Ok((labels, truths))
}

fn calibrate(task: &Task, held_out: &Array2<f32>, at: usize, notes: &mut Vec<String>) -> Platt {
    let label = task.labels[at];
    let judged = task.judged(held_out, at).into_iter();
    let fitted = Platt::fit(judged.map(|(_, score, truth)| (score, f32::from(truth), 1.0)));
    match fitted {
        None => notes.push(format!("{label} occurs in too few subjects to be cross-validated, so its probability is not calibrated")),
        Some(Platt { slope: 0.0, .. }) => notes.push(format!("{label} is no better than chance on held-out faces, so its score is constant")),
        Some(_) => {}
    }
    fitted.unwrap_or_else(|| {
        // Training evened the classes, so a score is already a log likelihood ratio.
        let known = task.rows.iter().filter_map(|&row| task.truths[at][row]);
        let positives = known.clone().filter(|&present| present).count();
        let base = logit(positives as f32 / known.count() as f32);
        Platt {
            slope: 1.0,
            offset: base,
            base,
        }
    })
}

/// The scores after the networks. One that has no out-of-fold value gives no evidence.
fn refine(spec: &OutputSpec, mut scores: Array2<f32>, rows: &[usize]) -> Array2<f32> {
    let mut refiner = Refiner::new(spec);
    for &row in rows {
        let refined = refiner.refine(&scores.row(row).to_vec()).scores;
        scores.row_mut(row).assign(&ndarray::aview1(&refined));
    }
    scores
}

/// Sets an AU's threshold, and the slope that fits the coded intensities best by least squares.
fn set_threshold(score: &mut Calibration, task: &Task, refined: &Array2<f32>, at: usize) {
    let judged = task.judged(refined, at);
    let measure = match task.recipe.goal {
        Goal::F1 => Confusion::f1,
        Goal::F1Norm => Confusion::f1_norm,
    };
    let pairs = judged.iter().map(|&(_, score, truth)| (score, truth));
    score.threshold = best_threshold(pairs, measure).unwrap_or(0.0);
    let (mut products, mut squares) = (0.0, 0.0);
    for &(row, log_odds, _) in &judged {
        if let Some(intensity) = task.examples.intensity(task.labels[at], row) {
            let excess = f64::from(log_odds - score.threshold).max(0.0);
            products += excess * f64::from(intensity - 1.0);
            squares += excess * excess;
        }
    }
    if products > 0.0 {
        score.intensity_slope = (products / squares) as f32;
    }
}

/// Where subjects' scores lie while the AU is absent.
fn neutral_range(task: &Task, log_odds: &Array2<f32>, at: usize) -> Option<Neutral> {
    let Label::Au(_) = task.labels[at] else {
        return None;
    };
    let levels = (task.judged(log_odds, at).into_iter())
        .filter(|&(_, _, present)| !present)
        .map(|(row, score, _)| (task.examples.subjects[row], score))
        .into_group_map()
        .into_values()
        .map(|scores| quantile(scores, 0.5))
        .collect_vec();
    if levels.len() < LEAST_SUBJECTS_FOR_BASELINE {
        return None;
    }
    let [low, typical, high] = [0.05, 0.5, 0.95].map(|share| quantile(levels.clone(), share));
    (low < high).then_some(Neutral {
        typical,
        range: [low - typical, high - typical],
    })
}

fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    let rank = (share * (values.len() - 1) as f32).round() as usize;
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}
