//! Interprets a run's stored scores again, for other settings or more exports.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_store::replaying::{BATCH, replay};
use facstream_store::run::{Run, Span};
use facstream_store::scores::{Header, ScoreReader};
use facstream_store::tables::{Tables, baseline_of};
use facstream_store::writing::{lock, remove_results};
use facstream_store::{Export, baseline, events, frames, remove, scores, summary, unwritable};
use itertools::Itertools;

use super::overlaying::{render_overlay, source_of};
use crate::video::ReadOptions;

/// New files wait here until all are written, so that a failure leaves the old ones as they were.
const STAGING: &str = ".partial";
/// What every run has beside its scores. The last is written last.
const TABLES: [&str; 4] = [frames::FILE, events::FILE, summary::FILE, baseline::FILE];

/// What to make of a stored run.
pub struct Revision<'a> {
    pub from: &'a Path,
    /// It may be the same folder.
    pub to: &'a Path,
    pub exports: &'a BTreeSet<Export>,
    /// None keeps the spans that the run has.
    pub spans: Option<Vec<Span>>,
    /// Whether to replace every file. Otherwise only missing ones are written, so that an export
    /// that someone has corrected is safe.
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
        let _lock = lock(self.to)?;
        let earlier = Run::read(self.to).ok();
        let lacks = |name: &str| !self.to.join(name).exists();
        // A run that was cut short has whole files, which may since have been corrected.
        let was_killed = |earlier: &Run| !earlier.complete && TABLES.into_iter().any(lacks);
        let afresh = self.afresh || earlier.as_ref().is_none_or(was_killed);
        run.exports = earlier
            .iter()
            .flat_map(|earlier| &earlier.exports)
            .filter(|export| export.is_in(self.to))
            .chain(self.exports)
            .copied()
            .collect();
        run.spans = self.spans.clone().unwrap_or(run.spans);

        let has_new_spans = earlier
            .as_ref()
            .is_some_and(|earlier| earlier.spans != run.spans);
        let mut due = run.exports.clone();
        due.retain(|export| *export != Export::Overlay && (afresh || !export.is_in(self.to)));
        let by_span = (!run.spans.is_empty()).then_some(summary::FILE_BY_SPAN);
        let lacks_table = TABLES.into_iter().chain(by_span).any(lacks);
        if afresh || has_new_spans || lacks_table || !due.is_empty() {
            let staging = self.to.join(STAGING);
            let written = self
                .stage(
                    &staging,
                    Run {
                        exports: due,
                        ..run.clone()
                    },
                    &header,
                )
                .and_then(|staged| {
                    run = Run {
                        exports: run.exports.clone(),
                        ..staged
                    };
                    self.move_in(&staging, &run, afresh)
                });
            written.and(remove(&staging))?;
            run.write(self.to)?;
        } else if earlier.is_some_and(|earlier| {
            (&earlier.exports, &earlier.input.path) != (&run.exports, &run.input.path)
        }) {
            run.write(self.to)?;
        }
        if run.exports.contains(&Export::Overlay) && !Export::Overlay.is_in(self.to) {
            render_overlay(&source_of(&run)?, self.to, &run, &header, self.reading)?;
        }
        Ok(run)
    }

    fn stage(&self, staging: &Path, mut run: Run, header: &Header) -> Result<Run> {
        remove(staging)?;
        fs::create_dir(staging).with_context(|| unwritable(self.to))?;
        if !self.to.canonicalize()?.eq(&self.from.canonicalize()?) {
            for name in [scores::FILE, baseline::CARRIED]
                .into_iter()
                .filter(|name| self.from.join(name).exists())
            {
                fs::copy(self.from.join(name), staging.join(name))
                    .with_context(|| unwritable(&self.to.join(name)))?;
            }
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
        tables.finish(&mut run, self.to)?;
        ensure!(
            !run.complete || run.frames.total == stored,
            "{} is damaged: it holds {} of {stored} frames",
            self.from.join(scores::FILE).display(),
            run.frames.total
        );
        Ok(run)
    }

    fn move_in(&self, staging: &Path, run: &Run, afresh: bool) -> Result<()> {
        if afresh {
            let keeps_carried = self.from.join(baseline::CARRIED).exists()
                && Run::read(self.from)?.has_neutral_of(run);
            // Until all are moved, the files are of two settings, and must pass for those of a killed run.
            remove(&self.to.join(baseline::FILE))?;
            Run {
                complete: false,
                ..run.clone()
            }
            .write(self.to)?;
            remove_results(self.to)?;
            if !keeps_carried {
                [self.to, staging]
                    .iter()
                    .try_for_each(|folder| remove(&folder.join(baseline::CARRIED)))?;
            }
        }
        remove(&self.to.join(summary::FILE_BY_SPAN))?;
        for entry in staging.read_dir()?.collect_vec() {
            let (staged, place) =
                entry.map(|entry| (entry.path(), self.to.join(entry.file_name())))?;
            if afresh || !place.exists() {
                fs::rename(staged, &place).with_context(|| unwritable(&place))?;
            }
        }
        Ok(())
    }
}

/// Fails if an export that people edit is newer than the tables of the run in `folder`.
pub(super) fn check_uncorrected(folder: &Path) -> Result<()> {
    let modified = |name: &str| folder.join(name).metadata().ok()?.modified().ok();
    let Some(finished) = modified(baseline::FILE) else {
        return Ok(());
    };
    for name in Export::EDITABLE.iter().flat_map(|export| export.files()) {
        ensure!(
            modified(name) <= Some(finished),
            "the run is not complete, but {} is newer than it and may hold corrections",
            folder.join(name).display()
        );
    }
    Ok(())
}
