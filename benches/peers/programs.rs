//! The programs that are compared, and what one run of each costs.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::clips::scratch;
use crate::common::{data, facstream};

/// Seconds, and megabytes at the peak.
pub struct Cost {
    pub cpu: f64,
    pub wall: f64,
    pub memory: f64,
    pub stdout: String,
}

pub fn cost(mut command: Command) -> Cost {
    let (start, mut stdout) = (Instant::now(), String::new());
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_to_string(&mut stdout)
        .unwrap();
    let ended = child.wait4().unwrap();
    assert!(ended.status.success(), "{command:?} failed");
    let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Cost {
        cpu,
        wall: start.elapsed().as_secs_f64(),
        memory: ended.rusage.maxrss as f64 / 1e6,
        stdout,
    }
}

pub fn run_folder(input: &Path) -> PathBuf {
    scratch().join("out").join(input.file_stem().unwrap())
}

/// `facstream analyze` into an empty folder.
pub fn ours(input: &Path, threads: usize) -> Command {
    std::fs::remove_dir_all(scratch().join("out")).ok();
    let mut command = facstream();
    command
        .arg("analyze")
        .arg(input)
        .arg("-o")
        .arg(scratch().join("out"))
        .args(["--threads", &threads.to_string()]);
    command
}

/// The decoder that facstream uses, with one thread, into `fakesink`.
pub fn bare(video: &Path) -> Command {
    decoded_through(video, "")
}

/// The same with more elements before the sink, each followed by its `!`.
pub fn decoded_through(video: &Path, elements: &str) -> Command {
    let mut command = Command::new("gst-launch-1.0");
    command
        .args(["-q", "filesrc"])
        .arg(format!("location={}", video.display()));
    let rest = format!("! qtdemux ! h264parse ! avdec_h264 max-threads=1 ! {elements} fakesink");
    command.args(rest.split_whitespace());
    command
}

pub fn mediapipe(video: &Path) -> Command {
    let mut command = Command::new(
        std::env::var_os("FACSTREAM_PYTHON")
            .expect("FACSTREAM_PYTHON names a Python that has MediaPipe"),
    );
    command
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/benches/peers/mediapipe_peer.py"
        ))
        .arg(data("teacher/face_landmarker.task"))
        .arg(video);
    command
}

/// The command, held to the first `cores` cores.
pub fn pinned(command: &Command, cores: usize) -> Command {
    let mut pinned = Command::new("taskset");
    pinned
        .args(["-c", &format!("0-{}", cores - 1)])
        .arg(command.get_program())
        .args(command.get_args());
    pinned
}

/// Seconds from starting facstream until `frames.csv` has a row.
pub fn our_first_row(video: &Path, options: &[&str]) -> f64 {
    let (mut command, table) = (ours(video, 2), run_folder(video).join("frames.csv"));
    time_until(command.args(options).stderr(Stdio::null()), |child| {
        while std::fs::read_to_string(&table).map_or(0, |text| text.matches('\n').count()) < 2 {
            assert!(
                child
                    .try_wait()
                    .unwrap()
                    .is_none_or(|status| status.success())
            );
            std::thread::sleep(Duration::from_millis(2));
        }
    })
}

/// Seconds from starting MediaPipe until it has analysed a frame.
pub fn mediapipe_first_frame(video: &Path) -> f64 {
    time_until(
        mediapipe(video)
            .stdout(Stdio::piped())
            .stderr(Stdio::null()),
        |child| {
            assert!(
                BufReader::new(child.stdout.as_mut().unwrap())
                    .read_line(&mut String::new())
                    .unwrap()
                    > 0
            );
        },
    )
}

fn time_until(command: &mut Command, wait: impl FnOnce(&mut std::process::Child)) -> f64 {
    let start = Instant::now();
    let mut child = command.spawn().unwrap();
    wait(&mut child);
    let seconds = start.elapsed().as_secs_f64();
    child.kill().and_then(|()| child.wait()).unwrap();
    seconds
}
