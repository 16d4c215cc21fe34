//! Analyses still pictures into one table.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::Job;
use crate::export::frames::FaceTable;
use crate::measure::{FaceRecord, measure_still};
use crate::timeline::Refiner;
use crate::video::Still;

/// Pictures per thread between writes.
const BATCH: usize = 16;

/// What `images.csv` holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct StillCounts {
    pub pictures: usize,
    pub faces: usize,
    pub usable_faces: usize,
}

/// Writes `images.csv` into `out`, and tells `done` how each picture went. The table is replaced
/// only if some picture was read.
pub fn analyze_stills(
    paths: &[PathBuf],
    out: &Path,
    job: &Job,
    mut done: impl FnMut(&Path, Result<()>),
) -> Result<StillCounts> {
    let model = &job.model.model;
    let (path, partial) = (out.join("images.csv"), out.join("images.csv.partial"));
    let unwritable = || format!("cannot write {}", path.display());
    let file = fs::create_dir_all(out).and_then(|()| File::create(&partial));
    let mut table = file
        .and_then(|file| FaceTable::for_images(file, &model.meaning))
        .with_context(unwritable)?;
    let (mut refiner, mut counts) = (Refiner::new(&model.meaning), StillCounts::default());
    let measure = |path: &PathBuf| {
        Ok(measure_still(
            model,
            &Still::open(path)?.picture(),
            &job.settings.selection,
        ))
    };
    for batch in paths.chunks(BATCH * rayon::current_num_threads()) {
        let is_stopped = job
            .reading
            .stop
            .is_some_and(|stop| stop.load(Ordering::Relaxed));
        ensure!(
            !is_stopped,
            "interrupted; the rows so far are in {}",
            partial.display()
        );
        for (path, faces) in batch.iter().zip(
            batch
                .par_iter()
                .map(measure)
                .collect::<Vec<Result<Vec<FaceRecord>>>>(),
        ) {
            if let Ok(faces) = &faces {
                let readings: Vec<_> = faces
                    .iter()
                    .map(|face| Some(refiner.read_still(face.scores.as_ref().ok()?)))
                    .collect();
                table
                    .write_image(&path.to_string_lossy(), faces, &readings)
                    .with_context(unwritable)?;
                counts.pictures += 1;
                counts.faces += faces.len();
                counts.usable_faces += readings.iter().flatten().count();
            }
            done(path, faces.map(drop));
        }
    }
    table
        .flush()
        .and_then(|()| {
            if counts.pictures > 0 {
                fs::rename(&partial, &path)
            } else {
                fs::remove_file(&partial)
            }
        })
        .with_context(unwritable)?;
    Ok(counts)
}
