//! The formats that other programs open.

mod bids;
mod boris;
mod eaf;
mod jsonl;
mod openface;
mod textgrid;
mod vtt;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::jpml::OutputSpec;
use facstream_core::temporal::Interpreted;
use serde::{Deserialize, Serialize};

use crate::report::Traces;
use crate::run::Run;
use crate::summary::Tally;
use crate::timeline::Timeline;
use crate::{replace_with, report, unwritable};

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
            Self::Jsonl => &["events.jsonl", jsonl::FRAMES],
            Self::Openface => &[openface::FOLDER],
            Self::Report => &["report.html"],
            Self::Overlay => &["overlay.mp4"],
        }
    }

    pub fn is_in(self, folder: &Path) -> bool {
        self.files().iter().all(|name| folder.join(name).exists())
    }
}

/// Writes a run's exports, all but the overlay, which needs the video.
pub struct Exporter<'a> {
    folder: PathBuf,
    jsonl: Option<jsonl::Frames<'a>>,
    openface: Option<openface::People>,
    traces: Option<Traces>,
}

impl<'a> Exporter<'a> {
    pub fn start(folder: &Path, run: &Run, spec: &'a OutputSpec) -> Result<Self> {
        let wants = |export| run.exports.contains(&export);
        let mode = run.settings.mode();
        let jsonl = wants(Export::Jsonl).then(|| jsonl::Frames::create(folder, spec, mode));
        let openface =
            wants(Export::Openface).then(|| openface::People::create(folder, spec, mode));
        Ok(Self {
            folder: folder.to_owned(),
            jsonl: jsonl
                .transpose()
                .with_context(|| unwritable(&folder.join(jsonl::FRAMES)))?,
            openface: openface
                .transpose()
                .with_context(|| unwritable(&folder.join(openface::FOLDER)))?,
            traces: wants(Export::Report).then(Traces::default),
        })
    }

    /// Takes the next frame, which lasts until `ends_at`.
    pub fn add(&mut self, frame: &Interpreted, ends_at: Duration, run: &Run) -> Result<()> {
        if let Some(frames) = &mut self.jsonl {
            frames
                .add(frame, run)
                .with_context(|| unwritable(&self.folder.join(jsonl::FRAMES)))?;
        }
        if let Some(people) = &mut self.openface {
            people
                .add(frame, run)
                .with_context(|| unwritable(&self.folder.join(openface::FOLDER)))?;
        }
        if let Some(traces) = &mut self.traces {
            traces.add(frame, ends_at);
        }
        Ok(())
    }

    pub fn finish(&mut self, timeline: &Timeline, tally: &Tally) -> Result<()> {
        if let Some(frames) = &mut self.jsonl {
            frames
                .finish()
                .with_context(|| unwritable(&self.folder.join(jsonl::FRAMES)))?;
        }
        if let Some(people) = &mut self.openface {
            people
                .finish(timeline.run)
                .with_context(|| unwritable(&self.folder.join(openface::FOLDER)))?;
        }
        for export in &timeline.run.exports {
            let path = self.folder.join(export.files()[0]);
            match (export, &self.traces) {
                (Export::Eaf, _) => replace_with(&path, |out| eaf::write(out, timeline))?,
                (Export::Boris, _) => replace_with(&path, |out| boris::write(out, timeline))?,
                (Export::Textgrid, _) => replace_with(&path, |out| textgrid::write(out, timeline))?,
                (Export::Vtt, _) => replace_with(&path, |out| vtt::write(out, timeline))?,
                (Export::Jsonl, _) => {
                    replace_with(&path, |out| jsonl::write_events(out, timeline))?
                }
                (Export::Bids, _) => bids::write(&path, timeline)?,
                (Export::Report, Some(traces)) => {
                    replace_with(&path, |out| report::write(out, timeline, tally, traces))?
                }
                (Export::Report | Export::Openface | Export::Overlay, _) => {}
            }
        }
        Ok(())
    }
}
