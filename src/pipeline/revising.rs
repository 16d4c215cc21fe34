//! Interprets a run's stored scores again, for other settings or more exports.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_store::folder::Folder;
use facstream_store::replaying::{BATCH, replay};
use facstream_store::run::{Run, Span};
use facstream_store::scores::{Header, ScoreReader};
use facstream_store::staging::{Staging, TABLES};
use facstream_store::tables::{Tables, baseline_of};
use facstream_store::{Export, baseline, scores, summary, unwritable};

use super::overlaying::{render_overlay, source_of};
use crate::video::ReadOptions;

/// What to make of a stored run.
pub struct Revision<'a> {
    pub from: &'a Path,
    /// It may be the same folder.
    pub to: &'a Folder,
    pub exports: &'a BTreeSet<Export>,
    /// None keeps the spans that the run has.
    pub spans: Option<Vec<Span>>,
    /// Whether to replace every file. Otherwise only missing ones are written.
    pub afresh: bool,
    pub reading: ReadOptions<'a>,
}

impl Revision<'_> {
    /// Brings the folder `to` in line with `run`, which is the run in `from` with any changes.
    pub fn apply(self, mut run: Run) -> Result<Run> {
        let path = self.from.join(scores::FILE);
        let header = ScoreReader::open(&path)
            .with_context(|| path.display().to_string())?
            .header;
        run.settings.applied_to(&header.spec)?;
        let (home, earlier) = (&self.to.path, Run::read(&self.to.path).ok());
        let lacks = |name: &str| !home.join(name).exists();
        // A run that was cut short has whole files, which may since have been corrected.
        let was_killed = |earlier: &Run| !earlier.complete && TABLES.into_iter().any(lacks);
        let afresh = self.afresh || earlier.as_ref().is_none_or(was_killed);
        let had = earlier
            .iter()
            .flat_map(|earlier| &earlier.exports)
            .filter(|export| export.is_in(home));
        let exports: BTreeSet<Export> = had.chain(self.exports).copied().collect();
        run.exports = exports
            .iter()
            .copied()
            .filter(|export| afresh || !export.is_in(home))
            .collect();
        run.spans = self.spans.clone().unwrap_or(run.spans);
        let has_new_spans = earlier
            .as_ref()
            .is_some_and(|earlier| earlier.spans != run.spans);
        let by_span = (!run.spans.is_empty()).then_some(summary::FILE_BY_SPAN);
        if afresh
            || has_new_spans
            || TABLES.into_iter().chain(by_span).any(lacks)
            || !run.exports.is_empty()
        {
            let staging = Staging::begin(self.to)?;
            let run = Run {
                exports,
                ..self.stage(&staging.folder, run, &header)?
            };
            if afresh {
                staging.replace_run(&run)
            } else {
                staging.add_missing(&run)
            }?;
            return Ok(run);
        }
        run.exports = exports;
        if earlier.is_some_and(|earlier| {
            (&earlier.exports, &earlier.input.path) != (&run.exports, &run.input.path)
        }) {
            run.write(home)?;
        }
        Ok(run)
    }

    /// Writes the tables and exports of `run` into `staging`.
    fn stage(&self, staging: &Folder, mut run: Run, header: &Header) -> Result<Run> {
        let video = run
            .exports
            .contains(&Export::Overlay)
            .then(|| source_of(&run))
            .transpose()?;
        if self.to.path.canonicalize()? != self.from.canonicalize()? {
            fs::copy(self.from.join(scores::FILE), staging.join(scores::FILE))
                .with_context(|| unwritable(&self.to.join(scores::FILE)))?;
        }
        if self.from.join(baseline::CARRIED).exists() && Run::read(self.from)?.has_neutral_of(&run)
        {
            let carried = fs::read(self.from.join(baseline::CARRIED))?;
            staging.write(baseline::CARRIED, |out| out.write_all(&carried))?;
        }
        let stored = run.frames.total;
        run.reset_counts();
        let mut tables =
            Tables::create(staging, &run, header, baseline_of(&run, self.from, header)?)?;
        let (mut batch, mut unexported) = (Vec::new(), Vec::new());
        replay(self.from, |record| {
            self.reading.check_stop()?;
            batch.push(record);
            if batch.len() == BATCH {
                tables.push_batch(std::mem::take(&mut batch), &mut unexported, &mut run)?;
            }
            Ok(())
        })?;
        // The empty batch exports what the last one left.
        for batch in [batch, Vec::new()] {
            tables.push_batch(batch, &mut unexported, &mut run)?;
        }
        tables.finish(&mut run, &self.to.path)?;
        ensure!(
            !run.complete || run.frames.total == stored,
            "{} is damaged: it holds {} of {stored} frames",
            self.from.join(scores::FILE).display(),
            run.frames.total
        );
        if let Some(video) = video {
            render_overlay(&video, self.from, staging, &run, header, self.reading)?;
        }
        Ok(run)
    }
}
