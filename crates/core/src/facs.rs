//! The vocabulary of the Facial Action Coding System: action units and expressions.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error};
use serde::{Deserialize, Serialize};

/// An action unit, by its FACS number. It prints as `AU01`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Au(pub u8);

impl Au {
    /// Parted lips.
    pub const LIPS_PART: Self = Self(25);
    /// Eyes closed.
    pub const EYES_CLOSED: Self = Self(43);
    /// A blink, which is told from [`Self::EYES_CLOSED`] by duration alone.
    pub const BLINK: Self = Self(45);

    /// Whether it is the jaw drop or the mouth stretch.
    pub(crate) fn opens_jaw(self) -> bool {
        matches!(self.0, 26 | 27)
    }

    /// Whether the AU moves the brows, lids or eyes.
    pub fn is_upper_face(self) -> bool {
        matches!(self.0, 1..=7 | 41..=46)
    }

    /// The FACS name, for the AUs that have a common one.
    pub fn name(self) -> Option<&'static str> {
        Some(match self.0 {
            1 => "inner brow raiser",
            2 => "outer brow raiser",
            4 => "brow lowerer",
            5 => "upper lid raiser",
            6 => "cheek raiser",
            7 => "lid tightener",
            9 => "nose wrinkler",
            10 => "upper lip raiser",
            11 => "nasolabial deepener",
            12 => "lip corner puller",
            14 => "dimpler",
            15 => "lip corner depressor",
            16 => "lower lip depressor",
            17 => "chin raiser",
            18 => "lip pucker",
            20 => "lip stretcher",
            22 => "lip funneler",
            23 => "lip tightener",
            24 => "lip pressor",
            25 => "lips part",
            26 => "jaw drop",
            27 => "mouth stretch",
            28 => "lip suck",
            43 => "eyes closed",
            45 => "blink",
            _ => return None,
        })
    }
}

impl fmt::Display for Au {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AU{:02}", self.0)
    }
}

impl FromStr for Au {
    type Err = Error;

    /// Reads `AU01`, `au1`, `AU 1`, `AU_1` or `1`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let digits = lower.strip_prefix("au").map_or(&*lower, |rest| {
            rest.trim_start_matches([' ', '\u{a0}', '_', '-'])
        });
        digits
            .parse()
            .ok()
            .filter(|number| (1..=99).contains(number))
            .map(Self)
            .with_context(|| format!("\"{text}\" is not an action unit such as AU12"))
    }
}

/// What a face looks like. It does not say what the person feels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expression {
    Anger,
    Contempt,
    Disgust,
    Fear,
    Happy,
    Sadness,
    Surprise,
    Neutral,
}

impl Expression {
    /// Every expression, in the order of the output columns; `expression as usize` indexes it.
    pub const ALL: [Self; 8] = [
        Self::Anger,
        Self::Contempt,
        Self::Disgust,
        Self::Fear,
        Self::Happy,
        Self::Sadness,
        Self::Surprise,
        Self::Neutral,
    ];

    /// The name in output files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anger => "anger",
            Self::Contempt => "contempt",
            Self::Disgust => "disgust",
            Self::Fear => "fear",
            Self::Happy => "happy",
            Self::Sadness => "sadness",
            Self::Surprise => "surprise",
            Self::Neutral => "neutral",
        }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Expression {
    type Err = Error;

    /// Reads a name in any case, and the other forms that data sets use, such as `sad`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let name = match &*lower {
            "angry" => "anger",
            "disgusted" => "disgust",
            "fearful" => "fear",
            "happiness" | "joy" => "happy",
            "sad" => "sadness",
            "surprised" => "surprise",
            name => name,
        };
        Self::ALL
            .into_iter()
            .find(|expression| expression.name() == name)
            .with_context(|| {
                let names = Self::ALL.map(Self::name).join(", ");
                format!("\"{text}\" is not one of the expressions {names}")
            })
    }
}

/// Something that a model scores or a coder labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    Au(Au),
    Expression(Expression),
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Au(au) => au.fmt(f),
            Self::Expression(expression) => expression.fmt(f),
        }
    }
}
