//! The baselines in a run's folder: the one that it ends with, the one that it began with, and that of a span.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use facstream_core::temporal::baseline::{Baseline, Offsets, offsets_of_neutral, usable};
pub use facstream_core::temporal::saved::FILE;
use facstream_core::temporal::saved::{DAMAGED, check_offsets};

use crate::merge::merge_people;
use crate::scores::{Header, ScoreReader};

/// A part of a live run keeps here the [`Baseline`] that it started from.
pub const CARRIED: &str = "carried.json";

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

/// The baseline from the stored scores between two times .
pub fn from_span(
    scores: &Path,
    span: RangeInclusive<Duration>,
    merged: &BTreeMap<u32, u32>,
) -> Result<Offsets> {
    let (mut reader, mut faces) = (ScoreReader::open(scores)?, Vec::new());
    for record in &mut reader {
        let mut record = record?;
        merge_people(&mut record, merged)?;
        match record.time {
            time if time > *span.end() => break,
            time if span.contains(&time) => faces.extend(record.faces),
            _ => {}
        }
    }
    usable(offsets_of_neutral(&reader.header.spec, faces)).with_context(|| {
        format!(
            "--neutral {}-{}",
            span.start().as_secs_f64(),
            span.end().as_secs_f64()
        )
    })
}
