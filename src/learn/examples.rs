//! A data set as features: one row for each labelled picture that shows a usable face.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use itertools::Itertools;
use ndarray::Array2;
use rayon::prelude::*;
use serde::Serialize;

use super::cache::Cache;
use super::data::{Dataset, Moment, Sample};
use super::sighting::{Observer, Seen, Shot, continues};
use crate::face::features::{Layout, Patch};
use crate::face::shape::inner_landmarks;
use crate::facs::Label;
use crate::network::LabelTable;

/// Files are read about this many pictures at a time, which bounds the features held twice.
const PICTURES_AT_ONCE: usize = 30_000;

/// The JPML paper's features, SIFT at 49 landmarks, at the face and cell size of `layout`.
pub fn paper_layout(layout: &Layout) -> Layout {
    Layout {
        patches: inner_landmarks().map(Patch::on).collect(),
        shape_gain: None,
        ..layout.clone()
    }
}

/// Labelled faces.
pub struct Examples {
    /// The samples that have features, one per row.
    pub dataset: Dataset,
    pub layout: Layout,
    pub features: Array2<u8>,
    /// Each row's subject, numbered from 0.
    pub subjects: Vec<usize>,
    pub coverage: Coverage,
}

/// How many of the labelled pictures could be used.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    pub listed: usize,
    pub used: usize,
    /// Pictures whose features came from the cache.
    pub cached: usize,
    pub missed: Vec<Miss>,
    /// A message for each file that could not be read.
    pub failures: Vec<String>,
}

/// A picture that was left out.
#[derive(Clone, Debug, Serialize)]
pub struct Miss {
    pub file: String,
    pub frame: Option<u64>,
    pub reason: &'static str,
}

impl Coverage {
    /// A line for each reason, with its count and first pictures.
    pub fn reasons(&self) -> Vec<String> {
        let by_reason: BTreeMap<_, Vec<&Miss>> = self
            .missed
            .iter()
            .into_group_map_by(|miss| miss.reason)
            .into_iter()
            .collect();
        let name = |miss: &&Miss| {
            miss.frame.map_or(miss.file.clone(), |frame| {
                format!("{} frame {frame}", miss.file)
            })
        };
        let line = |(reason, misses): (&str, Vec<&Miss>)| {
            let more = if misses.len() > 2 { ", ..." } else { "" };
            format!(
                "{} {reason}: {}{more}",
                misses.len(),
                misses.iter().take(2).map(name).join(", ")
            )
        };
        by_reason.into_iter().map(line).collect()
    }

    /// Returns the features, or records why there are none.
    fn count<'a>(&mut self, sample: &Sample, seen: &'a Seen) -> Option<&'a [u8]> {
        let file = sample.file.display();
        let reason = match seen {
            Seen::Face(features) => return Some(features),
            Seen::NoFace => "no_face",
            Seen::Unreliable(reason) => reason.name(),
            Seen::PastTheEnd => "past_the_end",
            Seen::Unreadable(cause) => {
                self.failures.push(format!("{file}: {cause}"));
                "unreadable"
            }
        };
        let frame = if let Moment::Frame(frame) = sample.moment {
            Some(frame)
        } else {
            None
        };
        self.missed.push(Miss {
            file: file.to_string(),
            frame,
            reason,
        });
        None
    }
}

fn shot(sample: &Sample) -> Shot<'_> {
    (&sample.file, sample.moment)
}

impl Examples {
    /// Wraps features that have one row for each sample.
    pub fn new(dataset: Dataset, layout: Layout, features: Array2<u8>) -> Self {
        assert_eq!(features.dim(), (dataset.samples.len(), layout.length()));
        let subjects = dataset.subject_numbers();
        let coverage = Coverage {
            listed: subjects.len(),
            used: subjects.len(),
            ..Coverage::default()
        };
        Self {
            dataset,
            layout,
            features,
            subjects,
            coverage,
        }
    }

    /// Finds and describes the largest face of each sample. Fails if none is usable.
    pub fn extract(
        mut dataset: Dataset,
        layout: &Layout,
        cache: Option<&Path>,
        bar: &ProgressBar,
    ) -> Result<Self> {
        let observer = Observer {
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
        let at_once = (PICTURES_AT_ONCE * runs.len() / samples.len().max(1))
            .max(rayon::current_num_threads());
        for batch in runs.chunks(at_once) {
            let outcomes: Vec<_> = batch.par_iter().map(read).collect::<Result<_>>()?;
            for (run, (seen, was_cached)) in batch.iter().zip(outcomes) {
                coverage.cached += usize::from(was_cached) * run.len();
                let repeats = run.chunk_by(|one, next| shot(one) == shot(next)).zip(&seen);
                for (sample, seen) in
                    repeats.flat_map(|(samples, seen)| samples.iter().zip(std::iter::repeat(seen)))
                {
                    if let Some(row) = coverage.count(sample, seen) {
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
        Ok(Self {
            coverage,
            ..Self::new(dataset, layout.clone(), features)
        })
    }

    /// The numbers of all rows.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.subjects.len()).collect()
    }

    /// The number of subjects among `rows`.
    pub fn subjects_in(&self, rows: &[usize]) -> usize {
        rows.iter().map(|&row| self.subjects[row]).unique().count()
    }

    /// The features of one row.
    pub fn row(&self, row: usize) -> &[u8] {
        self.features
            .row(row)
            .to_slice()
            .expect("rows are contiguous")
    }

    fn column(&self, label: Label) -> Option<usize> {
        self.dataset
            .aus
            .iter()
            .position(|&au| Label::Au(au) == label)
    }

    /// Whether each row shows the label, where that is known.
    pub fn truth(&self, label: Label) -> Vec<Option<bool>> {
        let column = self.column(label);
        let of_sample = |sample: &Sample| match label {
            Label::Au(_) => sample.codes[column?].presence(),
            Label::Expression(expression) => Some(sample.expression? == expression),
        };
        self.dataset.samples.iter().map(of_sample).collect()
    }

    /// The coded intensity of an AU that is present in a row.
    pub fn intensity(&self, label: Label, row: usize) -> Option<f32> {
        self.dataset.samples[row].codes[self.column(label)?].intensity()
    }

    /// The labels of `rows`, for those AUs that are kept.
    pub fn label_table(&self, rows: &[usize], kept: &[Label]) -> LabelTable {
        let columns = kept
            .iter()
            .filter_map(|&label| self.column(label))
            .collect_vec();
        let labels = |&row: &usize| {
            let mut labels = self.dataset.samples[row].labels();
            labels.aus = columns.iter().map(|&column| labels.aus[column]).collect();
            labels
        };
        LabelTable {
            aus: columns
                .iter()
                .map(|&column| self.dataset.aus[column])
                .collect(),
            rows: rows.iter().map(labels).collect(),
        }
    }
}
