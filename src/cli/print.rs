//! Results on stdout.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::Value;

use super::report::harmless;

/// Writes lines of text for a person.
pub fn text(text: impl Display) -> Result<()> {
    verbatim(text.to_string().lines().map(harmless).join("\n"))
}

pub fn json(value: &Value) -> Result<()> {
    verbatim(format_args!("{value:#}"))
}

/// A reader that has stopped listening is no failure.
pub fn verbatim(text: impl Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to stdout")
        }
        _ => Ok(()),
    }
}

/// A Markdown table that is aligned as plain text too. The first row is the header.
pub fn table(rows: &[Vec<String>]) -> String {
    let widest = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths = (0..rows[0].len()).map(widest).collect_vec();
    let line = |row: &Vec<String>| {
        format!(
            "| {} |",
            row.iter()
                .zip(&widths)
                .map(|(cell, &width)| format!("{cell:<width$}"))
                .join(" | ")
        )
    };
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    [&rows[0], &rule]
        .into_iter()
        .chain(&rows[1..])
        .map(line)
        .join("\n")
}

/// A row of a [`table`].
pub fn cells(cells: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    cells.into_iter().map(|cell| cell.to_string()).collect()
}
