//! Resamples part of a picture through an affine map.
//!
//! The part is first averaged over whole-pixel boxes, so that shrinking does not alias, and then
//! read bilinearly. Beyond the picture's edge, the edge is repeated.

use std::cell::RefCell;

use glam::{Affine2, Vec2};
use itertools::izip;
use ndarray::ArrayView2;

use super::{Packing, Picture, Plane};
use crate::simd::{low_byte, vectorised};

/// The sides of box that have a loop of their own. The largest one's sum still fits 16 bits.
const BOX_SIDES: [usize; 9] = [1, 2, 3, 4, 5, 6, 8, 12, 16];
/// About this many pixels are resampled at once: enough for long loops, few enough for the first-level cache.
const BAND: usize = 768;
const FRACTION_BITS: u32 = 16;
const ONE: f32 = (1 << FRACTION_BITS) as f32;

/// The buffers that cropping reuses.
#[derive(Default)]
pub struct Cropper {
    boxes: Boxes,
    taps: Taps,
    pixels: Vec<f32>,
}

#[derive(Default)]
struct Boxes {
    column_sums: Vec<u16>,
    sums: Vec<u16>,
}

/// For a band of output rows: where each pixel lies, and the two pairs of samples around it.
#[derive(Default)]
struct Taps {
    x: Vec<i32>,
    y: Vec<i32>,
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
        let to_reduced = Affine2::from_translation(Vec2::splat(-0.5)) * region.map() * to_stored;
        let pixels = grown(&mut self.pixels, width * height);
        self.boxes.sum(&picture.luma, &region);
        vectorised!(
            self.taps
                .resample(&self.boxes.sums, &region, to_reduced, width, pixels)
        );
        ArrayView2::from_shape((height, width), pixels).expect("the buffer was sized for the crop")
    }
}

thread_local! {
    // Mapping fresh memory for each picture would cost as much as filling it.
    static SPARES: RefCell<Vec<(Boxes, Vec<u8>)>> = RefCell::default();
}

impl Picture<'_> {
    /// Runs `read` on a copy of part of the picture, averaged over boxes no wider than a crop's pixels,
    /// where `to_upright` maps a crop of `size` to that part. Upright coordinates stay as they are.
    ///
    /// Several crops of a large part cost far less from such a copy.
    pub fn reduced<T>(
        &self,
        to_upright: Affine2,
        size: Vec2,
        read: impl FnOnce(&Picture) -> T,
    ) -> T {
        /// Rows that are summed at once.
        const ROWS: usize = 16;

        let region = Region::under(&self.luma, self.to_stored * to_upright, size);
        let Region {
            side,
            width,
            height,
            ..
        } = region;
        if side == 1 {
            return read(self);
        }
        let (mut boxes, mut buffer) = SPARES.with_borrow_mut(Vec::pop).unwrap_or_default();
        let (samples, gain) = (
            grown(&mut buffer, width * height),
            1.0 / (side * side) as f32,
        );
        for (band, samples) in samples.chunks_mut(ROWS * width).enumerate() {
            let band = Region {
                top: region.top + band * ROWS,
                height: samples.len() / width,
                ..region
            };
            boxes.sum(&self.luma, &band);
            vectorised!({
                for (samples, sums) in samples.chunks_mut(width).zip(boxes.sums.chunks(width + 1)) {
                    for (sample, &sum) in samples.iter_mut().zip(sums) {
                        *sample = low_byte(gain * f32::from(sum));
                    }
                }
            });
        }
        let result = read(&Picture {
            luma: Plane::new(samples, [width, height], width, Packing::BYTES)
                .expect("the buffer was sized for the plane"),
            to_stored: region.map() * self.to_stored,
            ..*self
        });
        SPARES.with_borrow_mut(|spares| spares.push((boxes, buffer)));
        result
    }
}

/// The first `length` values. The buffer never shrinks, since growing it again would clear it.
fn grown<T: Copy + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    buffer.resize(buffer.len().max(length), T::default());
    &mut buffer[..length]
}

impl Boxes {
    /// Sums the region's boxes. A spare column and row keep bilinear taps of weight zero in bounds.
    fn sum(&mut self, plane: &Plane, region: &Region) {
        vectorised!(self.sum_rows(plane, region));
    }

    #[inline(always)]
    fn sum_rows(&mut self, plane: &Plane, region: &Region) {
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
        for (y, reduced) in grown(&mut self.sums, (width + 1) * (height + 1))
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
}

impl Taps {
    #[inline(always)]
    fn resample(
        &mut self,
        sums: &[u16],
        region: &Region,
        to_reduced: Affine2,
        width: usize,
        pixels: &mut [f32],
    ) {
        let stride = region.width + 1;
        let last = [region.width, region.height].map(|side| (side as i32 - 1) << FRACTION_BITS);
        let step = (to_reduced.matrix2.x_axis * ONE).round().as_ivec2();
        let gain = 1.0 / (region.side * region.side) as f32;
        let bytes: &[u8] = bytemuck::cast_slice(sums);
        let lower = 2 * stride as u32 as usize;
        let rows = BAND.div_ceil(width);
        for (band, pixels) in pixels.chunks_mut(rows * width).enumerate() {
            let Taps {
                x,
                y,
                index,
                above,
                below,
            } = self.sized(pixels.len());
            for (row, x, y) in izip!(band * rows.., x.chunks_mut(width), y.chunks_mut(width)) {
                let start = to_reduced.transform_point2(Vec2::new(0.5, row as f32 + 0.5));
                let mut at = (start * ONE).as_ivec2();
                for (x, y) in x.iter_mut().zip(y) {
                    (*x, *y) = (at.x, at.y);
                    at = at.wrapping_add(step);
                }
            }
            for (x, y, index) in izip!(&mut *x, &mut *y, &mut *index) {
                (*x, *y) = ((*x).max(0).min(last[0]), (*y).max(0).min(last[1]));
                *index = 2
                    * ((*y >> FRACTION_BITS) as u32 * stride as u32 + (*x >> FRACTION_BITS) as u32);
            }
            // The one loop that cannot be vectorised, so it is unrolled.
            let fours = izip!(
                index.as_chunks::<4>().0,
                above.as_chunks_mut::<4>().0,
                below.as_chunks_mut::<4>().0
            );
            for (index, above, below) in fours {
                for (&index, above, below) in izip!(index, above, below) {
                    let around = &bytes[index as usize..index as usize + lower + 4];
                    (*above, *below) = (pair(around, 0), pair(around, lower));
                }
            }
            for (pixel, &x, &y, &above, &below) in izip!(pixels, &*x, &*y, &*above, &*below) {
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

    /// Makes room for `pixels`, and for the rest of the last unrolled step.
    fn sized(&mut self, pixels: usize) -> &mut Self {
        let length = pixels.next_multiple_of(4);
        for positions in [&mut self.x, &mut self.y] {
            positions.resize(length, 0);
        }
        for samples in [&mut self.index, &mut self.above, &mut self.below] {
            samples.resize(length, 0);
        }
        self
    }
}

impl Region {
    /// The map from the plane's coordinates to those of the boxes.
    fn map(&self) -> Affine2 {
        Affine2::from_translation(-Vec2::new(self.left as f32, self.top as f32))
            * Affine2::from_scale(Vec2::splat(1.0 / self.side as f32))
    }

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
    use crate::image::Orientation;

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
        fn a_reduced_part_keeps_its_coordinates(shrink in 1f32..5.0, quarter_turns in 0u8..4, mirrored: bool) {
            let image = GrayImage::from_fn(128, 117, |x, y| Luma([(x + y) as u8]));
            let picture = Picture::from_gray(&image).unwrap().shown_as(Orientation { mirrored, quarter_turns }, 1.0);
            let from = |corner: f32, scale: f32| Affine2::from_scale_angle_translation(Vec2::splat(scale), 0.0, Vec2::splat(corner));
            let crop = |picture: &Picture| Cropper::default().crop(picture, from(40.0, 5.3), [7, 7]).to_owned();
            let apart = crop(&picture) - picture.reduced(from(25.0, shrink), Vec2::splat(70.0 / shrink), crop);
            prop_assert!(apart.iter().all(|apart| apart.abs() < 0.01), "{apart}");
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
