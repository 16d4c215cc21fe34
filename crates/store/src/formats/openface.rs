//! OpenFace 2.2's CSV layout, less the columns that are not measured here.
//!
//! Each person has a file with a row for every frame, since the scripts that read these files
//! ignore `face_id`. Without a usable face, a row has `success` 0 and zeros.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use facstream_core::Mode;
use facstream_core::facs::Au;
use facstream_core::jpml::OutputSpec;
use facstream_core::measure::FaceRecord;
use facstream_core::shape::LANDMARKS;
use facstream_core::temporal::{Interpreted, Reading};
use glam::{Vec2, Vec3};
use itertools::Itertools;

use crate::row::Table;
use crate::run::Run;

pub const FOLDER: &str = "openface";

/// Between the eye centres of a typical adult, in millimetres.
const EYE_DISTANCE: f32 = 63.0;
/// `frame`, `face_id`, `timestamp`, `confidence` and `success`.
const FIRST_COLUMNS: usize = 5;

pub struct People {
    folder: PathBuf,
    columns: Vec<String>,
    /// The AUs of the `_r` columns and of the `_c` columns, each with its position in a reading.
    aus: [Vec<(Au, usize)>; 2],
    frames: Vec<(u64, Duration)>,
    /// Each person's table, and how many of the frames it has.
    tables: BTreeMap<u32, (Table<File>, usize)>,
}

impl People {
    pub fn create(run_folder: &Path, spec: &OutputSpec, mode: Mode) -> io::Result<Self> {
        let mut aus = spec.aus().map(|(_, au)| au).zip(0..).sorted().collect_vec();
        let closure = aus.iter().find(|(au, _)| *au == Au::EYES_CLOSED);
        aus.extend(closure.map(|&(_, position)| (Au::BLINK, position)));
        let mut flagged = aus.clone();
        flagged.retain(|&(au, _)| au != Au::BLINK || mode.marks_blinks(spec));
        let aus = [aus, flagged];
        let mut columns = ["frame", "face_id", "timestamp", "confidence", "success"]
            .map(str::to_owned)
            .to_vec();
        columns.extend(["Tx", "Ty", "Tz", "Rx", "Ry", "Rz"].map(|part| format!("pose_{part}")));
        columns.extend(
            ["x", "y"]
                .iter()
                .cartesian_product(0..LANDMARKS)
                .map(|(axis, point)| format!("{axis}_{point}")),
        );
        columns.extend(
            ["r", "c"]
                .iter()
                .zip(&aus)
                .flat_map(|(kind, aus)| aus.iter().map(move |(au, _)| format!("{au}_{kind}"))),
        );
        let folder = run_folder.join(FOLDER);
        fs::create_dir_all(&folder)?;
        Ok(Self {
            folder,
            columns,
            aus,
            frames: Vec::new(),
            tables: BTreeMap::new(),
        })
    }

    pub fn add(&mut self, frame: &Interpreted, run: &Run) -> io::Result<()> {
        let record = &frame.record;
        for (face, reading) in record.faces.iter().zip(&frame.readings) {
            self.catch_up(face.number, run)?;
            let Some(reading) = reading else { continue };
            let (table, rows) = self.tables.get_mut(&face.number).expect("it has caught up");
            start_row(table, (record.index, record.time), face.number);
            write_face(table, face, run);
            write_aus(table, &self.aus, reading);
            table.end_row()?;
            *rows += 1;
        }
        self.frames.push((record.index, record.time));
        Ok(())
    }

    /// A run with no face gets a file too, as it does from OpenFace.
    pub fn finish(&mut self, run: &Run) -> io::Result<()> {
        for &face in run.faces.iter().chain(run.faces.is_empty().then_some(&0)) {
            self.catch_up(face, run)?;
        }
        self.tables
            .values_mut()
            .try_for_each(|(table, _)| table.flush())
    }

    /// Writes the rows of the past frames in which a person was not usable.
    fn catch_up(&mut self, face: u32, run: &Run) -> io::Result<()> {
        let (table, rows) = match self.tables.entry(face) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let mut table =
                    Table::new(File::create(self.folder.join(format!("face{face}.csv")))?)
                        .shifted(&run.settings);
                table.header(&self.columns)?;
                new.insert((table, 0))
            }
        };
        for &frame in &self.frames[*rows..] {
            start_row(table, frame, face);
            table.text("0.00");
            table.flag(false);
            (FIRST_COLUMNS..self.columns.len()).for_each(|_| table.text("0.0"));
            table.end_row()?;
        }
        *rows = self.frames.len();
        Ok(())
    }
}

fn start_row(table: &mut Table<File>, (index, time): (u64, Duration), face: u32) {
    table.integer(index + 1);
    table.integer(face.into());
    table.time_in_milliseconds(time);
}

fn write_face(table: &mut Table<File>, face: &FaceRecord, run: &Run) {
    let (properties, pose) = (&run.input.properties, face.pose);
    table.decimal(face.confidence, 2);
    table.flag(true);
    let place = place_of(
        face,
        Vec2::new(properties.width as f32, properties.height as f32),
    );
    place
        .to_array()
        .into_iter()
        .for_each(|millimetres| table.decimal(millimetres, 1));
    [pose.pitch, pose.yaw, pose.roll]
        .into_iter()
        .for_each(|degrees| table.decimal(degrees.to_radians(), 3));
    for axis in 0..2 {
        face.shape
            .0
            .iter()
            .for_each(|point| table.decimal(point[axis], 1));
    }
}

fn write_aus(
    table: &mut Table<File>,
    [graded, flagged]: &[Vec<(Au, usize)>; 2],
    reading: &Reading,
) {
    graded
        .iter()
        .for_each(|&(_, position)| table.decimal(reading.aus[position].intensity, 2));
    for &(au, position) in flagged {
        let is_present = if au == Au::BLINK {
            reading.blink
        } else {
            reading.aus[position].present
        };
        table.text(if is_present { "1.00" } else { "0.00" });
    }
}

/// The head's place in millimetres, for a typical head and the focal length that OpenFace assumes.
fn place_of(face: &FaceRecord, picture: Vec2) -> Vec3 {
    let focal_length = 250.0 * (picture.x / 640.0 + picture.y / 480.0);
    let seen_share = face.pose.rotation().x_axis.truncate().length();
    let millimetres_per_pixel = EYE_DISTANCE * seen_share / face.shape.eye_distance().max(1.0);
    (face.shape.bounds().centre() - picture / 2.0).extend(focal_length) * millimetres_per_pixel
}
