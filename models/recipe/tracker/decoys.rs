//! Pictures that hold no upright face, for teaching what a face is not.

use std::f32::consts::PI;

use glam::{Affine2, Vec2};
use image::GrayImage;

use crate::augment::canvas::{self, ramp};
use crate::augment::scene::{Augmenter, record};
use crate::face_pool::FacePool;
use crate::rng::SeededRng;

/// A decoy's side in pixels.
pub const SIDE: usize = 320;

/// Clutter, in half the cases with pieces of people on it: hair, ears and upturned faces.
pub fn decoy(augmenter: &Augmenter, pool: &FacePool, rng: &mut SeededRng) -> GrayImage {
    let mut canvas = augmenter.clutter.cut(SIDE, 1.0, rng);
    for _ in 0..*rng.pick(&[0, 6]) {
        let photo = &rng.pick(pool.photos).portrait.image;
        let centre = Vec2::new(rng.between(0.0, SIDE as f32), rng.between(0.0, SIDE as f32));
        let half = Vec2::splat(photo.width() as f32 / 2.0);
        // Near its own way up, only a piece too small to be a face is taken.
        let (angle, source, radius, zoom) = if rng.happens(0.5) {
            (
                PI + rng.between(-1.6, 1.6),
                half,
                0.95 * half.x,
                rng.scale(0.9, 3.0),
            )
        } else {
            (
                rng.normal(0.3),
                half + rng.direction() * half * rng.between(0.3, 0.7),
                0.36 * half.x,
                rng.scale(0.3, 1.2),
            )
        };
        let to_photo = Affine2::from_scale_angle_translation(Vec2::splat(zoom), angle, source)
            * Affine2::from_translation(-centre);
        canvas::paint_near(&mut canvas, [centre; 2], radius / zoom, |at, value| {
            let piece = canvas::grey(photo, to_photo.transform_point2(at));
            *value += ramp(radius, 0.85 * radius, at.distance(centre) * zoom) * (piece - *value);
        });
    }
    record(canvas, 1.0, rng)
}

/// A size of face to look for in a decoy, as a map from face units to its pixels.
pub fn basis(rng: &mut SeededRng) -> Affine2 {
    Affine2::from_scale(Vec2::splat(rng.scale(14.0, 48.0)))
}
