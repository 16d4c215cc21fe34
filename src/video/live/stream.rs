//! One run of the GStreamer pipeline of a camera, an RTSP address or a description.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, bounded};
use facstream_core::image::Orientation;
use gst::prelude::*;
use gstreamer as gst;
use gstreamer_video::VideoInfo;
use url::Url;

use super::capture::{OLDEST, SenderClock};
use super::queue::{Queue, queue};
use super::secrets::Secrets;
use super::{Connection, Ending, FeedOptions, LiveFrame, Mode, advice, backlog, camera, rtsp};
use crate::video::VideoFrame;
use crate::video::clock::{Clock, Stamps};
use crate::video::frame::nominal_rate;
use crate::video::graph::{self, Item};

/// Hardware decoders have too few buffers to lend, and their pixels differ between machines.
const DECODER: &str = "decodebin force-sw-decoders=true";
const OUTPUT: &str = "facstream-output";
/// The step between frames that have no stamps, if the stream names no rate either.
const USUAL_RATE: f64 = 30.0;

/// A pipeline that ends in a converter, and stops when dropped.
pub struct Pipeline(gst::Pipeline);

impl Pipeline {
    pub fn of_description(text: &str, secrets: &Secrets) -> Result<Self, Ending> {
        gst::init().context("GStreamer does not start")?;
        let text = format!("{text} ! videoconvert name={OUTPUT} dither=none");
        let element = gst::parse::launch_full(&text, None, gst::ParseFlags::FATAL_ERRORS)
            .map_err(|error| advice::for_description(&error, secrets))?;
        Ok(Self(
            element
                .downcast()
                .ok()
                .context("the description is not one chain of elements")?,
        ))
    }

    pub fn of_rtsp(
        address: &Url,
        user: Option<&str>,
        password: Option<&str>,
    ) -> Result<Self, Ending> {
        let pipeline = Self::of_description(
            &format!("queue name={} ! {DECODER}", backlog::NAME),
            &Secrets::default(),
        )?;
        let source = rtsp::element(address, user, password, &pipeline.element(backlog::NAME)?)?;
        pipeline
            .0
            .add(&source)
            .context("the stream gives no video")?;
        Ok(pipeline)
    }

    pub fn of_camera(name: Option<&str>, mode: Mode) -> Result<Self, Ending> {
        let pipeline = Self::of_description(
            &format!("capsfilter name={} ! {DECODER}", camera::MODE_FILTER),
            &Secrets::default(),
        )?;
        let source = camera::element(name, mode)?;
        let filter = pipeline.element(camera::MODE_FILTER)?;
        pipeline
            .0
            .add(&source)
            .and_then(|()| source.link(&filter))
            .context("the camera gives no video")?;
        Ok(pipeline)
    }

    fn element(&self, name: &str) -> Result<gst::Element> {
        self.0
            .by_name(name)
            .context("the description is not one chain of elements")
    }

    fn tune_decoders(&self, threads: usize) {
        let tune = move |element: &gst::Element| {
            // Frame threads would each add a frame of delay, and a damaged picture would be scored.
            let settings = [
                ("max-threads", &*threads.to_string()),
                ("thread-type", "slice"),
                ("output-corrupt", "false"),
            ];
            if element
                .factory()
                .is_some_and(|factory| factory.name().starts_with("avdec_"))
            {
                settings
                    .iter()
                    .filter(|(name, _)| element.has_property(name))
                    .for_each(|(name, value)| element.set_property_from_str(name, value));
            }
        };
        self.0
            .iterate_recurse()
            .into_iter()
            .flatten()
            .for_each(|element| tune(&element));
        self.0
            .connect_deep_element_added(move |_, _, element| tune(element));
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        graph::stop(&self.0);
    }
}

impl From<anyhow::Error> for Ending {
    fn from(error: anyhow::Error) -> Self {
        Self::Mistake(format!("{error:#}"))
    }
}

/// Whose clock says when a frame was taken.
enum Timing {
    Ours,
    Senders(SenderClock),
    /// Nobody's: frames count as taken at their times after this.
    FullSpeed(Instant),
}

pub struct Stream {
    // Dropped before the pipeline, which frees a streaming thread that waits on it.
    queue: Queue<(gst::Sample, Instant)>,
    pipeline: Pipeline,
    is_live: bool,
    orientations: Receiver<Orientation>,
    orientation: Orientation,
    format: Option<(gst::Caps, VideoInfo)>,
    clock: Option<Clock>,
    timing: Timing,
}

impl Stream {
    /// Starts the pipeline. What goes wrong after that arrives through [`Connection::receive`].
    pub fn start(
        pipeline: Pipeline,
        secrets: Secrets,
        options: FeedOptions,
        dropped: Arc<AtomicU64>,
    ) -> Result<Self, Ending> {
        let bin = pipeline.0.clone();
        if let Some(queue) = bin.by_name(backlog::NAME) {
            backlog::guard(&queue, dropped.clone());
        }
        pipeline.tune_decoders(options.threads);
        let ((intake, queue), (orientation_sender, orientations)) =
            (queue(options.full_speed, dropped), bounded(4));
        let errors = intake.clone();
        bin.bus()
            .expect("a pipeline has a bus")
            .set_sync_handler(move |_, message| {
                if let gst::MessageView::Error(error) = message.view() {
                    errors.end(advice::for_message(error, &secrets));
                }
                gst::BusSyncReply::Drop
            });
        let sink = graph::sink(move |item| {
            match item {
                Item::Sample(sample) => return intake.deliver((sample, Instant::now())),
                Item::Orientation(orientation) => drop(orientation_sender.try_send(orientation)),
                Item::End => intake.end(Ending::Finished),
            }
            true
        });
        let output = pipeline.element(OUTPUT)?;
        bin.add(&sink)
            .and_then(|()| output.link(&sink))
            .context("the description gives no video")?;

        let is_network = bin
            .iterate_recurse()
            .into_iter()
            .flatten()
            .any(|element| advice::is_network(&element));
        let mut is_live = true;
        // A failure to start also arrives as an error message, with its cause.
        if bin.set_state(gst::State::Ready).is_ok() {
            if let Some(filter) = bin.by_name(camera::MODE_FILTER) {
                camera::choose_mode(&filter, options.mode)?;
            }
            if let Ok(change) = bin.set_state(gst::State::Paused) {
                is_live = is_network || change == gst::StateChangeSuccess::NoPreroll;
                // A live source sets its own pace, and waiting for the clock would only add delay.
                sink.set_property("sync", !is_live && !options.full_speed);
                bin.set_state(gst::State::Playing).ok();
            }
        }
        let timing = match (is_network, options.full_speed && !is_live) {
            (true, _) => Timing::Senders(SenderClock::default()),
            (_, true) => Timing::FullSpeed(Instant::now()),
            _ => Timing::Ours,
        };
        Ok(Self {
            queue,
            pipeline,
            is_live,
            orientations,
            orientation: Orientation::default(),
            format: None,
            clock: None,
            timing,
        })
    }

    fn frame(&mut self, sample: &gst::Sample, decoded: Instant) -> Result<LiveFrame> {
        let (buffer, caps) = sample
            .buffer_owned()
            .zip(sample.caps_owned())
            .context("the decoder gave an empty frame")?;
        let (_, info) = match &mut self.format {
            Some(format) if format.0.as_ptr() == caps.as_ptr() => format,
            other => other.insert((caps.clone(), VideoInfo::from_caps(&caps)?)),
        };
        let clock = self.clock.get_or_insert_with(|| {
            Clock::new(Stamps::True, nominal_rate(info).unwrap_or(USUAL_RATE))
        });
        let time = clock.time(buffer.pts().map(Duration::from));
        let captured = match &mut self.timing {
            Timing::Senders(clock) => clock.captured(time, decoded),
            Timing::FullSpeed(start) => *start + time,
            Timing::Ours => age(&self.pipeline.0, sample)
                .and_then(|age| Instant::now().checked_sub(age))
                .map_or(decoded, |stamped| stamped.min(decoded)),
        };
        self.orientation = self
            .orientations
            .try_iter()
            .last()
            .unwrap_or(self.orientation);
        Ok(LiveFrame {
            frame: VideoFrame::new(buffer, info, self.orientation, time)?,
            time,
            captured,
            decoded,
        })
    }
}

/// How long ago the pipeline's clock showed the sample's stamp, if that is believable.
fn age(pipeline: &gst::Pipeline, sample: &gst::Sample) -> Option<Duration> {
    let stamp = sample
        .segment()?
        .downcast_ref::<gst::ClockTime>()?
        .to_running_time(sample.buffer()?.pts())?;
    Some(pipeline.current_running_time()?.checked_sub(stamp)?.into()).filter(|age| *age < OLDEST)
}

impl Connection for Stream {
    fn receive(&mut self, wait: Duration) -> Result<Option<LiveFrame>, Ending> {
        match self.queue.receive(wait) {
            Ok(Some((sample, decoded))) => Ok(Some(self.frame(&sample, decoded)?)),
            Ok(None) => Ok(None),
            Err(Ending::Finished) if self.is_live => {
                Err(Ending::Outage("the stream ended".to_owned()))
            }
            Err(Ending::Outage(cause) | Ending::Mistake(cause)) if !self.is_live => {
                Err(Ending::Damaged(cause))
            }
            Err(ending) => Err(ending),
        }
    }

    fn is_steady(&self) -> bool {
        true
    }
}
