//! Resamples part of a picture through an affine map.
//!
//! The part is first averaged over whole-pixel boxes, so that shrinking does not alias, and then
//! read bilinearly. Beyond the picture's edge, the edge is repeated.

use glam::{Affine2, Vec2};
use itertools::izip;
use ndarray::ArrayView2;

use super::{Picture, Plane};
use crate::simd::vectorised;

/// The sides of box that have a loop of their own. The largest one's sum still fits 16 bits.
const BOX_SIDES: [usize; 9] = [1, 2, 3, 4, 5, 6, 8, 12, 16];
const FRACTION_BITS: u32 = 16;
const ONE: f32 = (1 << FRACTION_BITS) as f32;

/// The buffers that cropping reuses.
#[derive(Default)]
pub struct Cropper {
    column_sums: Vec<u16>,
    reduced: Vec<u16>,
    taps: Taps,
    pixels: Vec<f32>,
}

/// For one output row: where each pixel lies, and the two pairs of samples around it.
#[derive(Default)]
struct Taps {
    index: Vec<u32>,
    above: Vec<u32>,
    below: Vec<u32>,
}

/// The boxes that were summed, counted from the plane's corner.
struct Region {
    side: usize,
    left: usize,
    top: usize,
    width: usize,
    height: usize,
}

impl Cropper {
    /// Returns rows of grey levels, 0 to 255. `to_upright` maps the crop's coordinates to the picture's.
    pub fn crop(
        &mut self,
        picture: &Picture,
        to_upright: Affine2,
        [width, height]: [usize; 2],
    ) -> ArrayView2<'_, f32> {
        let to_stored = picture.to_stored * to_upright;
        let region = Region::under(
            &picture.luma,
            to_stored,
            Vec2::new(width as f32, height as f32),
        );
        let corner = Vec2::new(region.left as f32, region.top as f32);
        let to_reduced = Affine2::from_translation(-corner - 0.5)
            * Affine2::from_scale(Vec2::splat(1.0 / region.side as f32))
            * to_stored;
        self.pixels.resize(width * height, 0.0);
        vectorised!({
            self.reduce(&picture.luma, &region);
            self.resample(&region, to_reduced, width);
        });
        ArrayView2::from_shape((height, width), &self.pixels)
            .expect("the buffer was sized for the crop")
    }

    /// Sums the region's boxes. A spare column and row keep bilinear taps of weight zero in bounds.
    #[inline(always)]
    fn reduce(&mut self, plane: &Plane, region: &Region) {
        let &Region {
            side,
            left,
            top,
            width,
            height,
        } = region;
        plane.fetch(
            left * side..(left + width) * side,
            top * side..(top + height) * side,
        );
        self.column_sums.resize(width * side, 0);
        self.reduced.resize((width + 1) * (height + 1), 0);
        for (y, reduced) in self
            .reduced
            .chunks_exact_mut(width + 1)
            .take(height)
            .enumerate()
        {
            let reduced = &mut reduced[..width];
            if side == 1 {
                plane.sum_columns(left, top + y..top + y + 1, reduced);
                continue;
            }
            plane.sum_columns(
                left * side,
                (top + y) * side..(top + y + 1) * side,
                &mut self.column_sums,
            );
            match side {
                2 => sum_runs::<2>(&self.column_sums, reduced),
                3 => sum_runs::<3>(&self.column_sums, reduced),
                4 => sum_runs::<4>(&self.column_sums, reduced),
                5 => sum_runs::<5>(&self.column_sums, reduced),
                6 => sum_runs::<6>(&self.column_sums, reduced),
                8 => sum_runs::<8>(&self.column_sums, reduced),
                12 => sum_runs::<12>(&self.column_sums, reduced),
                _ => sum_runs::<16>(&self.column_sums, reduced),
            }
        }
    }

    #[inline(always)]
    fn resample(&mut self, region: &Region, to_reduced: Affine2, width: usize) {
        let stride = region.width + 1;
        let last = [region.width, region.height].map(|side| (side as i32 - 1) << FRACTION_BITS);
        let step = (to_reduced.matrix2.x_axis * ONE).round().as_ivec2();
        let gain = 1.0 / (region.side * region.side) as f32;
        let bytes: &[u8] = bytemuck::cast_slice(&self.reduced);
        let (lower, last_tap) = (2 * stride, bytes.len() - 2 * stride - 4);
        let Taps {
            index,
            above,
            below,
        } = &mut self.taps;
        for taps in [&mut *index, &mut *above, &mut *below] {
            taps.resize(width, 0);
        }
        for (row, pixels) in self.pixels.chunks_exact_mut(width).enumerate() {
            let start =
                (to_reduced.transform_point2(Vec2::new(0.5, row as f32 + 0.5)) * ONE).as_ivec2();
            let along = |start: i32, step: i32, last: i32, column: usize| {
                start
                    .wrapping_add(step.wrapping_mul(column as i32))
                    .max(0)
                    .min(last)
            };
            let position = |column| {
                (
                    along(start.x, step.x, last[0], column),
                    along(start.y, step.y, last[1], column),
                )
            };
            for (column, index) in index.iter_mut().enumerate() {
                let (x, y) = position(column);
                *index =
                    2 * ((y >> FRACTION_BITS) as u32 * stride as u32 + (x >> FRACTION_BITS) as u32);
            }
            for (&index, above, below) in izip!(&*index, &mut *above, &mut *below) {
                // The minimum changes nothing, but spares the bounds checks.
                let around = &bytes[(index as usize).min(last_tap)..][..lower + 4];
                (*above, *below) = (pair(around, 0), pair(around, lower));
            }
            for (column, (pixel, &above, &below)) in izip!(pixels, &*above, &*below).enumerate() {
                let (x, y) = position(column);
                let fraction = |fixed: i32| (fixed & 0xffff) as f32 * (1.0 / ONE);
                let across = |pair: u32| {
                    lerp(
                        (pair & 0xffff) as i32 as f32,
                        (pair >> 16) as i32 as f32,
                        fraction(x),
                    )
                };
                *pixel = gain * lerp(across(above), across(below), fraction(y));
            }
        }
    }
}

impl Region {
    /// The boxes that a crop of `size` reads; at least one, even if the crop misses the plane.
    fn under(plane: &Plane, to_stored: Affine2, size: Vec2) -> Self {
        let shrink = to_stored.matrix2.determinant().abs().sqrt();
        let most = ((shrink + 0.2) as usize).min(plane.width).min(plane.height);
        let side = BOX_SIDES
            .into_iter()
            .rfind(|&side| side <= most)
            .unwrap_or(1);
        let corners = [Vec2::ZERO, size * Vec2::X, size * Vec2::Y, size]
            .map(|corner| to_stored.transform_point2(corner) / side as f32);
        let low = corners.into_iter().fold(Vec2::INFINITY, Vec2::min) - 1.0;
        let high = corners.into_iter().fold(Vec2::NEG_INFINITY, Vec2::max) + 2.0;
        let span = |low: f32, high: f32, pixels: usize| {
            let first = (low as usize).min(pixels / side - 1);
            (
                first,
                (high as usize).clamp(first + 1, pixels / side) - first,
            )
        };
        let ((left, width), (top, height)) = (
            span(low.x, high.x, plane.width),
            span(low.y, high.y, plane.height),
        );
        Self {
            side,
            left,
            top,
            width,
            height,
        }
    }
}

#[inline(always)]
fn sum_runs<const RUN: usize>(values: &[u16], sums: &mut [u16]) {
    for (sum, run) in sums.iter_mut().zip(values.as_chunks::<RUN>().0) {
        *sum = run.iter().sum();
    }
}

/// Two neighbouring samples in one load, the left one in the low half.
#[inline(always)]
fn pair(bytes: &[u8], at: usize) -> u32 {
    let [left, right] = bytemuck::pod_read_unaligned::<[u16; 2]>(&bytes[at..at + 4]);
    u32::from(left) | u32::from(right) << 16
}

#[inline(always)]
fn lerp(from: f32, to: f32, share: f32) -> f32 {
    from + (to - from) * share
}

#[cfg(test)]
mod tests {
    use image::{GrayImage, Luma};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        /// Averaging and interpolation both keep a ramp, so any error is one of geometry.
        #[test]
        fn a_ramp_is_kept_at_any_scale_and_angle(scale in 0.3f32..7.0, angle in -3.2f32..3.2) {
            let image = GrayImage::from_fn(128, 127, |x, y| Luma([(x + y) as u8]));
            let map = Affine2::from_scale_angle_translation(Vec2::splat(scale), angle, Vec2::splat(64.0))
                * Affine2::from_translation(Vec2::splat(-4.5));
            let mut cropper = Cropper::default();
            let crop = cropper.crop(&Picture::from_gray(&image).unwrap(), map, [9, 9]);
            for ((y, x), value) in crop.indexed_iter() {
                let at = map.transform_point2(Vec2::new(x as f32, y as f32) + 0.5) - 0.5;
                prop_assert!((value - at.element_sum()).abs() < 0.01);
            }
        }

        #[test]
        fn a_flat_picture_stays_flat_under_any_map(map in any::<[f32; 6]>(), width in 1u32..40, height in 1u32..40) {
            let image = GrayImage::from_pixel(width, height, Luma([200]));
            let mut cropper = Cropper::default();
            let crop = cropper.crop(&Picture::from_gray(&image).unwrap(), Affine2::from_cols_array(&map), [5, 4]);
            prop_assert!(crop.iter().all(|value| (value - 200.0).abs() < 0.01));
        }
    }
}
