//! The steps that change files, and paths as text.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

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
    write_beside(path, write, |partial| rename(partial, path))
}

/// Writes a file beside `path`, which `finish` then moves into place.
pub fn write_beside(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    finish: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let fill = || {
        step()?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut out = BufWriter::with_capacity(1 << 16, File::create(&partial)?);
        write(&mut out)?;
        out.flush()
    };
    let written = fill()
        .with_context(|| unwritable(path))
        .and_then(|()| finish(&partial));
    written.inspect_err(|_| drop(fs::remove_file(&partial)))
}

/// Makes the folder of `to` if need be.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    step()
        .and_then(|()| to.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::rename(from, to))
        .with_context(|| unwritable(to))
}

/// Removes a file or folder of ours, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = step().and_then(|()| match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    });
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// Comes before each change, where the tests make it fail.
pub fn step() -> io::Result<()> {
    #[cfg(test)]
    crate::tests::count_step()?;
    Ok(())
}

/// A path as text. A byte that is not UTF-8 is written as in a URL, such as `%E9`.
pub fn path_text(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text
}

/// The path that [`path_text`] gave this text for: itself, unless only the other reading exists.
pub fn path_of(text: &str) -> PathBuf {
    #[cfg(unix)]
    if !Path::new(text).exists() {
        use std::os::unix::ffi::OsStringExt;
        let bytes = percent_encoding::percent_decode_str(text).collect();
        if let Err(not_text) = std::ffi::OsString::from_vec(bytes).into_string() {
            return not_text.into();
        }
    }
    text.into()
}
