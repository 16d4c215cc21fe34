//! Shows a portrait as a camera might: another size, background, light, focus and compression.

use facstream_core::face::pose::Pose;
use facstream_core::shape::Shape;
use glam::{Affine2, UVec2, Vec2};
use image::GrayImage;
use image::codecs::jpeg::JpegEncoder;
use rand::Rng;

use super::canvas::{self, Canvas, ramp};
use super::clutter::Clutter;
use super::cover::cover;
use crate::fairface::{Portrait, renumbered};
use crate::rng::SeededRng;

/// A scene's side in face units; every crop of the tracker fits.
const SIDE: f32 = 4.0;

/// What scenes are made with.
pub struct Augmenter {
    pub reference: Shape,
    pub clutter: Clutter,
}

/// The choices that a caller makes; the rest is chance.
#[derive(Clone, Copy, Default)]
pub struct Take {
    pub mirrored: bool,
    pub occluded: bool,
}

impl Augmenter {
    /// The scene, and the share of its inner landmarks that are hidden.
    pub fn film(&self, portrait: &Portrait, take: Take, rng: &mut SeededRng) -> (Portrait, f32) {
        let unit = if rng.happens(0.22) {
            rng.scale(15.0, 26.0)
        } else {
            rng.scale(26.0, 80.0)
        };
        let side = (SIDE * unit) as usize;
        let from_face = self.reference.similarity_to(&portrait.shape);
        let (stretch, turn) = (rng.normal(0.025).exp(), rng.normal(0.1));
        let flip = if take.mirrored { -1.0 } else { 1.0 };
        let to_scene = Affine2::from_angle_translation(turn, side as f32 * Vec2::new(0.5, 0.47))
            * Affine2::from_scale(unit * Vec2::new(flip * stretch, 1.0 / stretch))
            * from_face.inverse();
        let mut canvas = canvas::cut(&portrait.image, to_scene.inverse(), side);
        self.hide_edge(&mut canvas, portrait, to_scene.inverse(), rng);

        let upright = portrait.pose.turned(-from_face.matrix2.x_axis.to_angle());
        let pose = Pose {
            yaw: flip * upright.yaw,
            roll: flip * upright.roll,
            ..upright
        }
        .turned(turn);
        let moved = portrait.shape.transformed(to_scene);
        let shape = if take.mirrored {
            renumbered(&moved)
        } else {
            moved
        };
        let hidden = if take.occluded {
            cover(&mut canvas, &shape, &self.clutter, rng)
        } else {
            0.0
        };
        relight(&mut canvas, rng);
        let image = record(canvas, unit / 40.0, rng);
        (Portrait { image, shape, pose }, hidden)
    }

    /// FairFace's tight crops put the photo's edge at a fixed place, which a regressor would learn.
    /// So clutter replaces what lies beyond the edge, or beyond an oval a little wider than the face.
    fn hide_edge(
        &self,
        canvas: &mut Canvas,
        portrait: &Portrait,
        to_photo: Affine2,
        rng: &mut SeededRng,
    ) {
        if rng.happens(0.25) {
            return;
        }
        let background = self.clutter.cut(canvas.nrows(), 1.0, rng);
        let half = UVec2::from(portrait.image.dimensions()).as_vec2() / 2.0;
        let face = portrait.shape.bounds();
        let centre = face.centre() + Vec2::new(rng.normal(0.03), -0.1) * face.size();
        let radii = face.size() * Vec2::new(rng.between(0.62, 0.95), rng.between(0.68, 1.0));
        let (softness, beyond) = (rng.scale(0.02, 0.2), rng.between(0.0, 0.35));
        let (grey, gain) = (rng.between(20.0, 220.0), rng.between(0.0, 1.0));
        canvas::paint(canvas, |at, value| {
            let source = to_photo.transform_point2(at);
            let outside = (((source - centre) / radii).length() - 1.0)
                .max((source / half - 1.0).abs().max_element() - 1.0 - beyond);
            *value += ramp(0.0, softness, outside)
                * (grey + gain * (background[[at.y as usize, at.x as usize]] - grey) - *value);
        });
    }
}

/// Light from one side, and sometimes a cast shadow.
fn relight(canvas: &mut Canvas, rng: &mut SeededRng) {
    let side = canvas.nrows() as f32;
    let slope = rng.offset(0.35 / side);
    let normal = rng.direction() / side;
    let edge = rng.normal(0.12);
    let softness = rng.scale(0.02, 0.2);
    let shadow = if rng.happens(0.25) {
        rng.between(0.1, 0.6)
    } else {
        0.0
    };
    canvas::paint(canvas, |at, value| {
        let at = at - side / 2.0;
        *value *= (1.0 + slope.dot(at)).max(0.2)
            * (1.0 - shadow * ramp(-softness, softness, normal.dot(at) - edge));
    });
}

/// Focus, exposure, noise and compression. Blur grows with `scale`.
pub fn record(mut canvas: Canvas, scale: f32, rng: &mut SeededRng) -> GrayImage {
    match rng.below(10) {
        // Most of FairFace is blurrier than what cameras give.
        0..4 => {
            let soft = canvas::blurred(&canvas, Vec2::splat(rng.between(0.6, 1.5)));
            let gain = rng.between(0.4, 2.0);
            canvas.zip_mut_with(&soft, |value, soft| *value += gain * (*value - soft));
        }
        4..6 => {
            let sigma = Vec2::new(rng.scale(0.4, 1.6), rng.scale(0.4, 1.3)) * scale;
            canvas = canvas::blurred(&canvas, sigma);
        }
        _ => {}
    }
    let gamma = rng.normal(0.25).exp();
    let gain = if rng.happens(0.15) {
        rng.scale(0.12, 0.6)
    } else {
        rng.between(0.7, 1.2)
    };
    let black = rng.between(0.0, 25.0);
    let response: Vec<f32> = (0..=1024)
        .map(|step| black + 255.0 * gain * (step as f32 / 1024.0).powf(gamma))
        .collect();
    let noise = if rng.happens(0.5) {
        rng.scale(0.7, 7.0) * gain.sqrt()
    } else {
        0.0
    };
    canvas.mapv_inplace(|value| response[((value * 4.0) as usize).min(1024)] + noise * grain(rng));
    let image = canvas::to_image(&canvas);
    if rng.happens(0.75) {
        return image;
    }
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, rng.between(25.0, 85.0) as u8)
        .encode_image(&image)
        .expect("memory takes any JPEG");
    image::load_from_memory(&jpeg)
        .expect("our own JPEG decodes")
        .into_luma8()
}

/// Noise of unit deviation. The sum of four bytes is near enough to Gaussian, and far cheaper.
pub fn grain(rng: &mut SeededRng) -> f32 {
    let bytes = rng.0.next_u32().to_le_bytes().map(u32::from);
    (bytes.iter().sum::<u32>() as f32 - 510.0) / 148.0
}
