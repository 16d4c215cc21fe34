//! Runs the real element in this process, and reads its messages.

use std::path::Path;
use std::sync::Once;
use std::sync::mpsc::{Receiver, channel};

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::AppSink;

use crate::assert_tables;
use crate::common::{Analysis, Row};

const PATIENCE: gst::ClockTime = gst::ClockTime::from_seconds(60);

pub fn init() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        gst::init().unwrap();
        facstream::element::plugin_register_static().unwrap();
    });
}

/// A pipeline that ends in the element and a sink.
pub struct Rig {
    pub pipeline: gst::Pipeline,
    pub element: gst::Element,
    sink: AppSink,
    messages: Receiver<gst::Structure>,
    errors: Receiver<String>,
}

impl Rig {
    /// `before` is the description up to the element, and `properties` are the element's.
    pub fn new(before: &str, properties: &str) -> Self {
        init();
        let description = format!(
            "{before} facstream name=element {properties} ! appsink name=sink sync=false async=false max-buffers=2"
        );
        let pipeline: gst::Pipeline = gst::parse::launch(&description)
            .unwrap()
            .downcast()
            .unwrap();
        let ((message_sender, messages), (error_sender, errors)) = (channel(), channel());
        pipeline.bus().unwrap().set_sync_handler(move |_, message| {
            match (message.view(), message.structure()) {
                (gst::MessageView::Error(error), _) => {
                    drop(error_sender.send(error.error().to_string()))
                }
                (_, Some(fields)) if fields.name().starts_with("facstream-") => {
                    drop(message_sender.send(fields.to_owned()))
                }
                _ => {}
            }
            gst::BusSyncReply::Drop
        });
        Self {
            element: pipeline.by_name("element").unwrap(),
            sink: pipeline.by_name("sink").and_downcast().unwrap(),
            pipeline,
            messages,
            errors,
        }
    }

    pub fn playing(video: &Path, properties: &str) -> Self {
        let rig = Self::new(
            "filesrc name=file ! decodebin force-sw-decoders=true ! videoconvert !",
            properties,
        );
        rig.pipeline
            .by_name("file")
            .unwrap()
            .set_property("location", video);
        rig.pipeline.set_state(gst::State::Playing).unwrap();
        rig
    }

    /// An element that the test feeds itself, with a stream begun.
    pub fn fed(properties: &str) -> Self {
        let rig = Self::new("", properties);
        rig.pipeline.set_state(gst::State::Playing).unwrap();
        assert!(rig.send(gst::event::StreamStart::new("first")));
        rig
    }

    pub fn send(&self, event: gst::Event) -> bool {
        self.element.static_pad("sink").unwrap().send_event(event)
    }

    pub fn send_caps(&self, fields: &str) -> bool {
        self.send(gst::event::Caps::new(
            &format!("video/x-raw,{fields}").parse().unwrap(),
        ))
    }

    pub fn send_segment(&self, rate: f64) {
        let mut segment = gst::FormattedSegment::<gst::ClockTime>::new();
        segment.set_rate(rate);
        segment.set_stop(gst::ClockTime::from_seconds(100));
        assert!(self.send(gst::event::Segment::new(&segment)));
    }

    /// Passes a frame through the element, with a stamp in milliseconds.
    pub fn pass(&self, pixels: &[u8], stamp: Option<u64>) -> Result<gst::Buffer, gst::FlowError> {
        let mut buffer = gst::Buffer::from_mut_slice(pixels.to_vec());
        buffer
            .make_mut()
            .set_pts(stamp.map(gst::ClockTime::from_mseconds));
        self.element.static_pad("sink").unwrap().chain(buffer)?;
        Ok(self.frames().next().unwrap())
    }

    /// The frames that come out, up to the end of the stream.
    pub fn frames(&self) -> impl Iterator<Item = gst::Buffer> {
        std::iter::from_fn(|| {
            let sample = self.sink.try_pull_sample(PATIENCE);
            assert!(
                sample.is_some() || self.sink.is_eos(),
                "{:?}",
                self.errors()
            );
            sample?.buffer_owned()
        })
    }

    /// Those since the last call.
    pub fn messages(&self) -> Vec<gst::Structure> {
        self.messages.try_iter().collect()
    }

    pub fn errors(&self) -> Vec<String> {
        self.errors.try_iter().collect()
    }

    /// Plays to the end, and returns the messages.
    pub fn rest(&self) -> Vec<gst::Structure> {
        self.frames().for_each(drop);
        assert_eq!(self.errors(), [""; 0]);
        self.messages()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.pipeline.set_state(gst::State::Null).unwrap();
    }
}

/// The messages of one kind, as rows of a table.
pub fn rows(messages: &[gst::Structure], kind: &str) -> Vec<Row> {
    let cell = |value: &gst::glib::SendValue| match value.get::<bool>() {
        Ok(flag) => u8::from(flag).to_string(),
        Err(_) => value.serialize().unwrap().into(),
    };
    (messages
        .iter()
        .filter(|message| message.has_name(&format!("facstream-{kind}"))))
    .map(|message| {
        message
            .iter()
            .map(|(name, value)| (name.to_string(), cell(value)))
            .collect()
    })
    .collect()
}

/// The messages must hold the tables of `analyze --causal` with these options, and announce each event.
#[track_caller]
pub fn assert_like_analyze(messages: &[gst::Structure], video: &Path, options: &[&str]) {
    let analysis = Analysis::of(video, &[&["--causal"], options].concat());
    assert!(analysis.usable().count() > 0);
    assert_tables(
        &analysis,
        &rows(messages, "frame"),
        rows(messages, "offset"),
    );
    let [onsets, offsets] = ["onset", "offset"].map(|kind| {
        let subject = |row: Row| {
            [
                row["face"].clone(),
                row["label"].replace("AU45", "AU43"),
                row["onset"].clone(),
            ]
        };
        let mut subjects: Vec<_> = rows(messages, kind).into_iter().map(subject).collect();
        subjects.sort();
        subjects
    });
    assert_eq!(onsets, offsets);
}
