//! What a source tells its outlets, and the JSON form of that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use facstream_core::Rule;
use facstream_core::measure::FaceRecord;
use facstream_core::schema::{Column, Group, Schema, Value};
use facstream_core::temporal::{AnyEvent, Reading};
use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::Status;

/// One point in time on a source's axis, on this machine's steady clock, and by the calendar.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Moment {
    #[serde(serialize_with = "seconds")]
    pub time: Duration,
    #[serde(serialize_with = "calendar")]
    pub wall_time: Timestamp,
    #[serde(skip)]
    pub instant: Instant,
}

#[derive(Serialize)]
pub struct Message {
    #[serde(flatten)]
    pub body: Body,
    #[serde(serialize_with = "name")]
    pub source: Arc<Status>,
    #[serde(flatten)]
    pub at: Moment,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Body {
    Frame {
        frame: u64,
        /// Since the source was first opened.
        dropped: u64,
        faces: Vec<FaceState>,
        #[serde(rename = "latency_ms", serialize_with = "milliseconds_since")]
        decoded: Instant,
    },
    Onset {
        #[serde(flatten)]
        subject: Subject,
        #[serde(rename = "delay_ms", serialize_with = "milliseconds_since")]
        began: Instant,
    },
    Offset {
        #[serde(flatten)]
        subject: Subject,
        #[serde(serialize_with = "seconds")]
        onset: Duration,
        #[serde(serialize_with = "seconds")]
        apex: Duration,
        #[serde(serialize_with = "seconds")]
        duration: Duration,
        #[serde(serialize_with = "thousandths")]
        peak: f32,
        truncated: bool,
    },
    Gap {
        reason: String,
    },
    Alert {
        name: String,
        /// True when it is raised, and false when it has ended.
        active: bool,
        face: Option<u32>,
        #[serde(serialize_with = "seconds")]
        since: Duration,
        text: String,
    },
    /// For people alone; programs do not get it.
    Notice {
        text: String,
        is_failure: bool,
    },
}

/// Whose event, and which. A rule about the whole picture has no face.
#[derive(Serialize)]
pub struct Subject {
    pub face: Option<u32>,
    kind: &'static str,
    pub label: String,
}

/// One face in one frame.
pub struct FaceState {
    pub record: FaceRecord,
    pub slot: usize,
    pub reading: Option<Reading>,
    pub schema: Arc<Schema>,
}

impl Moment {
    /// The calendar is read anew each time, so it follows the system's corrections.
    pub fn new(time: Duration, instant: Instant) -> Self {
        let now = Instant::now();
        Self {
            time,
            instant,
            wall_time: Timestamp::now() + (instant - now) - (now - instant),
        }
    }

    /// Another time on the same axis.
    pub fn at(self, time: Duration) -> Self {
        let (later, earlier) = (
            time.saturating_sub(self.time),
            self.time.saturating_sub(time),
        );
        Self {
            time,
            wall_time: self.wall_time + later - earlier,
            instant: (self.instant + later)
                .checked_sub(earlier)
                .unwrap_or(self.instant),
        }
    }
}

impl Message {
    /// One line. Latencies are read from the clock here, so they include every wait before it.
    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("a message has only text keys")
    }

    /// What a person should read in a log, if anything.
    pub fn sentence(&self) -> Option<String> {
        match &self.body {
            Body::Gap { reason } => Some(format!("{}: {reason}; trying again", self.source.name)),
            Body::Alert { text, .. } => Some(text.clone()),
            Body::Notice { text, .. } => Some(format!("{}: {text}", self.source.name)),
            _ => None,
        }
    }
}

impl Body {
    /// The `type` of its JSON form.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Frame { .. } => "frame",
            Self::Onset { .. } => "onset",
            Self::Offset { .. } => "offset",
            Self::Gap { .. } => "gap",
            Self::Alert { .. } => "alert",
            Self::Notice { .. } => "notice",
        }
    }

    pub fn is_for_programs(&self) -> bool {
        !matches!(self, Self::Notice { .. })
    }
}

impl Subject {
    pub fn new(event: &AnyEvent, rules: &[Rule]) -> Self {
        Self {
            face: event.face,
            kind: event.label.kind(),
            label: event.label.name(rules),
        }
    }
}

impl FaceState {
    /// No message looks ahead, so none has the blink's column. Numbers are rounded, so that all outlets agree.
    pub fn cells(&self) -> impl Iterator<Item = (&Column, Option<Value<'_>>)> {
        let cells = self.schema.cells(&self.record, self.reading.as_ref());
        let round = |cell| match cell {
            Value::Number { value, places } => Value::Number {
                value: rounded(value, places) as f32,
                places,
            },
            other => other,
        };
        cells
            .filter(|(column, _)| column.field.group != Group::Blink)
            .map(move |(column, cell)| (column, cell.map(round)))
    }
}

/// The AUs and the expressions' probabilities are nested, and what is missing is null.
impl Serialize for FaceState {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut face = json!({ "slot": self.slot, "aus": null, "expressions": null });
        for (column, value) in self.cells() {
            let place = match column.field.group {
                Group::Au | Group::Expressions if value.is_none() => continue,
                Group::Au => &mut face["aus"][&column.subject][column.key],
                Group::Expressions => &mut face["expressions"][&column.subject],
                _ => &mut face[&column.name],
            };
            *place = value.map_or(json!(null), |value| match value {
                Value::Count(count) => count.into(),
                Value::Number { value, places } => rounded(value, places).into(),
                Value::Flag(flag) => u8::from(flag).into(),
                Value::Text(text) => text.into(),
            });
        }
        face.serialize(out)
    }
}

fn rounded(value: f32, places: u32) -> f64 {
    let unit = f64::from(10u32.pow(places));
    (f64::from(value) * unit).round() / unit
}

fn thousandths<S: Serializer>(value: &f32, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_f64(rounded(*value, 3))
}

fn seconds<S: Serializer>(time: &Duration, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_f64((time.as_secs_f64() * 1e6).round() / 1e6)
}

fn milliseconds_since<S: Serializer>(start: &Instant, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_f64(start.elapsed().as_micros() as f64 / 1e3)
}

fn calendar<S: Serializer>(time: &Timestamp, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&format_args!("{time:.3}"))
}

fn name<S: Serializer>(source: &Arc<Status>, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&source.name)
}
