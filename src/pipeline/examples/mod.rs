//! Turns a data set's pictures into features, by the same path as analysis.

mod cache;
mod observer;

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use cache::Cache;
use facstream_core::Settings;
use facstream_core::engine::Analyzer;
use facstream_core::features::Layout;
use facstream_train::data::{Dataset, FrameChoice, Sample};
use facstream_train::examples::{Coverage, Examples, Miss};
use indicatif::ProgressBar;
use itertools::Itertools;
use ndarray::Array2;
use observer::{Observer, Seen, Shot, continues};
use rayon::prelude::*;

/// Files are read about this many pictures at a time, which bounds the features held twice.
const PICTURES_AT_ONCE: usize = 30_000;

/// Finds and describes the largest face of each sample. Fails if none is usable.
pub fn extract(
    mut dataset: Dataset,
    layout: &Layout,
    cache: Option<&Path>,
    bar: &ProgressBar,
) -> Result<Examples> {
    let largest = Settings {
        largest: true,
        ..Settings::default()
    };
    let observer = Observer {
        analyzer: Analyzer::new(largest, crate::dlib::face_models())?,
        layout,
        may_be_sideways: dataset.may_be_sideways,
    };
    let cache = cache.map(|root| Cache::open(root, &observer)).transpose()?;
    let mut samples = std::mem::take(&mut dataset.samples);
    let mut coverage = Coverage {
        listed: samples.len(),
        ..Coverage::default()
    };
    bar.set_length(samples.len() as u64);
    // In this order a recording's frames are neighbours, and a manifest's order does not matter.
    let order = |sample: &Sample| {
        (
            sample.subject.clone(),
            sample.place().map(|(path, frame)| (path.to_owned(), frame)),
            Arc::clone(&sample.file),
        )
    };
    samples.sort_by_cached_key(order);
    let runs = samples
        .chunk_by(|one, next| one.subject == next.subject && continues(shot(one), shot(next)))
        .collect_vec();

    let read = |run: &&[Sample]| {
        let (shots, advanced) = (run.iter().map(shot).dedup().collect_vec(), Cell::new(0));
        let advance = || {
            advanced.set(advanced.get() + 1);
            bar.inc(1);
        };
        let look = || observer.look(&shots, &advance);
        let outcome = cache
            .as_ref()
            .map_or_else(|| Ok((look(), false)), |cache| cache.get_or(&shots, look));
        bar.inc(run.len().saturating_sub(advanced.get()) as u64);
        outcome
    };
    let mut features = Vec::with_capacity(samples.len() * layout.length());
    let at_once =
        (PICTURES_AT_ONCE * runs.len() / samples.len().max(1)).max(rayon::current_num_threads());
    for batch in runs.chunks(at_once) {
        let outcomes: Vec<_> = batch.par_iter().map(read).collect::<Result<_>>()?;
        for (run, (seen, was_cached)) in batch.iter().zip(outcomes) {
            coverage.cached += usize::from(was_cached) * run.len();
            let repeats = run.chunk_by(|one, next| shot(one) == shot(next)).zip(&seen);
            for (sample, seen) in
                repeats.flat_map(|(samples, seen)| samples.iter().zip(std::iter::repeat(seen)))
            {
                if let Some(row) = count(&mut coverage, sample, seen) {
                    features.extend_from_slice(row);
                    dataset.samples.push(sample.clone());
                }
            }
        }
    }
    coverage.failures.dedup();
    coverage.used = dataset.samples.len();
    if coverage.used == 0 {
        bail!(
            "no picture shows a usable face: {}",
            coverage
                .reasons()
                .iter()
                .chain(coverage.failures.first())
                .join("; ")
        );
    }
    let features = Array2::from_shape_vec((coverage.used, layout.length()), features)?;
    Ok(Examples {
        coverage,
        ..Examples::new(dataset, layout.clone(), features)
    })
}

/// Returns the features, or records why there are none.
fn count<'a>(coverage: &mut Coverage, sample: &Sample, seen: &'a Seen) -> Option<&'a [u8]> {
    let file = sample.file.display();
    let reason = match seen {
        Seen::Face(features) => return Some(features),
        Seen::NoFace => "no_face",
        Seen::Unreliable(reason) => reason.name(),
        Seen::PastTheEnd => "past_the_end",
        Seen::Unreadable(cause) => {
            coverage.failures.push(format!("{file}: {cause}"));
            "unreadable"
        }
    };
    let frame = if let FrameChoice::Frame(frame) = sample.moment {
        Some(frame)
    } else {
        None
    };
    coverage.missed.push(Miss {
        file: file.to_string(),
        frame,
        reason,
    });
    None
}

fn shot(sample: &Sample) -> Shot<'_> {
    (&sample.file, sample.moment)
}
