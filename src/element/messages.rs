//! The engine's output as bus messages. Their fields are the columns of `frames.csv` and `events.csv`.

use std::time::Duration;

use facstream_core::jpml::Target;
use facstream_store::frames::{NO_FACE, PLACEMENT, status};
use gstreamer as gst;
use itertools::chain;

use crate::{Actions, Face, Label, Output};

/// Where a frame lies in its run, and on GStreamer's three time axes.
#[derive(Clone, Copy)]
pub struct Position {
    pub frame: u64,
    /// Since the run's first frame.
    pub time: Duration,
    pub timestamp: Option<gst::ClockTime>,
    pub stream_time: Option<gst::ClockTime>,
    pub running_time: Option<gst::ClockTime>,
}

type Builder = gst::structure::Builder;

/// A message for each face, or one for a frame with no face.
pub fn of_frames(output: &Output, at: &Position) -> Vec<gst::Structure> {
    let mut messages = Vec::new();
    for frame in &output.frames {
        let start = || start("facstream-frame", at).field("faces", frame.faces.len() as u32);
        if frame.faces.is_empty() {
            messages.push(start().field("status", NO_FACE).build());
        }
        messages.extend(
            frame
                .faces
                .iter()
                .map(|face| with_face(start(), face).build()),
        );
    }
    messages
}

/// Offsets come first, so that one expression has ended when the next begins.
pub fn of_events(output: &Output, at: &Position) -> impl Iterator<Item = gst::Structure> {
    let offsets = output.events.iter().map(|event| {
        with_subject(start("facstream-offset", at), event.face, event.label)
            .field("onset", event.onset.as_secs_f64())
            .field("apex", event.apex.as_secs_f64())
            .field("offset", event.offset.as_secs_f64())
            .field("duration", (event.offset - event.onset).as_secs_f64())
            .field("peak", f64::from(event.peak))
            .field("truncated", event.truncated)
    });
    let onsets = output.onsets.iter().map(|onset| {
        with_subject(start("facstream-onset", at), onset.face, onset.label)
            .field("onset", onset.time.as_secs_f64())
    });
    chain(offsets, onsets).map(Builder::build)
}

fn start(name: &str, at: &Position) -> Builder {
    gst::Structure::builder(name)
        .field("frame", at.frame)
        .field("time", at.time.as_secs_f64())
        .field("timestamp", at.timestamp)
        .field("stream-time", at.stream_time)
        .field("running-time", at.running_time)
}

fn with_subject(message: Builder, face: u32, label: Label) -> Builder {
    message
        .field("face", face)
        .field("kind", label.kind())
        .field("label", label.to_string())
}

fn with_face(message: Builder, face: &Face) -> Builder {
    let Face { bounds, pose, .. } = face;
    let (status, reason) = status(&face.actions);
    let mut message = message
        .field("face", face.number)
        .field("status", status)
        .field_if_some("reason", reason)
        .field("confidence", f64::from(face.confidence));
    let placement = [
        bounds.x,
        bounds.y,
        bounds.width,
        bounds.height,
        pose.yaw,
        pose.pitch,
        pose.roll,
    ];
    for (name, value) in PLACEMENT.into_iter().zip(placement) {
        message = message.field(name, f64::from(value));
    }
    face.actions.iter().fold(message, with_actions)
}

fn with_actions(mut message: Builder, actions: &Actions) -> Builder {
    for (au, reading) in &actions.aus {
        message = message
            .field(format!("{au}_p"), f64::from(reading.probability))
            .field(format!("{au}_r"), f64::from(reading.intensity))
            .field(format!("{au}_c"), reading.present);
    }
    for &(au, difference) in &actions.asymmetries {
        message = message.field(Target::Asymmetry(au).to_string(), f64::from(difference));
    }
    message = message.field_if_some(
        "expression",
        actions.expression.map(|expression| expression.name()),
    );
    for &(expression, probability) in &actions.expressions {
        message = message.field(format!("p_{expression}"), f64::from(probability));
    }
    message
}
