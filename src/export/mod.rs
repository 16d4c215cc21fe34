//! The files of a run.

pub mod baseline;
pub mod events;
pub mod frames;
mod row;
pub mod run;
pub mod scores;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// Replaces a file in one step, so that a reader never sees half of it.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = path.with_added_extension("partial");
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(&partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}
