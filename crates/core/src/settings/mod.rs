//! All that decides results, for every interface.

pub mod options;
pub mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use glam::Vec2;
use itertools::Itertools;

use crate::face::search::MAX_FACES;
use crate::face::select::Selection;
use crate::facs::Au;
use crate::jpml::OutputSpec;
use crate::rules::{Rule, Watcher};
use crate::shape;

/// Frames wait in memory for this long at most, to see whether their events last.
const LONGEST_MIN_DURATION: Duration = Duration::from_secs(60);

/// How to analyse. The defaults are those of `facstream analyze`.
///
/// Later versions may add fields, so end a literal with `..Settings::default()`.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub mode: Mode,
    /// A model file from `facstream train`, in place of the built-in model.
    pub model: Option<PathBuf>,
    /// The narrowest face to look for, in pixels, from [`Self::LEAST_MIN_FACE`]. Less is slower.
    pub min_face: u16,
    /// Follow at most this many faces at once. Those already followed stay, and a free
    /// place goes to the largest.
    pub max_faces: Option<usize>,
    /// Follow only the largest face of the moment, whatever [`Self::max_faces`] says.
    pub largest: bool,
    /// Follow only faces whose centre is in this box.
    pub region: Option<Rect>,
    pub neutral: Neutral,
    /// A run's folder or its `baseline.json`, whose neutral faces go to the people of the same
    /// numbers. The program and the element also take a photo or a clip.
    pub baseline: Option<PathBuf>,
    /// The probability from which an AU is present, above 0 and below 1.
    pub thresholds: BTreeMap<Au, f32>,
    /// The same for every other AU. Without it, they keep the model's.
    pub threshold: Option<f32>,
    /// Shorter events are dropped, except blinks. Frames come out this much later.
    pub min_duration: Duration,
    /// Events of your own.
    pub rules: Vec<Rule>,

    /// People's names, by number.
    pub names: BTreeMap<u32, String>,
    /// The frame rate of a file that has no times. This and the rest are for the program alone.
    pub fps: Option<f64>,
    /// Only a file's frames at or after `from`, and before `to`, are analysed. Both are in seconds.
    pub from: Option<f64>,
    pub to: Option<f64>,
    /// Seconds that are added to the times in tables, to put them on another recording's clock.
    pub time_offset: f64,
    /// By number, the number of the same person that it becomes.
    pub merged: BTreeMap<u32, u32>,
}

/// How a video is analysed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// As `facstream analyze` does it. A new face is followed backwards, and the neutral face and
    /// the smoothing look ahead, so results come about 4.4 s of video late.
    #[default]
    Recording,
    /// As `facstream analyze --causal` does it: each frame is judged at once, from itself and those
    /// before it.
    ///
    /// Probabilities are not smoothed, and an AU counts as present a few frames after the onset of
    /// its event. Every eye closure reads as AU43; only its event tells a blink from it.
    Causal,
}

/// What is taken for the neutral face of each person who has no [given one](Settings::baseline).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Neutral {
    /// It is estimated as the video runs, so that a low brow or a deep fold is not an AU.
    #[default]
    Auto,
    /// Scores are taken as they are.
    Off,
    /// The face between two times of the video. Until the second, an engine estimates it.
    Span(Duration, Duration),
}

/// An upright box, in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    /// The left edge.
    pub x: f32,
    /// The top edge.
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            model: None,
            min_face: Selection::default().min_face as u16,
            max_faces: None,
            largest: false,
            region: None,
            neutral: Neutral::default(),
            baseline: None,
            thresholds: BTreeMap::new(),
            threshold: None,
            min_duration: Duration::ZERO,
            rules: Vec::new(),
            merged: BTreeMap::new(),
            names: BTreeMap::new(),
            fps: None,
            from: None,
            to: None,
            time_offset: 0.0,
        }
    }
}

impl Settings {
    /// The least value of [`Self::min_face`].
    pub const LEAST_MIN_FACE: u16 = 32;
    /// With more faces than this at once, a frame is [crowded](crate::FrameResult::crowded).
    pub const MOST_FACES: usize = MAX_FACES;

    /// `spec` with these thresholds. Fails unless the settings fit it, and each other.
    #[doc(hidden)]
    pub fn applied_to(&self, spec: &OutputSpec) -> Result<OutputSpec> {
        self.check()?;
        let known = || spec.aus().map(|(_, au)| au);
        if let Some(au) = self.thresholds.keys().find(|au| !known().contains(au)) {
            bail!(
                "threshold: the model does not score {au}; it has {}",
                known().join(", ")
            );
        }
        Watcher::new(&self.rules, spec)?;
        spec.with_thresholds(|au| self.threshold_of(au))
    }

    /// Fails unless every setting is in range, and they fit each other.
    fn check(&self) -> Result<()> {
        let least = Self::LEAST_MIN_FACE;
        ensure!(
            self.min_face >= least,
            "min_face is {}; the least is {least}",
            self.min_face
        );
        ensure!(self.max_faces != Some(0), "max_faces is 0; the least is 1");
        let is_box = |it: Rect| {
            (it.x + it.y + it.width + it.height).is_finite() && it.width.min(it.height) > 0.0
        };
        ensure!(
            self.region.is_none_or(is_box),
            "the region must be finite, with a width and height above 0"
        );
        let by_au = self
            .thresholds
            .iter()
            .map(|(au, &value)| (au.to_string(), value));
        for (au, value) in by_au.chain(self.threshold.map(|value| ("all AUs".to_owned(), value))) {
            ensure!(
                0.0 < value && value < 1.0,
                "the threshold for {au} is {value}; give a probability above 0 and below 1"
            );
        }
        ensure!(
            !matches!(self.neutral, Neutral::Span(from, to) if from >= to),
            "the neutral span must end after it starts"
        );
        ensure!(
            self.min_duration <= LONGEST_MIN_DURATION,
            "the limit of min-duration is {} s; a rule with \"for\" has none",
            LONGEST_MIN_DURATION.as_secs()
        );
        ensure!(
            self.to.is_none_or(|to| self.from.unwrap_or(0.0) < to),
            "--to must be later than --from"
        );
        if let Some(name) = self.names.values().duplicates().next() {
            bail!("two people are named {name}; --merge makes them one");
        }
        if self.mode == Mode::Causal {
            ensure!(
                self.min_duration.is_zero(),
                "--min-duration has to look ahead, which a --causal run does not"
            );
            self.rules.iter().try_for_each(Rule::check_causal)?;
        }
        Ok(())
    }

    /// The settings that a video is measured with, and the defaults for the rest.
    #[doc(hidden)]
    pub fn measuring_only(&self) -> Self {
        let Self {
            mode,
            min_face,
            max_faces,
            largest,
            region,
            fps,
            from,
            to,
            ..
        } = *self;
        Self {
            model: self.model.clone(),
            mode,
            min_face,
            max_faces,
            largest,
            region,
            fps,
            from,
            to,
            ..Self::default()
        }
    }

    pub(crate) fn threshold_of(&self, au: Au) -> Option<f32> {
        self.thresholds.get(&au).copied().or(self.threshold)
    }

    #[doc(hidden)]
    pub fn selection(&self) -> Selection {
        let corners = |it: Rect| shape::Rect {
            min: Vec2::new(it.x, it.y),
            max: Vec2::new(it.x + it.width, it.y + it.height),
        };
        Selection {
            min_face: self.min_face.into(),
            region: self.region.map(corners),
            max_faces: self.max_faces,
            largest: self.largest,
        }
    }

    /// What exports call a person, or the whole picture.
    #[doc(hidden)]
    pub fn name_of(&self, face: Option<u32>) -> String {
        let unnamed = || face.map_or("picture".to_owned(), |face| format!("face{face}"));
        face.and_then(|face| self.names.get(&face).cloned())
            .unwrap_or_else(unnamed)
    }

    /// The name that the user gave to a person, or nothing.
    #[doc(hidden)]
    pub fn given_name(&self, face: Option<u32>) -> &str {
        face.and_then(|face| self.names.get(&face))
            .map_or("", |name| name)
    }
}

impl Mode {
    /// Whether a frame's reading tells if it is part of a blink.
    #[doc(hidden)]
    pub fn marks_blinks(self, spec: &OutputSpec) -> bool {
        self == Self::Recording && spec.aus().any(|(_, au)| au == Au::EYES_CLOSED)
    }
}

impl From<shape::Rect> for Rect {
    fn from(rect: shape::Rect) -> Self {
        let ([x, y], [width, height]) = (rect.min.into(), rect.size().into());
        Self {
            x,
            y,
            width,
            height,
        }
    }
}
