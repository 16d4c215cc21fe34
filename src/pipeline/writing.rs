//! Interprets records and writes `frames.csv`, `events.csv` and the baseline.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use tracing::trace_span;

use super::timed;
use crate::export::frames::FaceTable;
use crate::export::run::Run;
use crate::export::scores::Header;
use crate::export::{baseline, events, replace_file};
use crate::measure::FrameRecord;
use crate::timeline::Interpreter;
use crate::timeline::baseline::Baseline;

/// Rows reach the disk at least this often, in media time.
const FLUSH_PERIOD: Duration = Duration::from_secs(2);

/// Writes the tables of `records` into `folder`, and counts them in `run`.
pub fn write_tables(
    folder: &Path,
    header: &Header,
    baseline: Baseline,
    mut records: impl Iterator<Item = Result<FrameRecord>>,
    run: &mut Run,
) -> Result<()> {
    let path = folder.join("frames.csv");
    let unwritable = || format!("cannot write {}", path.display());
    let mut table = File::create(&path)
        .and_then(|file| FaceTable::for_frames(file, &header.meaning))
        .with_context(unwritable)?;
    let mut interpreter = Interpreter::new(&header.meaning, baseline);
    let (mut flush_at, mut has_more) = (Duration::ZERO, true);
    while has_more {
        let record = records.next().transpose()?;
        has_more = record.is_some();
        timed(
            trace_span!("interpret"),
            &mut run.timings.interpret,
            || match record {
                Some(record) => interpreter.push(record),
                None => interpreter.end(),
            },
        );
        while let Some(frame) = timed(trace_span!("interpret"), &mut run.timings.interpret, || {
            interpreter.pop()
        }) {
            run.count(&frame.record);
            timed(trace_span!("write"), &mut run.timings.write, || {
                table.write_frame(&frame)
            })
            .with_context(unwritable)?;
            if frame.record.time >= flush_at {
                flush_at = frame.record.time + FLUSH_PERIOD;
                table.flush().with_context(unwritable)?;
            }
        }
    }
    table.flush().with_context(unwritable)?;

    let (events, mut bytes) = (interpreter.take_events(), Vec::new());
    run.events = events
        .iter()
        .map(|event| event.label.to_string())
        .counts()
        .into_iter()
        .collect();
    events::write(&mut bytes, &events)?;
    replace_file(&folder.join("events.csv"), &bytes)?;
    baseline::write(&folder.join(baseline::FILE), header, interpreter.offsets())
}
