//! Writes a run's folder, one record at a time.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use facstream_core::Neutral;
use facstream_core::engine::Interpreter;
use facstream_core::measure::FrameRecord;
use strum::VariantArray;

use crate::run::Run;
use crate::scores::{Header, ScoreReader, ScoreWriter};
use crate::tables::{Tables, baseline_of};
use crate::{Export, baseline, events, frames, remove, scores, summary, unwritable};

/// An open run. Until it is finished, its `run.json` says that it is not complete.
pub struct RunWriter {
    /// Written to `run.json` at the start and at the end.
    pub run: Run,
    header: Header,
    stored: Stored,
    tables: Tables,
}

/// A folder that is ours, and its score file.
struct Stored {
    folder: PathBuf,
    scores: ScoreWriter,
    _lock: File,
}

impl Stored {
    fn create(folder: &Path, run: &Run, header: &Header) -> Result<Self> {
        let _lock = lock(folder)?;
        run.write(folder)?;
        remove_results(folder)?;
        let path = folder.join(scores::FILE);
        let scores = ScoreWriter::create(&path, &header).with_context(|| unwritable(&path))?;
        Ok(Self {
            folder: folder.to_owned(),
            scores,
            _lock,
        })
    }

    fn unwritable(&self) -> String {
        unwritable(&self.folder.join(scores::FILE))
    }
}

impl RunWriter {
    /// Starts `run` in `folder`, which is made if need be.
    pub fn create(folder: &Path, run: Run, header: &Header) -> Result<Self> {
        let stored = Stored::create(folder, &run, header)?;
        let tables = Tables::create(folder, &run, header, baseline_of(&run, folder, header)?)?;
        Ok(Self {
            run,
            header: header.clone(),
            stored,
            tables,
        })
    }

    /// Takes the next record. Indices and times must increase.
    pub fn push(&mut self, record: FrameRecord) -> Result<()> {
        self.stored
            .scores
            .write(&record)
            .with_context(|| self.stored.unwritable())?;
        self.tables.push(record, &mut self.run)
    }

    /// Hands all records so far to the system, so that they outlive a killed process. `frames.csv`
    /// is a few seconds behind them.
    pub fn flush(&mut self) -> Result<()> {
        self.stored
            .scores
            .flush()
            .with_context(|| self.stored.unwritable())?;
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
        self.run.write(&self.stored.folder)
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
        let (folder, run) = (&self.stored.folder, &mut self.run);
        if let (Neutral::Span(from, to), None) = (run.settings.neutral, &run.neutral_offsets) {
            // The span may come late in the video, so the tables so far were only provisional.
            let path = folder.join(scores::FILE);
            run.neutral_offsets =
                Some(baseline::from_span(&path, from..=to, &run.settings.merged)?);
            run.reset_counts();
            // What the provisional tables still buffer must not land in the new ones.
            remove_results(folder)?;
            self.tables = Tables::create(
                folder,
                run,
                &self.header,
                baseline_of(run, folder, &self.header)?,
            )?;
            ScoreReader::open(&path)?.try_for_each(|record| self.tables.push(record?, run))?;
        }
        self.tables.finish(run, folder)
    }
}

/// Removes all that was made from a run's scores, so that nothing of an earlier run is left over.
pub fn remove_results(folder: &Path) -> Result<()> {
    let tables = [
        frames::FILE,
        events::FILE,
        summary::FILE,
        summary::FILE_BY_SPAN,
        baseline::FILE,
    ];
    let exports = Export::VARIANTS.iter().flat_map(|export| export.files());
    let paths = tables.iter().chain(exports).map(|name| folder.join(name));
    // A video called "bids" in a subfolder has its own run there.
    paths
        .filter(|path| !path.join(crate::run::FILE).exists())
        .try_for_each(|path| remove(&path))
}

/// Makes a folder if need be, and keeps other runs of the program out of it until the result is
/// dropped. Some network file systems have no locks; there it only makes the folder.
pub fn lock(folder: &Path) -> Result<File> {
    let handle = fs::create_dir_all(folder)
        .and_then(|()| File::open(folder))
        .with_context(|| format!("cannot create {}", folder.display()))?;
    ensure!(
        !matches!(handle.try_lock(), Err(TryLockError::WouldBlock)),
        "another facstream is writing to {}",
        folder.display()
    );
    Ok(handle)
}
