//! Trains the alignment cascade: each stage regresses what the stages before it left.

use std::borrow::Cow;

use facstream_core::face::align::{Aligner, Stage};
use facstream_core::features::sift::Finish;
use facstream_core::features::{Layout, Patch};
use facstream_core::shape::{Shape, inner_landmarks};
use glam::Vec2;
use ndarray::s;
use rayon::prelude::*;

use crate::augment::canvas::picture;
use crate::augment::scene::{Augmenter, Take};
use crate::face_pool::FacePool;
use crate::fairface::Portrait;
use crate::ridge::{Moments, rows};
use crate::rng::SeededRng;

const SAMPLES: usize = 130_000;
const CHECKS: usize = 4_000;
/// Each stage takes the one of these that does best on the held-out photos.
const DAMPINGS: [f32; 3] = [0.2, 0.5, 1.2];
/// The modes of each stage. Fewer modes are faster, and keep the shape a face's.
const RANKS: [usize; 5] = [14, 24, 36, 50, 64];
/// The error, in a stage's pixels, at which a fit counts for half. What is still far off at the fine
/// stages is mostly the teacher's mistake.
const REACHES: [f32; 5] = [3.0, 3.0, 3.0, 1.2, 1.2];

/// Per stage, pixels per face unit and the landmarks that carry a patch. Cells are 4 pixels wide, so
/// coarse patches overlap so much that a few are enough.
fn plan() -> [(f32, Vec<usize>); 5] {
    let jaw = [1, 4, 6, 8, 10, 12, 15];
    let fine = [
        17, 19, 21, 22, 24, 26, 28, 30, 31, 33, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
        48, 49, 51, 53, 54, 55, 57, 59, 61, 63, 65, 67,
    ];
    [
        (
            13.0,
            vec![1, 5, 8, 11, 15, 19, 24, 27, 30, 36, 45, 48, 54, 57],
        ),
        (
            21.0,
            [
                &jaw[..],
                &[
                    17, 20, 23, 26, 27, 30, 31, 35, 36, 39, 42, 45, 48, 51, 54, 57, 66,
                ],
            ]
            .concat(),
        ),
        (
            31.0,
            [
                &jaw[..],
                &[
                    17, 19, 21, 22, 24, 26, 28, 30, 31, 35, 36, 38, 39, 41, 42, 43, 45, 46, 48, 50,
                    52, 54, 56, 58, 62, 66,
                ],
            ]
            .concat(),
        ),
        (42.0, [&jaw[..], &fine].concat()),
        (54.0, inner_landmarks().collect()),
    ]
}

/// The layout of a tracker stage.
pub fn layout(reference: &Shape, resolution: f32, landmarks: &[usize]) -> Layout {
    let patches = landmarks.iter().copied().map(Patch::on).collect();
    Layout {
        reference: reference.clone(),
        resolution,
        cell: 4,
        finish: Finish {
            floor: 0.3,
            root: true,
        },
        patches,
        shape_gain: Some(350.0),
    }
}

/// The mean distance of the inner landmarks from the truth, in face units.
pub fn error(reference: &Shape, shape: &Shape, truth: &Shape) -> f32 {
    let unit = reference.similarity_to(truth).matrix2.x_axis.length();
    inner_landmarks()
        .map(|landmark| shape[landmark].distance(truth[landmark]))
        .sum::<f32>()
        / inner_landmarks().count() as f32
        / unit
}

pub fn train(augmenter: &Augmenter, pool: &FacePool, held_out: &FacePool) -> Aligner {
    let reference = &augmenter.reference;
    let mut samples: Vec<(Portrait, Shape)> = (0..SAMPLES + CHECKS)
        .into_par_iter()
        .map(|index| {
            let rng = &mut SeededRng::new("aligner", index);
            let take = Take {
                mirrored: rng.happens(0.5),
                occluded: rng.happens(0.04),
            };
            let portrait = if index < SAMPLES {
                pool.portrait(rng)
            } else {
                Cow::Borrowed(&rng.pick(held_out.photos).portrait)
            };
            let (scene, _) = augmenter.film(&portrait, take, rng);
            // From the last frame's placement, from a proposal, and after a jerk of the head.
            let size = *rng.pick(&[0.3, 0.6, 1.0, 1.4]);
            let start = reference
                .transformed(reference.similarity_to(&scene.shape) * rng.misplacement(size));
            (scene, start)
        })
        .collect();
    let stages = plan().into_iter().zip(RANKS).zip(REACHES).map(
        |(((resolution, landmarks), rank), reach)| {
            fit_stage(
                layout(reference, resolution, &landmarks),
                rank,
                reach,
                &mut samples,
            )
        },
    );
    Aligner {
        stages: stages.collect(),
    }
}

/// Fits the next stage to the scenes and their present shapes, and moves those shapes by it.
fn fit_stage(layout: Layout, rank: usize, reach: f32, samples: &mut [(Portrait, Shape)]) -> Stage {
    let reference = &layout.reference;
    let features = rows(samples, |(scene, shape)| {
        layout.describe(&picture(&scene.image), shape)
    });
    let moves = rows(samples, |(scene, shape)| {
        let to_face = reference.similarity_to(shape).inverse();
        scene
            .shape
            .iter()
            .zip(**shape)
            .flat_map(|(truth, point)| to_face.transform_vector2(truth - point).to_array())
            .collect()
    });
    // A fit that is pixels off is beyond this stage's reach, and must not outweigh those that it can mend.
    let weights: Vec<f32> = samples
        .iter()
        .map(|(scene, shape)| {
            1.0 / (1.0
                + (error(reference, shape, &scene.shape) * layout.resolution / reach).powi(2))
        })
        .collect();
    let moments = Moments::new(
        features.slice(s![..SAMPLES, ..]),
        moves.slice(s![..SAMPLES, ..]),
        |row| weights[row],
    );
    let advanced = |stage: &Stage, index: usize, mut shape: Shape| {
        stage.advance(
            features.row(index).to_slice().expect("rows are contiguous"),
            &mut shape,
        );
        shape
    };
    let candidates = DAMPINGS.map(|damping| {
        let (modes, amounts) = moments.solve(damping).reduced(rank);
        let modes = modes.outer_iter().map(|mode| {
            Shape(std::array::from_fn(|landmark| {
                Vec2::new(mode[2 * landmark], mode[2 * landmark + 1])
            }))
        });
        let stage = Stage {
            layout: layout.clone(),
            amounts,
            modes: modes.collect(),
        };
        let mut errors: Vec<f32> = (SAMPLES..samples.len())
            .map(|index| {
                error(
                    reference,
                    &advanced(&stage, index, samples[index].1.clone()),
                    &samples[index].0.shape,
                )
            })
            .collect();
        let median = *errors.select_nth_unstable_by(CHECKS / 2, f32::total_cmp).1;
        tracing::info!(
            "stage at {} px, damping {damping}: held-out median error {median:.4}, mean {:.4}",
            layout.resolution,
            errors.iter().sum::<f32>() / CHECKS as f32
        );
        (median, stage)
    });
    let (_, stage) = candidates
        .into_iter()
        .min_by(|one, other| one.0.total_cmp(&other.0))
        .expect("there are candidates");
    samples
        .par_iter_mut()
        .enumerate()
        .for_each(|(index, (_, shape))| *shape = advanced(&stage, index, shape.clone()));
    stage
}
