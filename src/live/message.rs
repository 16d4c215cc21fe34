//! What a source tells its outlets, and the JSON form of that.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use facstream_core::facs::{Au, Expression, Label};
use facstream_core::jpml::OutputSpec;
use facstream_core::measure::FaceRecord;
use facstream_core::temporal::{AuReading, Reading};
use facstream_store::frames::{placement, status};
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::Status;
use super::outlets::Outlets;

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
        #[serde(serialize_with = "decimals::<3, _>")]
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

/// Whose event, and which.
#[derive(Serialize)]
pub struct Subject {
    pub face: u32,
    kind: &'static str,
    #[serde(serialize_with = "text")]
    pub label: Label,
}

/// One face in one frame.
#[derive(Serialize)]
pub struct FaceState {
    pub face: u32,
    pub slot: usize,
    pub status: &'static str,
    pub reason: Option<&'static str>,
    pub confidence: f32,
    x: f32,
    y: f32,
    width: f32,
    height: f32,
    pub yaw: f32,
    pub pitch: f32,
    pub roll: f32,
    #[serde(serialize_with = "by_au")]
    pub aus: Option<Vec<(Au, AuReading)>>,
    pub expression: Option<Expression>,
    #[serde(serialize_with = "by_expression")]
    pub expressions: Option<[f32; 8]>,
}

/// Sends one source's messages to every outlet.
#[derive(Clone, Copy)]
pub struct Publisher<'a> {
    pub status: &'a Arc<Status>,
    pub outlets: &'a Outlets,
}

impl Publisher<'_> {
    pub fn publish(&self, at: Moment, body: Body) -> Arc<Message> {
        let message = Arc::new(Message {
            body,
            source: self.status.clone(),
            at,
        });
        self.outlets.send(&message);
        message
    }

    pub fn notice(&self, text: impl Display) {
        self.tell(text, false);
    }

    /// Tells of something that makes the program end with status 1.
    pub fn failure(&self, text: impl Display) {
        self.status.has_failed.store(true, Ordering::Relaxed);
        self.tell(text, true);
    }

    fn tell(&self, text: impl Display, is_failure: bool) {
        self.publish(
            Moment::new(Duration::ZERO, Instant::now()),
            Body::Notice {
                text: text.to_string(),
                is_failure,
            },
        );
    }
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
    pub fn new(face: u32, label: Label) -> Self {
        let kind = label.kind();
        Self { face, kind, label }
    }
}

impl FaceState {
    pub fn new(
        face: &FaceRecord,
        slot: usize,
        reading: Option<&Reading>,
        spec: &OutputSpec,
    ) -> Self {
        let [x, y, width, height, yaw, pitch, roll] =
            placement(face).map(|value| rounded(value, 1));
        let (status, reason) = status(&face.scores);
        let (expression, expressions) = reading.and_then(|reading| reading.expression).unzip();
        Self {
            face: face.number,
            slot,
            status,
            reason,
            confidence: rounded(face.confidence, 3),
            x,
            y,
            width,
            height,
            yaw,
            pitch,
            roll,
            aus: reading.map(|reading| {
                spec.aus()
                    .map(|(_, au)| au)
                    .zip(reading.aus.iter().copied())
                    .collect()
            }),
            expression,
            expressions,
        }
    }
}

fn rounded(value: f32, places: i32) -> f32 {
    let unit = 10f32.powi(places);
    (value * unit).round() / unit
}

fn decimals<const PLACES: i32, S: Serializer>(value: &f32, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_f32(rounded(*value, PLACES))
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

fn text<S: Serializer>(value: &impl Display, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(value)
}

fn name<S: Serializer>(source: &Arc<Status>, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&source.name)
}

fn by_au<S: Serializer>(aus: &Option<Vec<(Au, AuReading)>>, out: S) -> Result<S::Ok, S::Error> {
    /// Named as the columns of `frames.csv` end.
    #[derive(Serialize)]
    struct Cells {
        p: f32,
        r: f32,
        c: u8,
    }
    let Some(aus) = aus else {
        return out.serialize_none();
    };
    out.collect_map(aus.iter().map(|(au, reading)| {
        (
            au.to_string(),
            Cells {
                p: rounded(reading.probability, 4),
                r: rounded(reading.intensity, 3),
                c: reading.present.into(),
            },
        )
    }))
}

fn by_expression<S: Serializer>(
    probabilities: &Option<[f32; 8]>,
    out: S,
) -> Result<S::Ok, S::Error> {
    let Some(probabilities) = probabilities else {
        return out.serialize_none();
    };
    out.collect_map(
        Expression::ALL
            .into_iter()
            .zip(probabilities.map(|probability| rounded(probability, 4))),
    )
}
