//! The training features with their preconditioner.

use anyhow::{Result, ensure};
use ndarray::ArrayView2;

use super::features::Features;
use super::kernel::GROUP;
use super::metric::Metric;

/// The preconditioner is estimated from at most about this many rows.
const SKETCH_ROWS: usize = 12_000;

/// Features prepared for any number of fits. It holds its own copy of the bytes.
pub struct Design {
    pub(super) features: Features,
    pub(super) metric: Metric,
}

impl Design {
    /// Prepares all rows.
    pub fn new(features: ArrayView2<u8>) -> Result<Self> {
        Self::of_rows(features, &(0..features.nrows()).collect::<Vec<_>>())
    }

    /// Prepares the given rows, in that order.
    pub fn of_rows(features: ArrayView2<u8>, rows: &[usize]) -> Result<Self> {
        let width = features.ncols();
        ensure!(
            width > 0 && width.is_multiple_of(GROUP),
            "{width} features are not groups of {GROUP}"
        );
        ensure!(!rows.is_empty(), "there are no faces to train on");
        ensure!(
            rows.iter().all(|&row| row < features.nrows()),
            "a row lies beyond the features"
        );
        let sketch: Vec<usize> = rows
            .iter()
            .copied()
            .step_by(rows.len().div_ceil(SKETCH_ROWS))
            .collect();
        let metric = Metric::estimate(&Features::gather(features, &sketch), rows.len());
        Ok(Self {
            features: Features::gather(features, rows),
            metric,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.features.rows
    }

    /// The number of features in a row.
    pub fn width(&self) -> usize {
        self.features.width()
    }

    /// The mean of each feature, in bytes.
    pub fn mean(&self) -> ndarray::Array1<f32> {
        self.features
            .groups
            .iter()
            .flat_map(|group| group.mean)
            .collect()
    }
}
