//! Pictures with no face in them: openly licensed wallpapers, and drawn heaps of shapes.

use std::path::Path;

use anyhow::{Result, ensure};
use glam::{Affine2, Vec2};
use image::GrayImage;
use rayon::prelude::*;

use super::canvas::{self, Canvas, nearest_on_segment, ramp};
use crate::rng::SeededRng;

const DRAWN: usize = 160;
const DRAWN_SIDE: usize = 448;
const WALLPAPER_SIDE: u32 = 1600;

/// Face-free pictures.
pub struct Clutter {
    wallpapers: Vec<GrayImage>,
    drawn: Vec<GrayImage>,
}

impl Clutter {
    pub fn load(folder: &Path) -> Result<Self> {
        let mut paths = folder
            .read_dir()?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<_>>>()?;
        ensure!(!paths.is_empty(), "{} has no wallpapers", folder.display());
        paths.sort();
        let open = |path| {
            Ok(image::open(path)?
                .thumbnail(WALLPAPER_SIDE, WALLPAPER_SIDE)
                .into_luma8())
        };
        Ok(Self {
            wallpapers: paths.par_iter().map(open).collect::<Result<_>>()?,
            drawn: (0..DRAWN)
                .into_par_iter()
                .map(|index| heap(&mut SeededRng::new("heap", index)))
                .collect(),
        })
    }

    /// A square from any of the pictures, at any angle, in which one pixel spans about `zoom` of theirs.
    pub fn cut(&self, side: usize, zoom: f32, rng: &mut SeededRng) -> Canvas {
        let images = if rng.happens(0.5) {
            &self.wallpapers
        } else {
            &self.drawn
        };
        let image = rng.pick(images);
        let size = Vec2::new(image.width() as f32, image.height() as f32);
        let zoom = (zoom * rng.scale(0.5, 2.0)).min(size.min_element() / side as f32);
        let margin = zoom * side as f32 / 2.0;
        let centre = Vec2::new(
            rng.between(margin, size.x - margin),
            rng.between(margin, size.y - margin),
        );
        let angle = rng.below(4) as f32 * std::f32::consts::FRAC_PI_2 + rng.normal(0.3);
        let to_image = Affine2::from_scale_angle_translation(Vec2::splat(zoom), angle, centre)
            * Affine2::from_translation(Vec2::splat(-(side as f32) / 2.0));
        canvas::cut(image, to_image, side)
    }
}

/// Shaded discs, boxes, strokes and rings that hide each other, with the size law of natural scenes.
/// Some heaps are mirrored about their middle, since symmetry alone must not pass for a face.
fn heap(rng: &mut SeededRng) -> GrayImage {
    let side = DRAWN_SIDE as f32;
    let mut canvas = Canvas::from_elem((DRAWN_SIDE, DRAWN_SIDE), 128.0);
    let (askew, contrast) = (rng.between(0.0, 1.0).powi(2), rng.between(20.0, 70.0));
    let mut sizes: Vec<f32> = (0..rng.scale(150.0, 2500.0) as usize)
        .map(|_| 3.0 / rng.between(0.02, 1.0))
        .collect();
    sizes.sort_by(|one, other| other.total_cmp(one));
    for size in sizes {
        let centre = Vec2::new(rng.between(0.0, side), rng.between(0.0, side));
        let axis = Vec2::from_angle(
            rng.normal(3.0 * askew) + rng.below(2) as f32 * std::f32::consts::FRAC_PI_2,
        );
        let half = Vec2::new(size * rng.scale(1.0, 2.5), size * rng.scale(0.15, 1.0));
        let (kind, softness) = (rng.below(4), rng.scale(0.6, 1.0 + size / 4.0));
        let (grey, slope) = (
            128.0 + rng.normal(contrast),
            rng.offset(0.4 * contrast / size),
        );
        canvas::paint_near(
            &mut canvas,
            [centre; 2],
            1.5 * half.x + softness,
            |at, value| {
                let at = axis.rotate(at - centre);
                let outside = match kind {
                    0 => ((at / half).length() - 1.0) * half.y,
                    1 => (at.abs() - half).max_element(),
                    2 => {
                        nearest_on_segment(at, -half.x * Vec2::X, half.x * Vec2::X)
                            .1
                            .length()
                            - 0.4 * half.y
                    }
                    _ => (((at / half).length() - 1.0) * half.y).abs() - 0.15 * half.y,
                };
                *value += ramp(softness, -softness, outside) * (grey + slope.dot(at) - *value);
            },
        );
    }
    if rng.happens(0.4) {
        let period = 2 * (20 + rng.below(50));
        canvas = Canvas::from_shape_fn(canvas.dim(), |(y, x)| {
            canvas[[
                y,
                x / period * period + (x % period).min(period - 1 - x % period),
            ]]
        });
    }
    canvas::to_image(&canvas)
}
