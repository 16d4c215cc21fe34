//! The training features: bytes, laid out for streaming, and centred and scaled as they are read.

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::kernel::{GROUP, Product, TILE, Thin};

/// The byte value that counts as 1. A SIFT descriptor has this length.
pub const UNIT: f64 = 512.0;

/// The rows of one parallel task, and of one sum in single precision.
const BATCH: usize = 512;

/// A centred matrix.
pub(super) struct Features {
    pub rows: usize,
    pub groups: Vec<Group>,
}

pub(super) struct Group {
    /// Padded to whole tiles.
    rows: Vec<[u8; GROUP]>,
    pub mean: [f32; GROUP],
}

impl Features {
    pub fn gather(features: ArrayView2<u8>, rows: &[usize]) -> Self {
        let gather = |group: usize| {
            let columns = features.slice(ndarray::s![.., group * GROUP..(group + 1) * GROUP]);
            let mut packed = vec![[0; GROUP]; rows.len().next_multiple_of(TILE)];
            let mut sums = [0u64; GROUP];
            for (packed, &row) in packed.iter_mut().zip(rows) {
                columns.row(row).assign_to(&mut packed[..]);
                sums.iter_mut()
                    .zip(packed)
                    .for_each(|(sum, byte)| *sum += u64::from(*byte));
            }
            Group {
                rows: packed,
                mean: sums.map(|sum| (sum as f64 / rows.len() as f64) as f32),
            }
        };
        let groups = (0..features.ncols() / GROUP)
            .into_par_iter()
            .map(gather)
            .collect();
        Self {
            rows: rows.len(),
            groups,
        }
    }

    pub fn width(&self) -> usize {
        self.groups.len() * GROUP
    }

    /// The scores of each vector of weights.
    pub fn times(&self, weights: &[&[f64]]) -> Vec<Vec<f32>> {
        let mut thin = Thin::zeros(self.width(), weights.len());
        let stride = thin.stride;
        for (feature, row) in thin.values_mut().chunks_mut(stride.max(1)).enumerate() {
            for (value, weights) in row.iter_mut().zip(weights) {
                *value = (weights[feature] / UNIT) as f32;
            }
        }
        let parts = self
            .groups
            .iter()
            .zip(thin.values().chunks((GROUP * stride).max(1)));
        let used: Vec<_> = parts
            .filter(|(_, thin)| thin.iter().any(|&weight| weight != 0.0))
            .collect();
        let batch = |first: usize| {
            let count = BATCH.min(self.rows - first);
            let padded = count.next_multiple_of(TILE);
            let mut sums = Thin::zeros(padded, weights.len());
            for &(group, thin) in &used {
                let (rows, mean) = (&group.rows[first..first + padded], &group.mean);
                pulp::Arch::new().dispatch(Product::<false> {
                    rows,
                    mean,
                    thin,
                    sums: sums.values_mut(),
                    stride,
                });
            }
            let column = |output| {
                sums.values()[output..]
                    .iter()
                    .step_by(stride)
                    .take(count)
                    .copied()
                    .collect()
            };
            (0..weights.len()).map(column).collect::<Vec<Vec<f32>>>()
        };
        let batches: Vec<_> = (0..self.rows)
            .into_par_iter()
            .step_by(BATCH)
            .map(batch)
            .collect();
        let joined = |output: usize| {
            batches
                .iter()
                .map(|batch: &Vec<Vec<f32>>| &batch[output][..])
                .collect::<Vec<_>>()
                .concat()
        };
        (0..weights.len()).map(joined).collect()
    }

    /// For each vector with a value per row, the sum of the rows weighted by it.
    pub fn transposed_times(&self, columns: &[Vec<f32>]) -> Vec<Vec<f64>> {
        if columns.is_empty() {
            return Vec::new();
        }
        let mut thin = Thin::zeros(self.rows.next_multiple_of(TILE), columns.len());
        let stride = thin.stride;
        thin.values_mut()
            .par_chunks_mut(stride)
            .take(self.rows)
            .enumerate()
            .for_each(|(row, values)| {
                values
                    .iter_mut()
                    .zip(columns)
                    .for_each(|(value, column)| *value = column[row]);
            });
        let of_group = |group: &Group| {
            let mut totals = vec![0.0; GROUP * stride];
            let mut sums = Thin::zeros(GROUP, columns.len());
            for (rows, thin) in group
                .rows
                .chunks(BATCH)
                .zip(thin.values().chunks(BATCH * stride))
            {
                let mean = &group.mean;
                pulp::Arch::new().dispatch(Product::<true> {
                    rows,
                    mean,
                    thin,
                    sums: sums.values_mut(),
                    stride,
                });
                for (total, sum) in totals.iter_mut().zip(sums.values_mut()) {
                    *total += f64::from(std::mem::take(sum));
                }
            }
            totals
        };
        let groups: Vec<Vec<f64>> = self.groups.par_iter().map(of_group).collect();
        let column = |output: usize| {
            let totals = groups
                .iter()
                .flat_map(|totals| totals[output..].iter().step_by(stride));
            totals.map(|total| total / UNIT).collect()
        };
        (0..columns.len()).map(column).collect()
    }
}
