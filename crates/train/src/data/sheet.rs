//! Tables as spreadsheets save them: any common separator, rows above the header, blank rows.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use facstream_core::text::read_text;

/// A table's header and its rows, with cells trimmed.
pub struct Sheet {
    path: PathBuf,
    pub header: Row,
    pub rows: Vec<Row>,
}

/// A row and its line in the file.
pub struct Row {
    pub line: u64,
    pub cells: csv::StringRecord,
}

/// The rows of a text that are not blank.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .delimiter(separator);
    // The reader's own line count starts at the blank lines before a row, and misses lone returns.
    let (bytes, mut counted, mut line) = (text.as_bytes(), 0, 1);
    let records = builder
        .from_reader(bytes)
        .into_records()
        .map_while(Result::ok);
    let located = records.map(move |cells| {
        let start = cells
            .position()
            .map_or(0, |position| position.byte() as usize);
        let start = start
            + bytes[start..]
                .iter()
                .take_while(|byte| b"\r\n".contains(byte))
                .count();
        let ends_line = |&at: &usize| {
            bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n')
        };
        line += (counted..start).filter(ends_line).count() as u64;
        counted = start;
        Row { line, cells }
    });
    located.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

impl Sheet {
    /// Reads a table whose header is the row, among the first, with most cells that `is_heading`.
    ///
    /// `wanted` says which headings those are, for the message when there is none.
    pub fn read(path: &Path, is_heading: impl Fn(&str) -> bool, wanted: &str) -> Result<Self> {
        const HEADER_WITHIN: usize = 50;
        let text = read_text(path)?;
        let mut best = (0, b',', 0);
        for separator in *b",;\t|" {
            for (index, row) in rows(&text, separator).take(HEADER_WITHIN).enumerate() {
                let headings = row.cells.iter().filter(|cell| is_heading(cell)).count();
                if headings > best.0 {
                    best = (headings, separator, index);
                }
            }
        }
        let mut rows = rows(&text, best.1).skip(best.2);
        let Some(header) = rows.next().filter(|_| best.0 > 0) else {
            bail!("{}: found no header row with {wanted}", path.display());
        };
        let rows = rows.filter(|row| row.cells != header.cells).collect();
        let sheet = Self {
            path: path.to_owned(),
            header,
            rows,
        };
        // The reader takes all that follows a lone quote for one cell.
        let last = sheet.rows.last().unwrap_or(&sheet.header);
        let is_open = last
            .cells
            .iter()
            .next_back()
            .is_some_and(|cell| cell.contains(['\n', '\r']));
        ensure!(
            !is_open || text.trim_end().ends_with('"'),
            "{}: a quote is opened and never closed",
            sheet.at(last)
        );
        let columns = sheet.header.cells.len();
        let named = columns
            - sheet
                .header
                .cells
                .iter()
                .rev()
                .take_while(|cell| cell.is_empty())
                .count();
        for row in &sheet.rows {
            let (cells, at) = (row.cells.len(), || sheet.at(row));
            ensure!(
                cells >= named && row.cells.iter().skip(columns).all(str::is_empty),
                "{}: the header has {columns} cells and this row has {cells}",
                at()
            );
        }
        Ok(sheet)
    }

    /// Reads a table that must have these columns, and finds them.
    pub fn with_columns<const N: usize>(
        path: &Path,
        names: [&str; N],
    ) -> Result<(Self, [usize; N])> {
        let wanted = format!("the columns {}", names.join(", "));
        let (sheet, mut columns) = (
            Self::read(path, |cell| is_one_of(cell, &names), &wanted)?,
            [0; N],
        );
        for (column, name) in columns.iter_mut().zip(names) {
            *column = sheet.required(&[name])?;
        }
        Ok((sheet, columns))
    }

    /// "file, line N", to start a message with.
    pub fn at(&self, row: &Row) -> String {
        format!("{}, line {}", self.path.display(), row.line)
    }

    /// The column with one of these headings, in any case.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>> {
        let headings = self.header.cells.iter().enumerate();
        let mut found = headings
            .filter(|(_, heading)| is_one_of(heading, names))
            .map(|(column, _)| column);
        let first = found.next();
        ensure!(
            found.next().is_none(),
            "{}: there are two \"{}\" columns",
            self.at(&self.header),
            names[0]
        );
        Ok(first)
    }

    /// Like [`Self::column`], for a column that must be there.
    pub fn required(&self, names: &[&str]) -> Result<usize> {
        let missing = || {
            format!(
                "{}: the header has no \"{}\" column",
                self.at(&self.header),
                names[0]
            )
        };
        self.column(names)?.with_context(missing)
    }

    /// Parses a cell, and names its line and column if that fails.
    pub fn parse<T>(
        &self,
        row: &Row,
        column: usize,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        parse(&row.cells[column])
            .with_context(|| format!("{}, column {}", self.at(row), &self.header.cells[column]))
    }
}

/// Whether a heading is one of `names`, apart from case, spaces and punctuation.
pub fn is_one_of(heading: &str, names: &[&str]) -> bool {
    let letters: String = heading
        .chars()
        .filter(|letter| letter.is_alphanumeric())
        .collect();
    names.iter().any(|name| letters.eq_ignore_ascii_case(name))
}

/// A finite number, with a decimal point or comma.
pub fn number(text: &str) -> Result<f64> {
    let number = text
        .replace(',', ".")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite());
    number.with_context(|| format!("\"{text}\" is not a number"))
}

/// A whole number from 0, which a spreadsheet may have saved as `12.0`.
pub fn whole_number(text: &str) -> Result<u64> {
    let grouped = text
        .rsplit_once(['.', ','])
        .is_some_and(|(_, last)| last.len() == 3);
    ensure!(
        !grouped,
        "\"{text}\" could be read in two ways; write it with no separator and no decimals"
    );
    let whole = number(text)
        .ok()
        .filter(|number| (0.0..1e15).contains(number) && number.fract() == 0.0);
    Ok(whole.with_context(|| format!("\"{text}\" is not a whole number from 0"))? as u64)
}
