//! The frames of a recording, whole or between two times.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use facstream_core::image::Frame;
use facstream_store::run::Properties;

use super::animation::Animation;
use super::sequence::Sequence;
use super::stream::Stream;
use super::{Source, VideoFrame};

/// How to read a video.
#[derive(Clone, Copy, Debug)]
pub struct ReadOptions<'a> {
    /// The frame rate of a stream that has no times.
    pub fps: Option<f64>,
    /// Decoder threads; 0 leaves the choice to the decoder.
    pub threads: usize,
    /// Reading fails when no frame comes for this long.
    pub stall: Duration,
    /// Reading fails soon after this is set.
    pub stop: Option<&'a AtomicBool>,
}

impl Default for ReadOptions<'_> {
    fn default() -> Self {
        Self {
            fps: None,
            threads: 0,
            stall: Duration::from_secs(20),
            stop: None,
        }
    }
}

impl ReadOptions<'_> {
    /// Fails once `stop` is set.
    pub fn check_stop(&self) -> Result<()> {
        ensure!(
            !self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)),
            "interrupted"
        );
        Ok(())
    }
}

/// An open video. It yields each frame, and then perhaps one error.
pub struct Recording<'a> {
    frames: Frames<'a>,
    options: ReadOptions<'a>,
    properties: Properties,
    first: Option<VideoFrame>,
    first_index: u64,
    /// In seconds.
    end: Option<f64>,
    has_ended: bool,
}

enum Frames<'a> {
    Stream(Box<Stream<'a>>),
    Sequence(Box<Sequence>),
    Animation(Animation),
}

impl<'a> Recording<'a> {
    /// Opens a file and decodes its first frame. An error gives the cause, not the path.
    pub fn open(path: &Path, options: ReadOptions<'a>) -> Result<Self> {
        Self::of(&Source::file(path.to_owned()), options)
    }

    /// The same for a file or for numbered pictures.
    pub fn of(source: &Source, options: ReadOptions<'a>) -> Result<Self> {
        let (first, properties, frames) = if source.is_sequence() {
            let mut sequence = Sequence::new(source, options.fps)?;
            let first = sequence.receive()?.context("it has no pictures")?;
            let properties = sequence.describe(&first);
            (first, properties, Frames::Sequence(Box::new(sequence)))
        } else if let Some(mut animation) = Animation::open(&source.path)? {
            let first = animation.receive()?.context("it has no pictures")?;
            let properties = first.properties();
            (first, properties, Frames::Animation(animation))
        } else {
            let (stream, first) = Stream::open(&source.path, options)?;
            (
                first,
                stream.properties.clone(),
                Frames::Stream(Box::new(stream)),
            )
        };
        Ok(Self {
            frames,
            options,
            properties,
            first: Some(first),
            first_index: 0,
            end: None,
            has_ended: false,
        })
    }

    /// Keeps the frames at or after `from` and before `to`, in seconds. Earlier frames are decoded
    /// and counted, since seeking gives wrong frames and times in some formats.
    pub fn between(mut self, from: Option<f64>, to: Option<f64>) -> Result<Self> {
        let (from, mut last) = (from.unwrap_or(0.0), 0.0);
        self.end = to;
        loop {
            let frame = self.next().with_context(|| {
                format!("no frame lies in the chosen span; the last before it is at {last:.2} s")
            })??;
            last = shown_time(&frame);
            if last >= from {
                self.first = Some(frame);
                return Ok(self);
            }
            self.first_index += 1;
        }
    }

    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// The number that the first frame yielded has in the whole recording.
    pub fn first_index(&self) -> u64 {
        self.first_index
    }

    fn receive(&mut self) -> Result<Option<VideoFrame>> {
        self.options.check_stop()?;
        match &mut self.frames {
            Frames::Stream(stream) => stream.receive(),
            Frames::Sequence(sequence) => sequence.receive(),
            Frames::Animation(animation) => animation.receive(),
        }
    }
}

impl Iterator for Recording<'_> {
    type Item = Result<VideoFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let next = self
            .first
            .take()
            .map(Ok)
            .or_else(|| self.receive().transpose());
        let next = next.filter(
            |next| !matches!((next, self.end), (Ok(frame), Some(end)) if shown_time(frame) >= end),
        );
        self.has_ended = !matches!(next, Some(Ok(_)));
        next
    }
}

/// A frame's time as the tables show it, which is what a user's span refers to.
fn shown_time(frame: &VideoFrame) -> f64 {
    (frame.time().as_secs_f64() * 1e6).round() / 1e6
}
