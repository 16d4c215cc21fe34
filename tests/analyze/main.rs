//! `facstream analyze`, from files to tables.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod faces;
mod formats;
mod neutral;
mod people;
mod reference_clips;
mod tables;

use common::{Analysis, ffmpeg, sample};

/// The analysis of the sample clip after FFmpeg has made `name` of it with `options`.
fn analyse_variant(name: &str, options: &str, arguments: &[&str]) -> Analysis {
    let folder = tempfile::tempdir().unwrap();
    let video = folder.path().join(name);
    ffmpeg(&[&sample()], options, &video);
    Analysis::of(&video, arguments)
}

/// The sample's one smile must be there, and its face in every frame.
#[track_caller]
fn assert_one_smile(analysis: &Analysis) {
    assert_eq!(
        (analysis.frames.len(), analysis.usable().count()),
        (120, 120)
    );
    let smiles = analysis.spans("AU12");
    assert!(matches!(smiles[..], [(1.2..1.7, 2.7..3.2)]), "{smiles:?}");
}
