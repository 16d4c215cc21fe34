//! The formats that other programs open.

mod bids;
mod boris;
mod eaf;
mod jsonl;
mod openface;
mod textgrid;
mod vtt;

use anyhow::{Context, Result};
use facstream_core::jpml::OutputSpec;
use facstream_core::schema::Schema;
use facstream_core::temporal::Interpreted;

use crate::export::Export;
use crate::files::unwritable;
use crate::folder::Folder;
use crate::report::{self, Traces};
use crate::run::Run;
use crate::summary::Tally;
use crate::timeline::Timeline;

/// Writes a run's exports, all but the overlay, which needs the video.
pub struct Exporter {
    folder: Folder,
    jsonl: Option<jsonl::Frames>,
    openface: Option<openface::People>,
    traces: Option<Traces>,
}

impl Exporter {
    pub fn start(folder: &Folder, run: &Run, spec: &OutputSpec) -> Result<Self> {
        let wants = |export| run.exports.contains(&export);
        let jsonl = wants(Export::Jsonl)
            .then(|| folder.create(jsonl::FRAMES))
            .transpose()?;
        let openface = wants(Export::Openface)
            .then(|| openface::People::create(&folder.path, spec, run.settings.mode));
        Ok(Self {
            folder: folder.clone(),
            jsonl: jsonl.map(|file| jsonl::Frames::new(file, Schema::new(spec, &run.settings))),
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
        let folder = &self.folder;
        if let Some(frames) = &mut self.jsonl {
            frames
                .finish()
                .with_context(|| unwritable(&folder.join(jsonl::FRAMES)))?;
        }
        if let Some(people) = self.openface.take() {
            people.finish(folder, timeline.run)?;
        }
        for export in &timeline.run.exports {
            let name = export.files()[0];
            match (export, &self.traces) {
                (Export::Eaf, _) => folder.write(name, |out| eaf::write(out, timeline))?,
                (Export::Boris, _) => folder.write(name, |out| boris::write(out, timeline))?,
                (Export::Textgrid, _) => {
                    folder.write(name, |out| textgrid::write(out, timeline))?
                }
                (Export::Vtt, _) => folder.write(name, |out| vtt::write(out, timeline))?,
                (Export::Jsonl, _) => {
                    folder.write(name, |out| jsonl::write_events(out, timeline))?
                }
                (Export::Bids, _) => bids::write(folder, name.as_ref(), timeline)?,
                (Export::Report, Some(traces)) => {
                    folder.write(name, |out| report::write(out, timeline, tally, traces))?
                }
                (Export::Report | Export::Openface | Export::Overlay, _) => {}
            }
        }
        Ok(())
    }
}
