//! The frames of a video file, with true times, and an error if the file is cut short.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use crossbeam_channel::select_biased;
use gst::glib;
use gst::prelude::*;
use gstreamer as gst;
use gstreamer_video::VideoInfo;
use serde::{Deserialize, Serialize};

use super::VideoFrame;
use super::clock::{Clock, Stamps};
use super::frame::nominal_rate;
use super::graph::{Graph, Item};
use crate::picture::Orientation;

/// The rate of a stream that gives neither times nor a rate. FFmpeg assumes the same.
const ASSUMED_RATE: f64 = 25.0;
/// After an error, frames that were already decoded may still come for this long.
const AFTER_ERROR: Duration = Duration::from_millis(500);
/// How often the wait for a frame checks whether to stop.
const POLL: Duration = Duration::from_millis(100);
/// Containers whose header gives a duration that survives cutting the file.
const DECLARE_DURATION: [&str; 4] = ["qtdemux", "matroskademux", "flvdemux", "asfdemux"];
/// An intact file may end this much before its declared duration.
const SLACK: Duration = Duration::from_millis(400);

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

/// What a video says of itself, as of its first frame. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Properties {
    /// Of the upright picture, with square pixels.
    pub width: u32,
    pub height: u32,
    /// Clockwise degrees that the stored picture is turned by, after any mirroring.
    pub rotation: u32,
    pub mirrored: bool,
    pub pixel_format: String,
    /// The GStreamer elements that read it.
    pub demuxer: Option<String>,
    pub decoder: Option<String>,
    /// The nominal rate, which frame times need not follow.
    pub fps: Option<f64>,
    /// The rate that times were made from, if the stream has none.
    pub assumed_fps: Option<f64>,
    pub duration: Option<f64>,
    /// Where a player shows the first frame.
    pub first_frame_time: f64,
}

/// An open video. It yields each frame, and then perhaps one error.
pub struct Recording<'a> {
    graph: Graph,
    options: ReadOptions<'a>,
    properties: Properties,
    orientation: Orientation,
    clock: Option<Clock>,
    format: Option<(gst::Caps, VideoInfo)>,
    first: Option<VideoFrame>,
    error: Option<glib::Error>,
    has_ended: bool,
}

impl<'a> Recording<'a> {
    /// Opens a file and decodes its first frame. An error gives the cause, not the path.
    pub fn open(path: &Path, options: ReadOptions<'a>) -> Result<Self> {
        super::check_file(path)?;
        let mut recording = Self {
            graph: Graph::start(path, options.threads)?,
            options,
            properties: Properties::default(),
            orientation: Orientation::default(),
            clock: None,
            format: None,
            first: None,
            error: None,
            has_ended: false,
        };
        let first = recording.receive().map_err(|error| {
            recording
                .graph
                .findings
                .refusal
                .get()
                .map_or(error, |refusal| anyhow!(refusal.clone()))
        })?;
        recording.first = Some(first.context("no frame of its video can be decoded")?);
        Ok(recording)
    }

    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    fn receive(&mut self) -> Result<Option<VideoFrame>> {
        let mut since = Instant::now();
        loop {
            ensure!(
                !self
                    .options
                    .stop
                    .is_some_and(|stop| stop.load(Ordering::Relaxed)),
                "interrupted"
            );
            select_biased! {
                recv(self.graph.items) -> item => match item? {
                    Item::Sample(sample) => return self.frame(&sample).map(Some),
                    Item::Orientation(orientation) => self.orientation = orientation,
                    Item::End => break,
                },
                recv(self.graph.errors) -> error => {
                    self.error.get_or_insert(error?);
                    since = Instant::now();
                }
                default(POLL) => match self.error {
                    Some(_) if self.clock.is_none() || since.elapsed() > AFTER_ERROR => break,
                    _ => ensure!(since.elapsed() < self.options.stall, "the decoder gave no frame for {:?}", self.options.stall),
                },
            }
        }
        if let Some(error) = self
            .error
            .take()
            .or_else(|| self.graph.errors.try_recv().ok())
        {
            bail!(describe(&error));
        }
        self.check_length().map(|()| None)
    }

    fn frame(&mut self, sample: &gst::Sample) -> Result<VideoFrame> {
        let (buffer, caps) = sample
            .buffer_owned()
            .zip(sample.caps_owned())
            .context("the decoder gave an empty frame")?;
        if self
            .format
            .as_ref()
            .is_none_or(|(known, _)| known.as_ptr() != caps.as_ptr())
        {
            self.format = Some((caps.clone(), VideoInfo::from_caps(&caps)?));
        }
        let (_, info) = self.format.as_ref().expect("it was just set");
        let stamp = buffer.pts().map(Duration::from);
        if let Some(clock) = &mut self.clock {
            return VideoFrame::new(buffer, info, self.orientation, clock.time(stamp));
        }

        let findings = &self.graph.findings;
        let fps = nominal_rate(info);
        let stamps = match findings.demuxer.get().map(String::as_str) {
            None => Stamps::Absent,
            Some("avidemux") => Stamps::OnGrid,
            Some(_) => Stamps::True,
        };
        let rate = self
            .options
            .fps
            .filter(|_| stamps == Stamps::Absent)
            .or(fps)
            .unwrap_or(ASSUMED_RATE);
        let segment = sample
            .segment()
            .and_then(|segment| segment.downcast_ref::<gst::ClockTime>());
        let shown_at = segment.and_then(|segment| segment.to_stream_time(buffer.pts()));
        let frame = VideoFrame::new(
            buffer,
            info,
            self.orientation,
            self.clock.insert(Clock::new(stamps, rate)).time(stamp),
        )?;
        self.properties = Properties {
            demuxer: findings.demuxer.get().cloned(),
            decoder: findings.decoder.get().cloned(),
            assumed_fps: (stamps == Stamps::Absent).then_some(rate),
            duration: self
                .graph
                .pipeline
                .query_duration::<gst::ClockTime>()
                .filter(|_| stamps != Stamps::Absent)
                .map(|duration| duration.seconds_f64()),
            first_frame_time: shown_at.map_or(0.0, |time| time.seconds_f64()),
            ..frame.properties()
        };
        Ok(frame)
    }

    /// Compares the declared duration with the longest stream, since sound may outlast the picture.
    fn check_length(&self) -> Result<()> {
        let Properties {
            demuxer: Some(demuxer),
            duration: Some(declared),
            fps,
            ..
        } = &self.properties
        else {
            return Ok(());
        };
        let reached = Duration::from_nanos(self.graph.findings.streams_end.load(Ordering::Relaxed));
        // Some containers do not say how long the last frame lasts.
        let slack = SLACK.as_secs_f64().max(fps.map_or(0.0, |fps| 2.0 / fps));
        ensure!(
            !DECLARE_DURATION.contains(&demuxer.as_str())
                || reached.as_secs_f64() + slack >= *declared,
            "the file is cut short: it declares {declared:.2} s"
        );
        Ok(())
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
        self.has_ended = !matches!(next, Some(Ok(_)));
        next
    }
}

fn describe(error: &glib::Error) -> String {
    use gst::StreamError::{TypeNotFound, WrongType};
    if error.matches(TypeNotFound)
        || error.matches(WrongType)
        || error.matches(gst::CoreError::MissingPlugin)
    {
        return "not a video that GStreamer can read".to_owned();
    }
    format!(
        "it cannot be decoded: {}",
        error.message().replace('\n', " ").trim_end_matches('.')
    )
}
