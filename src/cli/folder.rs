//! Checks an output folder before any long work.

use std::path::Path;

use anyhow::{Context, Result};

/// Makes the folder if need be, and fails unless a file can be written in it.
pub fn make_writable(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .map(drop)
        .with_context(|| format!("cannot write in {}", folder.display()))
}
