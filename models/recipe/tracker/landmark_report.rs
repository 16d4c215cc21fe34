//! Measures the built-in tracker's landmarks, beside dlib's 68-point predictor.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Error, Result};
use dlib_face_recognition::{
    FaceDetector, FaceDetectorTrait, ImageMatrix, LandmarkPredictor, LandmarkPredictorTrait,
    Rectangle,
};
use facstream_core::face::model::FaceModel;
use facstream_core::shape::{Shape, inner_landmarks};
use glam::Vec2;
use image::GrayImage;
use itertools::Itertools;
use rayon::prelude::*;

use super::aligner::error;
use crate::augment::canvas::picture;
use crate::fairface::{self, Photo};
use crate::london::{self, Sitter};
use crate::rng::SeededRng;

/// From Debian's `libdlib-data`.
const PREDICTOR: &str = "/usr/share/dlib/shape_predictor_68_face_landmarks.dat";
/// Every so many London photos are shown this many times with this much noise, in grey levels.
const NOISY_EVERY: usize = 5;
const NOISY_FRAMES: usize = 20;
const NOISE: f32 = 6.0;

pub fn print(data: &Path, work: &Path) -> Result<()> {
    let sitters = london::load(work, "neutral")?;
    let detector = FaceDetector::new();
    let predictor = LandmarkPredictor::open(PREDICTOR).map_err(Error::msg)?;
    let locate = |sitter: &Sitter| {
        let faces = detector.face_locations(&matrix(&grey(sitter)));
        faces.first().copied().context("dlib finds no face")
    };
    let boxes: Vec<Rectangle> = sitters.iter().map(locate).collect::<Result<_>>()?;
    let dlib = |image: &GrayImage, face: usize, _: &Shape| {
        let points = predictor.face_landmarks(&matrix(image), &boxes[face]);
        Shape(std::array::from_fn(|landmark| {
            Vec2::new(points[landmark].x() as f32, points[landmark].y() as f32) + 0.5
        }))
    };
    let aligner = &FaceModel::shipped().aligner;
    let ours = |image: &GrayImage, _: usize, last: &Shape| {
        aligner.fit(&picture(image), aligner.placement(last))
    };

    let by_file = templates(data)?;
    let templates: Vec<&[Vec2]> = sitters.iter().map(|one| &by_file[&one.file][..]).collect();
    println!(
        "| Landmarks | London: mean error | Worst face | Jitter under noise |\n|---|---|---|---|"
    );
    type Fitter<'a> = &'a dyn Fn(&GrayImage, usize, &Shape) -> Shape;
    for (name, fit) in [("facstream", &ours as Fitter), ("dlib", &dlib)] {
        let shapes: Vec<Shape> = sitters
            .iter()
            .enumerate()
            .map(|(face, sitter)| fit(&grey(sitter), face, &sitter.shape))
            .collect();
        let errors = template_errors(&shapes, &templates);
        let jitters = (0..sitters.len())
            .step_by(NOISY_EVERY)
            .map(|face| jitter(&sitters[face], face, |image, last| fit(image, face, last)));
        println!(
            "| {name} | {:.4} | {:.4} | {:.4} |",
            mean(errors.iter().copied()),
            errors.iter().copied().fold(0.0, f32::max),
            mean(jitters)
        );
    }
    print_by_group(&fairface::load(data, work, "val")?);
    Ok(())
}

fn print_by_group(photos: &[Photo]) {
    let reference = FaceModel::shipped().aligner.reference();
    let errors: Vec<Option<f32>> = (photos.par_iter())
        .map(|photo| {
            let shape = london::largest_face(&photo.portrait.image)?;
            Some(error(reference, &shape, &photo.portrait.shape))
        })
        .collect();
    println!("\n| FairFace `val` | Photos | Found | Mean error |\n|---|---|---|---|");
    for (group, members) in fairface::groups(photos) {
        let found = members.iter().filter_map(|&member| errors[member]);
        let share = 100.0 * found.clone().count() as f32 / members.len() as f32;
        let (photos, error) = (members.len(), mean(found));
        println!("| {group} | {photos} | {share:.1}% | {error:.4} |");
    }
}

/// Each face's mean distance from the template, in eye distances. A landmark is compared with the
/// template point that is usually nearest, less its median offset from that point.
fn template_errors(shapes: &[Shape], templates: &[&[Vec2]]) -> Vec<f32> {
    let mut errors = vec![0.0; shapes.len()];
    for landmark in inner_landmarks() {
        let offsets_from = |point: usize| -> Vec<Vec2> {
            // The template's first two points are the pupils.
            shapes
                .iter()
                .zip(templates)
                .map(|(shape, template)| {
                    (shape[landmark] - template[point]) / template[0].distance(template[1])
                })
                .collect()
        };
        let length = |offsets: &Vec<Vec2>| mean(offsets.iter().map(|offset| offset.length()));
        let offsets = (0..templates[0].len())
            .map(offsets_from)
            .min_by(|one, other| length(one).total_cmp(&length(other)))
            .unwrap_or_default();
        let median = Vec2::from([0, 1].map(|axis| {
            let values = offsets.iter().map(|offset| offset[axis]);
            values.sorted_by(f32::total_cmp).collect_vec()[offsets.len() / 2]
        }));
        errors.iter_mut().zip(offsets).for_each(|(error, offset)| {
            *error += offset.distance(median) / inner_landmarks().count() as f32
        });
    }
    errors
}

/// The mean step of the landmarks between noisy copies of a photo, in eye distances.
fn jitter(sitter: &Sitter, index: usize, fit: impl Fn(&GrayImage, &Shape) -> Shape) -> f32 {
    let rng = &mut SeededRng::new("jitter", index);
    let (clean, mut last) = (grey(sitter), sitter.shape.clone());
    let shapes = (0..NOISY_FRAMES).map(|_| {
        let mut noisy = clean.clone();
        noisy
            .iter_mut()
            .for_each(|value| *value = (f32::from(*value) + 0.5 + rng.normal(NOISE)) as u8);
        last = fit(&noisy, &last);
        last.clone()
    });
    let reference = FaceModel::shipped().aligner.reference();
    let steps = shapes.tuple_windows();
    mean(steps.map(|(one, next)| error(reference, &one, &next)))
}

fn templates(data: &Path) -> Result<BTreeMap<String, Vec<Vec2>>> {
    let rows = csv::Reader::from_path(data.join("london/templates.csv"))?
        .into_deserialize::<(String, Vec<f32>)>();
    rows.map(|row| {
        Ok(row.map(|(file, numbers)| (file, numbers.chunks(2).map(Vec2::from_slice).collect()))?)
    })
    .collect()
}

fn grey(sitter: &Sitter) -> GrayImage {
    image::imageops::grayscale(&sitter.photo)
}

fn matrix(image: &GrayImage) -> ImageMatrix {
    let pixel = |x, y| dlib_image::Rgb([image[(x, y)].0[0]; 3]);
    let (width, height) = image.dimensions();
    ImageMatrix::from_image(&dlib_image::RgbImage::from_fn(width, height, pixel))
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (count, sum) = values.fold((0, 0.0), |(count, sum), value| (count + 1, sum + value));
    sum / count as f32
}
