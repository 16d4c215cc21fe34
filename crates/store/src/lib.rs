//! The files of a run, and the exports that other programs open.

pub mod baseline;
pub mod events;
mod export;
mod formats;
pub mod frames;

pub mod merge;
pub mod overlay;
pub mod replaying;
mod report;
mod row;
pub mod run;
pub mod scores;
pub mod settings;
pub mod study;
pub mod summary;
pub mod tables;
pub mod timeline;
pub mod writing;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
pub use export::Export;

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

/// Removes a file or folder of ours, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// Settings for a property test that tries the same `cases` inputs on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
