//! The table of named time spans that `--spans` gives.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use facstream_store::run::Span;
use facstream_train::data::owners::{Names, Owners, RECORDING};
use facstream_train::data::sheet;
use facstream_train::data::sheet::{Row, Sheet, is_one_of};
use itertools::Itertools;

use crate::cli::report;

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

/// The spans of each recording, given its path and its run's.
///
/// An error names the file, and the line and column where there is one.
pub fn read(path: &Path, recordings: &[(PathBuf, PathBuf)]) -> Result<Vec<Vec<Span>>> {
    let is_heading = |cell: &str| {
        [RECORDING, NAME, START, END, DURATION]
            .iter()
            .any(|names| is_one_of(cell, names))
    };
    let sheet = Sheet::read(path, is_heading, "the columns name, start and end")?;
    let lacks = |what: &str| format!("{}: there is no \"{what}\" column", sheet.at(&sheet.header));
    let names = sheet
        .header
        .cells
        .iter()
        .positions(|cell| is_one_of(cell, NAME))
        .collect_vec();
    ensure!(!names.is_empty(), lacks("name"));
    let start = sheet.column(START)?.with_context(|| lacks("start"))?;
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
    ensure!(
        !sheet.rows.is_empty(),
        "{}: the table has no rows",
        path.display()
    );
    let spans: Vec<Span> = sheet.rows.iter().map(span).try_collect()?;
    let owners = Owners::of(&sheet, |_| false)?;
    let headings = sheet.header.cells.iter().enumerate();
    let ignored = headings.filter(|&(column, heading)| {
        !heading.is_empty() && !is_heading(heading) && !owners.columns().contains(&column)
    });
    let ignored = ignored
        .map(|(_, heading)| format!("\"{heading}\""))
        .join(", ");
    if !ignored.is_empty() {
        report::note(format_args!(
            "{}: these columns play no part in who gets a span: {ignored}",
            path.display()
        ));
    }
    let names = recordings
        .iter()
        .map(|(video, run)| Names::of(video, run))
        .collect_vec();
    let rows = owners.rows_of(&names)?;
    let used: HashSet<usize> = rows.iter().flatten().copied().collect();
    if let Some(example) = names
        .first()
        .filter(|_| used.is_empty() && owners.has_participants())
    {
        return Err(owners.nobody(example));
    }
    // Either may come of a misspelt name.
    let unused = sheet
        .rows
        .iter()
        .enumerate()
        .filter(|(at, _)| !used.contains(at));
    let unused = unused
        .map(|(_, row)| (owners.describe(row), row.line))
        .unique_by(|(whose, _)| whose.clone())
        .collect_vec();
    if let Some((whose, line)) = unused.first().filter(|_| !names.is_empty()) {
        let count = report::counted(unused.len(), "recording");
        report::line(format_args!(
            "{}: it names {count} that this call does not have, such as {whose} on line {line}",
            path.display()
        ));
    }
    let bare = rows.iter().positions(Vec::is_empty).collect_vec();
    if let Some(&first) = bare.first() {
        let count = report::counted(bare.len(), "recording");
        report::note(format_args!(
            "{} has no span for {count}, such as {}",
            path.display(),
            recordings[first].1.display()
        ));
    }
    Ok(rows
        .iter()
        .map(|rows| rows.iter().map(|&at| spans[at].clone()).collect())
        .collect())
}

fn seconds(text: &str) -> Result<f64> {
    sheet::number(text)
        .or_else(|_| facstream_core::settings::values::seconds(&text.replace(',', ".")))
}
