//! `facstream live`.

mod outlets;
mod serving;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use facstream_core::engine::Analyzer;
use facstream_core::rules::{Rule, Watcher};
use facstream_core::schema::Schema;
use facstream_core::{Neutral, Settings, rules};
use itertools::Itertools;
use outlets::OutletOptions;
use serving::{Serving, address_or_source};

use super::options::{AnalysisOptions, ForLive, ThreadOptions, at_least_a_second};
use super::print;
use super::report::{self, counted};
use super::signals::stop_on_signal;
use crate::dlib::face_models;
use crate::live::outlets::{Outlets, lsl};
use crate::live::{self, Plan, Status};
use crate::pipeline::neutral;
use crate::video::ReadOptions;
use crate::video::live::{Camera, FeedOptions, Mode, Source, cameras, name_apart};

const MOST_SOURCES: usize = 64;

/// Watch cameras and streams in real time
#[derive(Args)]
#[command(after_help = "Examples:
  facstream live
  facstream live --serve --alert 'drowsy = eyes_closed for 2s'
  facstream live desk=rtsp://192.0.2.7/stream1 -o out --lsl

A camera's login can come from FACSTREAM_CAMERA_USER and FACSTREAM_CAMERA_PASSWORD.")]
pub struct Live {
    /// /dev/video2, camera:PART_OF_ITS_NAME, rtsp://..., or a file to play in real time; NAME= in front names it [default: the first camera]
    // Not checked by clap, whose messages would repeat a password.
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// A source that a file describes in GStreamer's words, like those in pipelines/
    #[arg(long = "pipeline", value_name = "FILE")]
    pipelines: Vec<String>,
    /// List the cameras, with the mode that each would run in
    #[arg(long)]
    list: bool,
    /// The camera mode to come nearest to
    #[arg(long, value_name = "WIDTHxHEIGHT@RATE", default_value_t)]
    mode: Mode,
    /// Stop after this long, such as 90s or 8h
    #[arg(long, value_name = "TIME", value_parser = rules::duration)]
    duration: Option<Duration>,
    /// Connect again when a source sends nothing for this long
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = at_least_a_second)]
    stall_timeout: Duration,
    /// Play a file as fast as it can be analysed, and wait for slow outputs
    #[arg(long)]
    full_speed: bool,

    #[command(flatten)]
    threads: ThreadOptions,
    #[command(flatten)]
    outputs: OutletOptions,
    #[command(flatten)]
    analysis: AnalysisOptions<ForLive>,
}

impl Live {
    pub fn run(mut self) -> Result<ExitCode> {
        if self.list {
            return list_cameras(self.mode);
        }
        let stop = stop_on_signal()?;
        let (threads, mut outlets) = (self.threads.apply()?, Outlets::new(self.full_speed));
        // A service is not started again after wrong usage, and a model does not mend itself.
        let (mut analyzer, sources, serve) = match self.check_usage(&mut outlets) {
            Ok(checked) => checked,
            Err(error) => return Ok(report::wrong_usage(&error)),
        };
        neutral::load(
            &mut analyzer,
            ReadOptions {
                threads,
                stop: Some(stop),
                ..ReadOptions::default()
            },
        )?;
        let as_live = Settings {
            mode: facstream_core::Mode::Causal,
            ..analyzer.settings.clone()
        };
        let plan = Plan {
            schema: Schema::new(&analyzer.model.spec, &as_live).into(),
            analyzer,
            alerts: self.outputs.alerts.clone(),
            feed: FeedOptions {
                mode: self.mode,
                threads,
                stall: self.stall_timeout,
                full_speed: self.full_speed,
            },
            out: self.outputs.out.clone(),
            part: self.outputs.part,
            duration: self.duration,
            stop,
        };
        let statuses = sources.iter().map(Status::new).collect_vec();
        self.outputs
            .open(&mut outlets, serve, &statuses, &plan, stop)?;
        live::watch(&sources, &statuses, &plan, &outlets);
        Ok(summarise(&statuses, outlets))
    }

    /// Reads the settings, the sources and the dashboard's address, and adds the outlets that an address names.
    fn check_usage(
        &mut self,

        outlets: &mut Outlets,
    ) -> Result<(Analyzer, Vec<Source>, Option<Serving>)> {
        let analyzer = Analyzer::new(
            self.analysis.applied_to(Settings::default())?,
            face_models(),
        )?;
        let settings = &analyzer.settings;
        settings.rules.iter().try_for_each(Rule::check_causal)?;
        let address = (self.outputs.serve.as_ref())
            .map(|given| address_or_source(given.as_deref(), &mut self.sources))
            .transpose()?;
        let described = self
            .pipelines
            .iter()
            .map(|text| Source::of_description(text));
        let mut sources: Vec<Source> = self
            .sources
            .iter()
            .map(|text| Source::parse(text))
            .chain(described)
            .try_collect()?;
        ensure!(
            sources.len() <= MOST_SOURCES,
            "one process watches at most {MOST_SOURCES} sources"
        );
        sources.extend(sources.is_empty().then(Source::default_camera));
        name_apart(&mut sources);
        let alerts = &self.outputs.alerts;
        Watcher::new(alerts, &analyzer.model.spec).context("--alert")?;
        alerts
            .iter()
            .try_for_each(Rule::check_causal)
            .context("--alert")?;
        ensure!(
            !matches!(settings.neutral, Neutral::Span(_, to) if to > Duration::from_hours(24)),
            "--neutral: the span must end within a day"
        );
        ensure!(
            !self.outputs.lsl || settings.max_faces <= Some(lsl::MOST_SLOTS),
            "--lsl carries at most {} faces of a source; lower --max-faces",
            lsl::MOST_SLOTS
        );
        self.outputs.add_addressed(outlets)?;
        Ok((analyzer, sources, address.map(Serving::at).transpose()?))
    }
}

fn list_cameras(mode: Mode) -> Result<ExitCode> {
    let cameras = cameras(mode)?;
    if cameras.is_empty() {
        report::line("no camera was found");
    }
    for camera in &cameras {
        print::verbatim(camera_line(camera))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// What to give as a source, the camera's name and its mode, with tabs between them.
pub fn camera_line(camera: &Camera) -> String {
    let Camera {
        name, path, mode, ..
    } = camera;
    let source = path.clone().unwrap_or_else(|| format!("camera:{name}"));
    format!(
        "{source}\t{name}\t{}",
        mode.as_deref().unwrap_or("no usable mode")
    )
}

fn summarise(sources: &[Arc<Status>], outlets: Outlets) -> ExitCode {
    for (output, lost) in outlets.close() {
        report::line(format_args!(
            "{output} was too slow, and missed at least {}",
            counted(lost, "message")
        ));
    }
    for source in sources {
        let [frames, dropped, gaps] =
            [&source.frames, &*source.dropped, &source.gaps].map(|count| count.load(Relaxed));
        if frames > 0 {
            report::line(format_args!(
                "{}: {}, {dropped} dropped, {}",
                source.name,
                counted(frames, "frame"),
                counted(gaps, "gap")
            ));
        }
    }
    ExitCode::from(u8::from(
        sources.iter().any(|source| source.has_failed.load(Relaxed)),
    ))
}
