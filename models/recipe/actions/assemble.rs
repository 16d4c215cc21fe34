//! Makes a model of JPML's classifiers: calibration, networks, unmixing and the temporal filter.

use anyhow::{Context, Result};
use facstream_core::jpml::{Calibration, Model, OutputSpec, Smoothing, Target};
use facstream_train::bayes::LabelTable;
use itertools::Itertools;

use super::labels::Set;
use super::trials::Trials;
use super::weights::{Trained, measured};
use super::{calibrate, expressions, timing, unmixing};
use crate::acting::position;
use crate::face_pool::FacePool;

/// `held_out` holds the faces of `pool`, which JPML did not learn from.
pub fn assemble(
    trained: Trained,
    training: &Set,
    held_out: &Set,
    pool: &FacePool,
    ck: &LabelTable,
) -> Result<Model> {
    let Trained {
        layout,
        mut classifiers,
        features: learned,
        mean,
    } = trained;
    let (measured, features) = (measured(), held_out.features(&layout));
    let raw = classifiers.scores(features.view());
    let mut priors = Vec::new();
    for (index, &target) in measured.iter().enumerate() {
        let line = calibrate::line(target, raw.column(index), held_out)
            .with_context(|| format!("{target:?} has no labels"))?;
        classifiers.calibrate(index, &line);
        priors.push(Calibration::new(target, line.base));
    }
    let mut spec = OutputSpec {
        scores: priors,
        unmixer: None,
        networks: expressions::networks(ck, training.photos)?,
        smoothing: Smoothing::default(),
    };
    let scores = classifiers.scores(features.view());
    let gain = expressions::weigh(&mut spec, scores.view(), held_out);
    for index in (measured.iter()).positions(|target| matches!(target, Target::Expression(_))) {
        let mut weights = classifiers.weights.row_mut(index);
        weights *= gain;
        classifiers.biases[index] *= gain;
    }

    let scores = classifiers.scores(features.view());
    for (score, column) in spec.scores.iter_mut().zip(scores.columns()) {
        *score = calibrate::at_rest(score.target, score.prior, column, held_out);
    }
    let aus = spec.aus().map(|(index, _)| index).collect_vec();
    let scales = aus
        .iter()
        .map(|&index| calibrate::scale(&spec.scores[index], scores.column(index), held_out))
        .collect_vec();
    let learned = classifiers.scores(learned.view());
    spec.unmixer = Some(unmixing::train(learned.view(), training, scales.clone()));

    let mut model = Model {
        card: String::new(),
        layout,
        scorer: classifiers.quantised(&mean),
        spec,
    };
    let jaw = aus[position(26)];
    let drops_at = calibrate::onset(measured[jaw], scores.column(jaw), held_out);
    model.spec = timing::tune(&model.spec, &scales, drops_at, &Trials::film(&model, pool));
    for index in aus {
        let score = &mut model.spec.scores[index];
        score.intensity_slope = 4.0
            / (calibrate::strongest(score.target, scores.column(index), held_out)
                - score.threshold);
    }
    Ok(model)
}
