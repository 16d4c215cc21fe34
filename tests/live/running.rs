//! A `facstream live` process whose output is read as it comes.

#![allow(dead_code, reason = "each target uses its own part")]

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, unbounded};
use serde_json::Value;

use crate::common::{facstream, ffmpeg, sample, succeed};

/// Long enough for a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// `facstream live`, with `options` split at spaces.
pub fn live(options: &str) -> Command {
    let mut command = facstream();
    command.arg("live").args(options.split_whitespace());
    command
}

/// The sample, many times over, as `face.mp4` in `folder`.
pub fn long_sample(folder: &Path) -> PathBuf {
    let path = folder.join("face.mp4");
    succeed(
        Command::new("ffmpeg")
            .args(["-v", "error", "-stream_loop", "40", "-i"])
            .arg(sample())
            .args(["-c", "copy"])
            .arg(&path),
    );
    path
}

/// The sample through FFmpeg's `options`, as `name` in `folder`.
pub fn altered_sample(folder: &Path, options: &str, name: &str) -> PathBuf {
    ffmpeg(&[&sample()], options, &folder.join(name));
    folder.join(name)
}

pub fn parse_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn of_type<'a>(lines: &'a [Value], kind: &str) -> Vec<&'a Value> {
    lines.iter().filter(|line| line["type"] == kind).collect()
}

pub fn float(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is not a number"))
}

/// The parts of one source, oldest first.
pub fn parts(source: &Path) -> Vec<PathBuf> {
    let entries = source
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let mut parts: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    parts.sort();
    parts
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn signal(child: &Child, name: &str) {
    succeed(Command::new("kill").args(["-s", name, &child.id().to_string()]));
}

/// A line of `/proc/PID/status`, such as `VmRSS` in kB or `Threads`.
pub fn process_figure(child: &Child, name: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    status.lines().find_map(|line| {
        line.strip_prefix(name)?
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()
    })
}

/// It is killed when dropped.
pub struct Running {
    pub child: Child,
    /// Each line with the time that it was read.
    pub stdout: Receiver<(Instant, String)>,
    stderr: Receiver<(Instant, String)>,
    /// What has been read so far.
    pub lines: Vec<Value>,
    pub log: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (stdout, stderr) = (
            lines_of(child.stdout.take().unwrap()),
            lines_of(child.stderr.take().unwrap()),
        );
        Self {
            child,
            stdout,
            stderr,
            lines: Vec::new(),
            log: String::new(),
        }
    }

    /// Reads up to the next line that is `wanted`.
    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let Ok((_, line)) = self.stdout.recv_deadline(deadline) else {
                panic!(
                    "no such line came after {:?}: {:?}",
                    self.lines.last(),
                    Vec::from_iter(self.stderr.try_iter())
                );
            };
            self.lines.push(serde_json::from_str(&line).unwrap());
            if let Some(line) = self.lines.last().filter(|line| wanted(line)) {
                return line.clone();
            }
        }
    }

    pub fn until_type(&mut self, kind: &str) -> Value {
        self.until(|line| line["type"] == kind)
    }

    pub fn until_smile(&mut self) -> Value {
        self.until(|line| line["type"] == "onset" && line["label"] == "AU12")
    }

    /// The dashboard's `HOST:PORT`.
    pub fn dashboard(&mut self) -> String {
        let (_, line) = self.stderr.recv_timeout(PATIENCE).unwrap();
        line.strip_prefix("dashboard: http://")
            .expect(&line)
            .split('/')
            .next()
            .unwrap()
            .to_owned()
    }

    /// Sends a signal, reads the rest, and gives the exit status.
    pub fn stop(&mut self, name: &str) -> Option<i32> {
        signal(&self.child, name);
        wait_until("it ends", || self.child.try_wait().unwrap().is_some());
        self.lines.extend(
            self.stdout
                .iter()
                .map(|(_, line)| serde_json::from_str::<Value>(&line).unwrap()),
        );
        self.log
            .extend(self.stderr.iter().map(|(_, line)| line + "\n"));
        assert!(
            !self.log.contains("panicked") && !self.log.contains("CRITICAL"),
            "{}",
            self.log
        );
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

pub fn lines_of(input: impl Read + Send + 'static) -> Receiver<(Instant, String)> {
    let (sender, lines) = unbounded();
    std::thread::spawn(move || {
        BufReader::new(input)
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send((Instant::now(), line)))
    });
    lines
}
