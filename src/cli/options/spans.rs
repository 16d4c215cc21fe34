//! The table of named time spans that `--spans` gives.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use facstream_store::run::Span;
use facstream_train::data::sheet;
use facstream_train::data::sheet::{Row, Sheet, is_one_of};
use itertools::Itertools;

use crate::cli::report;

const RECORDING: &[&str] = &["recording", "file", "filename", "video"];
const NAME: &[&str] = &[
    "name",
    "span",
    "trial",
    "trialtype",
    "condition",
    "label",
    "phase",
    "block",
];
const START: &[&str] = &[
    "start",
    "starts",
    "starttime",
    "onset",
    "onsets",
    "from",
    "begin",
];
const END: &[&str] = &["end", "ends", "endtime", "offset", "offsets", "to", "stop"];
const DURATION: &[&str] = &["duration", "durations"];

pub struct SpanTable {
    path: PathBuf,
    /// By what the table calls a recording, its spans with their lines. No name means every one.
    spans: BTreeMap<String, Vec<(u64, Span)>>,
    unused: BTreeMap<String, u64>,
}

impl SpanTable {
    /// An error names the file, and the line and column where there is one.
    pub fn read(path: &Path) -> Result<Self> {
        let is_heading = |cell: &str| {
            [RECORDING, NAME, START, END, DURATION]
                .iter()
                .any(|names| is_one_of(cell, names))
        };
        let sheet = Sheet::read(path, is_heading, "the columns name, start and end")?;
        let lacks =
            |what: &str| format!("{}: there is no \"{what}\" column", sheet.at(&sheet.header));
        let names = sheet
            .header
            .cells
            .iter()
            .positions(|cell| is_one_of(cell, NAME))
            .collect_vec();
        ensure!(!names.is_empty(), lacks("name"));
        let (recording, start) = (
            sheet.column(RECORDING)?,
            sheet.column(START)?.with_context(|| lacks("start"))?,
        );
        let (end, duration) = (sheet.column(END)?, sheet.column(DURATION)?);
        let span = |row: &Row| {
            let name = names
                .iter()
                .map(|&column| row.cells[column].split_whitespace().join(" "))
                .filter(|part| !part.is_empty())
                .join("/");
            let start = sheet.parse(row, start, seconds)?;
            let end = match (end, duration) {
                (Some(end), _) => sheet.parse(row, end, seconds)?,
                (None, Some(duration)) => start + sheet.parse(row, duration, seconds)?,
                (None, None) => bail!(lacks("end")),
            };
            ensure!(!name.is_empty(), "{}: the span has no name", sheet.at(row));
            ensure!(
                start < end,
                "{}: the span must end after it starts",
                sheet.at(row)
            );
            Ok(Span { name, start, end })
        };
        let mut spans: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for row in &sheet.rows {
            let name = recording
                .map_or("", |column| &row.cells[column])
                .replace('\\', "/");
            // A merged cell leaves the rows below it empty, which must not come to mean every recording.
            ensure!(
                recording.is_none() || !name.is_empty(),
                "{}: the recording is empty; write * for all",
                sheet.at(row)
            );
            let name = name.trim_start_matches("./");
            spans
                .entry(if name == "*" { "" } else { name }.to_owned())
                .or_default()
                .push((row.line, span(row)?));
        }
        ensure!(
            !spans.is_empty(),
            "{}: the table has no rows",
            path.display()
        );
        let unused = spans
            .iter()
            .filter(|(name, _)| !name.is_empty())
            .map(|(name, spans)| (name.clone(), spans[0].0))
            .collect();
        Ok(Self {
            path: path.to_owned(),
            spans,
            unused,
        })
    }

    /// The spans of a recording, which the table names by the end of its path or of its folder's.
    pub fn of(&mut self, input: &Path, folder: &Path) -> Vec<Span> {
        let paths = [
            input.to_owned(),
            input.with_extension(""),
            folder.to_owned(),
        ];
        let ends = paths.iter().flat_map(|path| {
            (0..path.iter().count()).map(|skipped| path.iter().skip(skipped).collect::<PathBuf>())
        });
        let names = ends
            .map(|end| end.to_string_lossy().into_owned())
            .chain([String::new()])
            .unique()
            .collect_vec();
        names.iter().for_each(|name| _ = self.unused.remove(name));
        let spans = names
            .iter()
            .filter_map(|name| self.spans.get(name))
            .flatten();
        spans
            .sorted_by_key(|(line, _)| line)
            .map(|(_, span)| span.clone())
            .collect()
    }

    /// Tells of rows that no recording has asked for, as they may be misspelt.
    pub fn report_unused(&self) {
        if let Some((name, line)) = self.unused.iter().min_by_key(|(_, line)| **line) {
            report::line(format_args!(
                "{}: it names {} that this call does not have, such as \"{name}\" on line {line}",
                self.path.display(),
                report::counted(self.unused.len(), "recording")
            ));
        }
    }
}

fn seconds(text: &str) -> Result<f64> {
    sheet::number(text)
        .or_else(|_| facstream_core::settings::values::seconds(&text.replace(',', ".")))
}
