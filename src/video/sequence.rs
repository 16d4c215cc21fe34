//! Numbered pictures as the frames of a video.

use std::collections::btree_map;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use facstream_store::run::Properties;

use super::{Source, VideoFrame, still};

/// Numbers further apart than this are not those of neighbouring frames.
const LONGEST_STEP: u64 = 100_000;

/// A picture's time comes from its number, so a missing one leaves a gap.
pub struct Sequence {
    pictures: btree_map::IntoIter<u64, PathBuf>,
    first: u64,
    last: Option<u64>,
    fps: f64,
    duration: f64,
}

impl Sequence {
    pub fn new(source: &Source, fps: Option<f64>) -> Result<Self> {
        let fps = fps.context("pictures have no times; give --fps")?;
        let numbers = || source.pictures.keys().copied();
        let (first, last) = numbers()
            .next()
            .zip(numbers().next_back())
            .context("it has no pictures")?;
        let duration = ((last - first) as f64 + 1.0) / fps;
        Ok(Self {
            pictures: source.pictures.clone().into_iter(),
            first,
            last: None,
            fps,
            duration,
        })
    }

    pub fn describe(&self, first: &VideoFrame) -> Properties {
        Properties {
            fps: Some(self.fps),
            assumed_fps: Some(self.fps),
            duration: Some(self.duration),
            ..first.properties()
        }
    }

    pub fn receive(&mut self) -> Result<Option<VideoFrame>> {
        let Some((number, path)) = self.pictures.next() else {
            return Ok(None);
        };
        let step = self.last.replace(number).map_or(1, |last| number - last);
        ensure!(
            step <= LONGEST_STEP,
            "{} is not numbered like the next frame",
            path.display()
        );
        let time = Duration::from_secs_f64((number - self.first) as f64 / self.fps);
        let read = |(image, orientation)| VideoFrame::of_image(image, orientation, time);
        let mut frame = still::decode(&path)
            .and_then(read)
            .with_context(|| path.display().to_string())?;
        frame.lost_before = step - 1;
        Ok(Some(frame))
    }
}
