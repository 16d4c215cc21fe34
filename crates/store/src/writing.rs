//! Writes a run's folder, one record at a time.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use facstream_core::Neutral;
use facstream_core::engine::Interpreter;
use facstream_core::measure::FrameRecord;

use crate::files::unwritable;
use crate::folder::Folder;
use crate::run::Run;
use crate::scores::{Header, ScoreReader, ScoreWriter};
use crate::tables::{Tables, baseline_of};
use crate::{baseline, scores};

/// An open run. Until it is finished, its `run.json` says that it is not complete.
pub struct RunWriter {
    /// Written to `run.json` at the start and at the end.
    pub run: Run,
    header: Header,
    folder: Folder,
    /// Where the files will lie in the end, which links start from.
    home: PathBuf,
    scores: ScoreWriter,
    tables: Tables,
}

impl RunWriter {
    /// Starts `run` in a `folder` that holds no run.
    pub fn create(folder: Folder, run: Run, header: &Header) -> Result<Self> {
        run.write(&folder.path)?;
        let path = folder.join(scores::FILE);
        Ok(Self {
            scores: ScoreWriter::create(&path, header).with_context(|| unwritable(&path))?,
            tables: Tables::create(
                &folder,
                &run,
                header,
                baseline_of(&run, &folder.path, header)?,
            )?,
            run,
            header: header.clone(),
            home: folder.path.clone(),
            folder,
        })
    }

    /// The same writer, for files that will be moved to `home`.
    pub fn bound_for(self, home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            ..self
        }
    }

    /// Takes the next record. Indices and times must increase.
    pub fn push(&mut self, record: FrameRecord) -> Result<()> {
        self.scores
            .write(&record)
            .with_context(|| unwritable(&self.folder.join(scores::FILE)))?;
        self.tables.push(record, &mut self.run)
    }

    /// Hands all records so far to the system, so that they outlive a killed process. `frames.csv`
    /// is a few seconds behind them.
    pub fn flush(&mut self) -> Result<()> {
        self.scores
            .flush()
            .with_context(|| unwritable(&self.folder.join(scores::FILE)))?;
        self.tables.flush(&self.run)
    }

    /// Says that the source has stopped for now: every event ends, and every row is written.
    pub fn gap(&mut self) -> Result<()> {
        self.tables.drain(&mut self.run)?;
        self.flush()
    }

    /// For reading and changing baselines.
    pub fn interpreter(&mut self) -> &mut Interpreter {
        &mut self.tables.interpreter
    }

    /// Writes `run.json` as it stands.
    pub fn save(&self) -> Result<()> {
        self.run.write(&self.folder.path)
    }

    /// Writes the rest. The run is complete if that works and `outcome` is no error; otherwise it
    /// says why not. This fails only if `run.json` cannot be written.
    pub fn finish(mut self, outcome: Result<()>) -> Result<Run> {
        let error = outcome.and(self.write_rest()).err();
        self.run.error = error.map(|error| format!("{error:#}"));
        self.run.complete = self.run.error.is_none();
        self.save()?;
        Ok(self.run)
    }

    fn write_rest(&mut self) -> Result<()> {
        self.flush()?;
        let (folder, run) = (&self.folder, &mut self.run);
        if let (Neutral::Span(from, to), None) = (run.settings.neutral, &run.neutral_offsets) {
            // The span may come late in the video, so the tables so far were only provisional.
            let path = folder.join(scores::FILE);
            run.neutral_offsets =
                Some(baseline::from_span(&path, from..=to, &run.settings.merged)?);
            run.reset_counts();

            self.tables = Tables::create(
                folder,
                run,
                &self.header,
                baseline_of(run, &folder.path, &self.header)?,
            )?;
            ScoreReader::open(&path)?.try_for_each(|record| self.tables.push(record?, run))?;
        }
        self.tables.finish(run, &self.home)
    }
}
