//! The formats that a run can be exported in, and their files.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// A format that a run can be exported in.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Export {
    /// ELAN tiers, linked to the video
    Eaf,
    /// A BORIS project
    Boris,
    /// Praat tiers
    Textgrid,
    /// WebVTT subtitles
    Vtt,
    /// A BIDS derivative with events.tsv
    Bids,
    /// Frames and events as JSON lines
    Jsonl,
    /// A CSV per person in OpenFace 2.2's layout
    Openface,
    /// One HTML page with the timelines and the video
    Report,
    /// The video with landmarks and AU bars
    Overlay,
}

impl Export {
    /// The formats whose programs let people correct events and save them in place.
    pub const EDITABLE: [Self; 4] = [Self::Eaf, Self::Boris, Self::Textgrid, Self::Vtt];

    /// What it puts into a run's folder.
    pub fn files(self) -> &'static [&'static str] {
        match self {
            Self::Eaf => &["events.eaf"],
            Self::Boris => &["events.boris"],
            Self::Textgrid => &["events.TextGrid"],
            Self::Vtt => &["events.vtt"],
            Self::Bids => &["bids"],
            Self::Jsonl => &["events.jsonl", "frames.jsonl"],
            Self::Openface => &["openface"],
            Self::Report => &["report.html"],
            Self::Overlay => &["overlay.mp4"],
        }
    }

    pub fn is_in(self, folder: &Path) -> bool {
        self.files().iter().all(|name| folder.join(name).exists())
    }
}
