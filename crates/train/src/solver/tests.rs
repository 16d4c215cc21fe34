//! The solver against finite differences, optimality conditions and planted data.

use ndarray::{Array1, Array2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::loss::{Anchor, Risk};
use super::*;
use crate::metrics::auc;

/// Irwin and Hall's approximation.
fn standard_normal(rng: &mut Pcg64) -> f32 {
    (0..12).map(|_| rng.random::<f32>()).sum::<f32>() - 6.0
}

/// Features whose groups each have four hidden causes, and share one more.
struct Planted {
    features: Array2<u8>,
    causes: Array2<f32>,
    rng: Pcg64,
}

impl Planted {
    fn new(rows: usize, groups: usize, seed: u64) -> Self {
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut normal = |shape| Array2::from_shape_simple_fn(shape, || standard_normal(&mut rng));
        let causes = normal((rows, 4 * groups));
        let mut values = normal((rows, groups * GROUP)) * 12.0 + normal((rows, 1)) * 15.0 + 100.0;
        for (group, mut values) in values.axis_chunks_iter_mut(Axis(1), GROUP).enumerate() {
            values += &(causes
                .slice(s![.., 4 * group..4 * group + 4])
                .dot(&normal((4, GROUP)))
                * 8.0);
        }
        Self {
            features: values.mapv(|value| value as u8),
            causes,
            rng,
        }
    }

    /// An output driven by the first cause of each of `groups`.
    fn output(&mut self, groups: &[usize], alpha: f64) -> Output {
        let label = |causes: ndarray::ArrayView1<f32>| {
            let drive: f32 = groups.iter().map(|group| causes[4 * group]).sum();
            f32::from(drive + 0.5 * standard_normal(&mut self.rng) > 0.7)
        };
        let targets: Vec<f32> = self.causes.rows().into_iter().map(label).collect();
        Output {
            weights: vec![1.0; targets.len()],
            targets,
            alpha,
            ..Output::default()
        }
    }

    fn fit(&self, outputs: &[Output], settings: &FitOptions) -> Fit {
        let fit = fit(
            &Design::new(self.features.view()).unwrap(),
            outputs,
            settings,
            None,
            |_| (),
        )
        .unwrap();
        assert!(fit.converged);
        fit
    }
}

fn tight() -> FitOptions {
    FitOptions {
        tolerance: 1e-8,
        max_passes: 3000,
        ..FitOptions::default()
    }
}

fn used_groups(classifiers: &Classifiers, output: usize) -> Vec<usize> {
    itertools::Itertools::positions(classifiers.importance(output).into_iter(), |length| {
        length > 0.0
    })
    .collect()
}

fn coupling() -> Coupling {
    Coupling {
        correlated: vec![(0, 1)],
        competing: vec![(0, 2), (1, 2)],
        correlation: 0.02,
        competition: 0.005,
    }
}

#[test]
fn products_agree_with_plain_arithmetic_at_ragged_sizes() {
    for (rows, outputs) in [(1, 1), (33, 16), (515, 17), (100, 49)] {
        let planted = Planted::new(rows, 2, 1);
        let design = Design::new(planted.features.view()).unwrap();
        let plain = planted.features.mapv(|byte| f64::from(byte) / UNIT);
        let plain = &plain - plain.mean_axis(Axis(0)).unwrap();
        let weights: Vec<Vec<f64>> = (0..outputs)
            .map(|k| (0..256).map(|at| f64::from(at * (k + 1)).sin()).collect())
            .collect();
        let scores = design
            .features
            .times(&weights.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let sums = design.features.transposed_times(&scores);
        for ((weights, scores), sums) in weights.iter().zip(scores).zip(sums) {
            let expected = plain.dot(&ndarray::aview1(weights));
            assert!(
                expected
                    .iter()
                    .zip(scores)
                    .all(|(a, b)| (a - f64::from(b)).abs() < 1e-5)
            );
            assert!(
                expected
                    .dot(&plain)
                    .iter()
                    .zip(sums)
                    .all(|(a, b)| (a - b).abs() < 1e-4)
            );
        }
    }
}

#[test]
fn gradients_agree_with_finite_differences() {
    let mut planted = Planted::new(40, 2, 2);
    let mut output = planted.output(&[0], 0.0);
    (output.targets[3], output.weights[5], output.weights[6]) = (0.3, 0.0, 4.0);
    let design = Design::new(planted.features.view()).unwrap();
    let weights = Array2::from_shape_simple_fn((3, 256), || planted.rng.random_range(-2.0..2.0));
    let anchor = Anchor {
        strength: 0.3,
        targets: vec![0.5; 40],
    };
    for loss in [Loss::Logistic, Loss::SquaredHinge] {
        let smooth_part = |weights: &Array2<f64>| {
            let rows: Vec<&[f64]> = weights.as_slice().unwrap().chunks(256).collect();
            let scores = design.features.times(&rows);
            let by_face: Vec<[f32; 40]> = scores
                .iter()
                .map(|scores| scores[..].try_into().unwrap())
                .collect();
            let mut slopes = by_face.clone();
            coupling().slopes(&by_face, &mut slopes);
            let mut slopes: Vec<Vec<f32>> = slopes
                .iter()
                .map(|slopes| slopes.map(|slope| slope / 40.0).to_vec())
                .collect();
            anchor.add_slopes(&scores[1], &mut slopes[1]);
            let value = Risk::new(loss, &output)
                .evaluate(&scores[0], 0.2, |row, slope| slopes[0][row] += slope)
                + anchor.value(&scores[1])
                + coupling().value(&scores.iter().map(Vec::as_slice).collect::<Vec<_>>());
            (value, design.features.transposed_times(&slopes))
        };
        let gradient = smooth_part(&weights).1;
        for (output, feature) in itertools::iproduct!(0..3, [0, 77, 255]) {
            let moved = |by: f64| {
                let mut weights = weights.clone();
                weights[[output, feature]] += by;
                smooth_part(&weights).0
            };
            let (numeric, exact) = (
                (moved(0.05) - moved(-0.05)) / 0.1,
                gradient[output][feature],
            );
            assert!(
                (numeric - exact).abs() < 2e-6 + 1e-3 * exact.abs(),
                "{loss:?}: {numeric} and {exact}"
            );
        }
    }
}

#[test]
fn the_result_meets_the_optimality_conditions() {
    let mut planted = Planted::new(500, 6, 3);
    let mut output = Output {
        ridge: 1e-4,
        ..planted.output(&[1, 4], 0.008)
    };
    output.weights[..100].fill(0.0);
    let fit = planted.fit(std::slice::from_ref(&output), &tight());
    let scores = fit.classifiers.scores(planted.features.view());
    let slope = |row: usize| {
        output.weights[row] * (1.0 / (1.0 + (-scores[[row, 0]]).exp()) - output.targets[row])
            / 400.0
    };
    let slopes = Array1::from_shape_fn(500, slope);
    assert!(slopes.sum().abs() < 1e-4, "the bias is not optimal");
    let weights = &fit.classifiers.weights.row(0) * UNIT as f32;
    let gradient = slopes.dot(&planted.features.mapv(|byte| f32::from(byte) - 100.0)) / UNIT as f32
        + &weights * 1e-4;
    for (gradient, weights) in gradient
        .exact_chunks(GROUP)
        .into_iter()
        .zip(weights.exact_chunks(GROUP))
    {
        let length = weights.dot(&weights).sqrt();
        let rest = &gradient + &weights * (0.008 / length.max(1e-30));
        assert!(rest.dot(&rest).sqrt() < if length > 0.0 { 1e-4 } else { 0.008 });
    }
}

#[test]
fn planted_patches_are_recovered() {
    let mut planted = Planted::new(1500, 12, 4);
    let truth: [&[usize]; 3] = [&[2], &[0, 7], &[3, 4, 11]];
    let outputs = truth.map(|groups| planted.output(groups, 0.012));
    let fit = planted.fit(&outputs, &FitOptions::default());
    for (output, groups) in truth.iter().enumerate() {
        assert_eq!(&used_groups(&fit.classifiers, output), groups);
    }
}

#[test]
fn a_correlated_au_helps_one_with_few_labels() {
    let (mut alone, mut joined) = (0.0, 0.0);
    for seed in 0..3 {
        let mut planted = Planted::new(800, 8, seed);
        let mut outputs = [
            planted.output(&[1, 5], 0.004),
            planted.output(&[1, 5], 0.004),
        ];
        outputs[1].weights[20..].fill(0.0);
        let on_unlabelled = |correlation| {
            let coupling = Coupling {
                correlated: vec![(0, 1)],
                correlation,
                ..Coupling::default()
            };
            let fit = planted.fit(
                &outputs,
                &FitOptions {
                    coupling,
                    ..FitOptions::default()
                },
            );
            let scores = fit.classifiers.scores(planted.features.view());
            auc((20..800).map(|row| (scores[[row, 1]], outputs[1].targets[row] > 0.5))).unwrap()
                / 3.0
        };
        alone += on_unlabelled(0.0);
        joined += on_unlabelled(0.05);
    }
    println!("AUC {alone:.3} alone, {joined:.3} with the relation");
    assert!(joined > alone + 0.05 && joined > 0.9);
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let mut planted = Planted::new(1100, 3, 5);
    let outputs = [0, 0, 1].map(|group| planted.output(&[group], 0.004));
    let with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            planted
                .fit(
                    &outputs,
                    &FitOptions {
                        coupling: coupling(),
                        ..FitOptions::default()
                    },
                )
                .classifiers
        })
    };
    assert_eq!(with_threads(1), with_threads(5));
}

#[test]
fn masks_hold_and_a_warm_start_resumes() {
    let mut planted = Planted::new(400, 3, 6);
    let outputs = [Output {
        groups: Some(vec![true, false, true]),
        ..planted.output(&[0, 1], 0.001)
    }];
    let first = planted.fit(&outputs, &tight());
    assert_eq!(used_groups(&first.classifiers, 0), [0, 2]);
    let design = Design::new(planted.features.view()).unwrap();
    let again = fit(
        &design,
        &outputs,
        &FitOptions::default(),
        Some(&first.classifiers),
        |_| (),
    )
    .unwrap();
    assert!((again.history[0].objective - first.objective()).abs() < 1e-6);
}

#[test]
fn the_strongest_alpha_is_where_the_last_feature_goes() {
    let mut planted = Planted::new(300, 3, 7);
    let output = planted.output(&[2], 0.0);
    let design = Design::new(planted.features.view()).unwrap();
    for sparsity in [Sparsity::Patches, Sparsity::Values] {
        let settings = FitOptions {
            sparsity,
            ..tight()
        };
        let strongest =
            strongest_alphas(&design, std::slice::from_ref(&output), &settings).unwrap()[0];
        let outputs = [1.01, 0.99].map(|share| Output {
            alpha: share * strongest,
            ..output.clone()
        });
        let classifiers = planted.fit(&outputs, &settings).classifiers;
        assert_eq!(
            [used_groups(&classifiers, 0), used_groups(&classifiers, 1)],
            [vec![], vec![2]]
        );
    }
}

#[test]
fn degenerate_problems_give_finite_scores() {
    for features in [
        Array2::from_elem((5, GROUP), 7),
        Planted::new(5, 1, 8).features,
    ] {
        let output = |targets: [f32; 5], weight| Output {
            targets: targets.to_vec(),
            weights: vec![weight; 5],
            alpha: 1e-3,
            ..Output::default()
        };
        let outputs = [
            output([0., 1., 0., 0., 1.], 1.0),
            output([0.; 5], 1.0),
            output([1.; 5], 0.0),
        ];
        let planted = Planted {
            features,
            ..Planted::new(5, 1, 8)
        };
        let fit = planted.fit(
            &outputs,
            &FitOptions {
                coupling: coupling(),
                ..FitOptions::default()
            },
        );
        let scores = fit.classifiers.scores(planted.features.view());
        assert!(scores.iter().all(|score| score.is_finite()) && scores[[0, 1]] < -10.0);
    }
}
