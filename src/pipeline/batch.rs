//! Analyses many videos at once, and leaves alone what is already done.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use facstream_core::engine::Analyzer;
use facstream_core::measure::FrameRecord;
use facstream_store::run::{Input, Properties, Run, Span};
use facstream_store::scores::Header;
use facstream_store::{Export, run};
use itertools::Itertools;

use super::in_parallel;
use super::inputs::identity;
use super::overlaying::render_overlay;
use super::recording::analyze_recording;
use super::revising::{Revision, check_uncorrected};
use crate::video::{ReadOptions, Source};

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
    Kept,
}

/// What is done to each video of one call.
pub struct Batch<'a> {
    pub analyzer: &'a Analyzer,
    pub reading: ReadOptions<'a>,
    pub exports: BTreeSet<Export>,
    /// Whether to analyse again whatever is there.
    pub force: bool,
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
        if !self.force && folder.join(run::FILE).exists() {
            let mut earlier = Run::read(folder)?;
            let refusal = |error| anyhow!("{error}; --force replaces them");
            earlier.check_same(&run, folder).map_err(refusal)?;
            if earlier.complete {
                earlier.input.path = run.input.path;
                let revision = Revision {
                    from: folder,
                    to: folder,
                    exports: &self.exports,
                    spans: spans.clone(),
                    afresh: false,
                    reading,
                };
                return revision.apply(earlier).map(|_| Outcome::Kept);
            }
            check_uncorrected(folder).map_err(refusal)?;
        }
        let run = analyze_recording(source, folder, run, self.analyzer, reading, progress)?;
        if run.complete && run.exports.contains(&Export::Overlay) {
            render_overlay(source, folder, &run, &Header::of(self.analyzer), reading)?;
        }
        Ok(Outcome::Analysed(Box::new(run)))
    }
}
