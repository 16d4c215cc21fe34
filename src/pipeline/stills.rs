//! Analyses still pictures into one table.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use facstream_core::Settings;
use facstream_core::engine::Analyzer;
use facstream_core::face::select::Selection;
use facstream_core::measure::{FaceRecord, check_face_count};
use facstream_core::schema::Schema;
use facstream_core::temporal::baseline::Offsets;
use facstream_store::folder::{Folder, OnKept};
use facstream_store::frames::FaceTable;
use facstream_store::run::first_tracker;
use facstream_store::{path_text, replace_file, unwritable};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::inputs::identity;
use crate::video::{ReadOptions, Source, Still};

/// Pictures per thread between writes.
const BATCH: usize = 16;
const TABLE: &str = "images.csv";
const ORIGIN: &str = "images.json";

/// What `images.csv` holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct StillCounts {
    pub pictures: usize,
    pub faces: usize,
    pub usable_faces: usize,
}

/// `images.json`: what `images.csv` was made from.
#[derive(PartialEq, Serialize, Deserialize)]
struct Origin {
    format: u32,
    complete: bool,
    model: String,
    #[serde(default = "first_tracker")]
    tracker: String,
    selection: Selection,
    /// Those that decide how scores are read.
    #[serde(default, with = "facstream_store::settings")]
    settings: Settings,
    #[serde(default)]
    neutral_offsets: Offsets,
    /// The fingerprints of the pictures that have rows.
    pictures: BTreeMap<String, String>,
}

impl Origin {
    fn read(out: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(out.join(ORIGIN)).ok()?).ok()
    }

    fn write(&self, out: &Path) -> Result<()> {
        replace_file(&out.join(ORIGIN), &serde_json::to_vec_pretty(self)?)
    }

    /// Whether the table in `out` is this very one. Fails if it has rows that this one would not.
    fn is_done(&self, out: &Path) -> Result<bool> {
        if !out.join(TABLE).exists() {
            return Ok(false);
        }
        let earlier = Self::read(out);
        let is_part = |earlier: &Self| {
            (&earlier.model, &earlier.tracker, &earlier.selection)
                == (&self.model, &self.tracker, &self.selection)
                && (&earlier.settings, &earlier.neutral_offsets)
                    == (&self.settings, &self.neutral_offsets)
                && earlier
                    .pictures
                    .iter()
                    .all(|(path, print)| self.pictures.get(path) == Some(print))
        };
        let refusal = || {
            format!(
                "{} holds results from other pictures or settings; --force replaces them, and keeps the table if it was edited",
                out.join(TABLE).display()
            )
        };
        Ok(earlier.filter(is_part).with_context(refusal)? == *self)
    }
}

/// Writes `images.csv` into `out`, and tells `done` how each picture went. The table is replaced
/// only if some picture was read, and kept under another name if it has rows of one that now fails.
/// Unless `force` is set, one that is up to date is left alone, and
/// then there are no counts.
pub fn analyze_stills(
    paths: &[PathBuf],
    out: &Path,
    analyzer: &Analyzer,
    reading: ReadOptions,
    force: bool,
    on_kept: OnKept,
    mut done: impl FnMut(&Path, Result<()>),
) -> Result<Option<StillCounts>> {
    let fingerprint = |path: &PathBuf| {
        Some((
            identity(path),
            Source::file(path.clone()).fingerprint().ok()?.1,
        ))
    };
    let pictures: Vec<_> = paths.par_iter().map(fingerprint).collect();
    let all_exist = pictures.iter().all(Option::is_some);
    let Settings {
        threshold,
        thresholds,
        names,
        ..
    } = analyzer.settings.clone();
    let mut origin = Origin {
        format: 1,
        complete: true,
        model: analyzer.checksum.clone(),
        tracker: analyzer.faces.checksum.to_owned(),
        selection: analyzer.settings.selection(),
        settings: Settings {
            threshold,
            thresholds,
            names,
            ..Settings::default()
        },
        neutral_offsets: analyzer.neutral.clone(),
        pictures: pictures.into_iter().flatten().collect(),
    };
    if !force && origin.is_done(out)? && all_exist {
        return Ok(None);
    }
    let schema = Schema::of_stills(&analyzer.model.spec, &analyzer.settings);
    let (path, partial) = (
        out.join(TABLE),
        out.join(TABLE).with_added_extension("partial"),
    );
    let unwritable = || unwritable(&path);
    let file = fs::create_dir_all(out).and_then(|()| File::create(&partial));
    let mut table = file
        .and_then(|file| FaceTable::for_images(file, schema))
        .with_context(unwritable)?;
    let (mut interpreter, mut counts) = (
        analyzer.interpreter(analyzer.settings.mode),
        StillCounts::default(),
    );
    let mut failed = Vec::new();
    let measure = |path: &PathBuf| {
        let faces = analyzer.measure_still(&Still::open(path)?.picture());
        check_face_count(&faces).map(|()| faces)
    };
    for batch in paths.chunks(BATCH * rayon::current_num_threads()) {
        reading
            .check_stop()
            .map_err(|error| anyhow!("{error}; the rows so far are in {}", partial.display()))?;
        for (path, faces) in batch.iter().zip(
            batch
                .par_iter()
                .map(measure)
                .collect::<Vec<Result<Vec<FaceRecord>>>>(),
        ) {
            if let Ok(faces) = &faces {
                let readings = interpreter.read_still(faces);
                table
                    .write_image(&path_text(path), faces, &readings)
                    .with_context(unwritable)?;
                counts.pictures += 1;
                counts.faces += faces.len();
                counts.usable_faces += readings.iter().flatten().count();
            } else {
                origin.pictures.remove(&identity(path));
                failed.push(identity(path));
            }
            done(path, faces.map(drop));
        }
    }
    table.flush().with_context(unwritable)?;
    if counts.pictures == 0 {
        fs::remove_file(&partial)?;
        return Ok(Some(counts));
    }
    let folder = Folder::wait_for(out, on_kept)?;
    match Origin::read(out) {
        // One that cannot be read is not ours.
        None => folder.remove(ORIGIN)?,
        Some(earlier) => {
            let loses_rows = |path: &String| earlier.pictures.contains_key(path);
            if path.exists() && failed.iter().any(loses_rows) {
                folder.set_aside(TABLE.as_ref())?;
            }
        }
    }
    origin.complete = false;
    origin.write(out)?;
    folder.adopt(&partial, TABLE)?;
    folder.settle()?;
    origin.complete = true;
    origin.write(out).map(|()| Some(counts))
}
