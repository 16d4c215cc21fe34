//! The GStreamer pipeline that decodes one file: `filesrc ! decodebin ! videoconvert ! appsink`.
//!
//! It is built element by element, so a file's name is never parsed as a description.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, bounded};
use facstream_core::image::Orientation;
use gst::glib;
use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::{AppSink, AppSinkCallbacks};

use super::CONVERT_ADVICE;
use super::frame::{orientation_of, readable_caps};
use super::mp4::{self, Movie};
use super::plugins::ASK_DOCTOR;
use super::tracks::TrackLog;
use super::ts::StoredStamps;

/// Decoded frames that may wait for analysis. They let the decoder go on through a face search.
const QUEUE: usize = 8;

/// How long a decoder gets to stop before it is left behind.
const STOPPING: Duration = Duration::from_secs(2);

/// The stream that is decoded.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Video,
    Sound,
}

impl Wanted {
    fn is(self, caps: &gst::CapsRef) -> bool {
        let kind = caps
            .structure(0)
            .and_then(|kind| kind.name().as_str().split('/').next());
        matches!(
            (self, kind),
            (Self::Video, Some("video" | "image")) | (Self::Sound, Some("audio"))
        )
    }
}

/// What the pipeline sends, in stream order.
pub enum Item {
    Sample(gst::Sample),
    Orientation(Orientation),
    End,
}

/// What the pipeline has found out so far.
#[derive(Default)]
pub struct Findings {
    /// The name of the innermost demuxer's factory.
    pub demuxer: OnceLock<String>,
    pub decoder: OnceLock<String>,
    /// Why the video stream was not decoded.
    pub refusal: OnceLock<String>,
    /// What the demuxer has sent of each stream.
    pub tracks: Mutex<Vec<Arc<TrackLog>>>,
    /// The id of the stream that is decoded.
    pub chosen: OnceLock<String>,
    pub movie: Option<Movie>,
    pub has_sound: AtomicBool,

    /// Whether an element has warned since the last video packet.
    has_warned: Arc<AtomicBool>,
    stored_stamps: StoredStamps,
}

impl Findings {
    pub fn logs(&self) -> MutexGuard<'_, Vec<Arc<TrackLog>>> {
        self.tracks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The MP4 track of a stream, whose id ends in the track's.
    pub fn track_of(&self, stream: &str) -> Option<&mp4::Track> {
        let id: u64 = stream.rsplit('/').next()?.parse().ok()?;
        self.movie
            .as_ref()?
            .tracks
            .iter()
            .find(|track| track.id == id)
    }

    /// The MP4 track that is decoded.
    pub fn track(&self) -> Option<&mp4::Track> {
        self.track_of(self.chosen.get()?)
    }

    /// When a player shows what the decoded stream has at `stamp`. None if it leaves that out.
    pub fn player_time(&self, segment: Option<&gst::Segment>, stamp: Duration) -> Option<Duration> {
        // Its demuxer counts from the first frame, but players go by the stamps.
        if self
            .demuxer
            .get()
            .is_some_and(|name| name == "matroskademux")
        {
            return Some(stamp);
        }
        let segment = segment?.downcast_ref::<gst::ClockTime>()?;
        let time = segment
            .to_stream_time(gst::ClockTime::try_from(stamp).ok()?)?
            .into();
        self.track()
            .map_or(Some(time), |track| track.movie_time(time))
    }
}

/// A running pipeline, which stops when dropped.
pub struct Graph {
    pub pipeline: gst::Pipeline,
    pub items: Receiver<Item>,
    pub errors: Receiver<glib::Error>,

    pub findings: Arc<Findings>,
}

impl Graph {
    /// Starts decoding. With 0 `threads`, the decoder chooses.
    pub fn start(path: &Path, threads: usize, wanted: Wanted) -> Result<Self> {
        gst::init().context("GStreamer does not start")?;
        let source = gst::Element::make_from_uri(
            gst::URIType::Src,
            &glib::filename_to_uri(std::path::absolute(path)?, None)?,
            None,
        )?;
        let decoder = make("decodebin")?;
        let converter = make(if wanted == Wanted::Video {
            "videoconvert"
        } else {
            "audioconvert"
        })?;
        // Hardware decoders have too few buffers to lend, and their pixels differ between machines.
        decoder.set_property("force-sw-decoders", true);
        let (item_sender, items) = bounded(QUEUE);
        let sink = sink(move |item| item_sender.send(item).is_ok());
        match wanted {
            Wanted::Video => converter.set_property_from_str("dither", "none"),
            Wanted::Sound => sink.set_caps(Some(
                &"audio/x-raw,format=F32LE,layout=interleaved,channels=[1,2]".parse()?,
            )),
        }
        let pipeline = gst::Pipeline::new();
        pipeline.add_many([&source, &decoder, &converter, sink.upcast_ref()])?;
        source.link(&decoder)?;
        converter.link(&sink)?;

        let findings = Arc::new(Findings {
            movie: mp4::read(path)?,
            ..Findings::default()
        });
        patch_bytes(
            &source,
            findings
                .movie
                .iter()
                .flat_map(|movie| movie.patches.clone())
                .collect(),
        );
        choose_elements(&decoder, &findings, wanted);
        tune_elements(&pipeline, &findings, threads);
        link_streams(&decoder, &converter, &findings, wanted);
        let ((error_sender, errors), shared) = (bounded(1), findings.clone());
        pipeline
            .bus()
            .expect("a pipeline has a bus")
            .set_sync_handler(move |_, message| {
                if let gst::MessageView::Error(error) = message.view() {
                    tracing::debug!(debug = ?error.debug(), "{}", error.error());
                    // The first error is the cause; the rest follow from it.
                    error_sender.try_send(error.error()).ok();
                }
                // This is the only sign that tsdemux gives of missing packets.
                if message.type_() == gst::MessageType::Warning {
                    shared.has_warned.store(true, Ordering::Relaxed);
                }
                shared.stored_stamps.note(message);
                gst::BusSyncReply::Drop
            });
        // A failure to start also arrives as an error message, with its cause.
        pipeline.set_state(gst::State::Playing).ok();
        Ok(Self {
            pipeline,
            items,
            errors,
            findings,
        })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // This frees a streaming thread that waits on the full queue.
        self.items = crossbeam_channel::never();
        stop(&self.pipeline);
    }
}

/// Stops a pipeline, or leaves it behind if it hangs.
pub fn stop(pipeline: &gst::Pipeline) {
    let (stopped, wait) = bounded(1);
    pipeline.call_async(move |pipeline| {
        pipeline.set_state(gst::State::Null).ok();
        stopped.send(()).ok();
    });
    wait.recv_timeout(STOPPING).ok();
}

/// An element by its factory's name.
pub fn make(name: &str) -> Result<gst::Element> {
    gst::ElementFactory::make(name)
        .build()
        .with_context(|| format!("GStreamer lacks its {name} element; {ASK_DOCTOR}"))
}

/// A sink for readable video. `deliver` returns false once nobody takes items any more.
pub fn sink(deliver: impl Fn(Item) -> bool + Clone + Send + Sync + 'static) -> AppSink {
    let (samples, ends) = (deliver.clone(), deliver.clone());
    let callbacks = AppSinkCallbacks::builder()
        .new_sample(move |sink| {
            let sample = sink.pull_sample().map_err(|_| gst::FlowError::Eos)?;
            samples(Item::Sample(sample))
                .then_some(gst::FlowSuccess::Ok)
                .ok_or(gst::FlowError::Flushing)
        })
        .eos(move |_| _ = ends(Item::End));
    let sink = AppSink::builder()
        .caps(&readable_caps())
        .sync(false)
        .enable_last_sample(false)
        .callbacks(callbacks.build())
        .build();
    let kinds = gst::PadProbeType::EVENT_DOWNSTREAM
        | gst::PadProbeType::QUERY_DOWNSTREAM
        | gst::PadProbeType::PUSH;
    sink.static_pad("sink")
        .expect("a sink has this pad")
        .add_probe(kinds, move |_, info| {
            if let Some(gst::EventView::Tag(tags)) = info.event().map(|event| event.view())
                && let Some(tag) = tags.tag().get::<gst::tags::ImageOrientation>()
            {
                deliver(Item::Orientation(orientation_of(tag.get())));
            }
            // Saying that any stride will do spares the decoder a copy of each frame.
            if let Some(gst::QueryViewMut::Allocation(allocation)) =
                info.query_mut().map(|query| query.view_mut())
            {
                allocation.add_allocation_meta::<gstreamer_video::VideoMeta>(None);
                return gst::PadProbeReturn::Handled;
            }
            gst::PadProbeReturn::Ok
        });
    sink
}

/// Changes bytes of the file on their way to the demuxer.
fn patch_bytes(source: &gst::Element, patches: Vec<mp4::Patch>) {
    let pad = source.static_pad("src").expect("a source has this pad");
    pad.add_probe(gst::PadProbeType::BUFFER, move |_, info| {
        let Some(buffer) = info.buffer_mut() else {
            return gst::PadProbeReturn::Ok;
        };
        let held = buffer.offset()..buffer.offset().saturating_add(buffer.size() as u64);
        let bytes = patches.iter().flat_map(|(at, bytes)| (*at..).zip(bytes));
        for (at, &byte) in bytes.filter(|(at, _)| held.contains(at)) {
            buffer
                .make_mut()
                .copy_from_slice((at - held.start) as usize, &[byte])
                .ok();
        }
        gst::PadProbeReturn::Ok
    });
}

/// Takes the end off a pad's segments. The MP4 demuxer ends them with the last decoding time, so
/// the decoder would drop the reordered frames that are shown after it.
fn open_segments(pad: &gst::Pad) {
    pad.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, |_, info| {
        if let Some(gst::PadProbeData::Event(event)) = &mut info.data
            && let gst::EventView::Segment(closed) = event.view()
            && let Ok(mut segment) = closed.segment().clone().downcast::<gst::ClockTime>()
        {
            segment.set_stop(gst::ClockTime::NONE);
            *event = gst::event::Segment::builder(&segment)
                .seqnum(event.seqnum())
                .build();
        }
        gst::PadProbeReturn::Ok
    });
}

/// Why a stream with these caps is too large, if it is.
fn size_refusal(caps: &gst::CapsRef) -> Option<String> {
    let side = |name| Some(caps.structure(0)?.get::<i32>(name).ok()?.max(1) as usize);
    super::check_frame_size(side("width")?, side("height")?)
        .err()
        .map(|error| error.to_string())
}

/// Leaves all but the wanted stream undecoded, and refuses playlists and oversized pictures.
fn choose_elements(decoder: &gst::Element, findings: &Arc<Findings>, wanted: Wanted) {
    let choices = glib::Type::from_name("GstAutoplugSelectResult")
        .and_then(glib::EnumClass::with_type)
        .expect("decodebin registers this type");
    let choices = choices.type_();
    let shared = findings.clone();
    decoder.connect("autoplug-select", false, move |values| {
        let (caps, factory) = (
            values[2].get::<gst::Caps>().ok()?,
            values[3].get::<gst::ElementFactory>().ok()?,
        );
        let refusal = if factory.klass().contains("Adaptive") {
            // Its demuxer would fetch whatever addresses the playlist holds.
            Some("it is a streaming playlist, not a video".to_owned())
        } else {
            size_refusal(&caps)
        };
        let choice = match refusal {
            Some(refusal) => {
                shared.refusal.set(refusal).ok();
                "skip"
            }
            None if factory.has_type(gst::ElementFactoryType::DECODER) && !wanted.is(&caps) => {
                "expose"
            }
            None => "try",
        };
        glib::EnumClass::with_type(choices)?.to_value_by_nick(choice)
    });
    let shared = findings.clone();
    decoder.connect("unknown-type", false, move |values| {
        let caps = values[2]
            .get::<gst::Caps>()
            .ok()
            .filter(|caps| Wanted::Video.is(caps))?;
        let refusal = format!(
            "no GStreamer plug-in that is installed reads its video ({}); {ASK_DOCTOR}; if none is, {CONVERT_ADVICE}",
            caps.structure(0)?.name()
        );
        shared.refusal.set(refusal).ok();
        None
    });
}

fn tune_elements(pipeline: &gst::Pipeline, findings: &Arc<Findings>, threads: usize) {
    let findings = findings.clone();
    pipeline.connect_deep_element_added(move |_, _, element| {
        let Some(factory) = element.factory() else {
            return;
        };
        let name = factory.name().to_string();
        if name == "mpegpsdemux" {
            // Otherwise it inserts a false gap near the start.
            element.set_property("ignore-scr", true);
        }
        let is_ts = name == "tsdemux";
        if is_ts {
            element.set_property("emit-stats", true);
        }
        if factory.has_type(gst::ElementFactoryType::DECODER) {
            if element.has_property("max-threads") {
                element.set_property_from_str("max-threads", &threads.to_string());
            }
            findings.decoder.set(name).ok();
        } else if factory.klass().contains("Demux") && !factory.klass().contains("Metadata") {
            findings.demuxer.set(name).ok();
            let (findings, is_avi) = (findings.clone(), factory.name() == "avidemux");
            element.connect_pad_added(move |_, pad| {
                if findings.movie.is_some() || is_ts {
                    open_segments(pad);
                }
                if is_ts {
                    findings.stored_stamps.correct(pad);
                }
                findings
                    .logs()
                    .push(TrackLog::watch(pad, is_avi, findings.has_warned.clone()))
            });
        }
    });
}

/// Sends the default one of the wanted streams to the converter. The others are drained, so that
/// the demuxer reads on to the end of the longest.
fn link_streams(
    decoder: &gst::Element,
    converter: &gst::Element,
    findings: &Arc<Findings>,
    wanted: Wanted,
) {
    let (shared, input) = (
        findings.clone(),
        converter
            .static_pad("sink")
            .expect("a converter has this pad"),
    );
    // No data flows until all pads are there.
    decoder.connect_no_more_pads(move |decoder| {
        let mut pads = decoder.src_pads();
        pads.retain(|pad| !pad.is_linked());
        pads.sort_by_key(|pad| {
            let flags = pad
                .sticky_event::<gst::event::StreamStart>(0)
                .map(|start| start.stream_flags());
            let has = |flag| flags.is_some_and(|flags| flags.contains(flag));
            let track = pad.stream_id().and_then(|id| shared.track_of(&id));
            let is_poster = track.is_some_and(|track| track.samples == Some(1));
            (
                is_poster,
                has(gst::StreamFlags::UNSELECT),
                !has(gst::StreamFlags::SELECT),
            )
        });
        for pad in pads {
            let caps = pad.current_caps().unwrap_or_else(|| pad.query_caps(None));
            shared
                .has_sound
                .fetch_or(Wanted::Sound.is(&caps), Ordering::Relaxed);
            // Raw video meets no decoder, so its size is first seen here.
            if let Some(refusal) = size_refusal(&caps) {
                shared.refusal.set(refusal).ok();
            } else if wanted.is(&caps) && pad.link(&input).is_ok() {
                shared
                    .chosen
                    .set(pad.stream_id().unwrap_or_default().into())
                    .ok();
            } else if let Err(error) = drain(decoder, &pad) {
                tracing::debug!("a stream stays unlinked: {error:#}");
            }
        }
        if shared.chosen.get().is_none() {
            shared.refusal.set("it has no video stream".to_owned()).ok();
            gst::element_error!(decoder, gst::StreamError::WrongType, ["no such stream"]);
        }
    });
}

fn drain(decoder: &gst::Element, pad: &gst::Pad) -> Result<()> {
    let sink = gst::ElementFactory::make("fakesink")
        .property("sync", false)
        .property("async", false)
        .build()?;
    decoder
        .parent()
        .and_downcast::<gst::Bin>()
        .context("the pipeline is gone")?
        .add(&sink)?;
    sink.sync_state_with_parent()?;
    pad.link(&sink.static_pad("sink").expect("a sink has this pad"))?;
    Ok(())
}
