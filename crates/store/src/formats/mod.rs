//! The formats that other programs open.

mod bids;
mod boris;
mod eaf;
mod jsonl;
mod openface;
mod textgrid;
mod vtt;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use facstream_core::jpml::OutputSpec;
use facstream_core::schema::Schema;
use facstream_core::temporal::Interpreted;

use crate::export::Export;
use crate::report::Traces;
use crate::run::Run;
use crate::summary::Tally;
use crate::timeline::Timeline;
use crate::{replace_with, report, unwritable};

/// Writes a run's exports, all but the overlay, which needs the video.
pub struct Exporter {
    folder: PathBuf,
    jsonl: Option<jsonl::Frames>,
    openface: Option<openface::People>,
    traces: Option<Traces>,
}

impl Exporter {
    pub fn start(folder: &Path, run: &Run, spec: &OutputSpec) -> Result<Self> {
        let wants = |export| run.exports.contains(&export);
        let mode = run.settings.mode;
        let jsonl = wants(Export::Jsonl)
            .then(|| jsonl::Frames::create(folder, Schema::new(spec, &run.settings)));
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

    /// Takes the next frame.
    pub fn add(&mut self, frame: &Interpreted, run: &Run) -> Result<()> {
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
            traces.add(frame);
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
