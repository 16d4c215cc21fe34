//! Reads video through GStreamer, and stills through the `image` crate.
//!
//! Outside this module, only the element knows GStreamer.

pub(crate) mod clock;
mod encode;
pub(crate) mod frame;
mod graph;
pub mod live;
mod losses;
mod matrix;
pub mod plugins;
mod recording;
mod sequence;
mod source;
mod still;
mod stream;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
pub use encode::Encoder;
pub use frame::VideoFrame;
pub use recording::{ReadOptions, Recording};
pub use source::Source;
pub use still::Still;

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
