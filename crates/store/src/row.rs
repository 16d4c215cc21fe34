//! Numeric CSV cells. They are written from integers, which is several times as fast as `format!`.

use std::io::{self, Write};
use std::time::Duration;

use facstream_core::Settings;
use jiff::Timestamp;

/// A CSV writer with cells for our kinds of number.
pub struct Table<W: Write> {
    csv: csv::Writer<W>,
    row: csv::ByteRecord,
    cell: Vec<u8>,
    /// Microseconds that are added to each time.
    time_offset: i64,
    /// The source's name, and the wall-clock time of time zero.
    live: Option<(String, Timestamp)>,
    width: usize,
}

impl<W: Write> Table<W> {
    pub fn new(out: W) -> Self {
        Self::separated_by(b',', out)
    }

    pub fn separated_by(separator: u8, out: W) -> Self {
        Self {
            csv: csv::WriterBuilder::new()
                .delimiter(separator)
                .buffer_capacity(1 << 16)
                .from_writer(out),
            row: csv::ByteRecord::new(),
            cell: Vec::new(),
            time_offset: 0,
            live: None,
            width: 0,
        }
    }

    /// The table, adding the settings' offset to each time.
    pub fn shifted(self, settings: &Settings) -> Self {
        Self {
            time_offset: offset_microseconds(settings),
            ..self
        }
    }

    /// The table, with the columns `source` and `wall_time` at its end if it is of a live source.
    pub fn of_source(self, live: Option<(String, Timestamp)>) -> Self {
        Self { live, ..self }
    }

    /// Writes the row of column names, which sets the width of the rows after it.
    pub fn header(&mut self, names: &[impl AsRef<str>]) -> io::Result<()> {
        self.width = names.len();
        self.row.extend(names.iter().map(AsRef::as_ref));
        if self.live.is_some() {
            self.row.extend(["source", "wall_time"]);
        }
        self.end_row()
    }

    /// A user's words, which a spreadsheet must not run.
    pub fn words(&mut self, text: &str) {
        self.text(&defused(text, "'"));
    }

    /// A path. With "./" in front, it is no formula and still the path.
    pub fn path(&mut self, path: &str) {
        self.text(&defused(path, "./"));
    }

    pub fn text(&mut self, text: &str) {
        self.row.push_field(text.as_bytes());
    }

    pub fn integer(&mut self, value: u64) {
        self.text(itoa::Buffer::new().format(value));
    }

    pub fn optional(&mut self, value: Option<u32>) {
        let mut digits = itoa::Buffer::new();
        self.text(value.map_or("", |value| digits.format(value)));
    }

    pub fn flag(&mut self, value: bool) {
        self.integer(value.into());
    }

    pub fn decimal(&mut self, value: impl Into<f64>, places: u32) {
        self.cell.clear();
        push_decimal(&mut self.cell, value.into(), places);
        self.row.push_field(&self.cell);
    }

    /// Seconds, to the microsecond.
    pub fn time(&mut self, time: Duration) {
        self.scaled(microseconds(time).saturating_add(self.time_offset), 6);
    }

    /// The time between two others, so that it equals the difference of their cells.
    pub fn time_between(&mut self, from: Duration, to: Duration) {
        self.scaled(microseconds(to) - microseconds(from), 6);
    }

    /// Ends a row that is about this time of the run.
    pub fn end_row_at(&mut self, time: Duration) -> io::Result<()> {
        if let Some((source, zero)) = self.live.clone() {
            (self.row.len()..self.width).for_each(|_| self.text(""));
            self.words(&source);
            self.text(&format!(
                "{:.3}",
                zero.checked_add(time).map_err(io::Error::other)?
            ));
        }
        self.end_row()
    }

    /// Ends the row, with empty cells up to the header's width.
    pub fn end_row(&mut self) -> io::Result<()> {
        (self.row.len()..self.width).for_each(|_| self.text(""));
        let written = self.csv.write_byte_record(&self.row);
        self.row.clear();
        Ok(written?)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.csv.flush()
    }

    fn scaled(&mut self, value: i64, places: u32) {
        self.cell.clear();
        push_scaled(&mut self.cell, value, places);
        self.row.push_field(&self.cell);
    }
}

/// Appends a number with so many decimal places.
#[inline]
pub fn push_decimal(text: &mut Vec<u8>, value: f64, places: u32) {
    // Adding a half and cutting off spares a call to `round`, which older processors lack.
    let scaled = value * f64::from(10u32.pow(places));
    push_scaled(text, (scaled + 0.5f64.copysign(scaled)) as i64, places);
}

/// Appends `value` with a decimal point before its last `places` digits.
#[inline]
pub fn push_scaled(text: &mut Vec<u8>, value: i64, places: u32) {
    let (mut rest, mut digits) = (value.unsigned_abs(), [b'.'; 24]);
    let point = digits.len() - 1 - places as usize;
    let mut start = digits.len();
    while rest > 0 || start >= point {
        start -= 1;
        if start != point {
            digits[start] = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
    }
    if value < 0 {
        text.push(b'-');
    }
    text.extend_from_slice(&digits[start..]);
}

/// `text`, behind `prefix` if a spreadsheet would take it for a formula.
pub fn defused<'a>(text: &'a str, prefix: &str) -> std::borrow::Cow<'a, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula {
        [prefix, text].concat().into()
    } else {
        text.into()
    }
}

pub fn offset_microseconds(settings: &Settings) -> i64 {
    (settings.time_offset * 1e6).round() as i64
}

pub fn microseconds(time: Duration) -> i64 {
    ((time.as_nanos() + 500) / 1000) as i64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn a_decimal_reads_back_within_its_last_place(value in prop_oneof![-1f32..1.0, -1e4f32..1e4], places in 1u32..5) {
            let mut bytes = Vec::new();
            let mut table = Table::new(&mut bytes);
            table.decimal(value, places);
            table.end_row().unwrap();
            drop(table);
            let text = str::from_utf8(&bytes).unwrap().trim_end();
            prop_assert_eq!(text.split_once('.').unwrap().1.len(), places as usize);
            prop_assert!((text.parse::<f64>().unwrap() - f64::from(value)).abs() <= 0.500_001 * 0.1f64.powi(places as i32));
        }
    }
}
