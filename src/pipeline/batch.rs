//! Analyses many videos at once, and leaves alone what is already done.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};
use facstream_core::engine::Analyzer;
use facstream_core::measure::FrameRecord;
use facstream_store::folder::{Folder, OnKept};
use facstream_store::run::{Input, Properties, Run, Span};
use facstream_store::scores::Header;
use facstream_store::staging::{Staging, TABLES, open_run};
use facstream_store::writing::RunWriter;
use facstream_store::{Export, events, run, scores};
use itertools::Itertools;

use super::in_parallel;
use super::inputs::identity;
use super::overlaying::render_overlay;
use super::recording::analyze_recording;
use super::revising::Revision;
use crate::video::{ReadOptions, Recording, Source};

/// One video of a study.
pub struct Task {
    pub source: Source,
    pub folder: PathBuf,
    /// None keeps the spans that its run has.
    pub spans: Option<Vec<Span>>,
}

/// What became of a video that could be opened.
pub enum Outcome {
    /// The run says whether it is complete.
    Analysed(Box<Run>),
    /// It was complete already, and got any exports that it lacked.
    Kept(Box<Run>),
}

/// What is done to each video of one call.
pub struct Batch<'a> {
    pub analyzer: &'a Analyzer,
    pub reading: ReadOptions<'a>,
    pub exports: BTreeSet<Export>,
    /// Whether to analyse again whatever is there.
    pub force: bool,
    pub on_kept: OnKept,
}

impl Batch<'_> {
    /// Works through the tasks, one on each core. `watch` gives each a function that sees its
    /// frames, and `done` hears of each as it ends.
    pub fn run<W: FnMut(&Properties, &FrameRecord)>(
        &self,
        tasks: &[Task],
        watch: impl Fn(&Task) -> W + Sync,
        done: impl FnMut(&Task, Result<Outcome>),
    ) {
        let cores = rayon::current_num_threads();
        let workers = cores.min(tasks.len());
        let threads = if workers > 1 {
            cores / workers
        } else {
            self.reading.threads
        };
        let reading = ReadOptions {
            threads,
            ..self.reading
        };
        // The largest go first, so that no core is left alone with one at the end.
        let size = |task: &&Task| Reverse(task.source.path.metadata().map_or(0, |file| file.len()));
        let tasks = tasks.iter().sorted_by_cached_key(size).collect();
        in_parallel(
            tasks,
            reading,
            |task| self.one(task, reading, watch(task)),
            done,
        );
    }

    fn one(
        &self,
        task: &Task,
        reading: ReadOptions,
        progress: impl FnMut(&Properties, &FrameRecord),
    ) -> Result<Outcome> {
        let Task {
            source,
            folder,
            spans,
        } = task;
        let (bytes, fingerprint) = source.fingerprint()?;
        let input = Input {
            path: identity(&source.path),
            bytes,
            fingerprint: Some(fingerprint),
            properties: Properties::default(),
        };
        let mut run = Run::new(self.analyzer, input);
        run.neutral_offsets = run
            .settings
            .baseline
            .as_ref()
            .map(|_| self.analyzer.neutral.clone());
        run.exports.clone_from(&self.exports);
        run.spans = spans.clone().unwrap_or_default();
        let home = folder
            .join(run::FILE)
            .exists()
            .then(|| open_run(folder, self.on_kept))
            .transpose()?;
        if let Some(home) = home.as_ref().filter(|_| !self.force) {
            let mut earlier = Run::read(folder)?;
            earlier.check_same(&run, folder).map_err(|error| {
                anyhow!("{error}; --force replaces them, and keeps any file that was edited")
            })?;
            if earlier.complete {
                earlier.input.path = run.input.path;
                let revision = Revision {
                    from: folder,
                    to: home,
                    exports: &self.exports,
                    spans: spans.clone(),
                    afresh: false,
                    reading,
                };
                return revision.apply(earlier).map(|run| Outcome::Kept(run.into()));
            }
            check_unedited(home)?;
        }
        self.analyse(task, home, run, reading, progress)
            .map(|run| Outcome::Analysed(run.into()))
    }

    /// A first run is written in place. One that has a `home` already is written beside what is there.
    /// An input that cannot be opened leaves nothing behind.
    fn analyse(
        &self,
        task: &Task,
        home: Option<Folder>,
        mut run: Run,
        reading: ReadOptions,
        progress: impl FnMut(&Properties, &FrameRecord),
    ) -> Result<Run> {
        let _span = tracing::info_span!("recording", input = %task.source.path.display()).entered();
        let (start, header) = (Instant::now(), Header::of(self.analyzer));
        let recording =
            Recording::of(&task.source, reading)?.between(run.settings.from, run.settings.to)?;
        run.input.properties = recording.properties().clone();
        let staging = home.as_ref().map(Staging::begin).transpose()?;
        let folder = match &staging {
            Some(staging) => staging.folder.clone(),
            None => Folder::open(&task.folder, self.on_kept)?,
        };
        ensure!(
            !folder.join(run::FILE).exists(),
            "another facstream is writing to {}",
            task.folder.display()
        );
        let writer = RunWriter::create(folder.clone(), run, &header)?.bound_for(&task.folder);
        let run = analyze_recording(recording, writer, self.analyzer, start, progress)?;
        if run.complete && run.exports.contains(&Export::Overlay) {
            render_overlay(&task.source, &folder.path, &folder, &run, &header, reading)?;
        }
        let Some(staging) = staging else {
            return Ok(run);
        };
        if let Some(error) = run
            .error
            .as_ref()
            .filter(|_| !is_further(&folder.path, &task.folder))
        {
            bail!(
                "{error}; the earlier results in {} stay as they were",
                task.folder.display()
            );
        }
        staging.replace_run(&run).map(|()| run)
    }
}

/// Whether a run that did not reach its end may replace the `old` one: it has its tables, and the
/// old one is not complete either and holds no more.
fn is_further(new: &Path, old: &Path) -> bool {
    let length = |folder: &Path| {
        folder
            .join(scores::FILE)
            .metadata()
            .map_or(0, |file| file.len())
    };
    let is_old_complete = Run::read(old).map_or(true, |run| run.complete);
    !is_old_complete
        && length(new) >= length(old)
        && TABLES.iter().all(|name| new.join(name).exists())
}

/// Fails if someone has corrected the events of a run that is about to be done again unasked.
fn check_unedited(home: &Folder) -> Result<()> {
    let mut editable = Export::EDITABLE
        .iter()
        .flat_map(|export| export.files())
        .chain([&events::FILE]);
    editable.find(|name| home.is_edited(name)).map_or(Ok(()), |name| {
        bail!(
            "the run is not complete, but {} is newer than it and may hold corrections; --force analyses again, and keeps that file under another name",
            home.join(name).display()
        )
    })
}
