//! Analyses one video into one run folder.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, bounded};

use super::{Basis, Job, RunWriter, measure_video, neutral};
use crate::export::run::{Input, NeutralSource, Run, Timings};
use crate::measure::FrameRecord;
use crate::video::{Properties, Recording};

/// Records cross to the writing thread this many at a time, since each wake-up costs more than a row.
const BATCH: usize = 8;
const QUEUE: usize = 8;
/// Rows reach the disk at least this often, in media time.
const FLUSH_PERIOD: Duration = Duration::from_secs(2);

/// Analyses `input` into `folder`, calling `progress` for each frame.
///
/// An input that cannot be opened is an error, and leaves nothing behind. One that fails midway
/// keeps its rows, and gives a run that is not complete and says why.
pub fn analyze_recording(
    input: &Path,
    folder: &Path,
    job: &Job,
    mut progress: impl FnMut(&Properties, &FrameRecord),
) -> Result<Run> {
    let _span = tracing::info_span!("recording", input = %input.display()).entered();
    let start = Instant::now();
    let recording = Recording::open(input, job.reading)?;
    let properties = recording.properties().clone();
    let described = Input {
        path: super::inputs::identity(input),
        bytes: input.metadata()?.len(),
        fingerprint: Some(String::new()),
        properties: properties.clone(),
    };
    let mut run = Run::new(job.model.checksum.clone(), job.settings.clone(), described);
    if let NeutralSource::File(path) = &job.settings.neutral {
        run.neutral_offsets = Some(neutral::from_file(Path::new(path), job)?);
    }
    let basis = Basis::new(job.header(), &job.settings)?;
    let mut writer = RunWriter::create(folder, run, &basis)?;

    let mut timings = Timings::default();
    let (sender, receiver) = bounded(QUEUE);
    let outcome = std::thread::scope(|scope| {
        let writing = scope.spawn(|| write_all(receiver, &mut writer));
        let mut batch = Vec::with_capacity(BATCH);
        let measured = measure_video(
            recording,
            &job.model.model,
            &job.settings.selection,
            &mut timings,
            |record, _| {
                progress(&properties, &record);
                batch.push(record);
                if batch.len() == BATCH {
                    sender.send(std::mem::replace(&mut batch, Vec::with_capacity(BATCH)))?;
                }
                Ok(())
            },
        );
        // If the writer has gone, its own error says why.
        sender.send(batch).ok();
        drop(sender);
        writing
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            .and(measured)
    });
    let all = &mut writer.run.timings;
    (all.decode_wait, all.track, all.score) = (timings.decode_wait, timings.track, timings.score);
    all.total = start.elapsed().as_secs_f64();
    writer.finish(outcome)
}

fn write_all(batches: Receiver<Vec<FrameRecord>>, writer: &mut RunWriter) -> Result<()> {
    let mut flush_at = Duration::ZERO;
    for record in batches.into_iter().flatten() {
        let time = record.time;
        writer.push(record)?;
        if time >= flush_at {
            flush_at = time + FLUSH_PERIOD;
            writer.flush()?;
        }
    }
    Ok(())
}
