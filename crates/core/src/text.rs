//! Text files as editors save them.

use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Reads a text file in UTF-8, or in UTF-16 with a byte-order mark, and names it if that fails.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes =
        std::fs::read(path).with_context(|| format!("{}: cannot be read", path.display()))?;
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !is_damaged,
        "{}, line {}: this is not UTF-8 text; save the file as UTF-8",
        path.display(),
        1 + text
            .lines()
            .take_while(|line| !line.contains('\u{fffd}'))
            .count()
    );
    Ok(text.into_owned())
}
