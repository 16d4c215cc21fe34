//! Trains the first stage of face search, mining harder and harder windows from decoys.

use facstream_core::face::detector;
use facstream_core::face::detector::{FILTERS, FaceDetector, Filters, Sieve, WINDOW};
use facstream_core::shape::Rect;
use glam::{Affine2, Vec2};
use ndarray::{Array1, Array2, ArrayView1};
use rayon::prelude::*;

use super::decoys::{self, decoy};
use crate::augment::canvas::picture;
use crate::augment::scene::{Augmenter, Take};
use crate::face_pool::FacePool;
use crate::mlp::{self, Plan};
use crate::ridge::{Ridge, rows};
use crate::rng::SeededRng;

type Window = [u8; WINDOW];

const SCENES: usize = 40_000;
const WINDOWS_PER_SCENE: usize = 4;
/// The share of each filter's own faces that it passes, per sieve. A face has several windows, and three filters.
const FILTER_RECALL: [f32; 2] = [0.86, 0.95];
/// A filter's 16 bits hold this many times the widest margin of any training window.
const HEADROOM: f32 = 1.3;
/// Faces turned further than this many degrees belong to a side filter.
const FRONTAL: f32 = 14.0;

pub fn train(augmenter: &Augmenter, pool: &FacePool) -> FaceDetector {
    let (faces, misplaced): (Vec<_>, Vec<_>) = (0..SCENES)
        .into_par_iter()
        .map(|index| windows_on_face(augmenter, pool, index))
        .unzip();
    let faces: Vec<(usize, Window)> = faces.concat();
    let mine = |purpose: &str,
                count: usize,
                filters: &Filters,
                keep: &(dyn Fn(&Window, &mut SeededRng) -> bool + Sync)| {
        let found: Vec<Vec<Window>> = (0..count)
            .into_par_iter()
            .map(|index| {
                let rng = &mut SeededRng::new(purpose, index);
                let (image, mut found) = (decoy(augmenter, pool, rng), Vec::new());
                let picture = picture(&image);
                for _ in 0..3 {
                    filters.scan(
                        &picture,
                        decoys::basis(rng),
                        Rect::of_size(picture.size()),
                        Sieve::Coarse,
                        |_, window| {
                            found.extend(keep(window, rng).then_some(*window));
                        },
                    );
                }
                found
            })
            .collect();
        tracing::info!(
            "{purpose}: {} windows from {count} decoys",
            found.iter().map(Vec::len).sum::<usize>()
        );
        found.concat()
    };

    let open = Filters {
        weights: vec![[0; FILTERS]; WINDOW],
        thresholds: [[0; FILTERS]; 2],
    };
    let mut others = mine("any", 1500, &open, &|_, rng| rng.happens(0.002));
    let first_filters = fit_filters(&faces, &others);
    others.extend(mine("first filters", 1500, &first_filters, &|_, rng| {
        rng.happens(0.15)
    }));
    let filters = fit_filters(&faces, &others);

    others.extend(misplaced);
    others.extend(mine("filters", 3000, &filters, &|_, rng| rng.happens(0.12)));
    let first_judge = fit_judge(&faces, &others, 4);
    others.extend(mine("first judge", 10_000, &filters, &|window, _| {
        first_judge.apply(window)[0] > -3.0
    }));
    FaceDetector {
        judge: fit_judge(&faces, &others, 14),
        filters,
    }
}

/// Windows as far off a face as a scan's nearest one can be, each with its filter; and one window
/// that is much too small for the face.
fn windows_on_face(
    augmenter: &Augmenter,
    pool: &FacePool,
    index: usize,
) -> (Vec<(usize, Window)>, Window) {
    let rng = &mut SeededRng::new("proposer", index);
    let take = Take {
        mirrored: rng.happens(0.5),
        occluded: false,
    };
    let (scene, _) = augmenter.film(&pool.portrait(rng), take, rng);
    let (picture, placement) = (
        picture(&scene.image),
        augmenter.reference.similarity_to(&scene.shape),
    );
    let filter = usize::from(scene.pose.yaw > -FRONTAL) + usize::from(scene.pose.yaw > FRONTAL);
    let mut window = |scale: [f32; 2], shift: f32| {
        let shift = Vec2::new(rng.between(-shift, shift), rng.between(-shift, shift));
        let error = Affine2::from_scale_angle_translation(
            Vec2::splat(rng.scale(scale[0], scale[1])),
            rng.normal(0.17),
            shift,
        );
        detector::window(&picture, placement * error)
    };
    (
        (0..WINDOWS_PER_SCENE)
            .map(|_| (filter, window([0.88, 1.14], 0.55 * detector::STRIDE)))
            .collect(),
        window([0.25, 0.55], 1.0),
    )
}

fn labelled<'a>(
    faces: impl Iterator<Item = &'a Window>,
    others: &'a [Window],
) -> (Array2<u8>, Array2<f32>) {
    let all: Vec<(&Window, f32)> = faces
        .map(|window| (window, 1.0))
        .chain(others.iter().map(|window| (window, 0.0)))
        .collect();
    (
        rows(&all, |(window, _)| window.to_vec()),
        rows(&all, |(_, label)| vec![*label]),
    )
}

fn fit_filters(faces: &[(usize, Window)], others: &[Window]) -> Filters {
    let fitted: [(Vec<i16>, [i16; 2]); FILTERS] = std::array::from_fn(|filter| {
        let own = || {
            faces
                .iter()
                .filter(move |face| face.0 == filter)
                .map(|face| &face.1)
        };
        let (features, labels) = labelled(own(), others);
        let weights = Ridge::fit(features.view(), labels.view(), 0.02)
            .weights
            .row(0)
            .to_owned();
        let sums = |weights: &Array1<f32>, window: &Window| {
            weights.dot(&ArrayView1::from(window).mapv(f32::from))
        };
        let thresholds = |weights: &Array1<f32>| {
            let mut sums: Vec<f32> = own().map(|window| sums(weights, window)).collect();
            sums.sort_by(f32::total_cmp);
            FILTER_RECALL.map(|recall| sums[((1.0 - recall) * sums.len() as f32) as usize])
        };
        let threshold = thresholds(&weights)[0];
        let furthest = (own().chain(others))
            .map(|window| (sums(&weights, window) - threshold).abs())
            .fold(0.0, f32::max);
        let gain = f32::from(i16::MAX) / (HEADROOM * furthest);
        let weights = weights.mapv(|weight| (gain * weight).round());
        (
            weights.mapv(|weight| weight as i16).to_vec(),
            thresholds(&weights).map(|threshold| threshold as i32 as i16),
        )
    });
    Filters {
        weights: (0..WINDOW)
            .map(|feature| fitted.each_ref().map(|(weights, _)| weights[feature]))
            .collect(),
        thresholds: [0, 1].map(|sieve| fitted.each_ref().map(|(_, thresholds)| thresholds[sieve])),
    }
}

fn fit_judge(
    faces: &[(usize, Window)],
    others: &[Window],
    epochs: usize,
) -> facstream_core::linear::Mlp {
    let (features, labels) = labelled(faces.iter().map(|face| &face.1), others);
    mlp::train(
        features.view(),
        labels.view(),
        &Plan {
            hidden: 96,
            epochs,
            rate: 0.003,
            decay: 0.03,
            dropout: 0.0,
        },
    )
}
