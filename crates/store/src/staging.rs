//! Replaces a run only once the new one is whole.
//!
//! The new run is written into `.partial`. Renaming that to `.ready` decides the matter in one step:
//! before it the old run is untouched, and after it whoever opens the folder next finishes the move.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use strum::VariantArray;
use walkdir::WalkDir;

use crate::export::Export;
use crate::files::{self, remove, unwritable};
use crate::folder::{CHECKSUMS, Folder, OnKept};
use crate::run::{self, Run};
use crate::{baseline, events, frames, scores, summary};

const PARTIAL: &str = ".partial";
const READY: &str = ".ready";
/// What every finished run has beside its scores.
pub const TABLES: [&str; 4] = [frames::FILE, events::FILE, summary::FILE, baseline::FILE];

/// A place for a run's new files. They are removed if it is dropped.
pub struct Staging {
    pub folder: Folder,
    home: Folder,
}

/// Opens a run's folder, and finishes a replacement that was interrupted there.
pub fn open_run(path: &Path, on_kept: OnKept) -> Result<Folder> {
    let folder = Folder::open(path, on_kept)?;
    move_in(&folder).map(|()| folder)
}

/// Does the same for a run that is only to be read, if there is anything to finish.
pub fn recover(path: &Path, on_kept: OnKept) -> Result<()> {
    if path.join(READY).exists() {
        open_run(path, on_kept)?;
    }
    Ok(())
}

/// Whether a subfolder of this name holds a run that is not yet in its place.
pub fn is_staging(name: &std::ffi::OsStr) -> bool {
    name == PARTIAL || name == READY
}

impl Staging {
    pub fn begin(home: &Folder) -> Result<Self> {
        let folder = home.inner(PARTIAL);
        remove(&folder.path)?;
        std::fs::create_dir(&folder.path).with_context(|| unwritable(&home.path))?;
        Ok(Self {
            folder,
            home: home.clone(),
        })
    }

    /// Makes the staged files the home's run. Its scores stay if none are staged.
    pub fn replace_run(self, run: &Run) -> Result<()> {
        run.write(&self.folder.path)?;
        // These two have no checksum, and are ours if they are a run's.
        if Run::read(&self.home.path).is_err() {
            let coming = [scores::FILE, run::FILE]
                .into_iter()
                .filter(|name| self.folder.join(name).exists());
            coming
                .into_iter()
                .try_for_each(|name| self.home.remove(name))?;
        }
        files::rename(&self.folder.path, &self.home.join(READY))?;
        move_in(&self.home)
    }

    /// Moves in the staged files that the home lacks, and the summary by span.
    pub fn add_missing(self, run: &Run) -> Result<()> {
        for name in files_below(&self.folder, "")? {
            let is_due =
                name == Path::new(summary::FILE_BY_SPAN) || !self.home.join(&name).exists();
            if is_due && name != Path::new(CHECKSUMS) {
                self.home.adopt(&self.folder.join(&name), name)?;
            }
        }
        if run.spans.is_empty() {
            self.home.remove(summary::FILE_BY_SPAN)?;
        }
        self.home.settle()?;
        run.write(&self.home.path)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        remove(&self.folder.path).ok();
    }
}

/// Each step here can be done again, so it may be interrupted anywhere.
fn move_in(home: &Folder) -> Result<()> {
    let ready = home.inner(READY);
    if ready.join(run::FILE).exists() {
        // Until all are moved, the files are of two runs.
        Run {
            complete: false,
            ..Run::read(&ready.path)?
        }
        .write(&home.path)?;
        let new = ready.latest();
        let exports = Export::VARIANTS.iter().flat_map(|export| export.files());
        for result in TABLES
            .iter()
            .chain(&[summary::FILE_BY_SPAN, baseline::CARRIED])
            .chain(exports)
        {
            // A video called "bids" in a subfolder has its own run there.
            if !home.join(result).join(run::FILE).exists() {
                let old = files_below(home, result)?;
                old.iter()
                    .filter(|name| !new.contains_key(*name))
                    .try_for_each(|name| home.remove(name))?;
                let folders = WalkDir::new(home.join(result))
                    .contents_first(true)
                    .into_iter()
                    .flatten();
                folders.for_each(|entry| _ = std::fs::remove_dir(entry.path()));
            }
        }
        for name in new.keys().filter(|name| ready.join(name).exists()) {
            home.adopt(&ready.join(name), name)?;
        }
        home.settle()?;
        for name in [scores::FILE, run::FILE]
            .into_iter()
            .filter(|name| ready.join(name).exists())
        {
            files::rename(&ready.join(name), &home.join(name))?;
        }
    }
    remove(&ready.path)
}

/// The file of this name in a folder, or all files below the subfolder of that name.
fn files_below(folder: &Folder, name: &str) -> Result<Vec<PathBuf>> {
    let (path, mut files) = (folder.join(name), Vec::new());
    for entry in WalkDir::new(&path)
        .follow_root_links(false)
        .sort_by_file_name()
        .into_iter()
        .filter(|_| path.symlink_metadata().is_ok())
    {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            files.push(entry.path().strip_prefix(&folder.path)?.to_owned());
        }
    }
    Ok(files)
}
