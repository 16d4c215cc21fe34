//! Training and evaluation together, on features in which each AU marks known patches.

use std::path::PathBuf;

use facstream_core::facs::{Au, Expression};
use facstream_core::features::{Layout, Patch};
use facstream_core::jpml::StoredModel;
use facstream_core::linear::sigmoid;
use facstream_core::temporal::Refiner;
use itertools::Itertools;
use ndarray::{Array2, s};
use rand::{RngExt, SeedableRng};
use strum::VariantArray;

use crate::data::{Code, Dataset, FrameChoice, Sample};
use crate::evaluation::{Evaluation, Folds, Stage};
use crate::examples::Examples;
use crate::method::Method;
use crate::recipe::{Recipe, Trained};
use crate::solver::GROUP;
use crate::training::train;

/// Each AU, the landmark of the patch that it marks, and how clearly. AU28 never occurs.
const MARKS: [(u8, usize, f32); 5] = [
    (1, 21, 2.0),
    (6, 40, 0.7),
    (12, 48, 4.0),
    (15, 54, 2.0),
    (28, 30, 1.0),
];
const FRAMES: usize = 60;

/// Videos in which happy (AU6 and 12), sad (AU1 and 15) and neutral faces last five frames each.
/// One AU in twenty is left out, so that no two labels are the same.
fn examples(subjects: usize, seed: u64) -> Examples {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(seed);
    let patches = MARKS.map(|(_, landmark, _)| Patch::on(landmark)).to_vec();
    let layout = Layout {
        patches,
        shape_gain: None,
        ..StoredModel::shipped().model.layout.clone()
    };
    let mut features = Array2::from_shape_simple_fn((subjects * FRAMES, layout.length()), || {
        rng.random_range(40.0..100.0f32)
    });
    let mut samples = Vec::new();
    for (row, (subject, frame)) in itertools::iproduct!(0..subjects, 0..FRAMES).enumerate() {
        let (expression, shown): (_, &[u8]) = match frame / 5 % 4 {
            1 => (Expression::Happy, &[6, 12]),
            3 => (Expression::Sadness, &[1, 15]),
            _ => (Expression::Neutral, &[]),
        };
        let code = |(group, &(au, _, clarity)): (usize, &(u8, usize, f32))| {
            let intensity = (shown.contains(&au) && rng.random_bool(0.95))
                .then(|| rng.random_range(2..=5) as f32);
            let mut mark = features.slice_mut(s![row, group * GROUP..group * GROUP + 32]);
            mark += 2.0 * clarity * intensity.unwrap_or(0.0);
            intensity.map_or(Code::Absent, |intensity| Code::Present(Some(intensity)))
        };
        samples.push(Sample {
            file: PathBuf::from(format!("{subject}.mp4")).into(),
            moment: FrameChoice::Frame(frame as u64),
            subject: format!("s{subject:02}").into(),
            codes: MARKS.iter().enumerate().map(code).collect(),
            expression: Some(expression),
        });
    }
    let dataset = Dataset {
        kind: "planted data",
        aus: MARKS.map(|mark| Au(mark.0)).to_vec(),
        samples,
        ..Dataset::default()
    };
    Examples::new(dataset, layout, features.mapv(|value| value as u8))
}

fn trained(examples: &Examples, recipe: &Recipe) -> Trained {
    train(examples, &examples.rows(), recipe, &|_| ()).unwrap()
}

fn quick(method: Method) -> Recipe {
    Recipe {
        method,
        alpha: Some(0.1),
        correlation: Some(1e-3),
        competition: Some(1e-4),
        ..Recipe::default()
    }
}

#[test]
fn a_tuned_model_is_calibrated_and_finds_relations_and_intensities() {
    let Trained {
        model,
        relations,
        notes,
        ..
    } = trained(&examples(12, 1), &Recipe::default());
    assert_eq!(relations.positive, [(Au(1), Au(15)), (Au(6), Au(12))]);
    assert_eq!(relations.negative, [(Au(1), Au(6)), (Au(12), Au(15))]);
    assert_eq!(
        notes,
        ["AU28 has no positive example to train on, and is left out"]
    );
    assert_eq!(
        StoredModel::from_bytes(&model.to_bytes()).unwrap().model,
        model
    );

    let unseen = examples(30, 2);
    let chances = unseen
        .rows()
        .into_iter()
        .map(|row| sigmoid(model.scorer.apply(unseen.row(row))[0]));
    let likely = chances
        .zip(&unseen.dataset.samples)
        .filter(|&(chance, _)| (0.1..0.9).contains(&chance))
        .collect_vec();
    let surplus: f32 = likely
        .iter()
        .map(|(chance, sample)| chance - f32::from(sample.codes[0] != Code::Absent))
        .sum();
    assert!(
        likely.len() > 30 && surplus.abs() < 0.15 * likely.len() as f32,
        "{surplus} in {}",
        likely.len()
    );

    let mut evaluation = Evaluation::new(&unseen, true);
    evaluation.test(&model, &unseen.rows());
    // Always guessing the middle intensity is off by 1.
    assert!(
        evaluation.intensity_errors()["AU12"] < 0.8,
        "{:?}",
        evaluation.intensity_errors()
    );
    let (au, curve) = &evaluation.patch_curves()[2];
    let whole = evaluation.aus(Stage::Image, 0).lines["AU12"]
        .estimate
        .figures
        .auc
        .unwrap();
    assert!(
        *au == Au(12) && curve[0] > 0.97 && (curve[4] - whole).abs() < 1e-4,
        "{curve:?}"
    );
}

#[test]
fn the_networks_help_an_au_that_its_patch_barely_shows() {
    let (model, unseen) = (
        trained(&examples(10, 3), &quick(Method::FacsSvm)).model,
        examples(10, 4),
    );
    let mut evaluation = Evaluation::new(&unseen, false);
    evaluation.test(&model, &unseen.rows());
    let [image, refined] = [Stage::Image, Stage::Final].map(|stage| {
        evaluation.aus(stage, 0).lines["AU06"]
            .estimate
            .figures
            .auc
            .unwrap()
    });
    // The gain is modest by design, since the networks never overrule the image.
    assert!(refined > image + 0.03, "{image} became {refined}");
    assert!(
        evaluation.expressions(Stage::Network, 0).lines["happy"]
            .estimate
            .figures
            .f1
            .unwrap()
            > 0.9
    );
    let reading = Refiner::new(&model.spec).read_still(&model.scorer.apply(unseen.row(7)));
    assert_eq!(reading.expression.unwrap().0, Expression::Happy);
}

#[test]
fn every_method_learns_and_keeps_to_its_patches() {
    let (taught, unseen) = (examples(6, 5), examples(4, 6));
    for &method in Method::VARIANTS {
        let model = trained(
            &taught,
            &Recipe {
                alpha: Some(0.6),
                ..quick(method)
            },
        )
        .model;
        let mut evaluation = Evaluation::new(&unseen, false);
        evaluation.test(&model, &unseen.rows());
        let figures = evaluation.aus(Stage::Image, 0).lines["AU12"]
            .estimate
            .figures;
        assert!(
            figures.auc.unwrap() > 0.95 && figures.f1_event.unwrap() > 0.6,
            "{method}: {figures:?}"
        );
        let used = model
            .scorer
            .group_lengths(2, MARKS.len())
            .into_iter()
            .positions(|length| length > 0.0)
            .collect_vec();
        let expected: &[usize] = match method {
            Method::Jpml | Method::Patch | Method::L1 => &[2],
            Method::FacsSvm => &[2, 3],
            Method::MultiLabel | Method::Svm => &[0, 1, 2, 3, 4],
        };
        assert_eq!(used, expected, "{method}");
    }
}

#[test]
fn nothing_of_the_tested_subjects_reaches_a_fold_s_model() {
    let mut examples = examples(6, 7);
    let split = Folds::Random(3)
        .splits(&examples.dataset, 1)
        .unwrap()
        .remove(0);
    let recipe = Recipe {
        alpha: None,
        per_subject: 10,
        ..quick(Method::Jpml)
    };
    let before = train(&examples, &split.train, &recipe, &|_| ())
        .unwrap()
        .model;
    for &row in &split.test {
        examples.features.row_mut(row).fill(255);
        examples.dataset.samples[row]
            .codes
            .fill(Code::Present(Some(5.0)));
        examples.dataset.samples[row].expression = Some(Expression::Fear);
    }
    assert_eq!(
        train(&examples, &split.train, &recipe, &|_| ())
            .unwrap()
            .model,
        before
    );
    assert_ne!(
        train(
            &examples,
            &split.train,
            &Recipe { seed: 1, ..recipe },
            &|_| ()
        )
        .unwrap()
        .model
        .scorer,
        before.scorer
    );
}

#[test]
fn thin_data_gives_a_valid_model_and_says_what_is_wrong() {
    let mut single = examples(1, 8);
    assert!(
        trained(&single, &quick(Method::Jpml))
            .notes
            .iter()
            .any(|note| note.contains("single subject"))
    );
    assert!(
        Folds::Random(2)
            .splits(&single.dataset, 0)
            .unwrap_err()
            .to_string()
            .contains("single subject")
    );
    let two_faces = train(&single, &[0, 7], &Recipe::default(), &|_| ()).unwrap();
    assert!(
        two_faces
            .notes
            .iter()
            .any(|note| note.contains("not calibrated"))
    );
    StoredModel::from_bytes(&two_faces.model.to_bytes()).unwrap();
    single
        .dataset
        .samples
        .iter_mut()
        .for_each(|sample| sample.codes.fill(Code::Absent));
    let refusal = train(&single, &single.rows(), &Recipe::default(), &|_| ())
        .err()
        .unwrap()
        .to_string();
    assert!(
        refusal.starts_with("no AU can be trained: AU01 has no positive"),
        "{refusal}"
    );
}

#[test]
fn standard_folds_are_followed_or_refused() {
    let mut dataset = examples(3, 9).dataset;
    assert!(
        Folds::Standard.splits(&dataset, 0).is_err()
            && Folds::Random(4).splits(&dataset, 0).is_err()
    );
    dataset.standard_folds = vec![vec!["s01".into()], vec!["s00".into(), "s02".into()]];
    assert_eq!(
        Folds::Standard.splits(&dataset, 0).unwrap()[0].test,
        (FRAMES..2 * FRAMES).collect_vec()
    );
    dataset.standard_folds[1].pop();
    assert!(
        Folds::Standard
            .splits(&dataset, 0)
            .unwrap_err()
            .to_string()
            .contains("subject s02")
    );
}
