//! `frames.csv` and `images.csv`: a row per face, and one for a picture with no face.

use std::io::{self, Write};
use std::time::Duration;

use facstream_core::measure::FaceRecord;
use facstream_core::schema::{NO_FACE, Schema, Value};
use facstream_core::temporal::{Interpreted, Reading};

use crate::row::Table;
use crate::run::Run;

/// The name of a video's table in its run's folder.
pub const FILE: &str = "frames.csv";

/// Writes one of the two tables.
pub struct FaceTable<W: Write> {
    table: Table<W>,
    schema: Schema,
}

impl<W: Write> FaceTable<W> {
    /// Starts `frames.csv`.
    pub fn for_frames(out: W, schema: Schema, run: &Run) -> io::Result<Self> {
        Self::start(run.table(out), &["frame", "time"], schema)
    }

    /// Starts `images.csv`.
    pub fn for_images(out: W, schema: Schema) -> io::Result<Self> {
        Self::start(Table::new(out), &["file"], schema)
    }

    pub fn write_frame(&mut self, frame: &Interpreted) -> io::Result<()> {
        let record = &frame.record;
        self.write_picture(&record.faces, &frame.readings, record.time, |table| {
            table.integer(record.index);
            table.time(record.time);
        })
    }

    pub fn write_image(
        &mut self,
        file: &str,
        faces: &[FaceRecord],
        readings: &[Option<Reading>],
    ) -> io::Result<()> {
        self.write_picture(faces, readings, Duration::ZERO, |table| table.path(file))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.table.flush()
    }

    fn start(mut table: Table<W>, first: &[&str], schema: Schema) -> io::Result<Self> {
        let names = schema.columns.iter().map(|column| &*column.name);
        table.header(&Vec::from_iter(first.iter().copied().chain(names)))?;
        Ok(Self { table, schema })
    }

    fn write_picture(
        &mut self,
        faces: &[FaceRecord],
        readings: &[Option<Reading>],
        time: Duration,
        first_cells: impl Fn(&mut Table<W>),
    ) -> io::Result<()> {
        let table = &mut self.table;
        if faces.is_empty() {
            first_cells(table);
            table.text("");
            table.text(NO_FACE);
            return table.end_row_at(time);
        }
        for (face, reading) in faces.iter().zip(readings) {
            first_cells(table);
            for (_, value) in self.schema.cells(face, reading.as_ref()) {
                match value {
                    Some(Value::Count(count)) => table.integer(count.into()),
                    Some(Value::Number { value, places }) => table.decimal(value, places),
                    Some(Value::Flag(flag)) => table.flag(flag),
                    Some(Value::Text(text)) => table.words(text),
                    None => table.text(""),
                }
            }
            table.end_row_at(time)?;
        }
        Ok(())
    }
}
