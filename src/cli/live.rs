//! `facstream live`.

use std::io::{ErrorKind, IsTerminal, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;

use super::options::{self, FaceOptions, ThreadOptions};
use super::report::{self, counted};
use crate::export::run::{NeutralSource, Settings};
use crate::jpml::StoredModel;
use crate::live::outlets::{Outlets, console, lines, lsl, osc, webhook};
use crate::live::{self, Plan, Status, dashboard};
use crate::pipeline::{Basis, Job, neutral};
use crate::rules::{self, Rule, Watcher};
use crate::video::ReadOptions;
use crate::video::live::{FeedOptions, Mode, Source, cameras, name_apart};

const USUAL_PORT: u16 = 8740;
const SHORTEST_TOKEN: usize = 16;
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
    /// A model file to use in place of the built-in one
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Each person's neutral face: auto, off, a span of seconds such as 0-2.5, a photo or clip, or another run's folder
    #[arg(long, value_name = "SOURCE", default_value = "auto", value_parser = options::neutral)]
    neutral: NeutralSource,
    #[command(flatten)]
    threads: ThreadOptions,
    #[command(flatten)]
    outputs: OutputOptions,
    #[command(flatten)]
    faces: FaceOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Outputs")]
struct OutputOptions {
    /// Write the files of `analyze` as it goes, into DIR/SOURCE/START_TIME/
    #[arg(short, long = "output", value_name = "DIR")]
    out: Option<PathBuf>,
    /// Start a new folder after this long
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = at_least_a_second, requires = "out")]
    part: Duration,
    /// Print JSON lines even in a terminal
    #[arg(long)]
    json: bool,
    /// Serve the dashboard; any address but loopback needs FACSTREAM_TOKEN [default: 127.0.0.1:8740]
    #[arg(long, value_name = "[ADDRESS:]PORT")]
    serve: Option<Option<String>>,
    /// Send Open Sound Control over UDP
    #[arg(long, value_name = "HOST:PORT")]
    osc: Vec<String>,
    /// Offer Lab Streaming Layer streams to the local network, for one face or for --max-faces
    #[arg(long)]
    lsl: bool,
    /// Raise an alert, such as 'drowsy = eyes_closed for 2s' or 'away = no_face for 10s'
    #[arg(long = "alert", value_name = "RULE")]
    alerts: Vec<Rule>,
    /// Post each alert as JSON to this address
    #[arg(long, value_name = "URL", requires = "alerts")]
    webhook: Option<String>,
}

impl Live {
    pub fn run(mut self) -> Result<ExitCode> {
        if self.list {
            return list_cameras(self.mode);
        }
        let (stop, model) = (
            options::stop_on_signal()?,
            StoredModel::open(self.model.as_deref())?,
        );
        let threads = self.threads.apply()?;
        let job = Job {
            model: &model,
            settings: Settings {
                selection: self.faces.selection(),
                neutral: self.neutral.clone(),
                ..Settings::default()
            },
            reading: ReadOptions {
                threads,
                stop: Some(stop),
                ..ReadOptions::default()
            },
        };
        let mut outlets = Outlets::new(self.full_speed);
        let (sources, serve) = match self.check_usage(&job, &mut outlets) {
            Ok(checked) => checked,
            Err(error) => {
                report::failure(format_args!("{error:#}"));
                return Ok(ExitCode::from(2));
            }
        };
        let plan = Plan {
            model: &model,
            basis: Basis::new(job.header(), &job.settings)?,
            neutral: match &self.neutral {
                NeutralSource::File(path) => neutral::from_file(Path::new(path), &job)?,
                _ => Default::default(),
            },
            settings: job.settings,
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

    /// Reads the sources and the dashboard's address, and adds the outlets that an address names.
    fn check_usage(
        &mut self,
        job: &Job,
        outlets: &mut Outlets,
    ) -> Result<(Vec<Source>, Option<Serving>)> {
        let address = self.outputs.serve.as_ref().map(|given| {
            let address = given.as_deref().and_then(listening_address);
            // In `--serve talk.mp4`, the word after the option is a source.
            self.sources
                .extend(given.clone().filter(|_| address.is_none()));
            address.unwrap_or((Ipv4Addr::LOCALHOST, USUAL_PORT).into())
        });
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
        Watcher::new(&self.outputs.alerts, &job.model.model.meaning).context("--alert")?;
        ensure!(
            !matches!(self.neutral, NeutralSource::Span([_, to]) if to > 86_400.0),
            "--neutral: the span must end within a day"
        );
        ensure!(
            !self.outputs.lsl || job.settings.selection.max_faces <= Some(lsl::MOST_SLOTS),
            "--lsl carries at most {} faces of a source; lower --max-faces",
            lsl::MOST_SLOTS
        );
        self.outputs
            .osc
            .iter()
            .try_for_each(|target| osc::add(outlets, target))?;
        self.outputs
            .webhook
            .iter()
            .try_for_each(|address| webhook::add(outlets, address))?;
        Ok((sources, address.map(Serving::at).transpose()?))
    }
}

impl OutputOptions {
    fn open(
        &self,
        outlets: &mut Outlets,
        serve: Option<Serving>,
        sources: &[Arc<Status>],
        plan: &Plan,
        stop: &'static std::sync::atomic::AtomicBool,
    ) -> Result<()> {
        let meaning = &plan.basis.meaning;
        if let Some(out) = &self.out {
            std::fs::create_dir_all(out)
                .and_then(|()| tempfile::tempfile_in(out))
                .with_context(|| format!("cannot write in {}", out.display()))?;
        }
        if self.json || !std::io::stdout().is_terminal() {
            let is_only_output = self.out.is_none()
                && serve.is_none()
                && self.osc.is_empty()
                && !self.lsl
                && self.webhook.is_none();
            let sources = sources.to_vec();
            lines::add(outlets, move |error| {
                if error.kind() != ErrorKind::BrokenPipe {
                    report::failure(format_args!("cannot write to stdout: {error}"));
                    sources
                        .iter()
                        .for_each(|source| source.has_failed.store(true, Relaxed));
                }
                stop.fetch_or(is_only_output, Relaxed);
            });
            console::add_log(outlets);
        } else {
            console::add_bars(outlets, sources);
        }
        if self.lsl {
            lsl::add(
                outlets,
                sources,
                meaning,
                plan.settings.selection.max_faces.unwrap_or(1),
            )?;
        }
        if let Some(Serving { address, token }) = serve {
            let hint = if token.is_some() {
                "?token=<FACSTREAM_TOKEN>"
            } else {
                ""
            };
            let address = dashboard::add(outlets, address, token, sources, meaning)?;
            report::line(format_args!("dashboard: http://{address}/{hint}"));
        }
        Ok(())
    }
}

struct Serving {
    address: SocketAddr,
    token: Option<String>,
}

impl Serving {
    fn at(address: SocketAddr) -> Result<Self> {
        let token = std::env::var("FACSTREAM_TOKEN")
            .ok()
            .filter(|token| !token.is_empty());
        ensure!(
            token
                .as_ref()
                .map_or(address.ip().is_loopback(), |token| token.len()
                    >= SHORTEST_TOKEN),
            "the dashboard shows faces, so on {address} set FACSTREAM_TOKEN to a secret of at least {SHORTEST_TOKEN} letters, such as the output of `openssl rand -hex 16`"
        );
        Ok(Self { address, token })
    }
}

fn listening_address(text: &str) -> Option<SocketAddr> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':');
    text.parse()
        .or_else(|_| port.parse().map(|port| (Ipv4Addr::LOCALHOST, port).into()))
        .ok()
}

fn at_least_a_second(text: &str) -> Result<Duration> {
    Some(rules::duration(text)?)
        .filter(|time| time.as_secs() > 0)
        .context("give at least 1s")
}

fn list_cameras(mode: Mode) -> Result<ExitCode> {
    let cameras = cameras(mode)?;
    if cameras.is_empty() {
        report::line("no camera was found");
    }
    for camera in cameras {
        let source = camera
            .path
            .unwrap_or_else(|| format!("camera:{}", camera.name));
        writeln!(
            std::io::stdout(),
            "{source}\t{}\t{}",
            camera.name,
            camera.mode.as_deref().unwrap_or("no usable mode")
        )?;
    }
    Ok(ExitCode::SUCCESS)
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
