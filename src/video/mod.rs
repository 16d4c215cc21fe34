//! Reads video through GStreamer, and stills through the `image` crate.
//!
//! Nothing outside this module knows GStreamer.

mod clock;
mod frame;
mod graph;
pub mod live;
mod recording;
mod still;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

pub use frame::VideoFrame;
pub use recording::{Properties, ReadOptions, Recording};
pub use still::{Still, is_still};

/// Refuses what no decoder could read, with a plainer message than a decoder gives.
fn check_file(path: &Path) -> Result<()> {
    let metadata = fs::metadata(path)?;
    // Opening a pipe would wait for ever.
    ensure!(metadata.is_file(), "not a regular file");
    ensure!(metadata.len() > 0, "the file is empty");
    fs::File::open(path)?;
    Ok(())
}
