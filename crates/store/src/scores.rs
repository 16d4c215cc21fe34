//! `scores.bin`: all that was measured, so that it can be interpreted again without the video.
//!
//! The file is the header's length as a little-endian `u32`, the sealed header, and then one
//! MessagePack array per frame. It is only appended to, so a killed run leaves a readable start.

use std::fs::File;
use std::io::{BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_core::container::Format;
use facstream_core::engine::Analyzer;
use facstream_core::face::pose::Pose;
use facstream_core::jpml::OutputSpec;
use facstream_core::measure::{FaceRecord, FrameRecord};
use rmp_serde::decode::Error::{InvalidDataRead, InvalidMarkerRead};
use serde::{Deserialize, Serialize};

/// The file's name in a run's folder.
pub const FILE: &str = "scores.bin";

const FORMAT: Format = Format {
    name: "score file",
    mark: *b"FACSSCOR",
    version: 1,
};
const MAX_HEADER: u32 = 64 << 20;
/// In pixels. No landmark lies this far out, even in a stretched picture.
const FARTHEST: f32 = 1e7;

/// What the scores are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The checksum of the model that gave them.
    pub model: String,
    #[serde(rename = "meaning")]
    pub spec: OutputSpec,
}

impl Header {
    /// What an analyzer's scores are.
    pub fn of(analyzer: &Analyzer) -> Self {
        Self {
            model: analyzer.checksum.clone(),
            spec: analyzer.model.spec.clone(),
        }
    }
}

pub struct ScoreWriter(BufWriter<File>);

impl ScoreWriter {
    pub fn create(path: &Path, header: &Header) -> Result<Self> {
        let (mut out, header) = (
            BufWriter::with_capacity(1 << 16, File::create(path)?),
            FORMAT.seal(header),
        );
        out.write_all(&(header.len() as u32).to_le_bytes())?;
        out.write_all(&header)?;
        Ok(Self(out))
    }

    pub fn write(&mut self, record: &FrameRecord) -> Result<()> {
        Ok(self.0.write_all(&rmp_serde::to_vec(record)?)?)
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

/// Yields a score file's records. A last record that was cut off is left out.
pub struct ScoreReader {
    input: BufReader<File>,
    pub header: Header,
    last: Option<(u64, std::time::Duration)>,
}

impl ScoreReader {
    /// Fails if the file is foreign, newer or damaged. An error gives the cause, not the path.
    pub fn open(path: &Path) -> Result<Self> {
        let mut input = BufReader::with_capacity(1 << 16, File::open(path)?);
        let (mut length, mut sealed) = ([0; 4], Vec::new());
        input
            .read_exact(&mut length)
            .context("not a facstream score file")?;
        input
            .by_ref()
            .take(u32::from_le_bytes(length).min(MAX_HEADER).into())
            .read_to_end(&mut sealed)?;
        let header: Header = FORMAT.open(&sealed)?;
        header
            .spec
            .validate()
            .context("the score file is damaged")?;
        Ok(Self {
            input,
            header,
            last: None,
        })
    }

    fn check(&mut self, record: FrameRecord) -> Result<FrameRecord> {
        let is_valid = |face: &FaceRecord| {
            let Pose { yaw, pitch, roll } = face.pose;
            (0.0..=1.0).contains(&face.confidence)
                && [yaw, pitch, roll]
                    .iter()
                    .all(|degrees| degrees.abs() <= 360.0)
                && face
                    .shape
                    .iter()
                    .all(|point| point.length_squared() < FARTHEST * FARTHEST)
                && face
                    .scores
                    .iter()
                    .all(|scores| self.header.spec.admits(scores))
        };
        let in_order = self
            .last
            .is_none_or(|(index, time)| index < record.index && time < record.time)
            && record
                .faces
                .is_sorted_by(|one, next| one.number < next.number)
            && record.index.max(record.time.as_secs()) < u64::from(u32::MAX);
        ensure!(
            in_order && record.faces.iter().all(is_valid),
            "a frame is not valid"
        );
        self.last = Some((record.index, record.time));
        Ok(record)
    }
}

impl Iterator for ScoreReader {
    type Item = Result<FrameRecord>;

    fn next(&mut self) -> Option<Self::Item> {
        match rmp_serde::from_read(&mut self.input) {
            Err(InvalidMarkerRead(error) | InvalidDataRead(error))
                if error.kind() == ErrorKind::UnexpectedEof =>
            {
                None
            }
            read => Some(
                read.map_err(anyhow::Error::from)
                    .and_then(|record| self.check(record))
                    .context("the score file is damaged"),
            ),
        }
    }
}
