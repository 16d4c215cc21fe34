//! `frames.csv` and `images.csv`: a row per face, and one for a picture with no face.

use std::io::{self, Write};
use std::time::Duration;

use facstream_core::face::reliability::Reason;
use facstream_core::facs::{Au, Expression};
use facstream_core::jpml::{OutputSpec, Target};
use facstream_core::measure::FaceRecord;
use facstream_core::temporal::{Interpreted, Reading};

use crate::row::Table;
use crate::run::Run;

/// The name of a video's table in its run's folder.
pub const FILE: &str = "frames.csv";

/// The `status` of a picture with no face.
pub const NO_FACE: &str = "no_face";

const FIRST_FACE_COLUMNS: [&str; 4] = ["face", "status", "reason", "confidence"];
/// The names of the values of [`placement`].
pub const PLACEMENT: [&str; 7] = ["x", "y", "width", "height", "yaw", "pitch", "roll"];

/// A face's box in pixels and its pose in degrees, as every output gives them.
pub fn placement(face: &FaceRecord) -> [f32; 7] {
    let (bounds, pose) = (face.shape.bounds(), face.pose);
    let (corner, size) = (bounds.min, bounds.size());
    [
        corner.x, corner.y, size.x, size.y, pose.yaw, pose.pitch, pose.roll,
    ]
}

/// A face's `status`, and its `reason` if it is unreliable.
pub fn status<T>(outcome: &Result<T, Reason>) -> (&'static str, Option<&'static str>) {
    match outcome {
        Ok(_) => ("ok", None),
        Err(reason) => ("unreliable", Some(reason.name())),
    }
}

/// Writes one of the two tables.
pub struct FaceTable<W: Write> {
    table: Table<W>,
    has_blink_column: bool,
    knows_blinks: bool,
}

impl<W: Write> FaceTable<W> {
    /// Starts `frames.csv`.
    pub fn for_frames(out: W, spec: &OutputSpec, run: &Run) -> io::Result<Self> {
        let knows_blinks = run.settings.mode().marks_blinks(spec);
        Self::start(
            Table::for_run(out, run),
            &["frame", "time"],
            spec,
            knows_blinks,
        )
    }

    /// Starts `images.csv`.
    pub fn for_images(out: W, spec: &OutputSpec) -> io::Result<Self> {
        Self::start(Table::new(out), &["file"], spec, false)
    }

    pub fn write_frame(&mut self, frame: &Interpreted) -> io::Result<()> {
        self.write_picture(
            &frame.record.faces,
            &frame.readings,
            frame.record.time,
            |table| {
                table.integer(frame.record.index);
                table.time(frame.record.time);
            },
        )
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

    fn start(
        mut table: Table<W>,
        first: &[&str],
        spec: &OutputSpec,
        knows_blinks: bool,
    ) -> io::Result<Self> {
        let has_blink_column = spec.aus().any(|(_, au)| au == Au::EYES_CLOSED);
        let mut names: Vec<String> = first
            .iter()
            .chain(&FIRST_FACE_COLUMNS)
            .chain(&PLACEMENT)
            .map(|&name| name.to_owned())
            .collect();
        names.extend(
            spec.aus()
                .flat_map(|(_, au)| ["p", "r", "c"].map(|suffix| format!("{au}_{suffix}"))),
        );
        names.extend(has_blink_column.then(|| format!("{}_c", Au::BLINK)));
        names.extend(
            spec.asymmetries()
                .map(|(_, au)| Target::Asymmetry(au).to_string()),
        );
        names.push("expression".to_owned());
        names.extend(Expression::ALL.map(|expression| format!("p_{expression}")));
        table.header(&names)?;
        Ok(Self {
            table,
            has_blink_column,
            knows_blinks,
        })
    }

    fn write_picture(
        &mut self,
        faces: &[FaceRecord],
        readings: &[Option<Reading>],
        time: Duration,
        first_cells: impl Fn(&mut Table<W>),
    ) -> io::Result<()> {
        if faces.is_empty() {
            first_cells(&mut self.table);
            self.table.text("");
            self.table.text(NO_FACE);
            return self.table.end_row_at(time);
        }
        for (face, reading) in faces.iter().zip(readings) {
            first_cells(&mut self.table);
            self.write_face(face);
            if let Some(reading) = reading {
                self.write_reading(reading);
            }
            self.table.end_row_at(time)?;
        }
        Ok(())
    }

    fn write_face(&mut self, face: &FaceRecord) {
        let (table, (status, reason)) = (&mut self.table, status(&face.scores));
        table.integer(face.number.into());
        table.text(status);
        table.text(reason.unwrap_or_default());
        table.decimal(face.confidence, 3);
        for value in placement(face) {
            table.decimal(value, 1);
        }
    }

    fn write_reading(&mut self, reading: &Reading) {
        let table = &mut self.table;
        for au in &reading.aus {
            table.decimal(au.probability, 4);
            table.decimal(au.intensity, 3);
            table.flag(au.present);
        }
        if self.knows_blinks {
            table.flag(reading.blink);
        } else if self.has_blink_column {
            table.text("");
        }
        reading
            .asymmetries
            .iter()
            .for_each(|&difference| table.decimal(difference, 2));
        if let Some((expression, probabilities)) = reading.expression {
            table.text(expression.name());
            probabilities
                .into_iter()
                .for_each(|probability| table.decimal(probability, 4));
        }
    }
}
