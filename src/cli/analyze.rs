//! `facstream analyze`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;

use super::options::{self, FaceOptions, ThreadOptions};
use super::report::{self, VideoProgress, counted};
use crate::export::run::{NeutralSource, Settings};
use crate::jpml::StoredModel;
use crate::pipeline::inputs::{Inputs, Video};
use crate::pipeline::{Job, analyze_recording, analyze_stills};
use crate::video::ReadOptions;

/// Analyse videos, still pictures, or folders of either
#[derive(Args)]
#[command(after_help = "Examples:
  facstream analyze talk.mp4 -o out
  facstream analyze interview.mov -o out --largest --neutral 0-2.5
  facstream analyze photos/ -o out")]
pub struct Analyze {
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where results go: a folder for each video, and images.csv for the stills
    #[arg(short, long = "output", value_name = "DIR")]
    out: PathBuf,
    /// A model file to use in place of the built-in one
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Each person's neutral face: auto, off, a span of seconds such as 0-2.5, a photo or clip, or another run's folder
    #[arg(long, value_name = "SOURCE", default_value = "auto", value_parser = options::neutral)]
    neutral: NeutralSource,
    /// The frame rate of streams that have no times, such as raw H.264
    #[arg(long, value_name = "RATE", value_parser = options::frame_rate)]
    fps: Option<f64>,
    /// Give up on a video when its decoder yields no frame for this long
    #[arg(long, value_name = "SECONDS", default_value_t = ReadOptions::default().stall.as_secs(), value_parser = clap::value_parser!(u64).range(1..))]
    stall_timeout: u64,
    #[command(flatten)]
    threads: ThreadOptions,
    #[command(flatten)]
    faces: FaceOptions,
}

impl Analyze {
    pub fn run(self) -> Result<ExitCode> {
        let stop = options::stop_on_signal()?;
        let job = Job {
            model: &StoredModel::open(self.model.as_deref())?,
            settings: Settings {
                selection: self.faces.selection(),
                fps: self.fps,
                neutral: self.neutral.clone(),
                ..Settings::default()
            },
            reading: ReadOptions {
                fps: self.fps,
                threads: self.threads.apply()?,
                stall: Duration::from_secs(self.stall_timeout),
                stop: Some(stop),
            },
        };
        let inputs = Inputs::find(&self.inputs, &self.out);
        let mut status = ExitCode::SUCCESS;
        let mut note = |path: &Path, outcome: Result<()>| {
            if let Err(error) = outcome {
                report::failure(format_args!("{}: {error:#}", path.display()));
                status = ExitCode::FAILURE;
            }
        };
        inputs
            .failures
            .into_iter()
            .for_each(|(path, error)| note(&path, Err(error)));
        for video in &inputs.videos {
            note(&video.path, self.video(video, &job));
            if stop.load(Ordering::Relaxed) {
                return Ok(ExitCode::FAILURE);
            }
        }
        if !inputs.stills.is_empty() {
            self.stills(&inputs.stills, &job, note)?;
        }
        Ok(status)
    }

    fn video(&self, video: &Video, job: &Job) -> Result<()> {
        let (folder, mut progress) = (video.folder(&self.out)?, VideoProgress::new(&video.path));
        let run = analyze_recording(&video.path, &folder, job, move |properties, record| {
            progress.advance(properties, record)
        })?;
        if let Some(rate) = run
            .input
            .properties
            .assumed_fps
            .filter(|_| self.fps.is_none())
        {
            let (path, rate) = (video.path.display(), rate as f32);
            report::line(format_args!(
                "{path}: the stream has no times, so {rate} fps was assumed; --fps sets the rate"
            ));
        }
        if let Some(error) = &run.error {
            bail!(
                "{error}; {} up to {:.2} s kept in {}",
                counted(run.frames.total, "frame"),
                run.frames.last_time,
                folder.display()
            );
        }
        report::summary(&video.path, &folder, &run);
        Ok(())
    }

    fn stills(
        &self,
        paths: &[PathBuf],
        job: &Job,
        mut note: impl FnMut(&Path, Result<()>),
    ) -> Result<()> {
        let bar = report::bar("pictures", Some(paths.len() as u64));
        let counts = analyze_stills(paths, &self.out, job, |path, outcome| {
            if outcome.is_err() {
                bar.suspend(|| note(path, outcome));
            }
            bar.set_message(format!("{:.0} pictures/s", bar.per_sec()));
            bar.inc(1);
        });
        bar.finish_and_clear();
        let counts = counts?;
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
