//! `facstream events`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use facstream_core::{Neutral, Settings};
use facstream_store::run::{Run, Span};
use facstream_store::scores::ScoreReader;
use facstream_store::staging::{is_staging, open_run, recover};
use facstream_store::{baseline, run, scores, study};
use itertools::Itertools;
use walkdir::WalkDir;

use super::options::{AnalysisOptions, ForEvents, OutputOptions, ThreadOptions};
use super::progress;
use super::report::{self, counted};
use super::signals::stop_on_signal;
use crate::pipeline::{Revision, in_parallel, neutral};
use crate::video::ReadOptions;

/// Interpret stored scores again and export them, without the video
#[derive(Args)]
#[command(after_help = "Examples:
  facstream events out/talk --export eaf,report
  facstream events out --spans trials.csv
  facstream events out -o strict --threshold 0.8 --min-duration 0.3s
  facstream events out/talk --force --name 0=mother --rule 'duchenne = AU6 & AU12 for 0.5s'

Settings that are not given stay as the run has them.")]
pub struct Events {
    /// A run's folder, or a folder with runs anywhere below it
    #[arg(required = true, value_name = "RUN_DIR")]
    runs: Vec<PathBuf>,
    /// Write new runs here, and leave the given ones as they are
    #[arg(short, long = "output", value_name = "DIR")]
    out: Option<PathBuf>,
    /// Start from the default event settings, not from the run's
    #[arg(long)]
    reset: bool,
    /// The run's model, if it is not the built-in one and --neutral names a photo or clip
    #[arg(long, value_name = "FILE", requires = "neutral")]
    model: Option<PathBuf>,
    #[command(flatten)]
    threads: ThreadOptions,
    #[command(flatten)]
    analysis: AnalysisOptions<ForEvents>,
    #[command(flatten)]
    output: OutputOptions,
}

/// One stored run, and where its revision goes.
struct Task {
    from: PathBuf,
    to: PathBuf,
    spans: Option<Vec<Span>>,
    /// The folder whose summary is to list it, and its path from there.
    study: Option<(PathBuf, PathBuf)>,
}

impl Events {
    pub fn run(self) -> Result<ExitCode> {
        let reading = ReadOptions {
            threads: self.threads.apply()?,
            stop: Some(stop_on_signal()?),
            ..ReadOptions::default()
        };
        let asked = match self.analysis.applied_to(Settings::default()) {
            Ok(asked) => asked,
            Err(error) => return Ok(report::wrong_usage(&error)),
        };
        let (mut status, mut tasks) = (ExitCode::SUCCESS, Vec::new());
        for given in &self.runs {
            tasks.extend(self.find(given).unwrap_or_else(|error| {
                status = report::failed(given, &error);
                Vec::new()
            }));
        }
        let mut tasks = tasks
            .into_iter()
            .unique_by(|task| task.from.canonicalize().ok())
            .collect_vec();
        if let Some(twice) = tasks.iter().map(|task| &task.to).duplicates().next() {
            bail!(
                "two of the runs would go to {}; give the folder that holds both",
                twice.display()
            );
        }
        let recording = |task: &Task| {
            (
                Run::read(&task.from)
                    .map(|run| run.input.path)
                    .unwrap_or_default()
                    .into(),
                task.from.clone(),
            )
        };
        let spans = self
            .output
            .spans_of(&tasks.iter().map(recording).collect_vec())?;
        tasks
            .iter_mut()
            .zip(spans)
            .for_each(|(task, spans)| task.spans = spans);
        let studies = tasks
            .iter()
            .filter_map(|task| task.study.clone())
            .into_group_map();
        studies
            .keys()
            .try_for_each(|folder| study::check_ours(folder, self.output.force))?;

        let bar = progress::bar("runs", tasks.len());
        in_parallel(
            tasks.iter().collect(),
            reading,
            |task| self.revise(task, &asked, reading),
            |task, outcome| {
                bar.suspend(|| match outcome {
                    Ok(run) => tell(&task.from, &task.to, &run),
                    Err(error) => status = report::failed(&task.from, &error),
                });
                bar.inc(1);
            },
        );
        bar.finish_and_clear();
        let summarised = studies.keys().cloned().collect_vec();
        for (folder, runs) in studies {
            study::summarise(&folder, runs, report::kept)?
                .notes
                .iter()
                .for_each(report::note);
        }
        let revised = tasks.into_iter().map(|task| task.to).collect_vec();
        study::refresh_above(&revised, &summarised, report::kept)?
            .iter()
            .for_each(report::note);
        reading.check_stop().map(|()| status)
    }

    /// The runs at or below `given`.
    fn find(&self, given: &Path) -> Result<Vec<Task>> {
        let out = self.out.as_ref().and_then(|out| out.canonicalize().ok());
        let is_wanted = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || entry.file_type().is_dir()
                    && !is_staging(entry.file_name())
                    && entry.path().canonicalize().ok() != out
        };
        let mut tasks = Vec::new();
        for entry in WalkDir::new(given)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_wanted)
        {
            let from = entry
                .map_err(|error| {
                    error
                        .into_io_error()
                        .unwrap_or(std::io::ErrorKind::Other.into())
                })?
                .into_path();
            if !from.join(run::FILE).exists() {
                continue;
            }
            let (relative, within) = match from.strip_prefix(given)? {
                below if below != Path::new("") => (below.to_owned(), Some(given)),
                _ => (
                    from.canonicalize()?.file_name().unwrap_or_default().into(),
                    None,
                ),
            };
            let to = self
                .out
                .as_ref()
                .map_or_else(|| from.clone(), |out| out.join(&relative));
            let study = self
                .out
                .as_deref()
                .or(within)
                .map(|study| (study.to_owned(), relative));
            tasks.push(Task {
                from,
                to,
                spans: None,
                study,
            });
        }
        ensure!(
            !tasks.is_empty(),
            "there is no run here; give a folder that facstream analyze or live wrote"
        );
        Ok(tasks)
    }

    fn revise(&self, task: &Task, asked: &Settings, reading: ReadOptions) -> Result<Run> {
        let Task { from, to, .. } = task;
        recover(from, report::kept)?;
        let mut run = Run::read(from)?;
        report::absent_faces(from, asked, &run);
        let stored = run.settings.clone();
        run.settings = self.analysis.applied_to(if self.reset {
            stored.measuring_only()
        } else {
            stored.clone()
        })?;
        let (settings, scores) = (&run.settings, from.join(scores::FILE));
        let is_asked = self.analysis.given().any(|option| option.name == "neutral");
        let is_changed = (stored.neutral, &stored.baseline, &stored.merged)
            != (settings.neutral, &settings.baseline, &settings.merged);
        run.neutral_offsets = match (&asked.baseline, settings.neutral) {
            (Some(path), _) => {
                let settings = Settings {
                    model: self.model.clone(),
                    ..settings.clone()
                };
                Some(neutral::read(
                    path,
                    &ScoreReader::open(&scores)?.header,
                    &settings,
                    reading,
                )?)
            }
            _ if settings.baseline.is_some() || !(is_asked || is_changed) => run.neutral_offsets,
            (_, Neutral::Span(start, end)) => {
                Some(baseline::from_span(&scores, start..=end, &settings.merged)?)
            }
            _ => None,
        };
        if !self.output.force {
            recover(to, report::kept)?;
            check_place(to, &run).map_err(|error| {
                anyhow!("{error:#}; give another folder with -o, or --force, which keeps any file that was edited")
            })?;
        }
        let exports = &self.output.exports();
        Revision {
            from,
            to: &open_run(to, report::kept)?,
            exports,
            spans: task.spans.clone(),
            afresh: self.output.force,
            reading,
        }
        .apply(run)
    }
}

/// Fails if `folder` holds anything but this very run.
fn check_place(folder: &Path, run: &Run) -> Result<()> {
    if folder.join(run::FILE).exists() {
        return Run::read(folder)?.check_same(run, folder);
    }
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    let is_leftover = |entry: std::fs::DirEntry| {
        entry.path().is_dir() || entry.path().extension() == Some("partial".as_ref())
    };
    ensure!(
        entries.all(is_leftover),
        "{} holds other files",
        folder.display()
    );
    Ok(())
}

/// The line about a run that was interpreted again.
fn tell(from: &Path, to: &Path, run: &Run) {
    report::spans_outside(to, run);
    let place = if from == to {
        String::new()
    } else {
        format!(" -> {}", to.display())
    };
    let note = if run.complete {
        String::new()
    } else {
        format!(
            "; the run was not complete, and ends at {:.2} s",
            run.frames.last_time
        )
    };
    report::line(format_args!(
        "{}{place}: {}, {}{note}",
        from.display(),
        counted(run.faces.len(), "face"),
        counted(run.events.values().sum::<usize>(), "event")
    ));
}
