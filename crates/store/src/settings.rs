//! The settings that decide a run's results.

use std::collections::BTreeMap;

use facstream_core::face::select::Selection;
use facstream_core::mode::Mode;
use facstream_core::rules::Rule;
use serde::{Deserialize, Serialize};

/// Times are in seconds. From `neutral` on, the settings can be changed without the video.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(flatten)]
    pub selection: Selection,
    /// The frame rate of streams that have no times.
    pub fps: Option<f64>,
    /// Only frames at or after `from`, and before `to`, are analysed.
    pub from: Option<f64>,
    pub to: Option<f64>,
    /// Whether each frame is judged from itself and earlier ones alone.
    pub causal: bool,
    pub neutral: NeutralSource,
    /// The probability from which an AU counts as present, by its name or for [`EVERY_AU`].
    pub thresholds: BTreeMap<String, f32>,
    /// Shorter events are dropped, except blinks.
    pub min_duration: f64,
    /// Added to the times in tables, to put them on another recording's clock.
    pub time_offset: f64,
    /// The number that a person's other numbers become.
    pub merged: BTreeMap<u32, u32>,
    pub names: BTreeMap<u32, String>,
    pub rules: Vec<Rule>,
}

/// The key of the threshold for AUs that have none of their own.
pub const EVERY_AU: &str = "all";

/// Where each person's neutral face comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NeutralSource {
    /// It is estimated as the video runs.
    #[default]
    Auto,
    Off,
    /// The video itself, between two times in seconds.
    Span([f64; 2]),
    /// A photo, a clip, or another run's folder or baseline.
    File(String),
}

impl Settings {
    /// The names that `run.json` has for the settings in which `other` differs.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let [ours, theirs] = [self, other].map(|settings| serde_json::json!(settings));
        let fields = ours.as_object().into_iter().flatten();
        fields
            .filter(|(name, value)| theirs[name] != **value)
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The settings that the video was measured with, and the defaults for the rest.
    pub fn measuring_only(&self) -> Self {
        let Self { fps, from, to, .. } = *self;
        Self {
            selection: self.selection.clone(),
            fps,
            from,
            to,
            causal: self.causal,
            ..Self::default()
        }
    }

    pub fn mode(&self) -> Mode {
        if self.causal {
            Mode::Causal
        } else {
            Mode::Recording
        }
    }

    pub fn offset_microseconds(&self) -> i64 {
        (self.time_offset * 1e6).round() as i64
    }

    /// What exports call a person, or the whole picture.
    pub fn name_of(&self, face: Option<u32>) -> String {
        match face {
            Some(face) => self
                .names
                .get(&face)
                .cloned()
                .unwrap_or_else(|| format!("face{face}")),
            None => "picture".to_owned(),
        }
    }

    /// The name that the user gave to a person, or nothing.
    pub fn given_name(&self, face: Option<u32>) -> &str {
        face.and_then(|face| self.names.get(&face))
            .map_or("", |name| name)
    }
}
