//! Lets the overlay draw straight into a frame's own planes, so that it is upright in a player.

use anyhow::{Context, Result};
use glam::{Affine2, UVec2, Vec2};
use gstreamer as gst;
use gstreamer_video::prelude::*;
use gstreamer_video::{VideoFrameRef, VideoInfo};

use crate::export::overlay::{Pixels, Surface};
use crate::picture::{Orientation, Picture};
use crate::video::frame::place_of;

/// The shares of red and blue in luma where the format names none, as in grey video.
const BT601: (f64, f64) = (0.299, 0.114);

/// The stored pixels, turned upright but not stretched.
#[derive(Clone, Copy)]
pub struct Geometry {
    size: UVec2,
    /// From the analysed picture's coordinates to these.
    pub scale: Vec2,
    to_stored: Affine2,
}

impl Geometry {
    pub fn new(picture: &Picture, format: &VideoInfo, orientation: Orientation) -> Self {
        let mut sides = [format.width(), format.height()];
        sides.rotate_left(usize::from(orientation.quarter_turns % 2));
        let size = UVec2::from(sides);
        let scale = size.as_vec2() / picture.size();
        Self {
            size,
            scale,
            to_stored: picture.to_stored() * Affine2::from_scale(scale.recip()),
        }
    }
}

/// A frame in one of the formats whose luma is read in place.
pub struct VideoSurface<'a> {
    frame: VideoFrameRef<&'a mut gst::BufferRef>,
    geometry: Geometry,
    /// Per component, the value that stands for zero and the span of its range.
    zeros: [i32; 4],
    spans: [i32; 4],
    red_and_blue: (f64, f64),
}

impl<'a> VideoSurface<'a> {
    pub fn new(
        buffer: &'a mut gst::BufferRef,
        format: &VideoInfo,
        geometry: Geometry,
    ) -> Result<Self> {
        let colorimetry = format.colorimetry();
        let (zeros, spans) = format.format_info().range_offsets(colorimetry.range());
        Ok(Self {
            frame: VideoFrameRef::from_buffer_ref_writable(buffer, format)
                .context("a frame cannot be drawn on")?,
            geometry,
            zeros,
            spans,
            red_and_blue: colorimetry.matrix().kr_kb().unwrap_or(BT601),
        })
    }

    /// Luma, and chroma if there is any.
    fn components(&self) -> std::ops::Range<usize> {
        0..self.frame.n_components().min(3) as usize
    }

    /// Changes each sample of a component that lies under these upright pixels.
    fn change(&mut self, component: usize, pixels: Pixels, change: impl Fn(i32) -> i32) {
        let (frame, index) = (&mut self.frame, component as u32);
        let [one, other] = pixels.map(|corner| {
            self.geometry
                .to_stored
                .transform_point2(corner.as_vec2())
                .round()
                .as_uvec2()
        });
        let layout = frame.format_info();
        let coarseness = UVec2::new(layout.w_sub()[component], layout.h_sub()[component]);
        let (first, last) = (
            one.min(other) >> coarseness,
            (one.max(other) - 1) >> coarseness,
        );
        let (stride, step) = (
            frame.comp_stride(index) as usize,
            frame.comp_pstride(index) as usize,
        );
        let (is_wide, shift) = (frame.comp_depth(index) > 8, layout.shift()[component]);
        let (plane, offset) = place_of(&layout, component);
        let data = &mut frame
            .plane_data_mut(plane)
            .expect("the format has this plane")[offset..];
        for y in first.y as usize..=last.y as usize {
            let samples = data[y * stride + first.x as usize * step..].chunks_mut(step);
            for sample in samples.take((last.x - first.x) as usize + 1) {
                if is_wide {
                    let value = u16::from_le_bytes([sample[0], sample[1]]) >> shift;
                    sample[..2]
                        .copy_from_slice(&((change(value.into()) as u16) << shift).to_le_bytes());
                } else {
                    sample[0] = change(sample[0].into()) as u8;
                }
            }
        }
    }
}

impl Surface for VideoSurface<'_> {
    fn size(&self) -> UVec2 {
        self.geometry.size
    }

    fn fill(&mut self, pixels: Pixels, rgb: [u8; 3]) {
        let ([red, green, blue], (of_red, of_blue)) =
            (rgb.map(|value| f64::from(value) / 255.0), self.red_and_blue);
        let luma = of_red * red + (1.0 - of_red - of_blue) * green + of_blue * blue;
        let colour = [
            luma,
            (blue - luma) / (2.0 - 2.0 * of_blue),
            (red - luma) / (2.0 - 2.0 * of_red),
        ];
        for component in self.components() {
            let value = self.zeros[component]
                + (colour[component] * f64::from(self.spans[component])) as i32;
            self.change(component, pixels, |_| value);
        }
    }

    fn darken(&mut self, pixels: Pixels) {
        for component in self.components() {
            let zero = self.zeros[component];
            self.change(component, pixels, |value| zero + (value - zero) / 4);
        }
    }
}
