//! Draws the sample clip: the average of 40 London faces, which is no real person, breaking into a smile.

use std::path::Path;

use anyhow::Result;
use facstream_core::face::model::FaceModel;
use facstream_core::shape::{LANDMARKS, Shape};
use glam::{Affine2, Vec2, Vec3};
use image::{Rgb, RgbImage};
use itertools::Itertools;
use rayon::prelude::*;

use crate::augment::canvas::ramp;
use crate::london::{self, Sitter};

const SIZE: [u32; 2] = [480, 360];
const UNIT: f32 = 62.0;
/// Those with the broadest smiles are averaged.
const SITTERS: usize = 40;
const FRAMES: usize = 120;
const RATE: f32 = 30.0;

/// Writes the frames as numbered PNG files.
pub fn draw(work: &Path, out: &Path) -> Result<()> {
    let pairs = london::load(work, "neutral")?
        .into_iter()
        .zip(london::load(work, "smiling")?);
    let widening = |(neutral, smiling): &(Sitter, Sitter)| {
        mouth_width(&smiling.shape) - mouth_width(&neutral.shape)
    };
    let (neutral, smiling): (Vec<_>, Vec<_>) = pairs
        .k_largest_by(SITTERS, |one, other| {
            widening(one).total_cmp(&widening(other))
        })
        .unzip();
    let [neutral, smiling] = [average(&neutral), average(&smiling)];
    std::fs::create_dir_all(out)?;
    (0..FRAMES).into_par_iter().try_for_each(|frame| {
        let time = frame as f32 / RATE;
        let smile = ramp(1.2, 1.7, time) * ramp(3.2, 2.7, time);
        let sway = Affine2::from_angle_translation(
            0.02 * (1.7 * time).sin(),
            Vec2::new(6.0 * (1.1 * time).sin(), -4.0 * smile),
        );
        let shape = Shape(std::array::from_fn(|landmark| {
            neutral.shape[landmark].lerp(smiling.shape[landmark], smile)
        }))
        .transformed(sway);
        let image = blended(&[(&neutral, 1.0 - smile), (&smiling, smile)], &shape);
        Ok(image.save(out.join(format!("{frame:03}.png")))?)
    })
}

fn mouth_width(shape: &Shape) -> f32 {
    shape[48].distance(shape[54]) / shape.eye_distance()
}

fn average(sitters: &[Sitter]) -> Sitter {
    let centre = Vec2::new(SIZE[0] as f32 / 2.0, SIZE[1] as f32 * 0.58);
    let placed = FaceModel::shipped().aligner.reference().transformed(
        Affine2::from_scale_angle_translation(Vec2::splat(UNIT), 0.0, centre),
    );
    let share = 1.0 / sitters.len() as f32;
    let mut shape = Shape([Vec2::ZERO; LANDMARKS]);
    for sitter in sitters {
        let own = &sitter.shape;
        let registered = own.transformed(own.similarity_to(&placed));
        shape = Shape(std::array::from_fn(|at| shape[at] + share * registered[at]));
    }
    let parts: Vec<_> = sitters.iter().map(|sitter| (sitter, share)).collect();
    Sitter {
        file: String::new(),
        photo: blended(&parts, &shape),
        shape,
    }
}

/// The weighted mean of photos, each warped to `shape` by inverse-distance weighting.
fn blended(parts: &[(&Sitter, f32)], shape: &Shape) -> RgbImage {
    let maps: Vec<Affine2> = parts
        .iter()
        .map(|(sitter, _)| shape.similarity_to(&sitter.shape))
        .collect();
    RgbImage::from_fn(SIZE[0], SIZE[1], |x, y| {
        let at = Vec2::new(x as f32, y as f32) + 0.5;
        let weights = shape.map(|point| 1.0 / (point.distance_squared(at) + 4.0).powi(2));
        // Far from the face, the warp fades to nothing.
        let total = weights.iter().sum::<f32>() + 1e-6;
        let colour = parts.iter().zip(&maps).map(|(&(sitter, share), map)| {
            let pull = (0..LANDMARKS).map(|landmark| {
                weights[landmark] * (sitter.shape[landmark] - map.transform_point2(shape[landmark]))
            });
            let last = Vec2::new(sitter.photo.width() as f32, sitter.photo.height() as f32) - 1.0;
            let source = (map.transform_point2(at) + pull.sum::<Vec2>() / total - 0.5)
                .clamp(Vec2::ZERO, last);
            let pixel = image::imageops::interpolate_bilinear(&sitter.photo, source.x, source.y)
                .expect("it was clamped to the photo");
            share * Vec3::from(pixel.0.map(f32::from))
        });
        Rgb((colour.sum::<Vec3>() + 0.5)
            .to_array()
            .map(|value| value as u8))
    })
}
