//! `run.json`: what was analysed, how, and whether to the end.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_core::Settings;
use facstream_core::engine::Analyzer;
use facstream_core::measure::FrameRecord;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::export::Export;
use crate::row::Table;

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
    /// The same for the face tracker.
    #[serde(default = "first_tracker")]
    pub tracker: String,
    #[serde(with = "crate::settings")]
    pub settings: Settings,
    pub input: Input,
    pub frames: FrameCounts,
    /// The share of frames that have a usable face.
    pub usable_share: f64,
    /// The numbers that people were given.
    pub faces: BTreeSet<u32>,
    /// By person, the count of frames in which they are usable.
    #[serde(default)]
    pub usable_frames: BTreeMap<u32, u64>,
    /// Events by label.
    pub events: BTreeMap<String, usize>,
    /// The offsets that `settings.neutral` stood for, by person, where it is a span or a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub neutral_offsets: Option<BTreeMap<u32, Vec<f32>>>,
    /// The exports that were asked for.
    #[serde(default)]
    pub exports: BTreeSet<Export>,
    /// The spans that the summary is also given for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<Span>,
    pub timings: Timings,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live: Option<LivePart>,
}

/// A named stretch of time, such as a trial, in the seconds of the tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub name: String,
    pub start: f64,
    pub end: f64,
}

/// The tracker of all results that were stored without naming theirs.
pub fn first_tracker() -> String {
    "c9db30a344d4f60283e24903f3132bb2dafc2f2a43de515d2fda32d74864f06b".to_owned()
}

/// What only a part of a live run has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LivePart {
    /// The source's name.
    pub source: String,
    pub wall_time_of_zero: jiff::Timestamp,
    /// Frames that were left out to keep up.
    pub dropped: u64,
    pub gaps: Vec<Gap>,
}

/// A time, in seconds, in which a live source sent nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gap {
    pub from: f64,
    /// None if it outlasted the part.
    pub to: Option<f64>,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    /// Absolute, with links resolved; or the name of a live source.
    pub path: String,
    pub bytes: u64,
    /// Tells this file from another of its name. A live source has none.
    #[serde(default)]
    pub fingerprint: Option<String>,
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
    /// Frames that the file should hold between these, but that could not be decoded.
    #[serde(default)]
    pub lost: u64,
}

/// Seconds of wall time. Stages overlap, so they do not add up to the total.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timings {
    pub total: f64,
    pub instruction_set: String,
    /// Waiting for the decoder.
    pub decode_wait: f64,
    /// Searching for faces, aligning and validating them.
    pub track: f64,
    /// SIFT and JPML.
    pub score: f64,
    /// Baseline, networks, smoothing and events.
    pub interpret: f64,
    pub write: f64,
}

impl Input {
    /// A source that is not a file.
    pub fn live(name: String, properties: Properties) -> Self {
        Self {
            path: name,
            bytes: 0,
            fingerprint: None,
            properties,
        }
    }

    /// The video's file, unless the source was live.
    pub fn file(&self) -> Option<std::path::PathBuf> {
        self.fingerprint
            .as_ref()
            .map(|_| crate::files::path_of(&self.path))
    }
}

impl Run {
    /// A run that has no frames yet.
    pub fn new(analyzer: &Analyzer, input: Input) -> Self {
        Self {
            format: FORMAT,
            complete: false,
            error: None,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            model: analyzer.checksum.clone(),
            tracker: analyzer.faces.checksum.to_owned(),
            settings: analyzer.settings.clone(),
            input,
            frames: FrameCounts::default(),
            usable_share: 0.0,
            faces: BTreeSet::new(),
            usable_frames: BTreeMap::new(),
            events: BTreeMap::new(),
            neutral_offsets: None,
            exports: BTreeSet::new(),
            spans: Vec::new(),
            timings: Timings {
                instruction_set: facstream_core::simd::instruction_set().to_owned(),
                ..Timings::default()
            },
            live: None,
        }
    }

    /// The run in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let read = || {
            let json: serde_json::Value = serde_json::from_slice(&std::fs::read(&path)?)?;
            let format = json["format"].as_u64().context("not a facstream run")?;
            ensure!(
                format <= u64::from(FORMAT),
                "the run has format {format}, from a newer facstream"
            );
            let run: Self = serde_json::from_value(json)?;
            run.validate().map(|()| run)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Checks the numbers, since the file may have been edited.
    fn validate(&self) -> Result<()> {
        const LONGEST: f64 = u32::MAX as f64;
        let settings = &self.settings;
        for (name, value, range) in [
            ("fps", settings.fps.unwrap_or(1.0), 0.001..=10_000.0),
            ("time_offset", settings.time_offset, -LONGEST..=LONGEST),
            (
                "first_frame_time",
                self.input.properties.first_frame_time,
                0.0..=LONGEST,
            ),
        ] {
            ensure!(range.contains(&value), "{name} is out of range");
        }
        // A number too large for its field became infinite, and would be written as null.
        Self::deserialize(serde_json::to_value(self)?)
            .map(drop)
            .context("a number is out of range")
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        crate::files::replace_file(
            &folder.join(FILE),
            (serde_json::to_string_pretty(self)? + "\n").as_bytes(),
        )
    }

    /// Fails, saying how, if this run in `folder` was not made as `wanted` is to be.
    pub fn check_same(&self, wanted: &Self, folder: &Path) -> Result<()> {
        let origin = |run: &Self| {
            run.live
                .as_ref()
                .map(|live| (live.source.clone(), live.wall_time_of_zero))
        };
        let settings = crate::settings::differences(&self.settings, &wanted.settings);
        let is_same_input =
            self.input.fingerprint == wanted.input.fingerprint && origin(self) == origin(wanted);
        let differences = [
            (!is_same_input, "another file".to_owned()),
            (self.model != wanted.model, "another model".to_owned()),
            (
                self.tracker != wanted.tracker,
                "another face tracker".to_owned(),
            ),
            (
                !settings.is_empty(),
                format!("other settings ({})", settings.join(", ")),
            ),
            (
                settings.is_empty()
                    && wanted.neutral_offsets.is_some()
                    && self.neutral_offsets != wanted.neutral_offsets,
                "another neutral face".to_owned(),
            ),
        ];
        let found = differences
            .into_iter()
            .filter_map(|(differs, what)| differs.then_some(what))
            .join(" and ");
        ensure!(
            found.is_empty(),
            "{} holds results from {found}",
            folder.display()
        );
        Ok(())
    }

    /// Whether both runs' settings name the same neutral face.
    pub fn has_neutral_of(&self, other: &Self) -> bool {
        (self.settings.neutral, &self.settings.baseline)
            == (other.settings.neutral, &other.settings.baseline)
    }

    /// A table with the run's time offset. Those of a live run end with `source` and `wall_time`.
    pub(crate) fn table<W: std::io::Write>(&self, out: W) -> Table<W> {
        let live = self
            .live
            .as_ref()
            .map(|live| (live.source.clone(), live.wall_time_of_zero));
        Table::new(out).shifted(&self.settings).of_source(live)
    }

    /// The spans that have no part in the analysed time.
    pub fn spans_outside(&self) -> impl Iterator<Item = &Span> {
        let (settings, last) = (&self.settings, self.frames.last_time);
        let [first, last] =
            [settings.from.unwrap_or(0.0), last].map(|time| time + settings.time_offset);
        self.spans
            .iter()
            .filter(move |span| span.end <= first || span.start > last)
    }

    /// Forgets the frames that were counted.
    pub fn reset_counts(&mut self) {
        self.frames = FrameCounts {
            lost: self.frames.lost,
            ..FrameCounts::default()
        };
        self.faces.clear();
        self.usable_frames.clear();
    }

    /// Counts one frame.
    pub fn count(&mut self, record: &FrameRecord) {
        let frames = &mut self.frames;
        frames.total += 1;
        frames.with_face += u64::from(!record.faces.is_empty());
        frames.usable += u64::from(record.faces.iter().any(|face| face.scores.is_ok()));
        frames.last_time = record.time.as_secs_f64();
        self.usable_share = frames.usable as f64 / frames.total as f64;
        for face in &record.faces {
            self.faces.insert(face.number);
            *self.usable_frames.entry(face.number).or_default() += u64::from(face.scores.is_ok());
        }
    }
}

/// What a video says of itself, as of its first frame. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Properties {
    /// Of the upright picture, with square pixels.
    pub width: u32,
    pub height: u32,
    /// Clockwise degrees that the stored picture is turned by, after any mirroring.
    pub rotation: u32,
    pub mirrored: bool,
    pub pixel_format: String,
    /// The GStreamer elements that read it.
    pub demuxer: Option<String>,
    pub decoder: Option<String>,
    /// The nominal rate, which frame times need not follow.
    pub fps: Option<f64>,
    /// The rate that times were made from, if the stream has none.
    pub assumed_fps: Option<f64>,
    pub duration: Option<f64>,
    /// Where a player shows the first frame.
    pub first_frame_time: f64,
    #[serde(default)]
    pub has_sound: bool,
    /// Where there are several video tracks: the one that was read, from 1, and their count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub video_track: Option<[usize; 2]>,
}
