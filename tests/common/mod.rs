//! What the whole-program tests share.

#![allow(dead_code, reason = "each test target uses its own part")]

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A CSV row, by column name.
pub type Row = BTreeMap<String, String>;

/// A composite face, 480x360 at 30 fps for 4 s. It smiles from about 1.4 s to 3 s.
pub fn sample() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/media/sample.mp4")
}

/// A path in the reference data, which `FACSTREAM_DATA` names. Fails if it is not there.
pub fn data(path: &str) -> PathBuf {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let path = std::env::var_os("FACSTREAM_DATA")
        .map_or_else(beside, PathBuf::from)
        .join(path);
    assert!(
        path.exists(),
        "{} is missing; set FACSTREAM_DATA",
        path.display()
    );
    path
}

pub fn facstream() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_facstream"));
    command.stdin(Stdio::null());
    command
}

/// How a call of the program ended.
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end. It must not be killed or panic.
pub fn outcome(command: &mut Command) -> Outcome {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(!stderr.contains("panicked"), "{stderr}");
    Outcome {
        code: output
            .status
            .code()
            .unwrap_or_else(|| panic!("{command:?} was killed: {stderr}")),
        stdout,
        stderr,
    }
}

/// Runs a command that must succeed, and returns its stdout.
pub fn succeed(command: &mut Command) -> String {
    let Outcome {
        code,
        stdout,
        stderr,
    } = outcome(command);
    assert_eq!(code, 0, "{command:?}: {stderr}");
    stdout
}

/// Makes `out` from `inputs` with FFmpeg. `options` is split at spaces.
pub fn ffmpeg(inputs: &[&Path], options: &str, out: &Path) {
    let inputs = inputs
        .iter()
        .flat_map(|input| [OsStr::new("-i"), input.as_os_str()]);
    succeed(
        Command::new("ffmpeg")
            .args(["-v", "error", "-nostdin", "-y"])
            .args(inputs)
            .args(options.split_whitespace())
            .arg(out),
    );
}

pub fn read_csv(path: &Path) -> Vec<Row> {
    let mut reader =
        csv::Reader::from_path(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    reader.deserialize().collect::<Result<_, _>>().unwrap()
}

pub fn read_json(path: &Path) -> serde_json::Value {
    serde_json::from_slice(
        &std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display())),
    )
    .unwrap()
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column]
        .parse()
        .unwrap_or_else(|_| panic!("{column} is {:?}", row[column]))
}

/// The files of one run.
pub struct Analysis {
    pub frames: Vec<Row>,
    pub events: Vec<Row>,
    pub run: serde_json::Value,
}

impl Analysis {
    pub fn read(folder: &Path) -> Self {
        Self {
            frames: read_csv(&folder.join("frames.csv")),
            events: read_csv(&folder.join("events.csv")),
            run: read_json(&folder.join("run.json")),
        }
    }

    /// Analyses a video, which must succeed.
    pub fn of(video: &Path, options: &[&str]) -> Self {
        let out = tempfile::tempdir().unwrap();
        succeed(
            facstream()
                .arg("analyze")
                .arg(video)
                .arg("-o")
                .arg(out.path())
                .args(options),
        );
        Self::read(&out.path().join(video.file_stem().unwrap()))
    }

    /// The onset and offset of each event with this label.
    pub fn spans(&self, label: &str) -> Vec<(f64, f64)> {
        self.events
            .iter()
            .filter(|event| event["label"] == label)
            .map(|event| (number(event, "onset"), number(event, "offset")))
            .collect()
    }

    /// Each frame's time, once.
    pub fn times(&self) -> Vec<f64> {
        self.frames
            .chunk_by(|one, next| one["frame"] == next["frame"])
            .map(|rows| number(&rows[0], "time"))
            .collect()
    }

    pub fn usable(&self) -> impl Iterator<Item = &Row> {
        self.frames.iter().filter(|row| row["status"] == "ok")
    }
}

/// The frame times that ffprobe gives, counted from the first; NaN where it has none.
pub fn probed_times(video: &Path) -> Vec<f64> {
    let options = "-v error -select_streams v:0 -show_entries frame=best_effort_timestamp_time -of default=nw=1:nk=1";
    let text = succeed(Command::new("ffprobe").args(options.split(' ')).arg(video));
    let times: Vec<f64> = text
        .lines()
        .map(|line| line.parse().unwrap_or(f64::NAN))
        .collect();
    times.iter().map(|time| time - times[0]).collect()
}
