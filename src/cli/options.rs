//! Options that several commands share.

mod interpreting;
mod spans;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use clap::Args;
use glam::Vec2;

pub use interpreting::{EventOptions, OutputOptions, seconds};

use crate::export::run::NeutralSource;
use crate::face::select::Selection;
use crate::face::shape::Rect;

/// Whom to follow.
#[derive(Args)]
#[command(next_help_heading = "Faces")]
pub struct FaceOptions {
    /// The narrowest face to look for, in pixels; smaller values are slower
    #[arg(long, value_name = "PIXELS", default_value_t = 64, value_parser = clap::value_parser!(u16).range(32..))]
    min_face: u16,
    /// Follow only the largest face
    #[arg(long, conflicts_with = "max_faces")]
    largest: bool,
    /// Follow at most this many faces at once
    #[arg(long, value_name = "N")]
    max_faces: Option<NonZeroUsize>,
    /// Follow only faces whose centre is in this box, in pixels of the upright picture
    #[arg(long, value_name = "X,Y,WIDTH,HEIGHT", value_parser = region)]
    region: Option<Rect>,
}

impl FaceOptions {
    pub fn selection(&self) -> Selection {
        Selection {
            min_face: self.min_face.into(),
            region: self.region,
            max_faces: self.max_faces.map(usize::from),
            largest: self.largest,
        }
    }
}

/// How many threads to use.
#[derive(Args)]
pub struct ThreadOptions {
    /// Threads for decoding and for parallel work; results do not depend on it [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl ThreadOptions {
    /// Sizes the thread pool, and returns the count; 0 stands for all cores.
    pub fn apply(&self) -> Result<usize> {
        let Some(threads) = self.threads.map(usize::from) else {
            return Ok(0);
        };
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_global()?;
        Ok(threads)
    }
}

/// A flag that Ctrl-C or SIGTERM sets. A second signal ends the process at once.
pub fn stop_on_signal() -> Result<&'static AtomicBool> {
    static STOP: AtomicBool = AtomicBool::new(false);
    ctrlc::set_handler(|| {
        if STOP.swap(true, Ordering::Relaxed) {
            std::process::exit(1);
        }
    })?;
    Ok(&STOP)
}

fn region(text: &str) -> Result<Rect> {
    let numbers: Option<Vec<f32>> = text
        .split(',')
        .map(|number| {
            number
                .trim()
                .parse()
                .ok()
                .filter(|number: &f32| number.is_finite())
        })
        .collect();
    let [x, y, width, height] = numbers
        .and_then(|numbers| numbers.try_into().ok())
        .context("give four numbers, such as 0,0,640,720")?;
    ensure!(
        width > 0.0 && height > 0.0,
        "the width and height must be above 0"
    );
    Ok(Rect {
        min: Vec2::new(x, y),
        max: Vec2::new(x + width, y + height),
    })
}

/// Reads a frame rate such as `25`, `29.97` or `30000/1001`.
pub fn frame_rate(text: &str) -> Result<f64> {
    let (frames, seconds) = text.split_once('/').unwrap_or((text, "1"));
    let rate = frames
        .trim()
        .parse()
        .ok()
        .zip(seconds.trim().parse().ok())
        .map(|(frames, seconds): (f64, f64)| frames / seconds);
    rate.filter(|rate| (0.001..=10_000.0).contains(rate))
        .context("give a rate from 0.001 to 10000, such as 29.97 or 30000/1001")
}

/// Reads the value of `--neutral`.
pub fn neutral(text: &str) -> Result<NeutralSource> {
    let seconds = |text: &str| {
        text.trim()
            .trim_end_matches('s')
            .parse::<f64>()
            .ok()
            .filter(|seconds| seconds.is_finite())
    };
    let span = ["..", "-", ":"].iter().find_map(|mark| {
        text.split_once(mark)
            .and_then(|(from, to)| seconds(from).zip(seconds(to)))
    });
    Ok(match (text, span) {
        ("auto", _) => NeutralSource::Auto,
        ("off", _) => NeutralSource::Off,
        (_, Some((from, to))) => {
            ensure!(
                0.0 <= from && from < to,
                "the span must end after it starts"
            );
            NeutralSource::Span([from, to])
        }
        (path, None) => {
            ensure!(
                std::path::Path::new(path).exists(),
                "it is not auto, off, a span of seconds such as 0-2.5, or a file that exists"
            );
            NeutralSource::File(path.to_owned())
        }
    })
}
