//! A decoded frame, read in the decoder's own buffer.

use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::image::{Frame, Orientation, Packing, Picture, Plane};
use facstream_store::run::Properties;
use gstreamer as gst;
use gstreamer_video::prelude::*;
use gstreamer_video::video_frame::Readable;
use gstreamer_video::{self as gst_video, VideoFormat};
use image::{RgbImage, imageops};

/// The formats whose luma is read in place. GStreamer converts any other to one of these.
pub(crate) fn readable_caps() -> gst::Caps {
    use VideoFormat::*;
    let formats = [
        I420, Yv12, Nv12, Nv21, Y42b, Y444, Y41b, Nv16, Nv24, A420, Yuy2, Uyvy, Yvyu, Gray8,
        I42010le, I42210le, Y44410le, I42012le, I42212le, Y44412le, P01010le, Gray16Le,
    ];
    gst_video::VideoCapsBuilder::new()
        .format_list(formats)
        .build()
}

/// The orientation that an `image-orientation` tag names.
pub(crate) fn orientation_of(tag: &str) -> Orientation {
    let (mirrored, rotation) = tag
        .strip_prefix("flip-")
        .map_or((false, tag), |rotation| (true, rotation));
    let quarter_turns = ["rotate-0", "rotate-90", "rotate-180", "rotate-270"]
        .iter()
        .position(|&name| name == rotation);
    Orientation {
        mirrored,
        quarter_turns: quarter_turns.unwrap_or(0) as u8,
    }
}

/// The frames per second that a stream claims, if that is believable.
pub(crate) fn nominal_rate(info: &gst_video::VideoInfo) -> Option<f64> {
    Some(f64::from(info.fps().numer()) / f64::from(info.fps().denom()))
        .filter(|fps| (0.001..=10_000.0).contains(fps))
}

/// The plane that holds a component, and the byte at which its first sample starts.
pub(crate) fn place_of(format: &gst_video::VideoFormatInfo, component: usize) -> (u32, usize) {
    // GStreamer 1.22 counts the offset of P010's Cr in samples, and all others in bytes.
    let sample = format.depth()[component].div_ceil(8);
    let offset = format.poffset()[component].next_multiple_of(sample);
    (format.plane()[component], offset as usize)
}

/// RGB with no padding, as the `image` crate holds it. `stride` is three times the width.
fn packed_rgb(width: u32, height: u32, stride: &[i32; 1]) -> gst_video::VideoInfoBuilder<'_> {
    gst_video::VideoInfo::builder(VideoFormat::Rgb, width, height)
        .stride(stride)
        .offset(&[0])
        .size(3 * width as usize * height as usize)
}

/// One frame of a video.
pub struct VideoFrame {
    mapped: gst_video::VideoFrame<Readable>,
    orientation: Orientation,
    time: Duration,
    /// How many frames that the file should hold just before this one could not be decoded.
    pub lost_before: u64,
}

impl VideoFrame {
    pub(crate) fn new(
        buffer: gst::Buffer,
        info: &gst_video::VideoInfo,
        orientation: Orientation,
        time: Duration,
    ) -> Result<Self> {
        let mapped = gst_video::VideoFrame::from_buffer_readable(buffer, info)
            .ok()
            .context("a decoded frame cannot be read")?;
        let frame = Self {
            mapped,
            orientation,
            time,
            lost_before: 0,
        };
        frame.borrow()?;
        Ok(frame)
    }

    pub(super) fn of_image(
        image: image::DynamicImage,
        orientation: Orientation,
        time: Duration,
    ) -> Result<Self> {
        gst::init().context("GStreamer does not start")?;
        let (width, height) = (image.width(), image.height());
        super::check_frame_size(width as usize, height as usize)?;
        let (rgb, yuv) = (
            packed_rgb(width, height, &[3 * width as i32]).build()?,
            gst_video::VideoInfo::builder(VideoFormat::Y444, width, height).build()?,
        );
        let source = gst::Buffer::from_slice(image.into_rgb8().into_raw());
        let mut converted = gst::Buffer::with_size(yuv.size())?;
        gst_video::VideoConverter::new(&rgb, &yuv, None)?.frame_ref(
            &gst_video::VideoFrameRef::from_buffer_ref_readable(&source, &rgb)?,
            &mut gst_video::VideoFrameRef::from_buffer_ref_writable(converted.make_mut(), &yuv)?,
        );
        Self::new(converted, &yuv, orientation, time)
    }

    /// The properties of a video that a frame tells by itself.
    pub fn properties(&self) -> Properties {
        let (info, size) = (self.mapped.info(), self.picture().size().round().as_uvec2());
        Properties {
            width: size.x,
            height: size.y,
            rotation: 90 * u32::from(self.orientation.quarter_turns),
            mirrored: self.orientation.mirrored,
            pixel_format: info.format().to_string(),
            fps: nominal_rate(info),
            ..Properties::default()
        }
    }

    /// The upright picture in colour, shrunk if its longer side would exceed `longest` pixels.
    /// Both sides are even, as video encoders want them.
    pub fn to_rgb(&self, longest: u32) -> Result<RgbImage> {
        let upright = self.picture().size();
        let upright = upright * (longest as f32 / upright.max_element()).min(1.0);
        let Orientation {
            mirrored,
            quarter_turns,
        } = self.orientation;
        let mut sides = upright
            .to_array()
            .map(|side| (side.round() as u32 & !1).max(2));
        sides.rotate_left(usize::from(quarter_turns % 2));
        let [width, height] = sides;
        let source = self.mapped.info();
        let stride = [3 * width as i32];
        let info = packed_rgb(width, height, &stride)
            .fps(source.fps())
            .interlace_mode(source.interlace_mode())
            .build()?;
        let mut buffer = gst::Buffer::from_mut_slice(vec![0; info.size()]);
        let mut converted =
            gst_video::VideoFrameRef::from_buffer_ref_writable(buffer.make_mut(), &info)?;
        gst_video::VideoConverter::new(source, &info, None)?
            .frame_ref(&self.mapped.as_video_frame_ref(), &mut converted);
        let mut image = RgbImage::from_raw(width, height, converted.plane_data(0)?.to_vec())
            .context("a frame cannot be converted")?;
        if mirrored {
            imageops::flip_horizontal_in_place(&mut image);
        }
        Ok(match quarter_turns {
            1 => imageops::rotate90(&image),
            2 => imageops::rotate180(&image),
            3 => imageops::rotate270(&image),
            _ => image,
        })
    }

    fn borrow(&self) -> Result<Picture<'_>> {
        let mut picture = Picture::new(self.plane(0)?);
        if self.mapped.format_info().is_yuv() {
            picture = picture.with_chroma([self.plane(1)?, self.plane(2)?]);
        }
        let aspect = self.mapped.info().par();
        // No camera stretches its pixels further; a damaged header must not make the picture huge.
        let aspect = Some(aspect.numer() as f32 / aspect.denom() as f32)
            .filter(|aspect| (0.125..=8.0).contains(aspect));
        Ok(picture.shown_as(self.orientation, aspect.unwrap_or(1.0)))
    }

    fn plane(&self, component: u32) -> Result<Plane<'_>> {
        let mapped = &self.mapped;
        let bits = mapped.comp_depth(component) + mapped.format_info().shift()[component as usize];
        let packing = Packing {
            step: mapped.comp_pstride(component) as usize,
            wide_shift: (bits > 8).then(|| bits - 8),
        };
        let size =
            [mapped.comp_width(component), mapped.comp_height(component)].map(|side| side as usize);
        let (plane, offset) = place_of(&mapped.format_info(), component as usize);
        Plane::new(
            &mapped.plane_data(plane)?[offset..],
            size,
            usize::try_from(mapped.comp_stride(component))?,
            packing,
        )
    }
}

impl Frame for VideoFrame {
    fn picture(&self) -> Picture<'_> {
        self.borrow()
            .expect("it was borrowed once when the frame was made")
    }

    fn time(&self) -> Duration {
        self.time
    }
}
