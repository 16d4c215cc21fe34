//! The benchmark's videos, made from the reference clips and kept between runs.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{data, succeed};

pub const RATE: usize = 30;

/// A video at 30 fps in H.264: a reference clip, looped and filtered.
#[derive(Clone)]
pub struct Clip {
    pub name: String,
    pub source: &'static str,
    pub filter: String,
    pub kilobits: u32,
    pub seconds: usize,
}

impl Clip {
    /// The source scaled to `height` lines, at the bits per pixel of 1.9 Mbit/s in 720p.
    pub fn scaled(source: &'static str, height: u32, seconds: usize) -> Self {
        let name = format!("{}-{height}p", source.split('.').next().unwrap());
        let filter = format!("scale=-2:{height},pad={}:{height}:-1:0", height * 16 / 9);
        Self {
            name,
            source,
            filter,
            kilobits: (1900.0 * (f64::from(height) / 720.0).powi(2)) as u32,
            seconds,
        }
    }

    /// 720p from a camera that pans and tilts all the time.
    pub fn moving(source: &'static str, seconds: usize) -> Self {
        let still = Self::scaled(source, 720, seconds);
        Self {
            name: format!("{}-moving", still.name),
            filter: "scale=1600:900,crop=1280:720:160+160*sin(1.3*t):90+90*sin(0.9*t)".into(),
            ..still
        }
    }

    /// `side` times `side` copies of one talker.
    pub fn mosaic(side: usize, seconds: usize) -> Self {
        let mut filter = "crop=240:240:60:24".to_owned();
        if side > 1 {
            filter += &format!(",split={side},hstack={side},split={side},vstack={side}");
        }
        Self {
            name: format!("mosaic-{side}"),
            source: "four-talkers.mp4",
            filter,
            kilobits: 150 * (side * side) as u32,
            seconds,
        }
    }

    pub fn frames(&self) -> usize {
        self.seconds * RATE
    }

    pub fn path(&self) -> PathBuf {
        self.encoded(self.frames())
    }

    /// The first frame alone, which times start-up.
    pub fn first_frame(&self) -> PathBuf {
        self.encoded(1)
    }

    /// The whole video `times` times over, without encoding it again.
    pub fn repeated(&self, times: usize) -> PathBuf {
        self.made(&format!("x{times}"), |ffmpeg| {
            ffmpeg
                .args(["-stream_loop", &(times - 1).to_string(), "-i"])
                .arg(self.path())
                .args(["-c", "copy"])
        })
    }

    fn encoded(&self, frames: usize) -> PathBuf {
        let options = format!(
            "-an -frames:v {frames} -c:v libx264 -preset veryfast -b:v {}k -pix_fmt yuv420p",
            self.kilobits
        );
        self.made(&frames.to_string(), |ffmpeg| {
            ffmpeg
                .args(["-stream_loop", "-1", "-i"])
                .arg(data("clips").join(self.source));
            ffmpeg
                .args([
                    "-filter_complex",
                    &format!("setpts=N/{RATE}/TB,fps={RATE},{}", self.filter),
                ])
                .args(options.split(' '))
        })
    }

    fn made(&self, suffix: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> PathBuf {
        let path = scratch().join(format!("{}-{suffix}.mp4", self.name));
        if !path.exists() {
            let partial = scratch().join(format!("partial-{suffix}.mp4"));
            succeed(
                configure(Command::new("ffmpeg").args(["-v", "error", "-nostdin", "-y"]))
                    .arg(&partial),
            );
            std::fs::rename(partial, &path).unwrap();
        }
        path
    }
}

pub fn scratch() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
    std::fs::create_dir_all(&folder).unwrap();
    folder
}
