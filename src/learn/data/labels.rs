//! The AU and expression columns that manifests and label tables share.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::sheet::{Row, Sheet, is_one_of, number};
use crate::facs::{Au, Expression};
use crate::network::{LabelRow, LabelTable};

const EXPRESSION: &[&str] = &["expression", "emotion"];

/// The ways in which statistics programs write a missing value.
const UNKNOWN: [&str; 7] = ["", "na", "n/a", "#n/a", "nan", "null", "?"];

/// The AU that a heading such as `AU01`, `au1` or `AU 1` names.
fn au_heading(heading: &str) -> Option<Au> {
    heading
        .starts_with(['a', 'A'])
        .then(|| heading.parse().ok())?
}

/// Reads a table that has AU columns.
pub(super) fn read_sheet(path: &Path) -> Result<Sheet> {
    let is_heading = |cell: &str| au_heading(cell).is_some() || is_one_of(cell, EXPRESSION);
    Sheet::read(path, is_heading, "AU columns such as AU01")
}

fn is_unknown(cell: &str) -> bool {
    UNKNOWN.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// An AU's code: 0 is absent, above 0 is present, and 1 to 5 or A to E are intensities.
fn code(cell: &str) -> Result<Option<f32>> {
    if is_unknown(cell) {
        return Ok(None);
    }
    Ok(Some(match cell.to_ascii_lowercase().as_bytes() {
        &[letter @ b'a'..=b'e'] => f32::from(letter - b'a' + 1),
        b"true" | b"yes" => 1.0,
        b"false" | b"no" => 0.0,
        _ => match number(cell) {
            Ok(code) if (0.0..=5.0).contains(&code) => code as f32,
            _ => bail!(
                "\"{cell}\" is not 0 (absent), 1 to 5 or A to E (present), or empty (unknown)"
            ),
        },
    }))
}

/// Where a sheet keeps its labels.
pub(super) struct LabelColumns {
    /// In rising order of AU.
    aus: Vec<(Au, usize)>,
    expression: Option<usize>,
}

impl LabelColumns {
    pub fn find(sheet: &Sheet) -> Result<Self> {
        let at = sheet.at(&sheet.header);
        let mut aus = Vec::new();
        for (column, heading) in sheet.header.cells.iter().enumerate() {
            if let Some(au) = au_heading(heading) {
                ensure!(
                    aus.iter().all(|&(other, _)| other != au),
                    "{at}: there are two columns for {au}"
                );
                aus.push((au, column));
            } else if let Some(rest) = heading.to_ascii_lowercase().strip_prefix("au") {
                // Passing over "AU12 (smile)" would silently drop an AU.
                let numbered = rest
                    .trim_start_matches([' ', '_'])
                    .starts_with(|next: char| next.is_ascii_digit());
                ensure!(
                    !numbered,
                    "{at}: name the column \"{heading}\" by its AU alone, as in AU12, or remove it"
                );
            }
        }
        ensure!(
            !aus.is_empty(),
            "{at}: the header has no AU columns such as AU01"
        );
        ensure!(
            !sheet.rows.is_empty(),
            "{at}: there are no rows below the header"
        );
        aus.sort();
        Ok(Self {
            aus,
            expression: sheet.column(EXPRESSION)?,
        })
    }

    pub fn aus(&self) -> Vec<Au> {
        self.aus.iter().map(|&(au, _)| au).collect()
    }

    /// A row's code for each AU.
    pub fn codes(&self, sheet: &Sheet, row: &Row) -> Result<Vec<Option<f32>>> {
        self.aus
            .iter()
            .map(|&(_, column)| sheet.parse(row, column, code))
            .collect()
    }

    pub fn expression(&self, sheet: &Sheet, row: &Row) -> Result<Option<Expression>> {
        let known = self
            .expression
            .filter(|&column| !is_unknown(&row.cells[column]));
        known
            .map(|column| sheet.parse(row, column, str::parse))
            .transpose()
    }
}

/// Reads a CSV file with a column per AU and optionally one for the expression.
pub fn read_label_table(path: &Path) -> Result<LabelTable> {
    let sheet = read_sheet(path)?;
    let columns = LabelColumns::find(&sheet)?;
    let labels = |row: &Row| {
        let codes = columns.codes(&sheet, row)?.into_iter();
        let aus = codes.map(|code| code.map(|code| code > 0.0)).collect();
        Ok(LabelRow {
            aus,
            expression: columns.expression(&sheet, row)?,
        })
    };
    Ok(LabelTable {
        aus: columns.aus(),
        rows: sheet.rows.iter().map(labels).collect::<Result<_>>()?,
    })
}
