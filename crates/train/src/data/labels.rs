//! The AU and expression columns that manifests and label tables share.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use facstream_core::facs::{Au, Expression};

use super::sheet::{Row, Sheet, is_one_of, number};
use super::{Code, Dataset, chosen};
use crate::bayes::{LabelRow, LabelTable};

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
fn code(cell: &str) -> Result<Code> {
    Ok(match cell.to_ascii_lowercase().as_bytes() {
        _ if is_unknown(cell) => Code::Unknown,
        &[letter @ b'a'..=b'e'] => Code::Present(Some(f32::from(letter - b'a' + 1))),
        b"true" | b"yes" => Code::Present(None),
        b"false" | b"no" => Code::Absent,
        _ => match number(cell) {
            Ok(0.0) => Code::Absent,
            Ok(code @ 0.0..=5.0) => Code::Present(Some(code as f32)),
            _ => bail!(
                "\"{cell}\" is not 0 (absent), 1 to 5 or A to E (present), or empty (unknown)"
            ),
        },
    })
}

/// Where a sheet keeps its labels.
pub(super) struct LabelColumns {
    /// In rising order of AU.
    aus: Vec<(Au, usize)>,
    expression: Option<usize>,
}

impl LabelColumns {
    /// Finds the columns of `asked`, or of all AUs.
    pub fn find(sheet: &Sheet, asked: Option<&[Au]>) -> Result<Self> {
        let at = sheet.at(&sheet.header);
        let mut columns = BTreeMap::new();
        for (column, heading) in sheet.header.cells.iter().enumerate() {
            if let Some(au) = au_heading(heading) {
                ensure!(
                    columns.insert(au, column).is_none(),
                    "{at}: there are two columns for {au}"
                );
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
            !columns.is_empty(),
            "{at}: the header has no AU columns such as AU01"
        );
        ensure!(
            !sheet.rows.is_empty(),
            "{at}: there are no rows below the header"
        );
        let located = |au| match columns.get(&au) {
            Some(&column) => Ok((au, column)),
            None => bail!("{at}: there is no column for {au}"),
        };
        let aus = chosen(asked, columns.keys().copied())
            .into_iter()
            .map(located)
            .collect::<Result<_>>()?;
        Ok(Self {
            aus,
            expression: sheet.column(EXPRESSION)?,
        })
    }

    pub fn aus(&self) -> Vec<Au> {
        self.aus.iter().map(|&(au, _)| au).collect()
    }

    /// Each row's code for each AU. A column that never exceeds 1 holds no intensities.
    pub fn codes(&self, sheet: &Sheet) -> Result<Vec<Vec<Code>>> {
        let of_row = |row| {
            self.aus
                .iter()
                .map(|&(_, column)| sheet.parse(row, column, code))
                .collect()
        };
        let mut rows: Vec<Vec<Code>> = sheet.rows.iter().map(of_row).collect::<Result<_>>()?;
        for au in 0..self.aus.len() {
            if rows.iter().all(|codes| codes[au].intensity() <= Some(1.0)) {
                let present = rows
                    .iter_mut()
                    .filter(|codes| codes[au].presence() == Some(true));
                present.for_each(|codes| codes[au] = Code::Present(None));
            }
        }
        Ok(rows)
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
    read_labels(path, None)
}

/// The labels of a table or of a known data set's folder, for `aus` or else for all.
pub fn read_labels(path: &Path, aus: Option<&[Au]>) -> Result<LabelTable> {
    if path.is_dir() {
        return Ok(Dataset::open(path, aus)?.label_table());
    }
    let sheet = read_sheet(path)?;
    let columns = LabelColumns::find(&sheet, aus)?;
    let labels = |(row, codes): (&Row, Vec<Code>)| {
        let aus = codes.into_iter().map(Code::presence).collect();
        Ok(LabelRow {
            aus,
            expression: columns.expression(&sheet, row)?,
        })
    };
    let rows = sheet.rows.iter().zip(columns.codes(&sheet)?).map(labels);
    Ok(LabelTable {
        aus: columns.aus(),
        rows: rows.collect::<Result<_>>()?,
    })
}
