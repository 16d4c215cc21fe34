//! What the program tells a person on stderr.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Error;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use crate::export::run::Run;
use crate::measure::FrameRecord;
use crate::video::Properties;

/// Writes one line. A closed stderr must not end a run, so failure is ignored.
pub fn line(text: impl Display) {
    writeln!(std::io::stderr(), "{text}").ok();
}

/// Writes one line about something that failed.
pub fn failure(text: impl Display) {
    line(format_args!(
        "facstream: {}",
        text.to_string().replace(['\n', '\r'], " ")
    ));
}

/// A bar that counts to `length`, shown only on a terminal.
pub fn bar(name: &str, length: Option<u64>) -> ProgressBar {
    let template = if length.is_some() {
        "{prefix} {wide_bar} {percent:>3}%  {msg}  {eta} left"
    } else {
        "{prefix} {spinner} {msg}"
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::with_draw_target(length, indicatif::ProgressDrawTarget::stderr())
        .with_style(style)
        .with_prefix(name.to_owned())
}

/// Says that an input failed, and returns the exit status for that.
pub fn failed(input: &Path, error: &Error) -> ExitCode {
    failure(format_args!("{}: {error:#}", input.display()));
    ExitCode::FAILURE
}

/// Says that options do not fit together, and returns the exit status for that.
pub fn wrong_usage(error: &Error) -> ExitCode {
    failure(format_args!("{error:#}"));
    ExitCode::from(2)
}

/// The progress of all videos of a call. Each counts alike, and moves on by its media time.
pub struct Progress {
    pub bar: ProgressBar,
    frames: AtomicU64,
}

/// One video's part of the bar, which is filled when this is dropped.
struct Part<'a> {
    bar: &'a ProgressBar,
    shown: u64,
}

impl Progress {
    const STEPS: u64 = 1000;

    pub fn new(name: &str, videos: usize) -> Self {
        Self {
            bar: bar(name, Some(videos as u64 * Self::STEPS)),
            frames: AtomicU64::new(0),
        }
    }

    /// A function that takes the frames of one video, which is analysed up to `to` seconds.
    pub fn watch(&self, to: Option<f64>) -> impl FnMut(&Properties, &FrameRecord) + use<'_> {
        const EVERY: u64 = 16;
        let mut part = Part {
            bar: &self.bar,
            shown: 0,
        };
        move |properties, record| {
            if record.index % EVERY == EVERY - 1 {
                let frames = self.frames.fetch_add(EVERY, Ordering::Relaxed) + EVERY;
                self.bar.set_message(format!(
                    "{:.0} frames/s",
                    frames as f64 / self.bar.elapsed().as_secs_f64()
                ));
                let length = [properties.duration, to]
                    .into_iter()
                    .flatten()
                    .fold(f64::INFINITY, f64::min);
                part.show((record.time.as_secs_f64() / length * Self::STEPS as f64) as u64);
            }
        }
    }
}

impl Part<'_> {
    fn show(&mut self, steps: u64) {
        let more = steps.min(Progress::STEPS).saturating_sub(self.shown);
        self.shown += more;
        self.bar.inc(more);
    }
}

impl Drop for Part<'_> {
    fn drop(&mut self) {
        self.show(Progress::STEPS);
    }
}

/// `count` and a noun, in the plural where needed.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The closing summary of a complete run.
pub fn summary(input: &Path, folder: &Path, run: &Run) {
    let Run {
        frames, timings, ..
    } = run;
    let events = run
        .events
        .iter()
        .map(|(label, count)| format!("{label} {count}"))
        .join(", ");
    line(format_args!("{} -> {}", input.display(), folder.display()));
    line(format_args!(
        "  {}; {} of {} usable ({:.0}%)",
        counted(run.faces.len(), "face"),
        frames.usable,
        counted(frames.total, "frame"),
        100.0 * run.usable_share
    ));
    line(format_args!(
        "  events: {}",
        if events.is_empty() { "none" } else { &events }
    ));
    line(format_args!(
        "  {:.2} s: {:.0} frames/s, {:.1} times real time",
        timings.total,
        frames.total as f64 / timings.total,
        (frames.last_time - run.settings.from.unwrap_or(0.0)) / timings.total
    ));
}

/// The line about a run that was interpreted again.
pub fn revised(from: &Path, to: &Path, run: &Run) {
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
    line(format_args!(
        "{}{place}: {}, {}{note}",
        from.display(),
        counted(run.faces.len(), "face"),
        counted(run.events.values().sum::<usize>(), "event")
    ));
}
