//! Analyses one video into one run folder.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, bounded};

use super::writing::write_tables;
use super::{Job, measure_video, neutral};
use crate::export::run::{self, Input, NeutralSource, Run, Timings};
use crate::export::scores::{self, ScoreReader, ScoreWriter};
use crate::measure::FrameRecord;
use crate::timeline::baseline::Baseline;
use crate::video::{Properties, Recording};

/// Records cross to the writing thread this many at a time, since each wake-up costs more than a row.
const BATCH: usize = 8;
const QUEUE: usize = 8;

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
    let baseline = match &job.settings.neutral {
        NeutralSource::Off => Baseline::Off,
        NeutralSource::File(path) => neutral::from_file(Path::new(path), job)?,
        NeutralSource::Auto | NeutralSource::Span(_) => Baseline::Estimated,
    };
    let mut run = Run {
        format: run::FORMAT,
        complete: false,
        error: None,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        model: job.model.checksum.clone(),
        settings: job.settings.clone(),
        input: Input {
            path: super::inputs::identity(input),
            bytes: input.metadata()?.len(),
            properties: properties.clone(),
        },
        frames: Default::default(),
        usable_share: 0.0,
        faces: Default::default(),
        events: Default::default(),
        timings: Timings {
            instruction_set: crate::simd::instruction_set().to_owned(),
            ..Timings::default()
        },
    };
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    run.write(folder)?;

    let mut timings = Timings::default();
    let (sender, receiver) = bounded(QUEUE);
    let (measured, written) = std::thread::scope(|scope| {
        let writer = scope.spawn(|| store_and_interpret(receiver, folder, job, baseline, &mut run));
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
        (
            measured,
            writer
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    });
    let Timings {
        decode_wait,
        track,
        score,
        ..
    } = timings;
    run.timings = Timings {
        total: start.elapsed().as_secs_f64(),
        decode_wait,
        track,
        score,
        ..run.timings
    };
    run.error = written
        .and(measured)
        .err()
        .map(|error| format!("{error:#}"));
    run.complete = run.error.is_none();
    run.write(folder)?;
    Ok(run)
}

fn store_and_interpret(
    batches: Receiver<Vec<FrameRecord>>,
    folder: &Path,
    job: &Job,
    baseline: Baseline,
    run: &mut Run,
) -> Result<()> {
    let (path, header) = (folder.join(scores::FILE), job.header());
    let unwritable = || format!("cannot write {}", path.display());
    let mut scores = ScoreWriter::create(&path, &header).with_context(unwritable)?;
    let mut stored = batches.into_iter().flatten().map(|record| {
        scores
            .write(&record)
            .with_context(unwritable)
            .map(|()| record)
    });
    let NeutralSource::Span(span) = job.settings.neutral else {
        write_tables(folder, &header, baseline, stored, run)?;
        return scores.flush().with_context(unwritable);
    };
    // The span may come late in the video, so all is measured before anything is interpreted.
    stored.try_for_each(|record| record.map(drop))?;
    scores.flush().with_context(unwritable)?;
    write_tables(
        folder,
        &header,
        neutral::from_span(&path, span)?,
        ScoreReader::open(&path)?,
        run,
    )
}
