//! `run.json`: what was analysed, how, and whether to the end.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::face::select::Selection;
use crate::measure::FrameRecord;
use crate::video::Properties;

/// The file's name in a run's folder.
pub const FILE: &str = "run.json";
/// The version of the run's layout.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    /// True only once every frame was analysed and every file written.
    pub complete: bool,
    /// Why the run is not complete, if that is known.
    pub error: Option<String>,
    /// Of the program.
    pub version: String,
    /// The SHA-256 of the model's file.
    pub model: String,
    pub settings: Settings,
    pub input: Input,
    pub frames: FrameCounts,
    /// The share of frames that have a usable face.
    pub usable_share: f64,
    /// The numbers that people were given.
    pub faces: BTreeSet<u32>,
    /// Events by label.
    pub events: BTreeMap<String, usize>,
    pub timings: Timings,
}

/// The settings that decide the results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    #[serde(flatten)]
    pub selection: Selection,
    /// The frame rate of streams that have no times.
    pub fps: Option<f64>,
    pub neutral: NeutralSource,
}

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    /// Absolute, with links resolved.
    pub path: String,
    pub bytes: u64,
    #[serde(flatten)]
    pub properties: Properties,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FrameCounts {
    pub total: u64,
    pub with_face: u64,
    /// Frames with at least one face whose status is `ok`.
    pub usable: u64,
    /// The last frame's time in seconds.
    pub last_time: f64,
}

/// Seconds of wall time. Stages overlap, so they do not add up to the total.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timings {
    pub total: f64,
    pub instruction_set: String,
    /// Waiting for the decoder.
    pub decode_wait: f64,
    /// Searching for faces, aligning and inspecting them.
    pub track: f64,
    /// SIFT and JPML.
    pub score: f64,
    /// Baseline, networks, smoothing and events.
    pub interpret: f64,
    pub write: f64,
}

impl Run {
    /// The run in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        super::replace_file(
            &folder.join(FILE),
            (serde_json::to_string_pretty(self)? + "\n").as_bytes(),
        )
    }

    /// Counts one frame.
    pub fn count(&mut self, record: &FrameRecord) {
        let frames = &mut self.frames;
        frames.total += 1;
        frames.with_face += u64::from(!record.faces.is_empty());
        frames.usable += u64::from(record.faces.iter().any(|face| face.scores.is_ok()));
        frames.last_time = record.time.as_secs_f64();
        self.usable_share = frames.usable as f64 / frames.total as f64;
        self.faces
            .extend(record.faces.iter().map(|face| face.number));
    }
}
