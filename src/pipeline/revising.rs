//! Interprets a run's stored scores again, for other settings or more exports.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use crossbeam_channel::bounded;
use itertools::Itertools;

use super::interpreting::{Basis, Interpretation};
use super::tables::{Tables, baseline_of};
use super::writing::{lock, remove_results};
use crate::export::run::Run;
use crate::export::scores::{self, ScoreReader};
use crate::export::summary::{self, Span};
use crate::export::{Export, baseline, events, frames, overlay, remove, unwritable};
use crate::face::tracker::Frame;
use crate::measure::FrameRecord;
use crate::video::{Encoder, ReadOptions, Recording, Source};

/// New files wait here until all are written, so that a failure leaves the old ones as they were.
const STAGING: &str = ".partial";
/// What every run has beside its scores.
const TABLES: [&str; 4] = [frames::FILE, events::FILE, summary::FILE, baseline::FILE];
/// Records cross from the reading thread this many at a time.
const BATCH: usize = 256;
/// The longest side of the overlay, in pixels.
const OVERLAY_SIDE: u32 = 1920;

/// What to make of a stored run.
pub struct Revision<'a> {
    pub from: &'a Path,
    /// It may be the same folder.
    pub to: &'a Path,
    pub exports: &'a BTreeSet<Export>,
    /// None keeps the spans that the run has.
    pub spans: Option<Vec<Span>>,
    /// Whether to replace every file. Otherwise only missing ones are written, so that an export
    /// that someone has corrected is safe.
    pub afresh: bool,
    pub reading: ReadOptions<'a>,
}

impl Revision<'_> {
    /// Brings the folder `to` in line with `run`, which is the run in `from` with any changes.
    pub fn apply(self, mut run: Run) -> Result<Run> {
        let path = self.from.join(scores::FILE);
        let header = ScoreReader::open(&path)
            .with_context(|| path.display().to_string())?
            .header;
        let basis = Basis::new(header, &run.settings)?;
        let _lock = lock(self.to)?;
        let earlier = Run::read(self.to).ok();
        let afresh = self.afresh || earlier.as_ref().is_none_or(|earlier| !earlier.complete);
        run.exports = earlier
            .iter()
            .flat_map(|earlier| &earlier.exports)
            .filter(|export| export.is_in(self.to))
            .chain(self.exports)
            .copied()
            .collect();
        run.spans = self.spans.clone().unwrap_or(run.spans);

        let has_new_spans = earlier
            .as_ref()
            .is_some_and(|earlier| earlier.spans != run.spans);
        let mut due = run.exports.clone();
        due.retain(|export| *export != Export::Overlay && (afresh || !export.is_in(self.to)));
        let by_span = (!run.spans.is_empty()).then_some(summary::FILE_BY_SPAN);
        let lacks_table = TABLES
            .into_iter()
            .chain(by_span)
            .any(|name| !self.to.join(name).exists());
        if afresh || has_new_spans || lacks_table || !due.is_empty() {
            let staging = self.to.join(STAGING);
            let written = self
                .stage(
                    &staging,
                    Run {
                        exports: due,
                        ..run.clone()
                    },
                    &basis,
                )
                .and_then(|staged| {
                    run = Run {
                        exports: run.exports.clone(),
                        ..staged
                    };
                    self.move_in(&staging, &run, afresh)
                });
            written.and(remove(&staging))?;
            run.write(self.to)?;
        } else if earlier.is_some_and(|earlier| {
            (&earlier.exports, &earlier.input.path) != (&run.exports, &run.input.path)
        }) {
            run.write(self.to)?;
        }
        if run.exports.contains(&Export::Overlay) && !Export::Overlay.is_in(self.to) {
            render_overlay(&source_of(&run)?, self.to, &run, &basis, self.reading)?;
        }
        Ok(run)
    }

    fn stage(&self, staging: &Path, mut run: Run, basis: &Basis) -> Result<Run> {
        remove(staging)?;
        fs::create_dir(staging).with_context(|| unwritable(self.to))?;
        if !self.to.canonicalize()?.eq(&self.from.canonicalize()?) {
            for name in [scores::FILE, baseline::CARRIED]
                .into_iter()
                .filter(|name| self.from.join(name).exists())
            {
                fs::copy(self.from.join(name), staging.join(name))
                    .with_context(|| unwritable(&self.to.join(name)))?;
            }
        }
        let stored = run.frames.total;
        run.reset_counts();
        let mut tables =
            Tables::create(staging, &run, basis, baseline_of(&run, self.from, basis)?)?;
        let (mut batch, mut unexported) = (Vec::new(), Vec::new());
        replay(self.from, self.reading, |record| {
            batch.push(record);
            if batch.len() == BATCH {
                tables.push_batch(std::mem::take(&mut batch), &mut unexported, &mut run)?;
            }
            Ok(())
        })?;
        // The empty batch exports what the last one left.
        for batch in [batch, Vec::new()] {
            tables.push_batch(batch, &mut unexported, &mut run)?;
        }
        tables.finish(&mut run, self.to)?;
        ensure!(
            !run.complete || run.frames.total == stored,
            "{} is damaged: it holds {} of {stored} frames",
            self.from.join(scores::FILE).display(),
            run.frames.total
        );
        Ok(run)
    }

    fn move_in(&self, staging: &Path, run: &Run, afresh: bool) -> Result<()> {
        if afresh {
            let keeps_carried = Run::read(self.from)?.settings.neutral == run.settings.neutral;
            // Until all are moved, the files are of two settings.
            Run {
                complete: false,
                ..run.clone()
            }
            .write(self.to)?;
            remove_results(self.to)?;
            if !keeps_carried {
                [self.to, staging]
                    .iter()
                    .try_for_each(|folder| remove(&folder.join(baseline::CARRIED)))?;
            }
        }
        remove(&self.to.join(summary::FILE_BY_SPAN))?;
        for entry in staging.read_dir()?.collect_vec() {
            let (staged, place) =
                entry.map(|entry| (entry.path(), self.to.join(entry.file_name())))?;
            if afresh || !place.exists() {
                fs::rename(staged, &place).with_context(|| unwritable(&place))?;
            }
        }
        Ok(())
    }
}

/// Passes each stored record of a run to `take`, while another thread reads ahead.
fn replay(
    folder: &Path,
    reading: ReadOptions,
    mut take: impl FnMut(FrameRecord) -> Result<()>,
) -> Result<()> {
    let path = folder.join(scores::FILE);
    let (mut reader, (sender, batches)) = (ScoreReader::open(&path)?, bounded(2));
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let next = || {
                Some(reader.by_ref().take(BATCH).collect_vec()).filter(|batch| !batch.is_empty())
            };
            std::iter::from_fn(next)
                .try_for_each(|batch| sender.send(batch))
                .ok();
        });
        batches.into_iter().flatten().try_for_each(|record| {
            reading.check_stop()?;
            take(record.with_context(|| path.display().to_string())?)
        })
    })
}

/// The video that a run was made from, if it is still as it was.
fn source_of(run: &Run) -> Result<Source> {
    let source = Source::find(
        run.input
            .file()
            .context("a live run keeps no video to draw an overlay on")?,
    );
    let needs = || format!("the overlay needs {}", run.input.path);
    ensure!(
        Some(source.fingerprint().with_context(needs)?.1) == run.input.fingerprint,
        "{}, which has changed",
        needs()
    );
    Ok(source)
}

/// Writes the overlay of the run in `folder`. Its time zero is the first analysed frame.
pub(super) fn render_overlay(
    source: &Source,
    folder: &Path,
    run: &Run,
    basis: &Basis,
    reading: ReadOptions,
) -> Result<()> {
    let (settings, path) = (&run.settings, folder.join(Export::Overlay.files()[0]));
    let partial = path.with_added_extension("partial");
    let render = || {
        let reading = ReadOptions {
            fps: settings.fps,
            ..reading
        };
        let mut frames = Recording::of(source, reading)?
            .between(settings.from, settings.to)?
            .peekable();
        let first = frames
            .peek()
            .and_then(|first| first.as_ref().ok())
            .context("the video has no frame")?;
        let (zero, (width, height)) = (first.time(), first.to_rgb(OVERLAY_SIDE)?.dimensions());
        let properties = &run.input.properties;
        let sound_zero =
            zero + std::time::Duration::try_from_secs_f64(properties.first_frame_time)?;
        let sound = properties.has_sound.then_some((&*source.path, sound_zero));
        let mut encoder = Encoder::create(&partial, [width, height], sound, reading.stall)?;
        let mut interpretation =
            Interpretation::new(&basis.meaning, settings, baseline_of(run, folder, basis)?)?;
        let mut draw_finished = |interpretation: &mut Interpretation| {
            while let Some((found, ends_at)) = interpretation.pop() {
                let is_due = |frame: &Result<_>| {
                    frame
                        .as_ref()
                        .map_or(true, |frame| Frame::time(frame) <= found.record.time)
                };
                // A damaged file may not give the same frames twice.
                let Some(frame) = std::iter::from_fn(|| frames.next_if(is_due))
                    .last()
                    .transpose()?
                else {
                    continue;
                };
                let mut image = frame.to_rgb(width.max(height))?;
                let scale = image.width() as f32 / frame.picture().size().x;
                overlay::draw(
                    &mut image,
                    scale,
                    &found.record.faces,
                    &found.readings,
                    Some(&basis.meaning),
                    &settings.names,
                );
                encoder.push(
                    overlay::fitted(image, width, height),
                    [found.record.time, ends_at].map(|time| time.saturating_sub(zero)),
                )?;
            }
            anyhow::Ok(())
        };
        replay(folder, reading, |record| {
            interpretation
                .push(record)
                .and_then(|()| draw_finished(&mut interpretation))
        })?;
        interpretation.end();
        draw_finished(&mut interpretation)?;
        encoder.finish(settings.to.is_none())?;
        anyhow::Ok(fs::rename(&partial, &path)?)
    };
    render()
        .inspect_err(|_| drop(remove(&partial)))
        .with_context(|| unwritable(&path))
}
