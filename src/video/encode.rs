//! Writes pictures as H.264 in MP4, each at its own time, with the sound of another file.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use crossbeam_channel::select_biased;
use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::AppSrc;
use image::RgbImage;

use super::graph::{self, Graph, Item, Wanted};
use super::plugins::ASK_DOCTOR;

/// With no look-ahead, the muxer never waits for pictures that wait for it.
const VIDEO: &str = "appsrc name=pictures format=time ! videoconvert ! video/x-raw,format=I420 \
    ! x264enc tune=zerolatency speed-preset=veryfast pass=qual quantizer=21 bitrate=40000 key-int-max=60 threads=2 \
    ! mp4mux name=muxer trak-timescale=90000 ! filesink name=file";
const SOUND: &str = "appsrc name=sound format=time ! audioconvert ! audioresample ! audio/x-raw,rate=48000 \
    ! audiorate ! avenc_aac bitrate=160000 ! muxer.";
/// Sound is fed this far ahead of the pictures, since the muxer needs both to go on.
const SOUND_LEAD: Duration = Duration::from_secs(1);
/// Pictures that may wait for the encoder.
const QUEUE: u64 = 4;

pub struct Encoder {
    pipeline: gst::Pipeline,
    pictures: AppSrc,
    sound: Option<Sound>,
    stall: Duration,
}

struct Sound {
    graph: Graph,
    input: AppSrc,
    next: Option<gst::Sample>,
    /// The time in the source that becomes time zero.
    zero: Duration,
}

impl Encoder {
    /// Starts a file of this even size. `sound` is a file that has some, and its time at our zero.
    pub fn create(
        path: &Path,
        [width, height]: [u32; 2],
        sound: Option<(&Path, Duration)>,
        stall: Duration,
    ) -> Result<Self> {
        gst::init().context("GStreamer does not start")?;
        let description = if sound.is_some() {
            format!("{VIDEO} {SOUND}")
        } else {
            VIDEO.to_owned()
        };
        let pipeline =
            gst::parse::launch_full(&description, None, gst::ParseFlags::FATAL_ERRORS)
                .with_context(|| format!("GStreamer cannot encode H.264 and AAC; {ASK_DOCTOR}"))?;
        let pipeline: gst::Pipeline = pipeline
            .downcast()
            .expect("a description of several elements gives a pipeline");
        let named = |name| pipeline.by_name(name).expect("the description names it");
        let source = |name| named(name).downcast::<AppSrc>().expect("it is an appsrc");
        let file = named("file")
            .dynamic_cast::<gst::URIHandler>()
            .expect("it is a filesink");
        file.set_uri(&gst::glib::filename_to_uri(
            std::path::absolute(path)?,
            None,
        )?)?;
        let pictures = source("pictures");
        pictures.set_caps(Some(
            &gstreamer_video::VideoInfo::builder(gstreamer_video::VideoFormat::Rgb, width, height)
                .build()?
                .to_caps()?,
        ));
        let mut encoder = Self {
            pictures,
            sound: None,
            stall,
            pipeline: pipeline.clone(),
        };
        if let Some((path, zero)) = sound {
            let graph = Graph::start(path, 1, Wanted::Sound)?;
            let next = next_sample(&graph, stall)?;
            encoder.sound = Some(Sound {
                graph,
                input: source("sound"),
                next,
                zero,
            });
        }
        // A failure to start also arrives as an error message, with its cause.
        pipeline.set_state(gst::State::Playing).ok();
        encoder.has_ended(Duration::ZERO)?;
        Ok(encoder)
    }

    /// Adds a picture that is shown from one time until another.
    pub fn push(&mut self, image: RgbImage, [from, to]: [Duration; 2]) -> Result<()> {
        self.feed_sound(to + SOUND_LEAD)?;
        let (since, bytes) = (Instant::now(), image.len() as u64);
        while self.pictures.current_level_bytes() >= QUEUE * bytes {
            self.has_ended(Duration::from_millis(2))?;
            ensure!(since.elapsed() < self.stall, "the encoder has stalled");
        }
        let (size, mut buffer) = (
            image.dimensions(),
            gst::Buffer::from_mut_slice(image.into_raw()),
        );
        let written = buffer.make_mut();
        written.set_pts(gst::ClockTime::try_from(from)?);
        written.set_duration(gst::ClockTime::try_from(to - from)?);
        let format = gstreamer_video::VideoFormat::Rgb;
        gstreamer_video::VideoMeta::add_full(
            written,
            gstreamer_video::VideoFrameFlags::empty(),
            format,
            size.0,
            size.1,
            &[0],
            &[3 * size.0 as i32],
        )?;
        let pushed = self.pictures.push_buffer(buffer);
        self.has_ended(Duration::ZERO)?;
        Ok(pushed.map(drop)?)
    }

    /// Ends the file. The sound goes on to its own end if `all_sound` is set.
    pub fn finish(mut self, all_sound: bool) -> Result<()> {
        self.pictures.end_of_stream()?;
        if all_sound {
            self.feed_sound(Duration::MAX)?;
        }
        if let Some(sound) = &self.sound {
            sound.input.end_of_stream()?;
        }
        // Minutes of sound may still be waiting.
        ensure!(self.has_ended(30 * self.stall)?, "the encoder has stalled");
        Ok(())
    }

    fn feed_sound(&mut self, until: Duration) -> Result<()> {
        let Some(sound) = &mut self.sound else {
            return Ok(());
        };
        while let Some(sample) = sound.next.take() {
            let mut buffer = sample.buffer_owned().context("the decoder gave no sound")?;
            let time = buffer.pts().and_then(|stamp| {
                sound
                    .graph
                    .findings
                    .player_time(sample.segment(), stamp.into())
            });
            let time = time.and_then(|time| time.checked_sub(sound.zero));
            if let Some(time) = time {
                buffer.make_mut().set_pts(gst::ClockTime::try_from(time)?);
                sound.input.push_sample(
                    &gst::Sample::builder()
                        .buffer(&buffer)
                        .caps(&sample.caps_owned().context("the sound has no format")?)
                        .build(),
                )?;
            }
            sound.next = next_sample(&sound.graph, self.stall)?;
            if time > Some(until) && sound.next.is_some() {
                return Ok(());
            }
        }
        sound.input.end_of_stream()?;
        self.sound = None;
        Ok(())
    }

    /// Waits at most this long for the file to be closed. Fails if the pipeline has failed.
    fn has_ended(&self, wait: Duration) -> Result<bool> {
        let bus = self.pipeline.bus().expect("a pipeline has a bus");
        let message = bus.timed_pop_filtered(
            gst::ClockTime::try_from(wait)?,
            &[gst::MessageType::Error, gst::MessageType::Eos],
        );
        match message.as_ref().map(|message| message.view()) {
            Some(gst::MessageView::Error(error)) => Err(error.error().into()),
            view => Ok(view.is_some()),
        }
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        graph::stop(&self.pipeline);
    }
}

fn next_sample(graph: &Graph, stall: Duration) -> Result<Option<gst::Sample>> {
    select_biased! {
        recv(graph.items) -> item => Ok(if let Item::Sample(sample) = item? { Some(sample) } else { None }),
        recv(graph.errors) -> error => bail!("the sound cannot be decoded: {}", error?),
        default(stall) => bail!("the decoder gave no sound for {stall:?}"),
    }
}
