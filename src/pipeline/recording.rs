//! Analyses one video into one run folder.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, bounded};
use facstream_core::engine::Analyzer;
use facstream_core::measure::{FrameRecord, MeasuringTimes};
use facstream_store::run::{Properties, Run};
use facstream_store::writing::RunWriter;

use crate::video::Recording;

/// Records cross to the writing thread this many at a time, since each wake-up costs more than a row.
const BATCH: usize = 8;
const QUEUE: usize = 8;
/// The first row reaches the disk at once, and the rest at least this often, in media time.
const FLUSH_PERIOD: Duration = Duration::from_secs(2);

/// Analyses a video into a `writer` that has no frames yet, calling `progress` for each.
///
/// A video that fails midway keeps its rows, and gives a run that is not complete and says why.
pub(super) fn analyze_recording(
    recording: Recording,
    mut writer: RunWriter,
    analyzer: &Analyzer,
    start: Instant,
    mut progress: impl FnMut(&Properties, &FrameRecord),
) -> Result<Run> {
    let (properties, mut lost) = (recording.properties().clone(), 0);
    let (mut timings, first_index) = (MeasuringTimes::default(), recording.first_index());
    let (sender, receiver) = bounded(QUEUE);
    let outcome = std::thread::scope(|scope| {
        let writing = scope.spawn(|| write_all(receiver, &mut writer));
        let mut batch = Vec::with_capacity(BATCH);
        let measured = analyzer
            .measurer()
            .run(recording, &mut timings, |mut record, frame| {
                record.index += first_index;
                lost += frame.lost_before;
                progress(&properties, &record);
                batch.push(record);
                if batch.len() == BATCH {
                    sender.send(std::mem::replace(&mut batch, Vec::with_capacity(BATCH)))?;
                }
                Ok(())
            });
        // If the writer has gone, its own error says why.
        sender.send(batch).ok();
        drop(sender);
        writing
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            .and(measured)
    });
    writer.run.frames.lost = lost;
    let all = &mut writer.run.timings;
    (all.decode_wait, all.track, all.score) = (timings.decode_wait, timings.track, timings.score);
    all.total = start.elapsed().as_secs_f64();
    writer.finish(outcome)
}

fn write_all(batches: Receiver<Vec<FrameRecord>>, writer: &mut RunWriter) -> Result<()> {
    let mut flush_at = Duration::ZERO;
    for record in batches.into_iter().flatten() {
        let (time, had_rows) = (record.time, writer.run.frames.total > 0);
        writer.push(record)?;
        if time >= flush_at || !had_rows && writer.run.frames.total > 0 {
            flush_at = time + FLUSH_PERIOD;
            writer.flush()?;
        }
    }
    Ok(())
}
