//! What a recording is read from: one file, or numbered pictures.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;
use facstream_core::image::is_still;

/// A fingerprint takes this many blocks, spread over a file, and this many files of a sequence.
const SAMPLES: u64 = 16;
const BLOCK: u64 = 16 << 10;
/// Stands for the number in a sequence's path.
const NUMBER: &str = "%d";

#[derive(Clone, Debug)]
pub struct Source {
    /// The file, or for pictures a pattern such as `clip/frame%d.png`.
    pub path: PathBuf,
    /// By number; empty for a video file.
    pub(super) pictures: BTreeMap<u64, PathBuf>,
}

impl Source {
    pub fn file(path: PathBuf) -> Self {
        Self {
            path,
            pictures: BTreeMap::new(),
        }
    }

    /// Takes out of `stills` each group whose names differ only in a number at their end.
    pub fn take_sequences(stills: &mut Vec<PathBuf>) -> Vec<Self> {
        let mut groups: BTreeMap<PathBuf, BTreeMap<u64, PathBuf>> = BTreeMap::new();
        for still in &*stills {
            if let Some((pattern, number)) = pattern_of(still) {
                groups
                    .entry(pattern)
                    .or_default()
                    .insert(number, still.clone());
            }
        }
        groups.retain(|_, pictures| pictures.len() > 1);
        stills.retain(|still| {
            pattern_of(still).is_none_or(|(pattern, number)| {
                groups
                    .get(&pattern)
                    .is_none_or(|group| group[&number] != *still)
            })
        });
        groups
            .into_iter()
            .map(|(path, pictures)| Self { path, pictures })
            .collect()
    }

    /// The source that has this [`Self::path`].
    pub fn find(path: &Path) -> Self {
        let beside = path
            .parent()
            .filter(|_| is_still(path))
            .and_then(|folder| folder.read_dir().ok());
        let mut files = beside
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        (Self::take_sequences(&mut files)
            .into_iter()
            .find(|source| source.path == path))
        .unwrap_or_else(|| Self::file(path.to_owned()))
    }

    pub fn is_sequence(&self) -> bool {
        !self.pictures.is_empty()
    }

    /// Its size in bytes, and a checksum of that and of samples of its content. A study is too
    /// large to read whole just to see what has been done.
    pub fn fingerprint(&self) -> Result<(u64, String)> {
        let files: Vec<&PathBuf> = if self.is_sequence() {
            self.pictures.values().collect()
        } else {
            vec![&self.path]
        };
        let (mut bytes, mut sampled) = (0, Vec::new());
        for (index, path) in files.iter().enumerate() {
            let size = fs::metadata(path)?.len();
            bytes += size;
            sampled.extend(size.to_le_bytes());
            if index % files.len().div_ceil(SAMPLES as usize) == 0 {
                super::check_file(path)?;
                let mut file = File::open(path)?;
                for block in 0..SAMPLES.min(size.div_ceil(BLOCK)) {
                    let spread = size.saturating_sub(BLOCK) * block / (SAMPLES - 1);
                    file.seek(SeekFrom::Start(spread.max(block * BLOCK)))?;
                    file.by_ref().take(BLOCK).read_to_end(&mut sampled)?;
                }
            }
        }
        Ok((bytes, facstream_core::container::checksum(&sampled)))
    }

    /// What results are named after. For pictures that is what comes before the number, if anything.
    pub fn name(&self) -> PathBuf {
        let name = PathBuf::from(self.path.file_name().unwrap_or_default());
        match name
            .to_string_lossy()
            .rsplit_once(NUMBER)
            .filter(|_| self.is_sequence())
        {
            Some((start, extension)) => {
                let start = start.trim_end_matches(['_', '-', '.', ' ']);
                [if start.is_empty() { "frames" } else { start }, extension]
                    .concat()
                    .into()
            }
            None => name.clone(),
        }
    }
}

fn pattern_of(still: &Path) -> Option<(PathBuf, u64)> {
    let stem = still.file_stem()?.to_str()?;
    let start = stem.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let pattern = format!("{start}{NUMBER}.{}", still.extension()?.to_str()?);
    Some((
        still.with_file_name(pattern),
        stem[start.len()..].parse().ok()?,
    ))
}
