//! A decoded frame, read in the decoder's own buffer.

use std::time::Duration;

use anyhow::{Context, Result};
use gstreamer as gst;
use gstreamer_video::prelude::*;
use gstreamer_video::video_frame::Readable;
use gstreamer_video::{self as gst_video, VideoFormat};

use crate::face::tracker::Frame;
use crate::picture::{Orientation, Packing, Picture, Plane};

/// The formats whose luma is read in place. GStreamer converts any other to one of these.
pub(super) fn readable_caps() -> gst::Caps {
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
pub(super) fn orientation_of(tag: &str) -> Orientation {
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

/// One frame of a video.
pub struct VideoFrame {
    mapped: gst_video::VideoFrame<Readable>,
    orientation: Orientation,
    time: Duration,
}

impl VideoFrame {
    pub(super) fn new(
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
        };
        frame.borrow()?;
        Ok(frame)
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
        Plane::new(
            mapped.comp_data(component)?,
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
