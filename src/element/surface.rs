//! Lets the overlay draw straight into a frame's own planes, so that it is upright in a player.

use facstream_core::image::{Orientation, Picture};
use facstream_store::overlay::{Pixels, Surface};
use glam::{Affine2, UVec2, Vec2};
use gstreamer as gst;
use gstreamer_video::prelude::*;
use gstreamer_video::{VideoFrameRef, VideoInfo};
use itertools::izip;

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

/// Where a component's samples lie, and what their values mean.
#[derive(Clone, Copy)]
struct Component {
    plane: usize,
    offset: usize,
    stride: usize,
    step: usize,
    /// The right shifts that turn a pixel's position into its sample's.
    coarseness: UVec2,
    /// For 16-bit samples, the unused bits below the value.
    wide_shift: Option<u32>,
    /// The value that stands for zero, and the span of the range.
    zero: i32,
    span: i32,
}

/// A frame in one of the formats whose luma is read in place.
///
/// Lettering comes pixel by pixel, so all that can be worked out once is.
pub struct VideoSurface<'a> {
    planes: [&'a mut [u8]; 4],
    /// Luma, and chroma if there is any.
    components: Vec<Component>,
    geometry: Geometry,
    red_and_blue: (f64, f64),
    /// The colour last used, and each component's value for it.
    ink: Option<([u8; 3], [i32; 3])>,
}

impl<'a> VideoSurface<'a> {
    pub fn new(frame: &'a mut VideoFrameRef<&mut gst::BufferRef>, geometry: Geometry) -> Self {
        let (layout, colorimetry) = (frame.format_info(), frame.info().colorimetry());
        let (zeros, spans) = layout.range_offsets(colorimetry.range());
        let component = |index: usize| {
            let (plane, offset) = place_of(&layout, index);
            Component {
                plane: plane as usize,
                offset,
                stride: frame.comp_stride(index as u32) as usize,
                step: frame.comp_pstride(index as u32) as usize,
                coarseness: UVec2::new(layout.w_sub()[index], layout.h_sub()[index]),
                wide_shift: (layout.depth()[index] > 8).then(|| layout.shift()[index]),
                zero: zeros[index],
                span: spans[index],
            }
        };
        Self {
            components: (0..layout.n_components().min(3) as usize)
                .map(component)
                .collect(),
            planes: frame.planes_data_mut(),
            geometry,
            red_and_blue: colorimetry.matrix().kr_kb().unwrap_or(BT601),
            ink: None,
        }
    }

    fn values_of(&self, rgb: [u8; 3]) -> [i32; 3] {
        let [red, green, blue] = rgb.map(|value| f64::from(value) / 255.0);
        let (of_red, of_blue) = self.red_and_blue;
        let luma = of_red * red + (1.0 - of_red - of_blue) * green + of_blue * blue;
        let colour = [
            luma,
            (blue - luma) / (2.0 - 2.0 * of_blue),
            (red - luma) / (2.0 - 2.0 * of_red),
        ];
        let mut values = [0; 3];
        for (value, component, share) in izip!(&mut values, &self.components, colour) {
            *value = component.zero + (share * f64::from(component.span)) as i32;
        }
        values
    }

    /// Changes the samples under these upright pixels. `change` gets the component's index, its
    /// zero and the sample's value.
    fn change(&mut self, pixels: Pixels, change: impl Fn(usize, i32, i32) -> i32) {
        let stored = |corner: UVec2| {
            (self.geometry.to_stored.transform_point2(corner.as_vec2()) + 0.5).as_uvec2()
        };
        let (one, other) = (stored(pixels[0]), stored(pixels[1]));
        for (index, &component) in self.components.iter().enumerate() {
            let Component {
                plane,
                offset,
                stride,
                step,
                coarseness,
                wide_shift,
                zero,
                ..
            } = component;
            let (first, last) = (
                one.min(other) >> coarseness,
                (one.max(other) - 1) >> coarseness,
            );
            let columns = (last.x - first.x) as usize + 1;
            let change = |value| change(index, zero, value);
            for y in first.y as usize..last.y as usize + 1 {
                let row = &mut self.planes[plane][offset + y * stride + first.x as usize * step..];
                let starts = (0..columns).map(|column| column * step);
                match wide_shift {
                    // Without a step to follow, this loop runs on vectors.
                    None if step == 1 => row[..columns]
                        .iter_mut()
                        .for_each(|sample| *sample = change((*sample).into()) as u8),
                    None => starts.for_each(|at| row[at] = change(row[at].into()) as u8),
                    Some(shift) => starts.for_each(|at| {
                        let value =
                            change((u16::from_le_bytes([row[at], row[at + 1]]) >> shift).into());
                        [row[at], row[at + 1]] = ((value as u16) << shift).to_le_bytes();
                    }),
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
        let values = match self.ink {
            Some((colour, values)) if colour == rgb => values,
            _ => self.ink.insert((rgb, self.values_of(rgb))).1,
        };
        self.change(pixels, |component, _, _| values[component]);
    }

    fn darken(&mut self, pixels: Pixels) {
        self.change(pixels, |_, zero, value| zero + (value - zero) / 4);
    }
}
