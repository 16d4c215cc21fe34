//! Finds the baseline that `--neutral` names.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_core::face::select::Selection;
use facstream_core::image::is_still;
use facstream_core::measure::{Measurer, measure_still};
use facstream_core::temporal::baseline::offsets_of_neutral;
pub use facstream_store::baseline::Offsets;
use facstream_store::run::Timings;
use facstream_store::scores::{Header, ScoreReader};
use facstream_store::{baseline, scores};

use super::{Job, measure_video};
use crate::video::{Recording, Still};

/// The baseline from a photo, a clip, or another run's folder or baseline.
pub fn from_file(path: &Path, job: &Job) -> Result<Offsets> {
    for_scores(path, &job.header(), job)
}

/// The same for the run in `folder`, whose model need not be at hand for a saved baseline.
pub fn for_stored_run(path: &Path, folder: &Path, job: &Job) -> Result<Offsets> {
    for_scores(
        path,
        &ScoreReader::open(&folder.join(scores::FILE))?.header,
        job,
    )
}

fn for_scores(path: &Path, header: &Header, job: &Job) -> Result<Offsets> {
    offsets_in(path, header, job)
        .and_then(baseline::usable)
        .with_context(|| format!("--neutral {}", path.display()))
}

fn offsets_in(path: &Path, header: &Header, job: &Job) -> Result<Offsets> {
    if path.is_dir() {
        return baseline::read(&path.join(baseline::FILE), header);
    }
    if path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    {
        return baseline::read(path, header);
    }
    ensure!(
        header.model == job.model.checksum,
        "the run was made with another model; give that one with --model"
    );
    // A region is in the pixels of the video, not of this file.
    let (model, selection) = (
        &job.model.model,
        Selection {
            region: None,
            ..job.settings.selection.clone()
        },
    );
    let mut faces = Vec::new();
    if is_still(path) {
        faces = measure_still(
            crate::dlib::face_models(),
            model,
            &Still::open(path)?.picture(),
            &selection,
        );
    } else {
        measure_video(
            Recording::open(path, job.reading)?,
            Measurer::new(crate::dlib::face_models(), model, selection),
            &mut Timings::default(),
            |record, _| {
                faces.extend(record.faces);
                Ok(())
            },
        )?;
    }
    Ok(offsets_of_neutral(&model.spec, faces))
}
