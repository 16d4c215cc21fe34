//! A caller's pixels, and the luma that the engine keeps of them.

use std::fmt;
use std::time::Duration;

use super::error::Error;
use crate::image;
use crate::image::{Packing, Picture, Plane};
use crate::simd::vectorised;

/// Some 584 years. The stages add to times, which must not overflow.
const LATEST: Duration = Duration::from_nanos(u64::MAX);
/// Colour only helps to tell people apart, so it is kept for one pixel in this many, each way.
const CHROMA_STEP: usize = 8;
/// BT.601 in video range, which is what decoders give: 256 times the weights of red, green and blue.
const LUMA: [u16; 3] = [66, 129, 25];
const CHROMA: [[i32; 3]; 2] = [[-38, -74, 112], [112, -94, -18]];

/// The bytes of one pixel, in their order in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelFormat {
    /// Grey, or the first plane of I420, NV12 and their like. It is the quickest, but people are told
    /// apart without their skin colour.
    Luma,
    Rgb,
    /// As in OpenCV.
    Bgr,
    /// The fourth byte is ignored.
    Rgba,
    /// The fourth byte is ignored.
    Bgra,
}

impl PixelFormat {
    fn bytes(self) -> usize {
        match self {
            Self::Luma => 1,
            Self::Rgb | Self::Bgr => 3,
            Self::Rgba | Self::Bgra => 4,
        }
    }

    /// Weights for red, green and blue, in the order of the bytes.
    fn ordered<T>(self, mut weights: [T; 3]) -> [T; 3] {
        if matches!(self, Self::Bgr | Self::Bgra) {
            weights.reverse();
        }
        weights
    }
}

/// One picture of a video, borrowed for the call that it is passed to.
///
/// It must be upright, with square pixels, its top row first, and at most 16,384 pixels a side.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pixels: &'a [u8],
    format: PixelFormat,
    size: [usize; 2],
    stride: Option<usize>,
    time: Duration,
}

impl<'a> Frame<'a> {
    /// A frame whose rows follow each other without padding. `time` is when it is shown, counted
    /// from any zero.
    pub fn new(
        pixels: &'a [u8],
        format: PixelFormat,
        width: u32,
        height: u32,
        time: Duration,
    ) -> Self {
        Self {
            pixels,
            format,
            size: [width as usize, height as usize],
            stride: None,
            time,
        }
    }

    /// The same frame, with rows that start `bytes` apart. The last row needs no padding.
    #[must_use]
    pub fn with_stride(self, bytes: usize) -> Self {
        Self {
            stride: Some(bytes),
            ..self
        }
    }

    pub(super) fn copied(&self) -> Result<Copied, Error> {
        let rows = self
            .rows()
            .map_err(|error| Error::Frame(error.to_string()))?;
        let (format, [width, height]) = (self.format, self.size);
        let (luma, chroma) = match format.bytes() {
            1 => {
                let mut luma = Vec::with_capacity(width * height);
                rows.for_each(|row| luma.extend_from_slice(row));
                (luma, None)
            }
            3 => (
                luma::<3>(rows.clone(), format, self.size),
                Some(chroma(rows, format)),
            ),
            _ => (
                luma::<4>(rows.clone(), format, self.size),
                Some(chroma(rows, format)),
            ),
        };
        Ok(Copied {
            luma,
            chroma,
            size: self.size,
            time: self.time,
        })
    }

    /// Each row without its padding, if the frame is as it claims to be.
    fn rows(&self) -> anyhow::Result<impl Iterator<Item = &'a [u8]> + Clone> {
        let [width, height] = self.size;
        image::check_size(width, height)?;
        anyhow::ensure!(self.time <= LATEST, "the frame's time is beyond 584 years");
        let row = width * self.format.bytes();
        let stride = self.stride.unwrap_or(row);
        anyhow::ensure!(
            stride >= row,
            "the stride is {stride} bytes, but a row of {width} pixels takes {row}"
        );
        let needed = (height - 1).saturating_mul(stride).saturating_add(row);
        anyhow::ensure!(
            self.pixels.len() >= needed,
            "a {width}x{height} frame in {:?} with a stride of {stride} needs {needed} bytes, but has {}",
            self.format,
            self.pixels.len()
        );
        Ok(self.pixels[..needed]
            .chunks(stride)
            .map(move |padded| &padded[..row]))
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame")
            .field("format", &self.format)
            .field("size", &self.size)
            .field("stride", &self.stride)
            .field("time", &self.time)
            .finish_non_exhaustive()
    }
}

fn luma<'a, const BYTES: usize>(
    rows: impl Iterator<Item = &'a [u8]>,
    format: PixelFormat,
    [width, height]: [usize; 2],
) -> Vec<u8> {
    let (mut luma, [first, second, third]) = (vec![0; width * height], format.ordered(LUMA));
    for (lumas, row) in luma.chunks_exact_mut(width).zip(rows) {
        vectorised!({
            for (luma, pixel) in lumas.iter_mut().zip(row.as_chunks::<BYTES>().0) {
                let sum = first * u16::from(pixel[0])
                    + second * u16::from(pixel[1])
                    + third * u16::from(pixel[2]);
                *luma = 16 + ((sum + 128) >> 8) as u8;
            }
        });
    }
    luma
}

fn chroma<'a>(rows: impl Iterator<Item = &'a [u8]> + Clone, format: PixelFormat) -> [Vec<u8>; 2] {
    CHROMA.map(|weights| {
        let (weights, mut plane) = (format.ordered(weights), Vec::new());
        for row in rows.clone().step_by(CHROMA_STEP) {
            plane.extend(row.chunks(CHROMA_STEP * format.bytes()).map(|pixel| {
                let sum: i32 = (0..3)
                    .map(|byte| weights[byte] * i32::from(pixel[byte]))
                    .sum();
                (128 + ((sum + 128) >> 8)) as u8
            }));
        }
        plane
    })
}

/// What the stages need of a frame. The tracker may keep it after the caller's pixels are gone.
pub(super) struct Copied {
    luma: Vec<u8>,
    chroma: Option<[Vec<u8>; 2]>,
    size: [usize; 2],
    time: Duration,
}

impl crate::image::Frame for Copied {
    fn picture(&self) -> Picture<'_> {
        let plane = |samples, size: [usize; 2]| {
            Plane::new(samples, size, size[0], Packing::BYTES)
                .expect("the frame's size was checked")
        };
        let picture = Picture::new(plane(&self.luma, self.size));
        let coarse = self.size.map(|side| side.div_ceil(CHROMA_STEP));
        self.chroma.as_ref().map_or(picture, |[blue, red]| {
            picture.with_chroma([plane(blue, coarse), plane(red, coarse)])
        })
    }

    fn time(&self) -> Duration {
        self.time
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec2;
    use proptest::prelude::*;

    use super::PixelFormat::*;
    use super::*;
    use crate::image::Frame as _;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn every_layout_gives_the_luma_and_chroma_of_bt601(
            rgb: [u8; 3], format in 0usize..4, width in 1u32..140, height in 1u32..20, padding in 0usize..9,
        ) {
            let (format, [r, g, b]) = ([Rgb, Bgr, Rgba, Bgra][format], rgb);
            let pixel = if matches!(format, Rgb | Rgba) { [r, g, b, 7] } else { [b, g, r, 7] };
            let row = pixel[..format.bytes()].repeat(width as usize);
            let pixels = vec![row.clone(); height as usize].join(&vec![99; padding][..]);
            let frame = Frame::new(&pixels, format, width, height, Duration::ZERO);
            let copied = frame.with_stride(row.len() + padding).copied().unwrap();

            let [r, g, b] = rgb.map(|value| f32::from(value) / 255.0);
            let y = 0.299 * r + 0.587 * g + 0.114 * b;
            prop_assert!(copied.luma.iter().all(|&luma| (f32::from(luma) - 16.0 - 219.0 * y).abs() < 1.5));
            let chroma = 224.0 * Vec2::new((b - y) / 1.772, (r - y) / 1.402);
            let picture = copied.picture();
            prop_assert!(picture.chroma_at(picture.size()).abs_diff_eq(chroma, 1.5));
        }
    }
}
