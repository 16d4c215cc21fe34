//! Pictures that hold no upright face, for teaching what a face is not.

use std::f32::consts::PI;

use glam::{Affine2, Vec2};
use image::GrayImage;

use crate::cast::Cast;
use crate::chance::Chance;
use crate::studio::canvas::{self, ramp};
use crate::studio::scene::{Studio, record};

/// A decoy's side in pixels.
pub const SIDE: usize = 320;

/// Clutter, in half the cases with pieces of people on it: hair, ears and upturned faces.
pub fn decoy(studio: &Studio, cast: &Cast, chance: &mut Chance) -> GrayImage {
    let mut canvas = studio.clutter.cut(SIDE, 1.0, chance);
    for _ in 0..*chance.pick(&[0, 6]) {
        let photo = &chance.pick(cast.photos).portrait.image;
        let centre = Vec2::new(
            chance.between(0.0, SIDE as f32),
            chance.between(0.0, SIDE as f32),
        );
        let half = Vec2::splat(photo.width() as f32 / 2.0);
        // Near its own way up, only a piece too small to be a face is taken.
        let (angle, source, radius, zoom) = if chance.happens(0.5) {
            (
                PI + chance.between(-1.6, 1.6),
                half,
                0.95 * half.x,
                chance.scale(0.9, 3.0),
            )
        } else {
            (
                chance.normal(0.3),
                half + chance.direction() * half * chance.between(0.3, 0.7),
                0.36 * half.x,
                chance.scale(0.3, 1.2),
            )
        };
        let to_photo = Affine2::from_scale_angle_translation(Vec2::splat(zoom), angle, source)
            * Affine2::from_translation(-centre);
        canvas::paint_near(&mut canvas, [centre; 2], radius / zoom, |at, value| {
            let piece = canvas::grey(photo, to_photo.transform_point2(at));
            *value += ramp(radius, 0.85 * radius, at.distance(centre) * zoom) * (piece - *value);
        });
    }
    record(canvas, 1.0, chance)
}

/// A size of face to look for in a decoy, as a map from face units to its pixels.
pub fn basis(chance: &mut Chance) -> Affine2 {
    Affine2::from_scale(Vec2::splat(chance.scale(14.0, 48.0)))
}
