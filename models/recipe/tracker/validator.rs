//! Trains the validation of a fit: its verdict, the head pose and the identity projection.

use facstream_core::face::align::Aligner;
use facstream_core::face::detector::{FaceDetector, Sieve};
use facstream_core::face::validator::FitValidator;
use facstream_core::features::Layout;
use facstream_core::linear::Mlp;
use facstream_core::shape::Rect;
use glam::Affine2;
use rayon::prelude::*;

use super::aligner::{error, layout};
use super::decoys::{self, decoy};
use super::identity;
use crate::augment::canvas::picture;
use crate::augment::scene::{Augmenter, Take};
use crate::face_pool::FacePool;
use crate::mlp::{self, Plan};
use crate::ridge::{Ridge, rows};
use crate::rng::SeededRng;

const SCENES: usize = 110_000;
const LANDMARKS: [usize; 25] = [
    3, 8, 13, 18, 21, 22, 25, 27, 29, 31, 33, 35, 36, 38, 39, 41, 42, 43, 45, 46, 48, 51, 54, 57,
    66,
];
/// Fits this near the truth are on the face, and fits this far are lost, in face units.
const ON_FACE: f32 = 0.09;
const LOST: f32 = 0.18;
/// A face with this share of its inner landmarks hidden is clear, and one with this share is covered.
const CLEAR: f32 = 0.03;
const OCCLUDED: f32 = 0.16;

struct Sample {
    features: Vec<u8>,
    /// On a face, and covered: 1, 0 or NaN.
    verdict: [f32; 2],
    pose: Option<[f32; 3]>,
}

pub fn train(
    augmenter: &Augmenter,
    pool: &FacePool,
    aligner: &Aligner,
    detector: &FaceDetector,
) -> FitValidator {
    let layout = layout(&augmenter.reference, 28.0, &LANDMARKS);
    let mut samples: Vec<Sample> = (0..SCENES)
        .into_par_iter()
        .map(|index| fit_on_face(augmenter, pool, aligner, &layout, index))
        .collect();
    let on_decoys =
        |purpose: &str, count: usize, keep: &(dyn Fn(&[u8]) -> bool + Sync)| -> Vec<Sample> {
            let fits = (0..count).into_par_iter().flat_map_iter(|index| {
                let rng = &mut SeededRng::new(purpose, index);
                fits_on_decoy(
                    &decoy(augmenter, pool, rng),
                    aligner,
                    detector,
                    &layout,
                    rng,
                )
            });
            fits.filter(|features| keep(features))
                .map(|features| Sample {
                    features,
                    verdict: [0.0, f32::NAN],
                    pose: None,
                })
                .collect()
        };
    samples.extend(on_decoys("decoy fits", 8_000, &|_| true));
    let first = fit_verdict(&samples, 2);
    let hard = on_decoys("hard decoy fits", 16_000, &|features| {
        first.apply(features)[0] > -4.0
    });
    tracing::info!(
        "{} fits, and {} hard ones on decoys",
        samples.len(),
        hard.len()
    );
    samples.extend(hard);

    let posed: Vec<(&[u8], [f32; 3])> = samples
        .iter()
        .filter_map(|sample| Some((&sample.features[..], sample.pose?)))
        .collect();
    let pose = Ridge::fit(
        rows(&posed, |row| row.0.to_vec()).view(),
        rows(&posed, |row| row.1.to_vec()).view(),
        0.1,
    )
    .quantised();
    FitValidator {
        verdict: fit_verdict(&samples, 6),
        pose,
        identity: identity::train(augmenter, pool, aligner, &layout),
        layout,
    }
}

fn fit_on_face(
    augmenter: &Augmenter,
    pool: &FacePool,
    aligner: &Aligner,
    layout: &Layout,
    index: usize,
) -> Sample {
    let rng = &mut SeededRng::new("inspector", index);
    let take = Take {
        mirrored: rng.happens(0.5),
        occluded: rng.happens(0.3),
    };
    let (scene, hidden) = augmenter.film(&pool.portrait(rng), take, rng);
    let picture = picture(&scene.image);
    let size = *rng.pick(&[0.4, 0.4, 1.0, 4.0]);
    let shape = aligner.fit(
        &picture,
        aligner.placement(&scene.shape) * rng.misplacement(size),
    );
    let error = error(&augmenter.reference, &shape, &scene.shape);
    let label = |yes: bool, no: bool| {
        if yes {
            1.0
        } else if no {
            0.0
        } else {
            f32::NAN
        }
    };
    let pose = scene
        .pose
        .turned(-aligner.placement(&shape).matrix2.x_axis.to_angle());
    Sample {
        features: layout.describe(&picture, &shape),
        verdict: [
            label(
                error < ON_FACE && hidden < 0.6,
                error > LOST || hidden > 0.85,
            ),
            label(hidden >= OCCLUDED, hidden <= CLEAR && error < LOST),
        ],
        pose: (error < ON_FACE && hidden == 0.0).then_some([pose.yaw, pose.pitch, pose.roll]),
    }
}

/// Features of fits that start from a decoy's most face-like places, as a search's would.
fn fits_on_decoy(
    image: &image::GrayImage,
    aligner: &Aligner,
    detector: &FaceDetector,
    layout: &Layout,
    rng: &mut SeededRng,
) -> Vec<Vec<u8>> {
    let picture = picture(image);
    let mut start = || {
        let (basis, mut proposals) = (decoys::basis(rng), Vec::new());
        detector.propose(
            &picture,
            basis,
            Rect::of_size(picture.size()),
            Sieve::Coarse,
            &mut proposals,
        );
        let best = proposals
            .iter()
            .max_by(|one, other| one.score.total_cmp(&other.score));
        best.map_or(
            Affine2::from_translation(picture.size() / 2.0) * basis,
            |best| best.placement,
        )
    };
    (0..5)
        .map(|_| {
            layout.describe(
                &picture,
                &aligner.fit(&picture, aligner.locate(&picture, start())),
            )
        })
        .collect()
}

fn fit_verdict(samples: &[Sample], epochs: usize) -> Mlp {
    let (features, verdicts) = (
        rows(samples, |sample| sample.features.clone()),
        rows(samples, |sample| sample.verdict.to_vec()),
    );
    mlp::train(
        features.view(),
        verdicts.view(),
        &Plan {
            hidden: 64,
            epochs,
            rate: 0.001,
            decay: 0.5,
            dropout: 0.2,
        },
    )
}
