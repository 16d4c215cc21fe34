//! Animated GIFs, with the times that browsers and FFmpeg give them.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::image::Orientation;
use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, Frames, ImageDecoder};

use super::frame::VideoFrame;

/// A frame that asks for less than the first is shown for the second.
const LEAST_DELAY: Duration = Duration::from_millis(20);
const DEFAULT_DELAY: Duration = Duration::from_millis(100);

pub struct Gif {
    frames: Frames<'static>,
    next_time: Duration,
}

pub fn is_gif(path: &Path) -> bool {
    let mut mark = [0; 4];
    // Opening a pipe would wait for ever.
    path.is_file()
        && File::open(path)
            .and_then(|mut file| file.read_exact(&mut mark))
            .is_ok()
        && mark == *b"GIF8"
}

/// Whether a file is a GIF of one frame, which is a still.
pub fn is_single_gif(path: &Path) -> bool {
    is_gif(path) && Gif::open(path).is_ok_and(|gif| gif.frames.take(2).count() == 1)
}

impl Gif {
    pub fn open(path: &Path) -> Result<Self> {
        let decoder =
            GifDecoder::new(BufReader::new(File::open(path)?)).context("not a readable GIF")?;
        let (width, height) = decoder.dimensions();
        super::check_frame_size(width as usize, height as usize)?;
        Ok(Self {
            frames: decoder.into_frames(),
            next_time: Duration::ZERO,
        })
    }

    pub fn receive(&mut self) -> Result<Option<VideoFrame>> {
        let Some(frame) = self
            .frames
            .next()
            .transpose()
            .context("the GIF is cut short or damaged")?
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
