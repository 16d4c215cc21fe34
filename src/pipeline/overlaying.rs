//! Makes `overlay.mp4` from a run's stored scores and its video.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_core::engine::{Finished, Interpreter};
use facstream_core::image::Frame;
use facstream_store::folder::Folder;
use facstream_store::merge::merge_people;
use facstream_store::replaying::replay;
use facstream_store::run::Run;
use facstream_store::scores::Header;
use facstream_store::tables::baseline_of;
use facstream_store::{Export, overlay, unwritable};

use crate::video::{Encoder, ReadOptions, Recording, Source};

/// The longest side of the overlay, in pixels.
const OVERLAY_SIDE: u32 = 1920;

/// The video that a run was made from, if it is still as it was.
pub(super) fn source_of(run: &Run) -> Result<Source> {
    let source = Source::find(
        &run.input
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

/// Writes the overlay of the run in `folder` into `to`. Its time zero is the first analysed frame.
pub(super) fn render_overlay(
    source: &Source,
    folder: &Path,
    to: &Folder,
    run: &Run,
    header: &Header,
    reading: ReadOptions,
) -> Result<()> {
    let (settings, name) = (&run.settings, Export::Overlay.files()[0]);
    let path = to.join(name);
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
        let mut interpreter =
            Interpreter::new(&header.spec, settings, baseline_of(run, folder, header)?)?
                .with_true_ends();
        let mut draw = |finished: Finished| {
            for found in finished.frames {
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
                    Some(&header.spec),
                    &settings.names,
                );
                encoder.push(
                    overlay::fitted(image, width, height),
                    [found.record.time, found.ends_at].map(|time| time.saturating_sub(zero)),
                )?;
            }
            anyhow::Ok(())
        };
        replay(folder, |mut record| {
            reading.check_stop()?;
            merge_people(&mut record, &settings.merged)?;
            draw(interpreter.push(record))
        })?;
        draw(interpreter.end())?;
        encoder.finish(settings.to.is_none())?;
        to.adopt(&partial, name)?;
        to.settle()
    };
    render()
        .inspect_err(|_| drop(fs::remove_file(&partial)))
        .with_context(|| unwritable(&path))
}
