//! A folder of results, in which nobody's work is lost.
//!
//! Its file `.checksums` has the SHA-256 of all that we wrote there, as `sha256sum` prints it. A
//! checksum is added before its bytes reach the file, so even a killed run's files are known as ours.
//! Any other file that is in our way gets a name such as `events.kept-1.eaf`.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use facstream_core::container::hexadecimal;
use sha2::{Digest, Sha256};

use crate::files::{self, remove, unwritable, write_beside};

pub const CHECKSUMS: &str = ".checksums";

/// Hears that the file at the first path is now kept at the second.
pub type OnKept = fn(&Path, &Path);

/// A folder that no other facstream writes to for as long as this or a clone lives. Some network
/// file systems have no locks, and keep nobody out.
#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    on_kept: OnKept,
    _lock: Arc<File>,
}

/// A file that grows, and is known as ours at every length.
pub struct Growing {
    file: File,
    name: PathBuf,
    length: u64,
    hash: Sha256,
    checksums: File,
}

impl Folder {
    /// Makes the folder if need be. Fails if another facstream has it.
    pub fn open(path: &Path, on_kept: OnKept) -> Result<Self> {
        let folder = Self::unlocked(path, on_kept)?;
        let is_taken = matches!(folder._lock.try_lock(), Err(TryLockError::WouldBlock));
        ensure!(
            !is_taken,
            "another facstream is writing to {}",
            path.display()
        );
        Ok(folder)
    }

    /// The same for a study's folder, in which jobs take turns.
    pub fn wait_for(path: &Path, on_kept: OnKept) -> Result<Self> {
        Self::unlocked(path, on_kept).inspect(|folder| _ = folder._lock.lock())
    }

    fn unlocked(path: &Path, on_kept: OnKept) -> Result<Self> {
        let handle = fs::create_dir_all(path).and_then(|()| File::open(path));
        let handle = handle.with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self {
            path: path.to_owned(),
            on_kept,
            _lock: handle.into(),
        })
    }

    /// A folder inside this one, under its lock. It need not exist.
    pub(crate) fn inner(&self, name: impl AsRef<Path>) -> Self {
        Self {
            path: self.join(name),
            ..self.clone()
        }
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    /// Starts a file that readers may follow as it grows.
    pub fn create(&self, name: &str) -> Result<Growing> {
        let (hash, path) = (Sha256::new(), self.join(name));
        self.remove(name)?;
        let create = || {
            let mut checksums = self.checksums_for_adding()?;
            note(
                &mut checksums,
                name.as_ref(),
                &hexadecimal(&hash.clone().finalize()),
            )?;
            io::Result::Ok(Growing {
                file: File::create_new(&path)?,
                name: name.into(),
                length: 0,
                hash,
                checksums,
            })
        };
        create().with_context(|| unwritable(&path))
    }

    /// Writes a file in one step, so that a reader never sees half of it.
    pub fn write(
        &self,
        name: impl AsRef<Path>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        write_beside(&self.join(&name), write, |partial| {
            self.adopt(partial, name)
        })
    }

    /// Moves a finished file of ours to its name here.
    pub fn adopt(&self, file: &Path, name: impl AsRef<Path>) -> Result<()> {
        let (name, path) = (name.as_ref(), self.join(&name));
        let failed = || unwritable(&path);
        let checksum = checksum_of(file).with_context(failed)?;
        if path.symlink_metadata().is_ok() && !self.is_ours(name, Some(&checksum)) {
            self.set_aside(name)?;
        }
        note(
            &mut self.checksums_for_adding().with_context(failed)?,
            name,
            &checksum,
        )
        .with_context(failed)?;
        files::rename(file, &path)
    }

    /// Removes a file if it is as we wrote it, and otherwise keeps it under another name.
    pub fn remove(&self, name: impl AsRef<Path>) -> Result<()> {
        match self.join(&name) {
            path if path.symlink_metadata().is_err() => Ok(()),
            path if self.is_ours(name.as_ref(), None) => remove(&path),
            _ => self.set_aside(name.as_ref()),
        }
    }

    /// Whether a file is there that we did not write, or that has changed since. A folder from
    /// before there were checksums cannot tell, and says no.
    pub fn is_edited(&self, name: &str) -> bool {
        self.join(CHECKSUMS).exists()
            && self.join(name).exists()
            && !self.is_ours(name.as_ref(), None)
    }

    /// The files that have a checksum, each with its latest.
    pub(crate) fn latest(&self) -> BTreeMap<PathBuf, String> {
        let text = self.checksums();
        entries(&text)
            .map(|(checksum, name)| (name.into(), checksum.to_owned()))
            .collect()
    }

    /// Drops the checksums that are no longer needed. Call it once all files are written.
    pub fn settle(&self) -> Result<()> {
        let mut latest = self.latest();
        latest.retain(|name, _| self.join(name).exists());
        if latest.is_empty() {
            return remove(&self.join(CHECKSUMS));
        }
        files::replace_with(&self.join(CHECKSUMS), |out| {
            latest
                .iter()
                .try_for_each(|(name, checksum)| note(out, name, checksum))
        })
    }

    /// Keeps a file under a free name. One from a subfolder goes to a subfolder of such a name.
    pub fn set_aside(&self, name: &Path) -> Result<()> {
        let mut parts = name.iter();
        let (first, rest) = (Path::new(parts.next().expect("a file has a name")), parts);
        let numbered = |number| {
            let first = first
                .with_extension(format!("kept-{number}"))
                .with_added_extension(first.extension().unwrap_or_default());
            rest.clone()
                .fold(self.join(first), |path, part| path.join(part))
        };
        let kept = (1u64..)
            .map(numbered)
            .find(|path| path.symlink_metadata().is_err());
        let (path, kept) = (self.join(name), kept.expect("there is no end of numbers"));
        files::rename(&path, &kept).map(|()| (self.on_kept)(&path, &kept))
    }

    /// A file with the checksum of its `replacement` holds nothing that would be lost.
    fn is_ours(&self, name: &Path, replacement: Option<&str>) -> bool {
        let path = self.join(name);
        let found = path.is_file().then(|| checksum_of(&path).ok()).flatten();
        found.is_some_and(|found| {
            Some(&*found) == replacement
                || entries(&self.checksums()).any(|entry| entry == (&found, name))
        })
    }

    fn checksums(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.join(CHECKSUMS)).unwrap_or_default()).into_owned()
    }

    fn checksums_for_adding(&self) -> io::Result<File> {
        File::options()
            .create(true)
            .append(true)
            .open(self.join(CHECKSUMS))
    }
}

impl Write for Growing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let hash = self.hash.clone().chain_update(bytes);
        note(
            &mut self.checksums,
            &self.name,
            &hexadecimal(&hash.clone().finalize()),
        )?;
        // On a full disk, the file goes back to the last length that has a checksum.
        self.file.write_all(bytes).inspect_err(|_| {
            _ = self.file.set_len(self.length);
            _ = io::Seek::seek(&mut self.file, io::SeekFrom::End(0));
            _ = note(
                &mut self.checksums,
                &self.name,
                &hexadecimal(&self.hash.clone().finalize()),
            );
        })?;
        (self.hash, self.length) = (hash, self.length + bytes.len() as u64);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn entries(checksums: &str) -> impl Iterator<Item = (&str, &Path)> {
    let entries = checksums.lines().filter_map(|line| line.split_once("  "));
    entries.map(|(checksum, name)| (checksum, Path::new(name)))
}

fn note(checksums: &mut (impl Write + ?Sized), name: &Path, checksum: &str) -> io::Result<()> {
    files::step()?;
    checksums.write_all(format!("{checksum}  {}\n", name.display()).as_bytes())
}

fn checksum_of(path: &Path) -> io::Result<String> {
    let (mut file, mut hash, mut block) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut block)? {
            0 => return Ok(hexadecimal(&hash.finalize())),
            read => hash.update(&block[..read]),
        }
    }
}
