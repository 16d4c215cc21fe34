//! Finds the baseline that `--neutral` names.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::interpreting::merge_people;
use super::{Job, measure_video};
use crate::export::baseline;
use crate::export::run::Timings;
use crate::export::scores::{self, Header, ScoreReader};
use crate::face::select::Selection;
use crate::measure::{Measurer, measure_still};
use crate::timeline::baseline::offsets_of_neutral;
use crate::video::{Recording, Still, is_still};

/// By person, an offset for each score.
pub type Offsets = BTreeMap<u32, Vec<f32>>;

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
        .and_then(usable)
        .with_context(|| format!("--neutral {}", path.display()))
}

/// The baseline from the stored scores between two times in seconds.
pub fn from_span(
    scores: &Path,
    [from, to]: [f64; 2],
    merged: &BTreeMap<u32, u32>,
) -> Result<Offsets> {
    let (mut reader, mut faces) = (ScoreReader::open(scores)?, Vec::new());
    for record in &mut reader {
        let mut record = record?;
        merge_people(&mut record, merged)?;
        match record.time.as_secs_f64() {
            time if time > to => break,
            time if time >= from => faces.extend(record.faces),
            _ => {}
        }
    }
    usable(offsets_of_neutral(&reader.header.meaning, faces))
        .with_context(|| format!("--neutral {from}-{to}"))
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
        faces = measure_still(model, &Still::open(path)?.picture(), &selection);
    } else {
        measure_video(
            Recording::open(path, job.reading)?,
            Measurer::new(model, selection),
            &mut Timings::default(),
            |record, _| {
                faces.extend(record.faces);
                Ok(())
            },
        )?;
    }
    Ok(offsets_of_neutral(&model.meaning, faces))
}

fn usable(people: Offsets) -> Result<Offsets> {
    ensure!(!people.is_empty(), "it shows no usable face");
    Ok(people)
}
