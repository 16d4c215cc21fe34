//! Reads video through GStreamer, and stills through the `image` crate.
//!
//! Outside this module, only the element knows GStreamer.

mod animation;
mod avi;
pub(crate) mod clock;
mod declared;
mod encode;
pub(crate) mod frame;

mod graph;
pub mod live;
mod losses;
mod mp4;
pub mod plugins;
mod recording;
mod sequence;
mod source;
mod still;
mod stream;
mod tracks;
mod ts;

use std::fs;
use std::path::Path;

pub use animation::{is_animated, is_gif};
use anyhow::{Result, ensure};
pub use encode::Encoder;
pub use frame::VideoFrame;
pub use recording::{ReadOptions, Recording};
pub use source::Source;
pub use still::Still;

/// How to get a file that can be read, from a HEIC or AVIF picture and from any video.
pub const HEIF_ADVICE: &str =
    "convert it with `heif-convert photo.heic photo.jpg`, from the package libheif-examples";
pub const CONVERT_ADVICE: &str = "convert it with `ffmpeg -i VIDEO -crf 15 converted.mp4`";

/// The most pixels in a frame. It is 8K, as a decoder holds dozens of frames at once.
const MAX_FRAME: [usize; 2] = [8192, 4352];

pub(crate) fn check_frame_size(width: usize, height: usize) -> Result<()> {
    facstream_core::image::check_size(width, height)?;
    let [most_wide, most_high] = MAX_FRAME;
    ensure!(
        width * height <= most_wide * most_high,
        "the picture is {width}x{height}; the limit for video is the area of {most_wide}x{most_high}"
    );
    Ok(())
}

/// Refuses what no decoder could read, with a plainer message than a decoder gives.
fn check_file(path: &Path) -> Result<()> {
    let metadata = fs::metadata(path)?;
    // Opening a pipe would wait for ever.
    ensure!(metadata.is_file(), "not a regular file");
    ensure!(metadata.len() > 0, "the file is empty");
    fs::File::open(path)?;
    Ok(())
}
