//! What the importers share: sorted listings, and small files of numbers.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use facstream_core::text::read_text;
use itertools::Itertools;

use super::sheet::number;

/// A file's or folder's own name.
pub(super) fn name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// The entries of a folder that are wanted, by name. Hidden ones, such as `.DS_Store`, never are.
pub(super) fn entries(folder: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let listing = std::fs::read_dir(folder)
        .and_then(|entries| entries.map_ok(|entry| entry.path()).collect());
    let paths: Vec<PathBuf> =
        listing.with_context(|| format!("{}: cannot be listed", folder.display()))?;
    Ok(paths
        .into_iter()
        .filter(|path| !name(path).starts_with('.') && wanted(path))
        .sorted()
        .collect())
}

/// The first entry whose name is wanted, in a folder that need not exist.
pub(super) fn find(folder: &Path, wanted: impl Fn(&str) -> bool) -> Result<Option<PathBuf>> {
    if !folder.is_dir() {
        return Ok(None);
    }
    Ok(entries(folder, |path| wanted(name(path)))?
        .into_iter()
        .next())
}

/// Parses each line that is not blank, as numbers between commas or spaces.
pub(super) fn number_lines<T>(
    path: &Path,
    mut parse: impl FnMut(&[f64]) -> Result<T>,
) -> Result<Vec<T>> {
    let text = read_text(path)?;
    let lines = (1..)
        .zip(text.trim_start_matches('\u{feff}').lines())
        .filter(|(_, line)| !line.trim().is_empty());
    let parse_line = |(at, line): (usize, &str)| {
        let cells = line.split([',', ' ', '\t']).filter(|cell| !cell.is_empty());
        let numbers: Result<Vec<f64>> = cells.map(number).collect();
        numbers
            .and_then(|numbers| parse(&numbers))
            .with_context(|| format!("{}, line {at}", path.display()))
    };
    lines.map(parse_line).collect()
}
