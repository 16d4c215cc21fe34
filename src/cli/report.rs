//! What the program tells a person on stderr.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Error;
use facstream_core::Settings;
use facstream_store::run::Run;
use itertools::Itertools;

use crate::pipeline::inputs::HIDDEN;
use crate::video::HEIF_ADVICE;

pub const WRONG_USAGE: u8 = 2;

/// One line that cannot steer a terminal, although it may quote names and cells from anyone.
pub fn harmless(text: &str) -> String {
    text.replace(['\n', '\r', '\t'], " ")
        .replace(char::is_control, "\u{fffd}")
}

/// Writes one line. A closed stderr must not end a run, so failure is ignored.
pub fn line(text: impl Display) {
    writeln!(std::io::stderr(), "{}", harmless(&text.to_string())).ok();
}

pub fn note(text: impl Display) {
    line(format_args!("note: {text}"));
}

/// Writes one line about something that failed.
pub fn failure(text: impl Display) {
    line(format_args!("facstream: {text}"));
}

/// Says that an input failed, and returns the exit status for that.
pub fn failed(input: &Path, error: &Error) -> ExitCode {
    failure(format_args!("{}: {error:#}", input.display()));
    ExitCode::FAILURE
}

/// Says that options do not fit together, and returns the exit status for that.
pub fn wrong_usage(error: &Error) -> ExitCode {
    failure(format_args!("{error:#}"));
    WRONG_USAGE.into()
}

/// `count` and a noun, in the plural where needed.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Tells of numbers that were named or merged but that a run does not have, as they may be mistyped.
pub fn absent_faces(folder: &Path, asked: &Settings, run: &Run) {
    let numbers = asked
        .names
        .keys()
        .chain(asked.merged.keys())
        .chain(asked.merged.values());
    let is_absent =
        |number: &&u32| !run.faces.contains(number) && !run.settings.merged.contains_key(number);
    let absent = numbers.unique().filter(is_absent).join(", ");
    if !absent.is_empty() {
        note(format_args!("{} has no face {absent}", folder.display()));
    }
}

/// Says where a file went that was in the way, and is not as we wrote it.
pub fn kept(old: &Path, new: &Path) {
    note(format_args!(
        "{} may hold someone's work, so it is kept as {}",
        old.display(),
        new.display()
    ));
}

/// Tells of spans that a run's recording does not reach, as their unit or clock may be wrong.
pub fn spans_outside(folder: &Path, run: &Run) {
    if let Some(span) = run.spans_outside().next() {
        note(format_args!(
            "{}: {} of {} outside the recording, which ends at {:.2} s, such as \"{}\" from {} to {}; times are in seconds, not milliseconds",
            folder.display(),
            run.spans_outside().count(),
            counted(run.spans.len(), "span"),
            run.frames.last_time + run.settings.time_offset,
            span.name,
            span.start,
            span.end
        ));
    }
}

/// Tells of the files of one extension that were passed over in a folder.
pub fn skipped(extension: &str, files: &[PathBuf]) {
    let kind = match extension {
        "" => "other".to_owned(),
        HIDDEN => "hidden".to_owned(),
        _ => extension.to_uppercase(),
    };
    let advice = match extension {
        "heic" | "heif" | "hif" | "avif" => HEIF_ADVICE,
        "arw" | "cr2" | "cr3" | "dng" | "nef" | "orf" | "raf" | "rw2" | "jxl" | "jp2" | "psd" => {
            "save it as JPEG or PNG in a photo editor"
        }
        HIDDEN => "to analyse one, name the file itself",
        _ => "if it is a video, name the file itself",
    };
    note(format_args!(
        "{} not analysed, such as {}; {advice}",
        counted(files.len(), &format!("{kind} file")),
        files[0].display()
    ));
}
