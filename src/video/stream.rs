//! The frames of a video file, with true times, and an error if the file is cut short.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use crossbeam_channel::select_biased;
use facstream_core::image::Orientation;
use facstream_store::run::Properties;
use gst::glib;
use gst::prelude::*;
use gstreamer as gst;
use gstreamer_video::VideoInfo;

use super::clock::{ASSUMED_RATE, Clock, Stamps};
use super::frame::{nominal_rate, orientation_of};
use super::graph::{Graph, Item, Wanted};
use super::losses::FrameLossDetector;
use super::matrix::mirror_tag;
use super::{ReadOptions, VideoFrame};

/// After an error, frames that were already decoded may still come for this long.
const AFTER_ERROR: Duration = Duration::from_millis(500);
/// How often the wait for a frame checks whether to stop.
const POLL: Duration = Duration::from_millis(100);
/// Containers whose header gives a duration that survives cutting the file.
const DECLARE_DURATION: [&str; 4] = ["qtdemux", "matroskademux", "flvdemux", "asfdemux"];
/// An intact file may end this much before its declared duration.
const SLACK: Duration = Duration::from_millis(400);

/// A file that is being decoded.
pub struct Stream<'a> {
    path: PathBuf,
    losses: FrameLossDetector,
    graph: Graph,
    options: ReadOptions<'a>,
    pub properties: Properties,
    orientation: Orientation,
    clock: Option<Clock>,
    format: Option<(gst::Caps, VideoInfo)>,
    error: Option<glib::Error>,
}

impl<'a> Stream<'a> {
    /// Opens a file and decodes its first frame.
    pub fn open(path: &Path, options: ReadOptions<'a>) -> Result<(Self, VideoFrame)> {
        super::check_file(path)?;
        let mut stream = Self {
            path: path.to_owned(),
            losses: FrameLossDetector::default(),
            graph: Graph::start(path, options.threads, Wanted::Video)?,
            options,
            properties: Properties::default(),
            orientation: Orientation::default(),
            clock: None,
            format: None,
            error: None,
        };
        let first = stream.receive().map_err(|error| {
            let refusal = stream.graph.findings.refusal.get();
            refusal.map_or(error, |refusal| anyhow!(refusal.clone()))
        })?;
        Ok((
            stream,
            first.context("no frame of its video can be decoded")?,
        ))
    }

    /// The next frame. At the end, it fails if the file was cut short.
    pub fn receive(&mut self) -> Result<Option<VideoFrame>> {
        let mut since = Instant::now();
        loop {
            self.options.check_stop()?;
            select_biased! {
                recv(self.graph.items) -> item => match item? {
                    Item::Sample(sample) => if let Some(frame) = self.frame(&sample)? {
                        return Ok(Some(frame));
                    },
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

    /// The frame in a sample, unless the file's edit list leaves it out.
    fn frame(&mut self, sample: &gst::Sample) -> Result<Option<VideoFrame>> {
        let (buffer, caps) = sample
            .buffer_owned()
            .zip(sample.caps_owned())
            .context("the decoder gave an empty frame")?;
        if self
            .format
            .as_ref()
            .is_none_or(|(known, _)| known.as_ptr() != caps.as_ptr())
        {
            let info = VideoInfo::from_caps(&caps)?;
            super::check_frame_size(info.width() as usize, info.height() as usize)?;
            self.format = Some((caps.clone(), info));
        }
        let (_, info) = self.format.as_ref().expect("it was just set");
        let stamp = buffer.pts().map(Duration::from);
        self.graph
            .packets
            .try_iter()
            .for_each(|packet| self.losses.note(packet));
        let findings = &self.graph.findings;
        let is_mp4 = findings.demuxer.get().is_some_and(|name| name == "qtdemux");
        let is_clipped = is_mp4 && stamp.is_some_and(|stamp| self.losses.is_clipped(stamp));
        let lost_before = stamp.map_or(0, |stamp| self.losses.lost_before(stamp));
        if is_clipped {
            return Ok(None);
        }
        if let Some(clock) = &mut self.clock {
            let mut frame = VideoFrame::new(buffer, info, self.orientation, clock.time(stamp))?;
            frame.lost_before = lost_before;
            return Ok(Some(frame));
        }

        if is_mp4
            && self.orientation == Orientation::default()
            && let Some(tag) = mirror_tag(&self.path)?
        {
            self.orientation = orientation_of(tag);
        }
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
            has_sound: findings.has_sound.load(Ordering::Relaxed),
            ..frame.properties()
        };
        Ok(Some(frame))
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
