//! OpenFace 2.2's CSV layout, less the gaze and shape columns that are not measured here.
//!
//! Each person has a file, since the scripts that read these files ignore `face_id`. Someone who is
//! there for most of the video has a row for every frame, and anyone else from their first frame to
//! their last. Without a usable face, a row has `success` 0 and zeros.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::jpml::OutputSpec;
use facstream_core::measure::FaceRecord;
use facstream_core::shape::LANDMARKS;
use facstream_core::temporal::{Interpreted, Reading};
use facstream_core::{Au, Mode};
use glam::{Vec2, Vec3};
use itertools::{Itertools, iproduct};

use crate::files::unwritable;
use crate::folder::Folder;
use crate::row::{microseconds, offset_microseconds, push_decimal};
use crate::run::Run;

pub const FOLDER: &str = "openface";

/// Between the eye centres of a typical adult, in millimetres.
const EYE_DISTANCE: f32 = 63.0;
/// The AUs that OpenFace gives an intensity. It gives AU28 only a presence.
const THEIR_AUS: [u8; 17] = [1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45];

pub struct People {
    header: String,
    /// The AUs of the `_r` columns and of the `_c` columns, each with its position in a reading.
    aus: [Vec<(Au, usize)>; 2],
    /// The end of every row: an empty cell for each AU column that readers expect and we lack.
    row_end: String,
    /// What follows the time in the row of a frame without the person.
    absent: String,
    frames: Vec<(u64, Duration)>,
    people: BTreeMap<u32, Person>,
    /// The usable rows of all, from after the time. Who needs every frame is known only at the end.
    spool: BufWriter<File>,
    spooled: u64,
}

/// Frames are counted by their position in the run.
struct Person {
    seen: Range<usize>,
    /// Each usable frame, and its bytes in the spool.
    rows: Vec<(usize, Range<u64>)>,
}

impl People {
    pub fn create(run_folder: &Path, spec: &OutputSpec, mode: Mode) -> io::Result<Self> {
        let mut graded = spec.aus().map(|(_, au)| au).zip(0..).sorted().collect_vec();
        let closure = graded.iter().find(|(au, _)| *au == Au::EYES_CLOSED);
        graded.extend(closure.map(|&(_, position)| (Au::BLINK, position)));
        let mut flagged = graded.clone();
        flagged.retain(|&(au, _)| au != Au::BLINK || mode.marks_blinks(spec));
        let mut measured = ["Tx", "Ty", "Tz", "Rx", "Ry", "Rz"]
            .map(|part| format!("pose_{part}"))
            .to_vec();
        measured.extend(
            iproduct!(["x", "y"], 0..LANDMARKS).map(|(axis, point)| format!("{axis}_{point}")),
        );
        measured.extend(graded.iter().map(|(au, _)| format!("{au}_r")));
        measured.extend(flagged.iter().map(|(au, _)| format!("{au}_c")));
        let theirs = iproduct!(["r", "c"], THEIR_AUS)
            .chain([("c", 28)])
            .map(|(kind, au)| format!("{}_{kind}", Au(au)));
        let lacking = theirs.filter(|name| !measured.contains(name)).collect_vec();
        let row_end = ",".repeat(lacking.len()) + "\n";
        Ok(Self {
            header: format!(
                "frame,face_id,timestamp,confidence,success,{}\n",
                measured.iter().chain(&lacking).join(",")
            ),
            aus: [graded, flagged],
            absent: format!(",0.00,0{}{row_end}", ",0.0".repeat(measured.len())),
            row_end,
            frames: Vec::new(),
            people: BTreeMap::new(),
            spool: BufWriter::with_capacity(1 << 16, tempfile::tempfile_in(run_folder)?),
            spooled: 0,
        })
    }

    pub fn add(&mut self, frame: &Interpreted, run: &Run) -> io::Result<()> {
        let (record, at) = (&frame.record, self.frames.len());
        self.frames.push((record.index, record.time));
        for (face, reading) in record.faces.iter().zip(&frame.readings) {
            let person = self.people.entry(face.number).or_insert(Person {
                seen: at..at,
                rows: Vec::new(),
            });
            person.seen.end = at + 1;
            let Some(reading) = reading else { continue };
            let mut row = measured_cells(face, reading, &self.aus, run);
            row.extend_from_slice(self.row_end.as_bytes());
            self.spool.write_all(&row)?;
            person
                .rows
                .push((at, self.spooled..self.spooled + row.len() as u64));
            self.spooled += row.len() as u64;
        }
        Ok(())
    }

    /// A run with no face gets a file too, as it does from OpenFace.
    pub fn finish(mut self, folder: &Folder, run: &Run) -> Result<()> {
        self.spool
            .flush()
            .with_context(|| unwritable(&folder.join(FOLDER)))?;
        if self.people.is_empty() {
            self.people.insert(
                0,
                Person {
                    seen: 0..self.frames.len(),
                    rows: Vec::new(),
                },
            );
        }
        self.people.iter().try_for_each(|(&face, person)| {
            folder.write(format!("{FOLDER}/face{face}.csv"), |out| {
                self.write_person(out, face, person, run)
            })
        })
    }

    fn write_person(
        &self,
        out: &mut dyn Write,
        face: u32,
        person: &Person,
        run: &Run,
    ) -> io::Result<()> {
        let is_mostly_there = 2 * person.seen.len() > self.frames.len();
        let span = if is_mostly_there {
            0..self.frames.len()
        } else {
            person.seen.clone()
        };
        let (mut spool, mut read_to) = (BufReader::with_capacity(1 << 16, self.spool.get_ref()), 0);
        spool.rewind()?;
        out.write_all(self.header.as_bytes())?;
        let (mut usable, mut row) = (person.rows.iter().peekable(), Vec::new());
        for at in span {
            let (index, time) = self.frames[at];
            row.clear();
            write!(row, "{},{face},", index + 1)?;
            push_decimal(
                &mut row,
                microseconds(time).saturating_add(offset_microseconds(&run.settings)) as f64 / 1e6,
                3,
            );
            match usable.next_if(|(frame, _)| *frame == at) {
                Some((_, bytes)) => {
                    spool.seek_relative(
                        (bytes.start - std::mem::replace(&mut read_to, bytes.end)) as i64,
                    )?;
                    spool
                        .by_ref()
                        .take(bytes.end - bytes.start)
                        .read_to_end(&mut row)?;
                }
                None => row.extend_from_slice(self.absent.as_bytes()),
            }
            out.write_all(&row)?;
        }
        Ok(())
    }
}

/// The cells from `confidence` on, each after its comma.
fn measured_cells(
    face: &FaceRecord,
    reading: &Reading,
    [graded, flagged]: &[Vec<(Au, usize)>; 2],
    run: &Run,
) -> Vec<u8> {
    let (properties, pose, mut row) = (
        &run.input.properties,
        face.pose,
        Vec::with_capacity(1 << 11),
    );
    let cell = |row: &mut Vec<u8>, value: f32, places| {
        row.push(b',');
        push_decimal(row, value.into(), places);
    };
    cell(&mut row, face.confidence, 2);
    row.extend(b",1");
    for millimetres in place_of(
        face,
        Vec2::new(properties.width as f32, properties.height as f32),
    )
    .to_array()
    {
        cell(&mut row, millimetres, 1);
    }
    for degrees in [pose.pitch, pose.yaw, pose.roll] {
        cell(&mut row, degrees.to_radians(), 3);
    }
    for (axis, point) in iproduct!(0..2, face.shape.iter()) {
        cell(&mut row, point[axis], 1);
    }
    for &(_, position) in graded {
        cell(&mut row, reading.aus[position].intensity, 2);
    }
    for &(au, position) in flagged {
        let is_present = if au == Au::BLINK {
            reading.blink
        } else {
            reading.aus[position].present
        };
        row.extend(if is_present { b",1.00" } else { b",0.00" });
    }
    row
}

/// The head's place in millimetres, for a typical head and the focal length that OpenFace assumes.
fn place_of(face: &FaceRecord, picture: Vec2) -> Vec3 {
    let focal_length = 250.0 * (picture.x / 640.0 + picture.y / 480.0);
    let seen_share = face.pose.rotation().x_axis.truncate().length();
    let millimetres_per_pixel = EYE_DISTANCE * seen_share / face.shape.eye_distance().max(1.0);
    (face.shape.bounds().centre() - picture / 2.0).extend(focal_length) * millimetres_per_pixel
}
