//! Animated GIF, PNG and WebP files, with the times that browsers and FFmpeg give them.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::image::Orientation;
use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::{AnimationDecoder, Frames, ImageDecoder, ImageFormat, ImageReader};

use super::frame::VideoFrame;

/// A frame that asks for less than the first is shown for the second.
const LEAST_DELAY: Duration = Duration::from_millis(20);
const DEFAULT_DELAY: Duration = Duration::from_millis(100);

pub struct Animation {
    frames: Frames<'static>,
    next_time: Duration,
}

/// A picture file's format, by its content.
fn format_of(path: &Path) -> Option<(ImageFormat, BufReader<File>)> {
    // Opening a pipe would wait for ever.
    let file = BufReader::new(path.is_file().then(|| File::open(path))?.ok()?);
    let reader = ImageReader::new(file).with_guessed_format().ok()?;
    Some((reader.format()?, reader.into_inner()))
}

pub fn is_gif(path: &Path) -> bool {
    matches!(format_of(path), Some((ImageFormat::Gif, _)))
}

/// Whether a picture file has more than one frame, which makes it a video.
pub fn is_animated(path: &Path) -> bool {
    Animation::open(path)
        .is_ok_and(|file| file.is_some_and(|file| file.frames.take(2).count() == 2))
}

impl Animation {
    /// None for a file of any other kind.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let check =
            |(width, height): (u32, u32)| super::check_frame_size(width as usize, height as usize);
        let unreadable = "not a readable picture";
        let frames = match format_of(path) {
            Some((ImageFormat::Gif, file)) => {
                let decoder = GifDecoder::new(file).context(unreadable)?;
                check(decoder.dimensions()).map(|()| decoder.into_frames())?
            }
            Some((ImageFormat::Png, file)) => {
                let decoder = PngDecoder::new(file).context(unreadable)?;
                if !decoder.is_apng()? {
                    return Ok(None);
                }
                check(decoder.dimensions())?;
                decoder.apng()?.into_frames()
            }
            Some((ImageFormat::WebP, file)) => {
                let decoder = WebPDecoder::new(file).context(unreadable)?;
                if !decoder.has_animation() {
                    return Ok(None);
                }
                check(decoder.dimensions()).map(|()| decoder.into_frames())?
            }
            _ => return Ok(None),
        };
        Ok(Some(Self {
            frames,
            next_time: Duration::ZERO,
        }))
    }

    pub fn receive(&mut self) -> Result<Option<VideoFrame>> {
        let Some(frame) = self
            .frames
            .next()
            .transpose()
            .context("the animation is cut short or damaged")?
        else {
            return Ok(None);
        };
        let (time, delay) = (self.next_time, Duration::from(frame.delay()));
        self.next_time += if delay < LEAST_DELAY {
            DEFAULT_DELAY
        } else {
            delay
        };
        VideoFrame::of_image(frame.into_buffer().into(), Orientation::default(), time).map(Some)
    }
}
