//! Interprets records and writes all that follows from them: the tables and the exports.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::measure::FrameRecord;
use facstream_core::temporal::Interpreted;
use facstream_core::temporal::baseline::Baseline;
use itertools::Itertools;
use tracing::trace_span;

use crate::events::EventTable;
use crate::frames::FaceTable;
use crate::interpreting::{Basis, Interpretation};
use crate::run::{NeutralSource, Run};
use crate::summary::Tally;
use crate::timeline::{Entry, Timeline};
use crate::{Exporter, baseline, events, frames, replace_with, summary, timed, unwritable};

/// The interpretation of a run's records, and the open files that it goes to.
pub struct Tables<'a> {
    basis: &'a Basis,
    pub interpretation: Interpretation<'a>,
    exporter: Exporter<'a>,
    files: Files,
}

struct Files {
    folder: PathBuf,
    frames: FaceTable<File>,
    /// It has the events in the order of their ends, until it is replaced by a sorted one.
    events: EventTable<File>,
    entries: Vec<Entry>,
    tally: Tally,
    /// Where the last frame ends.
    end: Duration,
}

impl Files {
    fn create(folder: &Path, run: &Run, basis: &Basis) -> Result<Self> {
        let [frames, events] = [frames::FILE, events::FILE].map(|name| folder.join(name));
        Ok(Self {
            folder: folder.to_owned(),
            frames: File::create(&frames)
                .and_then(|file| FaceTable::for_frames(file, &basis.spec, run))
                .with_context(|| unwritable(&frames))?,
            events: File::create(&events)
                .and_then(|file| EventTable::start(file, run))
                .with_context(|| unwritable(&events))?,
            entries: Vec::new(),
            tally: Tally::new(run),
            end: Duration::ZERO,
        })
    }

    /// Writes and counts the frames that `interpretation` has finished, and passes each to `export`.
    fn take_finished(
        &mut self,
        interpretation: &mut Interpretation,
        run: &mut Run,
        mut export: impl FnMut(Interpreted, Duration, &Run) -> Result<()>,
    ) -> Result<()> {
        while let Some((frame, ends_at)) =
            timed(trace_span!("interpret"), &mut run.timings.interpret, || {
                interpretation.pop()
            })
        {
            run.count(&frame.record);
            self.end = ends_at;
            self.tally.add(&frame, ends_at);
            timed(trace_span!("write"), &mut run.timings.write, || {
                self.frames
                    .write_frame(&frame)
                    .with_context(|| self.unwritable(frames::FILE))
            })?;
            export(frame, ends_at, run)?;
        }
        Ok(())
    }

    fn unwritable(&self, name: &str) -> String {
        unwritable(&self.folder.join(name))
    }
}

impl<'a> Tables<'a> {
    pub fn create(folder: &Path, run: &Run, basis: &'a Basis, baseline: Baseline) -> Result<Self> {
        Ok(Self {
            basis,
            interpretation: Interpretation::new(&basis.spec, &run.settings, baseline)?,
            files: Files::create(folder, run, basis)?,
            exporter: Exporter::start(folder, run, &basis.spec)?,
        })
    }

    /// Takes the next record, and counts in `run` the frames that it lets out.
    pub fn push(&mut self, record: FrameRecord, run: &mut Run) -> Result<()> {
        timed(trace_span!("interpret"), &mut run.timings.interpret, || {
            self.interpretation.push(record)
        })?;
        self.write_finished(run)
    }

    /// Like [`Self::push`] for a batch of stored records. Exports take as long as all the rest, so
    /// those of the batch before, `unexported`, are written on another core meanwhile.
    pub fn push_batch(
        &mut self,
        records: Vec<FrameRecord>,
        unexported: &mut Vec<(Interpreted, Duration)>,
        run: &mut Run,
    ) -> Result<()> {
        let (earlier, settled) = (std::mem::take(unexported), run.clone());
        let (written, exported) = rayon::join(
            || {
                records.into_iter().try_for_each(|record| {
                    timed(trace_span!("interpret"), &mut run.timings.interpret, || {
                        self.interpretation.push(record)
                    })?;
                    self.files
                        .take_finished(&mut self.interpretation, run, |frame, ends_at, _| {
                            unexported.push((frame, ends_at));
                            Ok(())
                        })
                })
            },
            || {
                earlier
                    .into_iter()
                    .try_for_each(|(frame, ends_at)| self.exporter.add(&frame, ends_at, &settled))
            },
        );
        written.and(exported)
    }

    /// Writes the frames that are still held back, and ends every event.
    pub fn drain(&mut self, run: &mut Run) -> Result<()> {
        self.interpretation.end();
        self.write_finished(run)
    }

    /// Hands the finished rows and the ended events to the system.
    pub fn flush(&mut self, run: &Run) -> Result<()> {
        let (files, ended) = (&mut self.files, self.interpretation.take_entries());
        files.entries.extend_from_slice(&ended);
        files
            .events
            .append(&ended, run)
            .with_context(|| files.unwritable(events::FILE))?;
        files
            .frames
            .flush()
            .with_context(|| files.unwritable(frames::FILE))
    }

    /// Writes the files that need all frames. `home` is the folder that they are meant for.
    pub fn finish(&mut self, run: &mut Run, home: &Path) -> Result<()> {
        self.drain(run)?;
        self.flush(run)?;
        let Files {
            folder,
            entries,
            tally,
            end,
            ..
        } = &mut self.files;
        entries.sort_by_key(|entry| (entry.onset, entry.face, entry.topic));
        let timeline = Timeline {
            run,
            spec: &self.basis.spec,
            home: &home.canonicalize()?,
            entries,
            end: *end,
        };
        replace_with(&folder.join(events::FILE), |out| {
            EventTable::start(out, run)?.append(entries, run)
        })?;
        replace_with(&folder.join(summary::FILE), |out| {
            tally.write(out, &timeline, false)
        })?;
        if !run.spans.is_empty() {
            replace_with(&folder.join(summary::FILE_BY_SPAN), |out| {
                tally.write(out, &timeline, true)
            })?;
        }
        self.exporter.finish(&timeline, tally)?;
        baseline::write(
            &folder.join(baseline::FILE),
            &self.basis.header,
            self.interpretation.interpreter().offsets(),
        )?;
        run.events = entries
            .iter()
            .map(|entry| timeline.label(entry.topic))
            .counts()
            .into_iter()
            .collect();
        Ok(())
    }

    fn write_finished(&mut self, run: &mut Run) -> Result<()> {
        self.files
            .take_finished(&mut self.interpretation, run, |frame, ends_at, run| {
                self.exporter.add(&frame, ends_at, run)
            })
    }
}

/// The baseline that the interpretation of the run in `folder` starts from.
pub fn baseline_of(run: &Run, folder: &Path, basis: &Basis) -> Result<Baseline> {
    let carried = folder.join(baseline::CARRIED);
    let is_as_recorded =
        || Run::read(folder).is_ok_and(|stored| stored.settings.neutral == run.settings.neutral);
    if carried.exists() && is_as_recorded() {
        return baseline::read_carried(&carried, &basis.header)
            .with_context(|| carried.display().to_string());
    }
    Ok(match (&run.neutral_offsets, &run.settings.neutral) {
        (Some(people), _) => {
            baseline::check_offsets(people, &basis.spec).context("neutral_offsets in run.json")?;
            Baseline::ByPerson(people.clone())
        }
        (None, NeutralSource::Off) => Baseline::Off,
        (None, _) => Baseline::Estimated,
    })
}
