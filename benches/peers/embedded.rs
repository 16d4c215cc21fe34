//! The element and the library beside `analyze`, in CPU milliseconds per frame.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use cpu_time::ProcessTime;
use facstream::{Engine, Frame, Mode, PixelFormat, Settings};

use crate::clips::{Clip, RATE};
use crate::programs::{decoded_through, ours};
use crate::{FACE, RUNS, beside_bare, least, per_frame};

pub fn run() {
    println!(
        "| Video | Bare decoding | analyze | analyze --causal | Element | With overlay | Library, luma | Causal | Library, RGB |\n|---|---|---|---|---|---|---|---|---|"
    );
    for height in [360, 720, 1080] {
        let clip = Clip::scaled(FACE, height, 5);
        let library = |mode, format| least(RUNS, || library(&clip, height, mode, format));
        let [whole, bare] = beside_bare(&clip, 1);
        let causally = |video: &Path| {
            let mut command = ours(video, 1);
            command.arg("--causal");
            command
        };
        let plain = |video: &Path| element(video, "facstream !");
        let overlaid = |video: &Path| element(video, "facstream overlay=true !");
        let [causal, plain, overlaid] = per_frame(&clip, RUNS, [&causally, &plain, &overlaid]);
        let times = [
            bare,
            whole,
            causal,
            plain,
            overlaid,
            library(Mode::Recording, PixelFormat::Luma),
            library(Mode::Causal, PixelFormat::Luma),
            library(Mode::Recording, PixelFormat::Rgb),
        ];
        println!(
            "| {height}p | {} |",
            times.map(|time| format!("{time:.2}")).join(" | ")
        );
    }
    println!("\nThe library's times are without decoding.");
}

fn element(video: &Path, description: &str) -> Command {
    let plugin = std::env::current_exe()
        .unwrap()
        .with_file_name("libfacstream.so");
    let mut command = decoded_through(video, description);
    command.arg(format!("--gst-plugin-load={}", plugin.display()));
    command
}

/// The time within the engine's calls, after checking that every frame has its face scored.
fn library(clip: &Clip, height: u32, mode: Mode, format: PixelFormat) -> f64 {
    let (name, bytes) = if format == PixelFormat::Luma {
        ("gray", 1)
    } else {
        ("rgb24", 3)
    };
    let mut decoder = Command::new("ffmpeg")
        .args(["-v", "error", "-nostdin", "-i"])
        .arg(clip.path())
        .args(["-f", "rawvideo", "-pix_fmt", name, "-"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut engine = Engine::new(Settings {
        mode,
        ..Settings::default()
    })
    .unwrap();
    let width = height * 16 / 9;
    let (mut pixels, mut spent, mut scored) = (
        vec![0; (bytes * width * height) as usize],
        Duration::ZERO,
        0,
    );
    let frames = clip.frames() as u32;
    for index in 0..=frames {
        if index < frames {
            decoder
                .stdout
                .as_mut()
                .unwrap()
                .read_exact(&mut pixels)
                .unwrap();
        }
        let (start, time) = (
            ProcessTime::now(),
            Duration::from_secs(index.into()) / RATE as u32,
        );
        let output = if index < frames {
            engine
                .push(Frame::new(&pixels, format, width, height, time))
                .unwrap()
        } else {
            engine.finish()
        };
        spent += start.elapsed();
        let faces = output.frames.iter().flat_map(|frame| &frame.faces);
        scored += faces.filter(|face| face.actions.is_ok()).count();
    }
    assert!(decoder.wait().unwrap().success() && scored == clip.frames());
    1000.0 * spent.as_secs_f64() / f64::from(frames)
}
