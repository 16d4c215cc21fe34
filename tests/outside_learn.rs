//! The solver and the networks against cvxpy, skglm and pgmpy.

#[path = "outside/learn.rs"]
mod outside;

use facstream_core::bayes::Inference;
use facstream_core::facs::{Au, Expression};
use facstream_train::bayes::{LabelRow, LabelTable, Softening, learn_networks};
use facstream_train::solver::{
    Coupling, Design, Fit, FitOptions, GROUP, Loss, Output, SMOOTHING, Sparsity, fit,
    strongest_alphas,
};
use ndarray::Array2;
use outside::ask;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::json;

/// Correlated features, and three outputs that each follow one of their hidden causes.
fn problem(rows: usize, groups: usize, settings: &FitOptions) -> (Array2<u8>, Vec<Output>) {
    let mut rng = Pcg64::seed_from_u64(1);
    let mut random = |shape| Array2::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0f32));
    let causes = random((rows, 6));
    let features = causes.dot(&random((6, groups * GROUP))) * 25.0
        + random((rows, groups * GROUP)) * 40.0
        + 100.0;
    let (features, drives) = (
        features.mapv(|value| value as u8),
        causes + random((rows, 6)),
    );
    let output = |cause: usize| Output {
        targets: drives
            .column(cause)
            .iter()
            .map(|&drive| f32::from(drive > 0.4))
            .collect(),
        weights: vec![1.0; rows],
        ..Output::default()
    };
    let mut outputs: Vec<Output> = (0..3).map(output).collect();
    let strongest =
        strongest_alphas(&Design::new(features.view()).unwrap(), &outputs, settings).unwrap();
    outputs
        .iter_mut()
        .zip(strongest)
        .for_each(|(output, strongest)| output.alpha = 0.1 * strongest);
    (features, outputs)
}

fn tight() -> FitOptions {
    FitOptions {
        tolerance: 1e-8,
        max_passes: 5000,
        ..FitOptions::default()
    }
}

fn solve(features: &Array2<u8>, outputs: &[Output], settings: &FitOptions) -> Fit {
    fit(
        &Design::new(features.view()).unwrap(),
        outputs,
        settings,
        None,
        |_| (),
    )
    .unwrap()
}

#[test]
#[ignore = "needs Python with the outside references"]
fn every_objective_reaches_the_minimum_of_cvxpy() {
    let coupling = Coupling {
        correlated: vec![(0, 1)],
        competing: vec![(0, 2), (1, 2)],
        correlation: 0.03,
        competition: 0.01,
    };
    for (name, settings) in [
        ("patch learning", tight()),
        (
            "JPML by ADMM",
            FitOptions {
                coupling,
                ..tight()
            },
        ),
        (
            "L1",
            FitOptions {
                sparsity: Sparsity::Values,
                ..tight()
            },
        ),
        (
            "SVM",
            FitOptions {
                loss: Loss::SquaredHinge,
                ..tight()
            },
        ),
    ] {
        let (features, mut outputs) = problem(150, 3, &settings);
        outputs[1].weights[..50].fill(0.0);
        outputs[2].weights[..20].fill(3.0);
        if settings.loss == Loss::SquaredHinge {
            outputs
                .iter_mut()
                .for_each(|output| (output.alpha, output.ridge) = (0.0, 0.01));
        }
        let ours = solve(&features, &outputs, &settings);
        let Coupling {
            correlated,
            competing,
            correlation,
            competition,
        } = &settings.coupling;
        let weights: Vec<Vec<f32>> = ours
            .classifiers
            .weights
            .outer_iter()
            .map(|row| row.to_vec())
            .collect();
        let question = json!({
            "hinge": settings.loss == Loss::SquaredHinge, "l1": settings.sparsity == Sparsity::Values, "smoothing": SMOOTHING,
            "correlated": correlated, "competing": competing, "correlation": correlation, "competition": competition,
            "weights": weights, "biases": ours.classifiers.biases.to_vec(),
        });
        let answer = ask("cvxpy", features.view(), &outputs, question);
        let [minimum, at_ours] = ["minimum", "at_ours"].map(|key| answer[key].as_f64().unwrap());
        println!(
            "{name}: ours {at_ours:.8} after {} passes, cvxpy {minimum:.8}",
            ours.history.len() - 1
        );
        assert!(
            (at_ours - ours.objective()).abs() < 1e-6 && (at_ours - minimum).abs() < 1e-6,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs Python with the outside references"]
fn patch_learning_reaches_the_objective_of_skglm() {
    let (features, outputs) = problem(1000, 12, &tight());
    let ours = solve(&features, &outputs, &tight()).objective();
    let answer = ask(
        "skglm",
        features.view(),
        &outputs,
        json!({ "tolerance": 1e-5 }),
    );
    let theirs = answer["objective"].as_f64().unwrap();
    println!("patch learning: ours {ours:.8}, skglm {theirs:.8}");
    assert!((ours - theirs).abs() < 1e-6);
}

#[test]
#[ignore = "needs Python with the outside references"]
fn inference_agrees_with_pgmpy() {
    let mut rng = Pcg64::seed_from_u64(2);
    let aus: Vec<Au> = (1..=10).map(Au).collect();
    let prototypes: Vec<Vec<bool>> = (0..8)
        .map(|_| aus.iter().map(|_| rng.random_bool(0.3)).collect())
        .collect();
    let row = |row: usize| LabelRow {
        aus: prototypes[row % 8]
            .iter()
            .map(|&shown| Some(shown != rng.random_bool(0.1)))
            .collect(),
        expression: Some(Expression::ALL[row % 8]),
    };
    let table = LabelTable {
        aus: aus.clone(),
        rows: (0..800).map(row).collect(),
    };
    let networks = learn_networks(&table, &Softening::default()).unwrap();
    let (mut inference, mut cases, mut ours) =
        (Inference::new(&networks, &aus), Vec::new(), Vec::new());
    for _ in 0..5 {
        let evidence: [f32; 18] = std::array::from_fn(|_| rng.random_range(-4.0..4.0));
        let (on_aus, on_expressions) = evidence.split_last_chunk().unwrap();
        ours.extend(inference.explain(on_aus, Some(on_expressions)));
        for network in &networks.networks {
            let own = network
                .aus
                .iter()
                .map(|au| on_aus[usize::from(au.0) - 1])
                .chain([on_expressions[network.expression as usize]]);
            cases.push(json!({ "nodes": network.nodes, "evidence": own.collect::<Vec<_>>() }));
        }
    }
    let answer = ask(
        "pgmpy",
        Array2::zeros((0, 0)).view(),
        &[],
        json!({ "cases": cases }),
    );
    let mut worst = 0f64;
    for (ours, theirs) in itertools::zip_eq(&ours, answer["answers"].as_array().unwrap()) {
        assert_eq!(json!(ours.most_probable), theirs["most_probable"]);
        for (ours, theirs) in
            itertools::zip_eq(&ours.marginals, theirs["marginals"].as_array().unwrap())
        {
            worst = worst.max((ours - theirs.as_f64().unwrap()).abs());
        }
    }
    println!(
        "{} queries: marginals within {worst:.1e} of pgmpy",
        ours.len()
    );
    assert!(ours.len() == 35 && worst < 1e-6);
}
