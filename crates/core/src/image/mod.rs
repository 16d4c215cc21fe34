//! A borrowed picture, read where the decoder left it.
//!
//! # Method
//!
//! Rotation, mirroring and non-square pixels are never applied to the whole picture. They are part
//! of the map from upright coordinates to stored ones, which a [`Cropper`] follows: it averages
//! over whole-pixel boxes, so that shrinking does not alias, and then reads bilinearly.
//!
//! # Conventions
//!
//! Pixels that are not square stretch or shrink the stored rows; the number of rows stays.
//! Beyond the picture's edge, the edge is repeated.
//!
//! # Limits
//!
//! A side has at most [`MAX_SIDE`] pixels. Deeper samples are read at eight bits, and interlaced
//! fields are not separated.

mod crop;

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
pub use crop::Cropper;
use glam::{Affine2, Vec2};

/// The longest side of a picture that is analysed. 8K video and 200-megapixel photos fit.
pub const MAX_SIDE: usize = 16_384;

/// Samples that are summed at once.
const RUN: usize = 32;

/// A picture with its time, which the tracker may keep for a while.
pub trait Frame {
    fn picture(&self) -> Picture<'_>;
    /// Times must increase from frame to frame.
    fn time(&self) -> Duration;
}

impl<F: Frame> Frame for std::sync::Arc<F> {
    fn picture(&self) -> Picture<'_> {
        self.as_ref().picture()
    }

    fn time(&self) -> Duration {
        self.as_ref().time()
    }
}

/// Whether the file's name says that it is a JPEG, PNG, WebP, BMP, TIFF or PNM picture.
pub fn is_still(path: &Path) -> bool {
    use image::ImageFormat::{self, Bmp, Jpeg, Png, Pnm, Tiff, WebP};
    matches!(
        ImageFormat::from_path(path),
        Ok(Jpeg | Png | Pnm | WebP | Bmp | Tiff)
    )
}

/// How samples lie in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    /// Bytes from one sample to the next.
    pub step: usize,
    /// For little-endian 16-bit samples, the right shift that leaves their top eight bits.
    pub wide_shift: Option<u32>,
}

impl Packing {
    /// One byte after another.
    pub const BYTES: Self = Self {
        step: 1,
        wide_shift: None,
    };
}

/// One component of a picture.
#[derive(Clone, Copy, Debug)]
pub struct Plane<'a> {
    data: &'a [u8],
    width: usize,
    height: usize,
    stride: usize,
    packing: Packing,
}

impl<'a> Plane<'a> {
    /// Borrows `height` rows that start `stride` bytes apart.
    ///
    /// Fails if the plane is empty, larger than [`MAX_SIDE`] or longer than `data`.
    pub fn new(
        data: &'a [u8],
        [width, height]: [usize; 2],
        stride: usize,
        packing: Packing,
    ) -> Result<Self> {
        check_size(width, height)?;
        let sample = if packing.wide_shift.is_some() { 2 } else { 1 };
        let needed = (height - 1) * stride + (width - 1) * packing.step + sample;
        ensure!(
            data.len() >= needed,
            "a {width}x{height} picture needs {needed} bytes, but has {}",
            data.len()
        );
        Ok(Self {
            data,
            width,
            height,
            stride,
            packing,
        })
    }

    fn size(&self) -> Vec2 {
        Vec2::new(self.width as f32, self.height as f32)
    }

    #[inline(always)]
    fn sample(&self, x: usize, y: usize) -> u8 {
        let at = y * self.stride + x * self.packing.step;
        match self.packing.wide_shift {
            None => self.data[at],
            Some(shift) => (u16::from_le_bytes([self.data[at], self.data[at + 1]]) >> shift) as u8,
        }
    }

    /// The sample nearest to a position.
    fn sample_at(&self, at: Vec2) -> u8 {
        self.sample(
            (at.x as usize).min(self.width - 1),
            (at.y as usize).min(self.height - 1),
        )
    }

    /// Brings part of the plane into the cache. A frame is cold when it arrives, and this tight loop
    /// has far more loads in flight than the one that sums them.
    #[inline(always)]
    fn fetch(&self, columns: Range<usize>, rows: Range<usize>) {
        const CACHE_LINE: usize = 64;
        let (first, last) = (
            columns.start * self.packing.step,
            (columns.end - 1) * self.packing.step,
        );
        let mut seen = 0;
        for y in rows {
            let row = &self.data[y * self.stride..][first..=last];
            seen ^= row
                .iter()
                .step_by(CACHE_LINE)
                .fold(row[row.len() - 1], |seen, sample| seen ^ sample);
        }
        std::hint::black_box(seen);
    }

    /// Sets `sums` to the sums of the columns from `x` on, over `rows`.
    #[inline(always)]
    fn sum_columns(&self, x: usize, rows: Range<usize>, sums: &mut [u16]) {
        match (self.packing.step, self.packing.wide_shift) {
            (1, None) if sums.len() >= RUN => {
                self.sum_runs(x, rows, sums, |[sample]| sample.into())
            }
            (2, Some(shift)) if sums.len() >= RUN => self.sum_runs(x, rows, sums, |sample| {
                (u16::from_le_bytes(sample) >> shift) & 0xff
            }),
            _ => {
                for (offset, sum) in sums.iter_mut().enumerate() {
                    *sum = rows
                        .clone()
                        .map(|y| u16::from(self.sample(x + offset, y)))
                        .sum();
                }
            }
        }
    }

    /// Sums [`RUN`] columns at a time, in a register. The last run overlaps the one before it.
    #[inline(always)]
    fn sum_runs<const BYTES: usize>(
        &self,
        x: usize,
        rows: Range<usize>,
        sums: &mut [u16],
        read: impl Fn([u8; BYTES]) -> u16,
    ) {
        for run in 0..sums.len().div_ceil(RUN) {
            let start = (run * RUN).min(sums.len() - RUN);
            let mut total = [0; RUN];
            for y in rows.clone() {
                let samples = &self.data[y * self.stride + (x + start) * BYTES..][..RUN * BYTES];
                for (total, &sample) in total.iter_mut().zip(samples.as_chunks().0) {
                    *total += read(sample);
                }
            }
            sums[start..start + RUN].copy_from_slice(&total);
        }
    }
}

/// Refuses a picture that is empty or larger than [`MAX_SIDE`].
pub fn check_size(width: usize, height: usize) -> Result<()> {
    ensure!(width > 0 && height > 0, "the picture is empty");
    ensure!(
        width.max(height) <= MAX_SIDE,
        "the picture is {width}x{height}; the limit is {MAX_SIDE} pixels a side"
    );
    Ok(())
}

/// What a player does to the stored pixels: first a left-right mirror, then clockwise turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Orientation {
    pub mirrored: bool,
    pub quarter_turns: u8,
}

/// Luma, perhaps with chroma, and how to set it upright.
#[derive(Clone, Copy, Debug)]
pub struct Picture<'a> {
    luma: Plane<'a>,
    chroma: Option<[Plane<'a>; 2]>,
    size: Vec2,
    to_stored: Affine2,
    /// Maps upright coordinates to shares of the stored width and height.
    to_share: Affine2,
}

impl<'a> Picture<'a> {
    /// An upright picture with square pixels and no colour.
    pub fn new(luma: Plane<'a>) -> Self {
        Self {
            luma,
            chroma: None,
            size: luma.size(),
            to_stored: Affine2::IDENTITY,
            to_share: Affine2::from_scale(luma.size().recip()),
        }
    }

    /// Borrows a grey image. Fails as [`Plane::new`] does.
    pub fn from_gray(image: &'a image::GrayImage) -> Result<Self> {
        let size = [image.width() as usize, image.height() as usize];
        Plane::new(image, size, size[0], Packing::BYTES).map(Self::new)
    }

    /// Adds the Cb and Cr planes, which help to tell people apart.
    pub fn with_chroma(self, chroma: [Plane<'a>; 2]) -> Self {
        Self {
            chroma: Some(chroma),
            ..self
        }
    }

    /// Sets how the picture is shown. `pixel_aspect` is a stored pixel's width over its height.
    pub fn shown_as(self, orientation: Orientation, pixel_aspect: f32) -> Self {
        let stretch = Vec2::new(pixel_aspect, 1.0);
        let mut size = self.luma.size() * stretch;
        let mut to_upright = Affine2::from_scale(stretch);
        if orientation.mirrored {
            to_upright = Affine2::from_cols(Vec2::NEG_X, Vec2::Y, size.x * Vec2::X) * to_upright;
        }
        for _ in 0..orientation.quarter_turns {
            to_upright = Affine2::from_cols(Vec2::Y, Vec2::NEG_X, size.y * Vec2::X) * to_upright;
            size = Vec2::new(size.y, size.x);
        }
        Self {
            size,
            to_stored: to_upright.inverse(),
            to_share: Affine2::from_scale(self.luma.size().recip()) * to_upright.inverse(),
            ..self
        }
    }

    /// Width and height of the upright picture.
    pub fn size(&self) -> Vec2 {
        self.size
    }

    /// The map from upright coordinates to stored ones.
    pub fn to_stored(&self) -> Affine2 {
        self.to_stored
    }

    /// The bytes that the picture keeps in use.
    pub fn bytes(&self) -> usize {
        self.luma.stride * self.luma.height * 3 / 2
    }

    /// The luma of the pixel nearest to an upright position.
    pub fn luma_at(&self, upright: Vec2) -> u8 {
        self.luma
            .sample_at(self.to_stored.transform_point2(upright))
    }

    /// Cb and Cr of the pixel nearest to an upright position; grey is zero.
    pub fn chroma_at(&self, upright: Vec2) -> Vec2 {
        let share = self.to_share.transform_point2(upright);
        self.chroma.map_or(Vec2::ZERO, |planes| {
            planes
                .map(|plane| f32::from(plane.sample_at(share * plane.size())) - 128.0)
                .into()
        })
    }
}

#[cfg(test)]
mod tests {
    use image::{GrayImage, Luma, imageops};

    use super::*;

    fn numbered() -> GrayImage {
        GrayImage::from_fn(7, 5, |x, y| Luma([(y * 7 + x) as u8]))
    }

    #[test]
    fn every_orientation_matches_the_image_crate() {
        let stored = numbered();
        for mirrored in [false, true] {
            let mut shown = if mirrored {
                imageops::flip_horizontal(&stored)
            } else {
                stored.clone()
            };
            for quarter_turns in 0..4 {
                let picture = Picture::from_gray(&stored).unwrap().shown_as(
                    Orientation {
                        mirrored,
                        quarter_turns,
                    },
                    1.0,
                );
                let size = [shown.width() as usize, shown.height() as usize];
                let mut cropper = Cropper::default();
                let upright = cropper.crop(&picture, Affine2::IDENTITY, size);
                assert_eq!(
                    upright.iter().map(|&value| value as u8).collect::<Vec<_>>(),
                    *shown.as_raw()
                );
                shown = imageops::rotate90(&shown);
            }
        }
    }

    #[test]
    fn wide_pixels_widen_the_picture() {
        let stored = numbered();
        let picture = Picture::from_gray(&stored)
            .unwrap()
            .shown_as(Orientation::default(), 2.0);
        assert_eq!(picture.size(), Vec2::new(14.0, 5.0));
        assert_eq!(picture.luma_at(Vec2::new(13.0, 0.5)), 6);
    }

    #[test]
    fn padding_and_wide_samples_read_as_plain_bytes() {
        let plain = numbered();
        let wide: Vec<u8> = plain
            .chunks(7)
            .flat_map(|row| {
                row.iter()
                    .map(|&value| u16::from(value) << 2 | 3)
                    .chain([1023; 3])
            })
            .flat_map(u16::to_le_bytes)
            .collect();
        let plane = Plane::new(
            &wide,
            [7, 5],
            20,
            Packing {
                step: 2,
                wide_shift: Some(2),
            },
        )
        .unwrap();
        let whole = |picture| {
            Cropper::default()
                .crop(&picture, Affine2::IDENTITY, [7, 5])
                .to_owned()
        };
        assert_eq!(
            whole(Picture::new(plane)),
            whole(Picture::from_gray(&plain).unwrap())
        );
    }

    #[test]
    fn a_short_buffer_is_refused() {
        assert!(Plane::new(&[0; 34], [7, 5], 7, Packing::BYTES).is_err());
    }
}
