//! The library's interface and the GStreamer element, against `facstream analyze`.

#[path = "../common/mod.rs"]
mod common;

mod element;
mod examples;
mod library;
mod options;
mod overlay;
mod rig;
mod tools;

use std::path::Path;
use std::process::Command;

use common::{Analysis, Row, number, sample};

const WIDTH: u32 = 480;
const HEIGHT: u32 = 360;

/// The sample's 120 frames in one of FFmpeg's pixel formats.
fn raw_frames(format: &str) -> Vec<Vec<u8>> {
    let decoded = Command::new("ffmpeg")
        .args(["-v", "error", "-nostdin", "-i"])
        .arg(sample())
        .args(["-f", "rawvideo", "-pix_fmt", format, "-"])
        .output()
        .unwrap();
    assert!(decoded.status.success());
    decoded
        .stdout
        .chunks(decoded.stdout.len() / 120)
        .map(Vec::from)
        .collect()
}

/// A grey picture of 1700x1600 pixels with 272 faces.
fn crowd() -> Vec<u8> {
    let tiles = "crop=200:200:140:120,scale=100:100,split=17,hstack=17,split=16,vstack=16";
    let options = format!("-filter_complex {tiles} -frames:v 1 -f rawvideo -pix_fmt gray");
    let file = tempfile::NamedTempFile::new().unwrap();
    common::ffmpeg(&[&sample()], &options, file.path());
    std::fs::read(file).unwrap()
}

/// The folder that Cargo builds this test and the plug-in into.
fn built() -> std::path::PathBuf {
    std::env::current_exe()
        .unwrap()
        .parent()
        .map(Path::to_owned)
        .unwrap()
}

/// Every cell of both tables must be in these rows, to its last printed digit. A row lacks the
/// cells that are empty.
#[track_caller]
fn assert_tables(analysis: &Analysis, frames: &[Row], mut events: Vec<Row>) {
    let mut expected = analysis.events.clone();
    for rows in [&mut events, &mut expected] {
        rows.sort_by_key(|row| {
            (
                (number(row, "onset") * 1e3).round() as u64,
                row["face"].clone(),
                row["label"].clone(),
            )
        });
    }
    for (ours, theirs) in [(frames, &analysis.frames), (&events, &expected)] {
        assert_eq!(ours.len(), theirs.len());
        for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
            for (column, cell) in theirs {
                let value = ours.get(column).map_or("", String::as_str);
                let is_same = match (cell.split_once('.'), value.parse::<f64>()) {
                    (Some((_, places)), Ok(value)) => {
                        // A duration is the difference of two rounded times.
                        let units = if column == "duration" { 1.001 } else { 0.501 };
                        (value - number(theirs, column)).abs()
                            <= units * 0.1f64.powi(places.len() as i32)
                    }
                    _ => value == cell,
                };
                assert!(
                    is_same,
                    "row {index}: {column} is {value:?}, and analyze gives {cell:?}"
                );
            }
        }
    }
}
