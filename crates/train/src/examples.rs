//! A data set as features: one row for each labelled picture that shows a usable face.

use std::collections::BTreeMap;

use facstream_core::facs::Label;
use facstream_core::features::{Layout, Patch};
use facstream_core::shape::inner_landmarks;
use itertools::Itertools;
use ndarray::Array2;
use serde::Serialize;

use crate::bayes::LabelTable;
use crate::data::{Dataset, Sample};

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
#[derive(Default, Serialize)]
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
#[derive(Serialize)]
pub struct Miss {
    pub file: String,
    pub frame: Option<u64>,
    pub reason: &'static str,
}

impl Coverage {
    /// A line for each reason, with its count and first pictures.
    pub fn reasons(&self) -> Vec<String> {
        let by_reason =
            BTreeMap::from_iter(self.missed.iter().into_group_map_by(|miss| miss.reason));
        let name = |miss: &&Miss| {
            miss.frame.map_or(miss.file.clone(), |frame| {
                format!("{} frame {frame}", miss.file)
            })
        };
        let line = |(reason, misses): (&str, Vec<&Miss>)| {
            let more = if misses.len() > 2 { ", ..." } else { "" };
            let first = misses.iter().take(2).map(name).join(", ");
            format!("{} {reason}: {first}{more}", misses.len())
        };
        by_reason.into_iter().map(line).collect()
    }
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
        (self.dataset.aus.iter()).position(|&au| Label::Au(au) == label)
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
