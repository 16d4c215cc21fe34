//! `baseline.json`: each person's neutral offsets, for use in another run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_core::jpml::OutputSpec;
use facstream_core::temporal::baseline::{Baseline, offsets_of_neutral};
use serde::{Deserialize, Serialize};

use crate::interpreting::merge_people;
use crate::scores::{Header, ScoreReader};

/// The file's name in a run's folder.
pub const FILE: &str = "baseline.json";

/// A part of a live run keeps here the [`Baseline`] that it started from.
pub const CARRIED: &str = "carried.json";

const FORMAT: u32 = 1;
const DAMAGED: &str = "the baseline is damaged";

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    /// The checksum of the model whose scores these offsets are for.
    model: String,
    people: BTreeMap<u32, Vec<f32>>,
}

pub fn write(path: &Path, scores: &Header, people: BTreeMap<u32, Vec<f32>>) -> Result<()> {
    crate::replace_file(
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
    check_offsets(&saved.people, &scores.spec)?;
    Ok(saved.people)
}

/// The baseline in a file such as [`CARRIED`].
pub fn read_carried(path: &Path, scores: &Header) -> Result<Baseline> {
    let baseline = serde_json::from_slice(&std::fs::read(path)?)?;
    match &baseline {
        Baseline::Estimated | Baseline::Off => {}
        Baseline::ByPerson(fixed) => check_offsets(fixed, &scores.spec)?,
        Baseline::Running { fixed, learned } => {
            check_offsets(fixed, &scores.spec)?;
            let scores = &scores.spec.scores;
            for histograms in learned.values() {
                // No bin is ever quite empty, since estimates divide by it.
                let used = histograms
                    .iter()
                    .zip(scores)
                    .filter(|(_, score)| score.neutral.is_some());
                let mut bins = used.flat_map(|(histogram, _)| histogram);
                ensure!(
                    histograms.len() == scores.len()
                        && bins.all(|&seconds| seconds > 0.0 && seconds < 1e9),
                    DAMAGED
                );
            }
        }
    }
    Ok(baseline)
}

/// Checks offsets by person that came from a file.
pub fn check_offsets(people: &BTreeMap<u32, Vec<f32>>, spec: &OutputSpec) -> Result<()> {
    ensure!(people.values().all(|offsets| spec.admits(offsets)), DAMAGED);
    Ok(())
}

/// By person, an offset for each score.
pub type Offsets = BTreeMap<u32, Vec<f32>>;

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
    usable(offsets_of_neutral(&reader.header.spec, faces))
        .with_context(|| format!("--neutral {from}-{to}"))
}

pub fn usable(people: Offsets) -> Result<Offsets> {
    ensure!(!people.is_empty(), "it shows no usable face");
    Ok(people)
}
