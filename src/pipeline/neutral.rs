//! Reads the neutral faces that `--neutral` names by a file.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_core::Settings;
use facstream_core::engine::Analyzer;
use facstream_core::image::is_still;
use facstream_core::temporal::baseline::{Offsets, offsets_of_neutral, usable};
use facstream_core::temporal::saved;
use facstream_store::scores::Header;

use crate::dlib::face_models;
use crate::video::{ReadOptions, Recording, Still};

/// Gives an analyzer the neutral faces of the file that its settings name, if any.
pub fn load(analyzer: &mut Analyzer, reading: ReadOptions) -> Result<()> {
    if let Some(path) = &analyzer.settings.baseline {
        analyzer.neutral = read(path, &Header::of(analyzer), &analyzer.settings, reading)?;
    }
    Ok(())
}

/// The offsets for these `scores` in a photo, a clip, or another run's folder or baseline. Only
/// the first two need the model that the settings name.
pub fn read(
    path: &Path,
    scores: &Header,
    settings: &Settings,
    reading: ReadOptions,
) -> Result<Offsets> {
    let is_json = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let people = if is_json || path.is_dir() {
        saved::read(path, &scores.model, &scores.spec)
    } else {
        measure(path, scores, settings, reading)
    };
    people
        .and_then(usable)
        .with_context(|| format!("--neutral {}", path.display()))
}

fn measure(
    path: &Path,
    scores: &Header,
    settings: &Settings,
    reading: ReadOptions,
) -> Result<Offsets> {
    let analyzer = Analyzer::new(settings.measuring_only(), face_models())?.for_neutral_faces();
    ensure!(
        scores.model == analyzer.checksum,
        "the run was made with another model; give that one with --model"
    );
    let mut faces = Vec::new();
    if is_still(path) {
        faces = analyzer.measure_still(&Still::open(path)?.picture());
    } else {
        analyzer.measurer().run(
            Recording::open(path, reading)?,
            &mut Default::default(),
            |record, _| {
                faces.extend(record.faces);
                Ok(())
            },
        )?;
    }
    Ok(offsets_of_neutral(&scores.spec, faces))
}
