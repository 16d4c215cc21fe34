//! The form that [`Settings`] have in `run.json`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::face::select::Selection;
use facstream_core::rules::Rule;
use facstream_core::{Mode, Neutral, Settings};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The key of the threshold for AUs that have none of their own.
const EVERY_AU: &str = "all";

/// Times are in seconds. The model is not here, since a run knows it by its checksum.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    #[serde(flatten)]
    selection: Selection,
    fps: Option<f64>,
    from: Option<f64>,
    to: Option<f64>,
    causal: bool,
    neutral: StoredNeutral,
    thresholds: BTreeMap<String, f32>,
    min_duration: f64,
    time_offset: f64,
    merged: BTreeMap<u32, u32>,
    names: BTreeMap<u32, String>,
    rules: Vec<Rule>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredNeutral {
    #[default]
    Auto,
    Off,
    Span([f64; 2]),
    File(String),
}

fn stored(settings: &Settings) -> Stored {
    let Settings {
        fps,
        from,
        to,
        time_offset,
        merged,
        names,
        rules,
        ..
    } = settings.clone();
    let by_au = settings
        .thresholds
        .iter()
        .map(|(au, &value)| (au.to_string(), value));
    Stored {
        selection: settings.selection(),
        causal: settings.mode == Mode::Causal,
        neutral: match (&settings.baseline, settings.neutral) {
            (Some(path), _) => StoredNeutral::File(path.display().to_string()),
            (_, Neutral::Span(from, to)) => {
                StoredNeutral::Span([from.as_secs_f64(), to.as_secs_f64()])
            }
            (_, Neutral::Off) => StoredNeutral::Off,
            _ => StoredNeutral::Auto,
        },
        thresholds: by_au
            .chain(settings.threshold.map(|value| (EVERY_AU.to_owned(), value)))
            .collect(),
        min_duration: settings.min_duration.as_secs_f64(),
        fps,
        from,
        to,
        time_offset,
        merged,
        names,
        rules,
    }
}

fn restored(mut stored: Stored) -> Result<Settings> {
    let time = |seconds| Duration::try_from_secs_f64(seconds).context("a time is out of range");
    let (neutral, baseline) = match stored.neutral {
        StoredNeutral::Auto => (Neutral::Auto, None),
        StoredNeutral::Off => (Neutral::Off, None),
        StoredNeutral::Span([from, to]) => (Neutral::Span(time(from)?, time(to)?), None),
        StoredNeutral::File(path) => (Neutral::Auto, Some(path.into())),
    };
    Ok(Settings {
        mode: if stored.causal {
            Mode::Causal
        } else {
            Mode::Recording
        },
        model: None,
        min_face: u16::try_from(stored.selection.min_face as i64)
            .context("min_face is out of range")?,
        max_faces: stored.selection.max_faces,
        largest: stored.selection.largest,
        region: stored.selection.region.map(Into::into),
        neutral,
        baseline,
        threshold: stored.thresholds.remove(EVERY_AU),
        thresholds: stored
            .thresholds
            .iter()
            .map(|(au, &value)| Ok((au.parse()?, value)))
            .collect::<Result<_>>()?,
        min_duration: time(stored.min_duration)?,
        rules: stored.rules,
        merged: stored.merged,
        names: stored.names,
        fps: stored.fps,
        from: stored.from,
        to: stored.to,
        time_offset: stored.time_offset,
    })
}

pub fn serialize<S: Serializer>(settings: &Settings, out: S) -> Result<S::Ok, S::Error> {
    stored(settings).serialize(out)
}

pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Settings, D::Error> {
    restored(Stored::deserialize(input)?).map_err(serde::de::Error::custom)
}

pub fn to_json(settings: &Settings) -> serde_json::Value {
    serde_json::json!(stored(settings))
}

/// The names that `run.json` has for the settings in which two differ.
pub fn differences(ours: &Settings, theirs: &Settings) -> Vec<String> {
    let [ours, theirs] = [ours, theirs].map(to_json);
    let fields = ours.as_object().into_iter().flatten();
    fields
        .filter(|(name, value)| theirs[name] != **value)
        .map(|(name, _)| name.clone())
        .collect()
}
