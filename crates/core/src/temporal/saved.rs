//! `baseline.json`: each person's neutral offsets, for use in another run.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::baseline::Offsets;
use crate::jpml::OutputSpec;

/// The file's name in a run's folder.
pub const FILE: &str = "baseline.json";
pub const DAMAGED: &str = "the baseline is damaged";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    /// The checksum of the model whose scores these offsets are for.
    model: String,
    people: Offsets,
}

/// The file's bytes. `model` is the checksum of the model whose scores the offsets are for.
pub fn to_bytes(model: &str, people: Offsets) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&Saved {
        format: FORMAT,
        model: model.to_owned(),
        people,
    })?)
}

/// The offsets in this file, or in that of this run's folder. Fails if they are for another model.
pub fn read(path: &Path, model: &str, spec: &OutputSpec) -> Result<Offsets> {
    let file = std::fs::File::open(if path.is_dir() {
        path.join(FILE)
    } else {
        path.to_owned()
    })?;
    let saved: Saved = serde_json::from_reader(std::io::BufReader::new(file))
        .context("not a facstream baseline")?;
    ensure!(
        saved.format <= FORMAT,
        "the baseline has format {}, from a newer facstream",
        saved.format
    );
    ensure!(
        saved.model == model,
        "the baseline was made with another model; give that one with --model"
    );
    check_offsets(&saved.people, spec).map(|()| saved.people)
}

/// Checks offsets by person that came from a file.
pub fn check_offsets(people: &Offsets, spec: &OutputSpec) -> Result<()> {
    ensure!(people.values().all(|offsets| spec.admits(offsets)), DAMAGED);
    Ok(())
}
