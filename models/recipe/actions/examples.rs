//! The labelled faces that the AU model learns from, aligned by the tracker as they will be in use.

use facstream_core::face::model::{FaceFitter, FaceModel};
use facstream_core::facs::Expression;
use facstream_core::shape::Shape;
use facstream_train::bayes::LabelTable;
use image::GrayImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::acting::{Act, Levels, SIDED};
use crate::augment::canvas::picture;
use crate::augment::scene::{Augmenter, Take};
use crate::face_pool::{FacePool, glance};
use crate::fairface::Portrait;
use crate::rng::SeededRng;

/// Acts per puppet. The first is always rest, so that each person is seen with and without AUs.
const ACTS: usize = 7;
/// Photos of rare expressions and AUs are filmed this many times as often.
const RARE_TAKES: usize = 3;

/// Where an example's labels come from.
#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    /// The photo at this index of the pool; its labels are read when training.
    Photo(usize),
    Puppet {
        puppet: usize,
        levels: Levels,
        asymmetries: [f32; SIDED.len()],
        expression: Option<Expression>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Example {
    pub source: Source,
    pub shape: Shape,
    side: u32,
    #[serde(with = "serde_bytes")]
    pixels: Vec<u8>,
}

impl Example {
    pub fn image(&self) -> GrayImage {
        GrayImage::from_raw(self.side, self.side, self.pixels.clone()).expect("scenes are square")
    }

    /// Gives nothing where the tracker would not have trusted its fit.
    fn film(
        augmenter: &Augmenter,
        portrait: &Portrait,
        mirrored: bool,
        source: Source,
        [camera, rng]: [&mut SeededRng; 2],
    ) -> Option<Self> {
        let (scene, _) = augmenter.film(
            portrait,
            Take {
                mirrored,
                occluded: false,
            },
            camera,
        );
        let model = FaceModel::shipped();
        let fit = model.fit(
            &picture(&scene.image),
            model.aligner.placement(&scene.shape) * rng.misplacement(0.3),
        );
        (fit.on_face > 0.0).then(|| Self {
            source,
            shape: fit.shape,
            side: scene.image.width(),
            pixels: scene.image.into_raw(),
        })
    }
}

/// Each photo `takes` times, and the rare ones more often.
pub fn of_photos(augmenter: &Augmenter, pool: &FacePool, takes: usize) -> Vec<Example> {
    let photos = pool
        .photos
        .par_iter()
        .enumerate()
        .flat_map_iter(|(index, photo)| {
            let [mut camera, mut rng] =
                ["photo camera", "photo"].map(|purpose| SeededRng::new(purpose, index));
            let takes = if photo.seen.is_rare() {
                RARE_TAKES * takes
            } else {
                takes
            };
            (0..takes).filter_map(move |take| {
                Example::film(
                    augmenter,
                    &photo.portrait,
                    take % 2 == 1,
                    Source::Photo(index),
                    [&mut camera, &mut rng],
                )
            })
        });
    photos.collect()
}

/// This many puppets, in several acts each. A puppet keeps its camera, as in a video.
pub fn of_puppets(
    augmenter: &Augmenter,
    pool: &FacePool,
    ck: &LabelTable,
    puppets: usize,
) -> Vec<Example> {
    let acted = (0..puppets).into_par_iter().flat_map_iter(|index| {
        let rng = &mut SeededRng::new("puppet", index);
        let (puppet, mirrored) = (pool.puppet(rng), rng.happens(0.5));
        let act = |number| {
            let expression = match number {
                0 => Some(Expression::Neutral),
                1 => Some(*rng.pick(&Expression::ALL[..7])),
                2 if rng.happens(0.4) => Some(Expression::Neutral),
                _ => None,
            };
            let act = match expression {
                Some(Expression::Neutral) => {
                    let mut act = Act::default();
                    if number > 0 && rng.happens(0.6) {
                        act.speak(rng);
                    }
                    act
                }
                Some(expression) => Act::expressing(expression, ck, rng),
                None => Act::random(rng),
            };
            let (portrait, levels) = puppet.perform(&act, glance(rng));
            let left = if mirrored { -1.0 } else { 1.0 };
            let asymmetries = SIDED.map(|au| act.on_side(au, left) - act.on_side(au, -left));
            Example::film(
                augmenter,
                &portrait,
                mirrored,
                Source::Puppet {
                    puppet: index,
                    levels,
                    asymmetries,
                    expression,
                },
                [&mut SeededRng::new("puppet camera", index), rng],
            )
        };
        (0..ACTS).filter_map(act).collect::<Vec<_>>()
    });
    acted.collect()
}
