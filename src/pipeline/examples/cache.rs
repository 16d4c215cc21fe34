//! Keeps features on disk, so that a second run on the same data skips the pictures.
//!
//! An entry is named by a hash of all that decides it, so it is never stale, only unused.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use facstream_core::container::{Format, checksum};

use super::observer::{Observer, Seen, Shot};

const FORMAT: Format = Format {
    name: "feature cache",
    mark: *b"FACSFEAT",
    version: 1,
};

/// The entries for one layout, tracker and program version.
pub(super) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn open(root: &Path, observer: &Observer) -> Result<Self> {
        let settings = (
            env!("CARGO_PKG_VERSION"),
            observer.layout,
            observer.may_be_sideways,
            observer.analyzer.faces.checksum,
        );
        let folder = root.join(&checksum(&FORMAT.seal(&settings))[..16]);
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make the cache {}", root.display()))?;
        Ok(Self { folder })
    }

    /// Where the entry for these shots, with their files as they are now, belongs.
    fn entry(&self, shots: &[Shot]) -> Option<PathBuf> {
        let identity = |shots: &[Shot]| {
            let (path, metadata) = (shots[0].0.canonicalize().ok()?, shots[0].0.metadata().ok()?);
            let moments: Vec<_> = shots.iter().map(|shot| shot.1).collect();
            Some((
                path.into_os_string().into_encoded_bytes(),
                metadata.len(),
                metadata.modified().ok()?,
                moments,
            ))
        };
        let files: Vec<_> = shots
            .chunk_by(|one, next| one.0 == next.0)
            .map(identity)
            .collect::<Option<_>>()?;
        Some(self.folder.join(checksum(&rmp_serde::to_vec(&files).ok()?)))
    }

    /// What the shots showed, and whether that was stored. A missing or damaged entry is made anew.
    pub fn get_or(
        &self,
        shots: &[Shot],
        look: impl FnOnce() -> Vec<Seen>,
    ) -> Result<(Vec<Seen>, bool)> {
        let Some(entry) = self.entry(shots) else {
            return Ok((look(), false));
        };
        if let Some(seen) = fs::read(&entry)
            .ok()
            .and_then(|bytes| FORMAT.open(&bytes).ok())
        {
            return Ok((seen, true));
        }
        let seen = look();
        // A file may become readable, for example once a decoder is installed.
        if !seen.iter().any(|seen| matches!(seen, Seen::Unreadable(_))) {
            self.write(&entry, &seen)
                .with_context(|| format!("cannot write to the cache {}", self.folder.display()))?;
        }
        Ok((seen, false))
    }

    fn write(&self, entry: &Path, seen: &[Seen]) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&FORMAT.seal(&seen))?;
        file.persist(entry)?;
        Ok(())
    }
}
