//! `baseline.json`: each person's neutral offsets, for use in another run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::scores::Header;
use crate::timeline::baseline::Baseline;

/// The file's name in a run's folder.
pub const FILE: &str = "baseline.json";

/// A part of a live run keeps here the [`Baseline`] that it started from.
pub const CARRIED: &str = "carried.json";

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    /// The checksum of the model whose scores these offsets are for.
    model: String,
    people: BTreeMap<u32, Vec<f32>>,
}

pub fn write(path: &Path, scores: &Header, people: BTreeMap<u32, Vec<f32>>) -> Result<()> {
    super::replace_file(
        path,
        &serde_json::to_vec(&Saved {
            format: FORMAT,
            model: scores.model.clone(),
            people,
        })?,
    )
}

/// The offsets by person. Fails if they were made with another model than these `scores`.
pub fn read(path: &Path, scores: &Header) -> Result<BTreeMap<u32, Vec<f32>>> {
    let file = std::io::BufReader::new(std::fs::File::open(path)?);
    let saved: Saved = serde_json::from_reader(file).context("not a facstream baseline")?;
    ensure!(
        saved.format <= FORMAT,
        "the baseline has format {}, from a newer facstream",
        saved.format
    );
    ensure!(
        saved.model == scores.model,
        "the baseline was made with another model; give that one with --model"
    );
    let fits = |offsets: &Vec<f32>| {
        offsets.len() == scores.meaning.scores.len()
            && offsets.iter().all(|offset| offset.is_finite())
    };
    ensure!(saved.people.values().all(fits), "the baseline is damaged");
    Ok(saved.people)
}

/// The baseline in a file such as [`CARRIED`].
pub fn read_carried(path: &Path, scores: &Header) -> Result<Baseline> {
    let baseline = serde_json::from_slice(&std::fs::read(path)?)?;
    let lengths: Vec<usize> = match &baseline {
        Baseline::Estimated | Baseline::Off => Vec::new(),
        Baseline::ByPerson(fixed) => fixed.values().map(Vec::len).collect(),
        Baseline::Running { fixed, learned } => fixed
            .values()
            .map(Vec::len)
            .chain(learned.values().map(Vec::len))
            .collect(),
    };
    ensure!(
        lengths
            .iter()
            .all(|&length| length == scores.meaning.scores.len()),
        "the baseline is damaged"
    );
    Ok(baseline)
}
