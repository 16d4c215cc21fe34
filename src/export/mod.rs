//! The files of a run, and the exports that other programs open.

pub mod baseline;
pub mod events;
pub mod frames;
pub mod overlay;
mod row;
pub mod run;
pub mod scores;
pub mod settings;
pub mod summary;
pub mod timeline;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// A format that a run can be exported in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Export {
    Eaf,
}

/// The message for a file that could not be written.
pub fn unwritable(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Replaces a file in one step, so that a reader never sees half of it.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |out| out.write_all(bytes))
}

/// Replaces a file in one step with what `write` gives.
pub fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let replace = || {
        let mut out = BufWriter::with_capacity(1 << 16, File::create(&partial)?);
        write(&mut out)?;
        out.flush()?;
        fs::rename(&partial, path)
    };
    replace()
        .inspect_err(|_| drop(fs::remove_file(&partial)))
        .with_context(|| unwritable(path))
}
