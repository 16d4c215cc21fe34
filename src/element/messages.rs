//! Results as bus messages. Their fields are the columns of `frames.csv` and `events.csv`.

use std::time::Duration;

use facstream_core::Settings;
use facstream_core::schema::{NO_FACE, Schema, Value};
use facstream_core::temporal::{Change, Interpreted};
use gstreamer as gst;
use itertools::Itertools;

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
pub fn of_frame(frame: &Interpreted, schema: &Schema, at: &Position) -> Vec<gst::Structure> {
    let faces = &frame.record.faces;
    let start = || start("facstream-frame", at).field("faces", faces.len() as u32);
    if faces.is_empty() {
        return vec![start().field("status", NO_FACE).build()];
    }
    let message = |(face, reading): (_, &Option<_>)| {
        let cells = schema.cells(face, reading.as_ref());
        cells.fold(start(), |message, (column, value)| match value {
            Some(Value::Count(count)) => message.field(&column.name, count),
            Some(Value::Number { value, .. }) => message.field(&column.name, f64::from(value)),
            Some(Value::Flag(flag)) => message.field(&column.name, flag),
            Some(Value::Text(text)) => message.field(&column.name, text),
            None => message,
        })
    };
    faces
        .iter()
        .zip(&frame.readings)
        .map(message)
        .map(Builder::build)
        .collect()
}

/// Offsets come first, so that one expression has ended when the next begins.
pub fn of_events(changes: &[Change], settings: &Settings, at: &Position) -> Vec<gst::Structure> {
    let message = |change: &Change| {
        let (name, event) = match change {
            Change::Began(event) => ("facstream-onset", event),
            Change::Ended(event) => ("facstream-offset", event),
        };
        let message = start(name, at)
            .field_if_some("face", event.face)
            .field("kind", event.label.kind())
            .field("label", event.label.name(&settings.rules))
            .field("onset", event.onset.as_secs_f64())
            .field_if_some(
                "name",
                event.face.and_then(|face| settings.names.get(&face)),
            );
        match change {
            Change::Began(_) => message,
            Change::Ended(_) => message
                .field("apex", event.apex.as_secs_f64())
                .field("offset", event.offset.as_secs_f64())
                .field("duration", (event.offset - event.onset).as_secs_f64())
                .field("peak", f64::from(event.peak))
                .field("truncated", event.truncated),
        }
    };
    // A rule may last just long enough as it ends, and must then begin first.
    let is_later = |change: &&Change| match change {
        Change::Began(_) => true,
        Change::Ended(event) => event.label.kind() == "rule",
    };
    changes
        .iter()
        .sorted_by_key(is_later)
        .map(message)
        .map(Builder::build)
        .collect()
}

fn start(name: &str, at: &Position) -> Builder {
    gst::Structure::builder(name)
        .field("frame", at.frame)
        .field("time", at.time.as_secs_f64())
        .field("timestamp", at.timestamp)
        .field("stream-time", at.stream_time)
        .field("running-time", at.running_time)
}
