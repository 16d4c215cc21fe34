//! The frames of a video file, with true times, and an error if the file is cut short.

use std::path::{Path, PathBuf};
use std::sync::Arc;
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
use itertools::Itertools;

use super::clock::{ASSUMED_RATE, Clock, Stamps};
use super::frame::{nominal_rate, orientation_of};
use super::graph::{Graph, Item, Wanted};
use super::losses::FrameLossDetector;
use super::tracks::TrackLog;
use super::{ReadOptions, VideoFrame, avi};

/// After an error, frames that were already decoded may still come for this long.
const AFTER_ERROR: Duration = Duration::from_millis(500);
/// How often the wait for a frame checks whether to stop.
const POLL: Duration = Duration::from_millis(100);
/// Containers whose header gives a duration or count that survives cutting the file.
const DECLARE_LENGTH: [&str; 6] = [
    "qtdemux",
    "matroskademux",
    "flvdemux",
    "asfdemux",
    "avidemux",
    "mxfdemux",
];
/// Fields and placeholders are packets too, so this many at the end may give no frame.
const SPARE_PACKETS: usize = 2;
/// An intact file may end this much before its declared duration.
const SLACK: Duration = Duration::from_millis(400);

/// A file that is being decoded.
pub struct Stream<'a> {
    path: PathBuf,
    losses: FrameLossDetector,
    graph: Graph,
    /// Of the stream that is decoded, from its first frame on.
    log: Option<Arc<TrackLog>>,
    segment: Option<gst::Segment>,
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
            log: None,
            segment: None,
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
        self.note_packets();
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
        let findings = self.graph.findings.clone();
        if self.log.is_none() {
            let is_chosen =
                |log: &&Arc<TrackLog>| log.stream_id().as_ref() == findings.chosen.get();
            self.log = findings.logs().iter().find(is_chosen).cloned();
        }
        self.segment = sample.segment().cloned();
        self.note_packets();
        let mut stamp = buffer.pts().map(Duration::from);
        let shown_at = stamp.and_then(|stamp| findings.player_time(self.segment.as_ref(), stamp));
        // Leading B-frames of a cut may lack their reference, but a longer stretch is a loss.
        let is_early = |early: &Duration| stamp.is_some_and(|stamp| *early + SLACK < stamp);
        let lost_first = match self.clock {
            None if self.awaited().next().as_ref().is_some_and(is_early) => self
                .awaited()
                .take_while(|&early| Some(early) < stamp)
                .count(),
            _ => 0,
        };
        let lost_before = stamp.map_or(0, |stamp| self.losses.lost_before(stamp));
        if findings.track().is_some() && stamp.is_some() {
            if shown_at.is_none() {
                return Ok(None);
            }
            stamp = shown_at;
        }
        let (_, info) = self.format.as_ref().expect("it was just set");
        if let Some(clock) = &mut self.clock {
            let mut frame = VideoFrame::new(buffer, info, self.orientation, clock.time(stamp))?;
            frame.lost_before = lost_before;
            return Ok(Some(frame));
        }

        if self.orientation == Orientation::default()
            && let Some(tag) = findings.track().and_then(|track| track.mirror)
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
        let mut frame = VideoFrame::new(
            buffer,
            info,
            self.orientation,
            self.clock.insert(Clock::new(stamps, rate)).time(stamp),
        )?;
        frame.lost_before = lost_first as u64;
        let videos = findings
            .logs()
            .iter()
            .filter(|log| log.is_video)
            .map(|log| log.stream_id())
            .collect_vec();
        let chosen = videos
            .iter()
            .position(|id| id.as_ref() == findings.chosen.get());
        let found = self
            .graph
            .pipeline
            .query_duration::<gst::ClockTime>()
            .map(|found| found.seconds_f64());
        let declared = findings.movie.as_ref().and_then(|movie| movie.duration);
        self.properties = Properties {
            video_track: chosen
                .filter(|_| videos.len() > 1)
                .map(|at| [at + 1, videos.len()]),
            demuxer: findings.demuxer.get().cloned(),
            decoder: findings.decoder.get().cloned(),
            assumed_fps: (stamps == Stamps::Absent).then_some(rate),
            duration: declared.or(found).filter(|_| stamps != Stamps::Absent),
            first_frame_time: shown_at.map_or(0.0, |time| time.as_secs_f64()),
            has_sound: findings.has_sound.load(Ordering::Relaxed),
            ..frame.properties()
        };
        Ok(Some(frame))
    }

    fn note_packets(&mut self) {
        let packets = self.log.iter().flat_map(|log| log.packets.try_iter());
        packets.for_each(|packet| self.losses.note(packet));
    }

    fn declares_length(&self) -> bool {
        let demuxer = self.graph.findings.demuxer.get();
        demuxer.is_some_and(|name| DECLARE_LENGTH.contains(&name.as_str()))
    }

    /// The stamps of frames that the file declares and holds, but that have not come.
    fn awaited(&self) -> impl Iterator<Item = Duration> {
        let is_shown = |&stamp: &Duration| {
            self.declares_length()
                && self
                    .graph
                    .findings
                    .player_time(self.segment.as_ref(), stamp)
                    .is_some()
        };
        self.losses.awaited().filter(is_shown)
    }

    /// Compares what the file declares with the packets that were found, and those with the frames.
    fn check_length(&self) -> Result<()> {
        let (findings, Properties { duration, fps, .. }) = (&self.graph.findings, &self.properties);
        let end_of = |log: &Arc<TrackLog>| log.end.load(Ordering::Relaxed) as f64 / 1e9;
        let step = fps.map_or(0.0, |fps| 1.0 / fps);
        if let Some((declared, log)) = findings
            .track()
            .and_then(|track| track.samples)
            .zip(self.log.as_ref())
        {
            let found = log.count.load(Ordering::Relaxed);
            ensure!(
                found >= declared,
                "the file is cut short: it holds {found} of the {declared} frames that it declares"
            );
        } else if findings
            .demuxer
            .get()
            .is_some_and(|name| name == "avidemux")
        {
            if let Some(declared) = avi::read(&self.path)? {
                // Empty frames at the end of a whole file give no packets, but count for its duration.
                let reached = if declared.is_whole {
                    *duration
                } else {
                    self.log.as_ref().map(end_of)
                };
                ensure!(
                    reached.is_none_or(|reached| reached + step / 2.0 >= declared.seconds),
                    "the file is cut short: it declares {} frames",
                    declared.frames
                );
            }
        } else if let Some(declared) = duration.filter(|_| self.declares_length()) {
            // Sound may outlast the picture, and some containers do not say how long the last frame lasts.
            let reached = findings.logs().iter().map(end_of).fold(0.0, f64::max);
            let delay = findings
                .track()
                .map_or(0.0, |_| self.properties.first_frame_time);
            ensure!(
                reached + delay + SLACK.as_secs_f64().max(2.0 * step) >= declared,
                "the file is cut short: it declares {declared:.2} s"
            );
        }
        ensure!(
            !findings.movie.as_ref().is_some_and(|movie| movie.is_cut),
            "the file is cut short: it ends within its frames"
        );
        let is_short = findings
            .demuxer
            .get()
            .map(|name| super::declared::is_short(&self.path, name));
        ensure!(
            is_short.transpose()? != Some(true),
            "the file is cut short: it is smaller than it declares"
        );
        let missing = self.awaited().count();
        ensure!(
            missing <= SPARE_PACKETS,
            "the file is damaged: {missing} of its frames cannot be decoded"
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
