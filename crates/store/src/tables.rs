//! Interprets records and writes all that follows from them: the tables and the exports.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::Neutral;
use facstream_core::engine::{Finished, Interpreter};
use facstream_core::measure::{FrameRecord, timed};
use facstream_core::schema::Schema;
use facstream_core::temporal::baseline::Baseline;
use facstream_core::temporal::{AnyEvent, Change, Interpreted, saved};
use itertools::Itertools;
use tracing::trace_span;

use crate::baseline;
use crate::events::{self, EventTable};
use crate::files::unwritable;
use crate::folder::{Folder, Growing};
use crate::formats::Exporter;
use crate::frames::{self, FaceTable};
use crate::merge::merge_people;
use crate::run::Run;
use crate::scores::Header;
use crate::summary::{self, Tally};
use crate::timeline::Timeline;

/// The interpretation of a run's records, and the open files that it goes to.
pub struct Tables {
    header: Header,
    pub interpreter: Interpreter,
    exporter: Exporter,
    files: Files,
}

struct Files {
    folder: Folder,
    frames: FaceTable<Growing>,
    /// It has the events in the order of their ends, until it is replaced by a sorted one.
    events: EventTable<Growing>,
    entries: Vec<AnyEvent>,
    /// How many of them are in the file.
    written: usize,
    tally: Tally,
    /// Where the last frame ends.
    end: Duration,
}

impl Files {
    fn create(folder: &Folder, run: &Run, header: &Header) -> Result<Self> {
        let schema = Schema::new(&header.spec, &run.settings);
        let failed = |name| move || unwritable(&folder.join(name));
        Ok(Self {
            folder: folder.clone(),
            frames: FaceTable::for_frames(folder.create(frames::FILE)?, schema, run)
                .with_context(failed(frames::FILE))?,
            events: EventTable::start(folder.create(events::FILE)?, run)
                .with_context(failed(events::FILE))?,
            entries: Vec::new(),
            written: 0,
            tally: Tally::new(run),
            end: Duration::ZERO,
        })
    }

    /// Writes and counts what was finished, and returns the frames for the exports.
    fn take(&mut self, finished: Finished, run: &mut Run) -> Result<Vec<Interpreted>> {
        self.entries
            .extend(finished.changes.into_iter().filter_map(Change::ended));
        for frame in &finished.frames {
            run.count(&frame.record);
            self.end = frame.ends_at;
            self.tally.add(frame);
            timed(trace_span!("write"), &mut run.timings.write, || {
                self.frames.write_frame(frame)
            })
            .with_context(|| self.unwritable(frames::FILE))?;
        }
        Ok(finished.frames)
    }

    fn interpret(
        &mut self,
        interpreter: &mut Interpreter,
        mut record: FrameRecord,
        run: &mut Run,
    ) -> Result<Vec<Interpreted>> {
        merge_people(&mut record, &run.settings.merged)?;
        let finished = timed(trace_span!("interpret"), &mut run.timings.interpret, || {
            interpreter.push(record)
        });
        self.take(finished, run)
    }

    fn unwritable(&self, name: &str) -> String {
        unwritable(&self.folder.join(name))
    }
}

impl Tables {
    pub fn create(folder: &Folder, run: &Run, header: &Header, baseline: Baseline) -> Result<Self> {
        Ok(Self {
            header: header.clone(),
            interpreter: Interpreter::new(&header.spec, &run.settings, baseline)?.with_true_ends(),
            files: Files::create(folder, run, header)?,
            exporter: Exporter::start(folder, run, &header.spec)?,
        })
    }

    /// Takes the next record, and counts in `run` the frames that it lets out.
    pub fn push(&mut self, record: FrameRecord, run: &mut Run) -> Result<()> {
        let frames = self.files.interpret(&mut self.interpreter, record, run)?;
        frames
            .iter()
            .try_for_each(|frame| self.exporter.add(frame, run))
    }

    /// Like [`Self::push`] for a batch of stored records. Exports take as long as all the rest, so
    /// those of the batch before, `unexported`, are written on another core meanwhile.
    pub fn push_batch(
        &mut self,
        records: Vec<FrameRecord>,
        unexported: &mut Vec<Interpreted>,
        run: &mut Run,
    ) -> Result<()> {
        let (earlier, settled) = (std::mem::take(unexported), run.clone());
        let interpret = |record| {
            unexported.extend(self.files.interpret(&mut self.interpreter, record, run)?);
            anyhow::Ok(())
        };
        let (written, exported) = rayon::join(
            || records.into_iter().try_for_each(interpret),
            || {
                earlier
                    .iter()
                    .try_for_each(|frame| self.exporter.add(frame, &settled))
            },
        );
        written.and(exported)
    }

    /// Writes the frames that are still held back, and ends every event.
    pub fn drain(&mut self, run: &mut Run) -> Result<()> {
        let frames = self.files.take(self.interpreter.end(), run)?;
        frames
            .iter()
            .try_for_each(|frame| self.exporter.add(frame, run))
    }

    /// Hands the finished rows and the ended events to the system.
    pub fn flush(&mut self, run: &Run) -> Result<()> {
        let files = &mut self.files;
        let ended = std::mem::replace(&mut files.written, files.entries.len())..;
        files
            .events
            .append(&files.entries[ended], run)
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
        entries.sort_by_key(|entry| (entry.onset, entry.face, entry.label));
        let timeline = Timeline {
            run,
            spec: &self.header.spec,
            home: &home.canonicalize()?,
            entries,
            end: *end,
        };
        folder.write(events::FILE, |out| {
            EventTable::start(out, run)?.append(entries, run)
        })?;
        folder.write(summary::FILE, |out| tally.write(out, &timeline, false))?;
        if !run.spans.is_empty() {
            folder.write(summary::FILE_BY_SPAN, |out| {
                tally.write(out, &timeline, true)
            })?;
        }
        self.exporter.finish(&timeline, tally)?;
        let offsets = saved::to_bytes(&self.header.model, self.interpreter.offsets())?;
        folder.write(baseline::FILE, |out| out.write_all(&offsets))?;
        run.events = entries
            .iter()
            .map(|entry| timeline.label(entry.label))
            .counts()
            .into_iter()
            .collect();
        folder.settle()
    }
}

/// The baseline that the interpretation of the run in `folder` starts from.
pub fn baseline_of(run: &Run, folder: &Path, header: &Header) -> Result<Baseline> {
    let carried = folder.join(baseline::CARRIED);
    let is_as_recorded = || Run::read(folder).is_ok_and(|stored| stored.has_neutral_of(run));
    if carried.exists() && is_as_recorded() {
        return baseline::read_carried(&carried, header)
            .with_context(|| carried.display().to_string());
    }
    Ok(match (&run.neutral_offsets, &run.settings.neutral) {
        (Some(people), _) => {
            saved::check_offsets(people, &header.spec).context("neutral_offsets in run.json")?;
            Baseline::ByPerson(people.clone())
        }
        (None, Neutral::Off) => Baseline::Off,
        (None, _) => Baseline::Estimated,
    })
}
