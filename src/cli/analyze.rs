//! `facstream analyze`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use facstream_core::engine::Analyzer;
use facstream_core::settings::options::Interface;
use facstream_core::{Error, Neutral, Settings};
use facstream_store::run::Run;
use facstream_store::study;
use itertools::Itertools;

use super::options::{AnalysisOptions, ForAnalyze, OutputOptions, ThreadOptions};
use super::progress::{self, VideoBar};
use super::report::{self, counted};
use super::signals::stop_on_signal;
use crate::dlib::face_models;
use crate::pipeline::inputs::{Inputs, Video};
use crate::pipeline::{Batch, Outcome, Task, analyze_stills, folders, neutral};
use crate::video::ReadOptions;

/// With more videos than this, only failures and the total are told.
const MOST_DETAILED: usize = 5;
const MOST_LISTED_PEOPLE: usize = 8;

/// Analyse videos, still pictures, or folders of either
#[derive(Args)]
#[command(after_help = "Examples:
  facstream analyze talk.mp4 -o out
  facstream analyze interview.mov -o out --largest --neutral 0-2.5
  facstream analyze study/ -o out --export eaf,report --spans trials.csv
  facstream analyze photos/ -o out")]
pub struct Analyze {
    /// A video, a picture, or a folder with such files anywhere below it
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where results go: a folder for each video, summary.csv for all, and images.csv for the stills
    #[arg(short, long = "output", value_name = "DIR")]
    out: PathBuf,

    /// Name each video's results by its path from this folder
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,

    /// Give up on a video when its decoder yields no frame for this long
    #[arg(long, value_name = "SECONDS", default_value_t = ReadOptions::default().stall.as_secs(), value_parser = clap::value_parser!(u64).range(1..))]
    stall_timeout: u64,
    #[command(flatten)]
    threads: ThreadOptions,
    #[command(flatten)]
    analysis: AnalysisOptions<ForAnalyze>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Analyze {
    pub fn run(self) -> Result<ExitCode> {
        let settings = match self.analysis.applied_to(Settings::default()) {
            Ok(settings) => settings,
            Err(error) => return Ok(report::wrong_usage(&error)),
        };
        let reading = ReadOptions {
            fps: settings.fps,
            threads: self.threads.apply()?,
            stall: Duration::from_secs(self.stall_timeout),
            stop: Some(stop_on_signal()?),
        };
        let mut analyzer = match Analyzer::new(settings, face_models()) {
            Err(error @ Error::Settings(_)) => return Ok(report::wrong_usage(&error.into())),
            analyzer => analyzer?,
        };
        let inputs = Inputs::find(
            &self.inputs,
            &self.out,
            self.root.as_deref(),
            reading.fps.is_some(),
        );
        let unfit = self.unfit_for_photos(&analyzer.settings);
        if !inputs.stills.is_empty() && !unfit.is_empty() {
            if inputs.videos.is_empty() {
                return Ok(report::wrong_usage(&anyhow!(
                    "photos have no time and no events, so these do not apply: {unfit}"
                )));
            }
            report::note(format_args!(
                "these apply to the videos, but not to the photos: {unfit}"
            ));
        }
        inputs
            .skipped
            .iter()
            .for_each(|(extension, files)| report::skipped(extension, files));
        neutral::load(&mut analyzer, reading)?;
        let mut status = ExitCode::SUCCESS;
        let mut note = |path: &Path, outcome: Result<()>| {
            if let Err(error) = outcome {
                status = report::failed(path, &error);
            }
        };
        inputs
            .failures
            .into_iter()
            .for_each(|(path, error)| note(&path, Err(error)));
        if !inputs.videos.is_empty() {
            self.videos(inputs.videos, &analyzer, reading, &mut note)?;
        }
        if reading.check_stop().is_err() {
            return Ok(ExitCode::FAILURE);
        }
        if !inputs.stills.is_empty() {
            self.stills(&inputs.stills, &analyzer, reading, note)?;
        }
        Ok(status)
    }

    /// The options that were given but that photos have no use for, with commas between them.
    fn unfit_for_photos(&self, settings: &Settings) -> String {
        let unfit = self
            .analysis
            .given()
            .filter(|option| !option.applies_to(Interface::Photo));
        let span = matches!(settings.neutral, Neutral::Span(..)).then_some("neutral with a span");
        let names = unfit
            .map(|option| option.name)
            .chain(span)
            .chain(self.output.given());
        names.dedup().map(|name| format!("--{name}")).join(", ")
    }

    fn videos(
        &self,
        videos: Vec<Video>,
        analyzer: &Analyzer,
        reading: ReadOptions,
        mut note: impl FnMut(&Path, Result<()>),
    ) -> Result<()> {
        study::check_ours(&self.out, self.output.force)?;
        let names = folders::assign(&videos, &self.out);
        let recordings = videos
            .iter()
            .zip(&names)
            .map(|(video, name)| (video.place(), name.clone()))
            .collect_vec();
        let spans = self.output.spans_of(&recordings)?;
        let task = |(video, name, spans): (Video, _, _)| Task {
            spans,
            source: video.source,
            folder: self.out.join(name),
        };
        let tasks: Vec<Task> = itertools::izip!(videos, &names, spans).map(task).collect();
        let batch = Batch {
            on_kept: report::kept,
            analyzer,
            reading,
            exports: self.output.exports(),
            force: self.output.force,
        };

        let progress = VideoBar::new(&counted(tasks.len(), "video"), tasks.len());
        let (mut analysed, mut kept, is_detailed) = (0, 0, tasks.len() <= MOST_DETAILED);
        batch.run(
            &tasks,
            |_| progress.watch(analyzer.settings.to),
            |task, outcome| {
                let tell = |outcome| {
                    match outcome {
                        Outcome::Analysed(run) => {
                            self.check(task, &run)?;
                            analysed += 1;
                            is_detailed.then(|| summarise(&task.source.path, &task.folder, &run))
                        }
                        Outcome::Kept(run) => {
                            report::spans_outside(&task.folder, &run);
                            kept += 1;
                            is_detailed.then(|| {
                                report::line(format_args!(
                                    "{}: already analysed in {}",
                                    task.source.path.display(),
                                    task.folder.display()
                                ))
                            })
                        }
                    };
                    Ok(())
                };
                progress
                    .bar
                    .suspend(|| note(&task.source.path, outcome.and_then(tell)));
            },
        );
        progress.bar.finish_and_clear();
        let summarised = study::summarise(&self.out, names, report::kept)?;
        summarised.notes.iter().for_each(report::note);
        if tasks.len() > 1 && summarised.recordings > 0 {
            report::line(format_args!(
                "{}: {analysed} analysed, {kept} already done, {} not done; {:.1} s; {} in {}",
                counted(tasks.len(), "video"),
                tasks.len() - analysed - kept,
                progress.bar.elapsed().as_secs_f64(),
                counted(summarised.recordings, "recording"),
                self.out.join("summary.csv").display()
            ));
        }
        Ok(())
    }

    /// Tells what is odd about a run, and fails if it is not complete.
    fn check(&self, task: &Task, run: &Run) -> Result<()> {
        let path = task.source.path.display();
        report::spans_outside(&task.folder, run);
        report::absent_faces(&task.folder, &run.settings, run);
        if let Some(rate) = run
            .input
            .properties
            .assumed_fps
            .filter(|_| run.settings.fps.is_none())
        {
            report::line(format_args!(
                "{path}: the stream has no times, so {} fps was assumed; --fps sets the rate",
                rate as f32
            ));
        }
        if let Some([track, tracks]) = run.input.properties.video_track {
            report::note(format_args!(
                "{path} has {tracks} video tracks; only the default one, track {track}, was analysed"
            ));
        }
        if let Some(error) = &run.error {
            bail!(
                "{error}; {} up to {:.2} s kept in {}",
                counted(run.frames.total, "frame"),
                run.frames.last_time,
                task.folder.display()
            );
        }
        if run.frames.lost > 0 {
            report::line(format_args!(
                "{path}: {} lost to damage; the others keep their true times",
                counted(run.frames.lost, "frame")
            ));
        }
        Ok(())
    }

    fn stills(
        &self,
        paths: &[PathBuf],
        analyzer: &Analyzer,
        reading: ReadOptions,
        mut note: impl FnMut(&Path, Result<()>),
    ) -> Result<()> {
        let bar = progress::bar("pictures", paths.len());
        let counts = analyze_stills(
            paths,
            &self.out,
            analyzer,
            reading,
            self.output.force,
            report::kept,
            |path, outcome| {
                if outcome.is_err() {
                    bar.suspend(|| note(path, outcome));
                }
                bar.set_message(format!("{:.0} pictures/s", bar.per_sec()));
                bar.inc(1);
            },
        );
        bar.finish_and_clear();
        let Some(counts) = counts? else {
            report::line(format_args!(
                "{}: already analysed",
                counted(paths.len(), "picture")
            ));
            return Ok(());
        };
        if counts.pictures > 0 {
            report::line(format_args!(
                "{} -> {}",
                counted(counts.pictures, "picture"),
                self.out.join("images.csv").display()
            ));
            report::line(format_args!(
                "  {}, {} usable; {:.2} s",
                counted(counts.faces, "face"),
                counts.usable_faces,
                bar.elapsed().as_secs_f64()
            ));
        }
        Ok(())
    }
}

/// The closing summary of a complete run.
fn summarise(input: &Path, folder: &Path, run: &Run) {
    let Run {
        frames, timings, ..
    } = run;
    let events = run
        .events
        .iter()
        .map(|(label, count)| format!("{label} {count}"))
        .join(", ");
    report::line(format_args!("{} -> {}", input.display(), folder.display()));
    report::line(format_args!(
        "  {}; {} of {} {} ({:.0}%)",
        counted(run.faces.len(), "face"),
        frames.usable,
        counted(frames.total, "frame"),
        if run.faces.len() > 1 {
            "with a usable face"
        } else {
            "usable"
        },
        100.0 * run.usable_share
    ));
    if run.faces.len() > 1 {
        let share = |usable: u64| 100.0 * usable as f64 / frames.total as f64;
        let least_first = run
            .usable_frames
            .iter()
            .sorted_by_key(|(_, usable)| **usable)
            .take(MOST_LISTED_PEOPLE);
        let people = least_first
            .sorted()
            .map(|(face, &usable)| format!("face {face} {:.0}%", share(usable)))
            .join(", ");
        let which = if run.faces.len() > MOST_LISTED_PEOPLE {
            "least usable"
        } else {
            "usable by person"
        };
        report::line(format_args!("  {which}: {people}"));
    }
    report::line(format_args!(
        "  events: {}",
        if events.is_empty() { "none" } else { &events }
    ));
    report::line(format_args!(
        "  {:.2} s: {:.0} frames/s, {:.1} times real time",
        timings.total,
        frames.total as f64 / timings.total,
        (frames.last_time - run.settings.from.unwrap_or(0.0)) / timings.total
    ));
}
