//! Makes one person of several numbers, after measuring.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use facstream_core::measure::FrameRecord;
use itertools::Itertools;

/// Renumbers the faces of people who were merged. Fails if two of them are usable in one frame.
pub fn merge_people(record: &mut FrameRecord, merged: &BTreeMap<u32, u32>) -> Result<()> {
    if merged.is_empty() {
        return Ok(());
    }
    let person = |number: u32| merged.get(&number).copied().unwrap_or(number);
    record
        .faces
        .sort_by_key(|face| (person(face.number), face.scores.is_err()));
    for (one, other) in record.faces.iter().tuple_windows() {
        ensure!(
            person(one.number) != person(other.number) || other.scores.is_err(),
            "faces {} and {} cannot be one person: both are seen at {:.2} s",
            one.number,
            other.number,
            record.time.as_secs_f64()
        );
    }
    record
        .faces
        .iter_mut()
        .for_each(|face| face.number = person(face.number));
    record.faces.dedup_by_key(|face| face.number);
    Ok(())
}
