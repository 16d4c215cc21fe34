//! What the program tells a person on stderr.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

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

/// The progress of one video, by media time.
pub struct VideoProgress<'a> {
    path: &'a Path,
    bar: Option<ProgressBar>,
}

impl<'a> VideoProgress<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self { path, bar: None }
    }

    pub fn advance(&mut self, properties: &Properties, record: &FrameRecord) {
        const EVERY: u64 = 16;
        let milliseconds = properties.duration.map(|seconds| (seconds * 1000.0) as u64);
        let bar = self.bar.get_or_insert_with(|| {
            bar(
                &self.path.file_name().unwrap_or_default().to_string_lossy(),
                milliseconds,
            )
        });
        if record.index % EVERY == EVERY - 1 {
            bar.set_message(format!(
                "{:.0} frames/s",
                record.index as f64 / bar.elapsed().as_secs_f64()
            ));
            bar.set_position(record.time.as_millis() as u64);
        }
    }
}

impl Drop for VideoProgress<'_> {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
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
        frames.last_time / timings.total
    ));
}
