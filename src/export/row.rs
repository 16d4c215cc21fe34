//! Numeric CSV cells. They are written from integers, which is several times as fast as `format!`.

use std::io::{self, Write};
use std::time::Duration;

/// A CSV writer with cells for our kinds of number.
pub struct Table<W: Write> {
    csv: csv::Writer<W>,
    row: csv::ByteRecord,
    cell: Vec<u8>,
}

impl<W: Write> Table<W> {
    pub fn new(out: W) -> Self {
        Self {
            csv: csv::WriterBuilder::new()
                .buffer_capacity(1 << 16)
                .from_writer(out),
            row: csv::ByteRecord::new(),
            cell: Vec::new(),
        }
    }

    pub fn text(&mut self, text: &str) {
        self.row.push_field(text.as_bytes());
    }

    pub fn integer(&mut self, value: u64) {
        self.text(itoa::Buffer::new().format(value));
    }

    pub fn flag(&mut self, value: bool) {
        self.integer(value.into());
    }

    pub fn decimal(&mut self, value: f32, places: u32) {
        self.scaled(
            (f64::from(value) * f64::from(10u32.pow(places))).round() as i64,
            places,
        );
    }

    /// Seconds, to the microsecond.
    pub fn time(&mut self, time: Duration) {
        self.scaled(microseconds(time), 6);
    }

    /// The time between two others, so that it equals the difference of their cells.
    pub fn time_between(&mut self, from: Duration, to: Duration) {
        self.scaled(microseconds(to) - microseconds(from), 6);
    }

    /// Ends the row, with empty cells up to `width`.
    pub fn end_row(&mut self, width: usize) -> io::Result<()> {
        (self.row.len()..width).for_each(|_| self.text(""));
        let written = self.csv.write_byte_record(&self.row);
        self.row.clear();
        Ok(written?)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.csv.flush()
    }

    fn scaled(&mut self, value: i64, places: u32) {
        let (unit, mut digits) = (10u64.pow(places), itoa::Buffer::new());
        self.cell.clear();
        self.cell.extend((value < 0).then_some(b'-'));
        self.cell
            .extend(digits.format(value.unsigned_abs() / unit).as_bytes());
        self.cell.push(b'.');
        // Adding the unit keeps the fraction's leading zeros.
        self.cell
            .extend(&digits.format(value.unsigned_abs() % unit + unit).as_bytes()[1..]);
        self.row.push_field(&self.cell);
    }
}

fn microseconds(time: Duration) -> i64 {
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
            table.end_row(1).unwrap();
            drop(table);
            let text = str::from_utf8(&bytes).unwrap().trim_end();
            prop_assert_eq!(text.split_once('.').unwrap().1.len(), places as usize);
            prop_assert!((text.parse::<f64>().unwrap() - f64::from(value)).abs() <= 0.500_001 * 0.1f64.powi(places as i32));
        }
    }
}
