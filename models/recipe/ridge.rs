//! Least squares on byte features.

use facstream_core::linear::Linear;
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatRef, Par, Side};
use ndarray::{Array1, Array2, ArrayView2, Zip};
use rayon::prelude::*;

const BLOCK: usize = 2048;

/// One row per item, computed in parallel. `row` must always give the same length.
pub fn rows<T: Sync, V: Copy + Default + Send + Sync>(
    items: &[T],
    row: impl Fn(&T) -> Vec<V> + Sync,
) -> Array2<V> {
    let width = row(&items[0]).len();
    let mut values = vec![V::default(); items.len() * width];
    values
        .par_chunks_mut(width)
        .zip(items)
        .for_each(|(out, item)| out.copy_from_slice(&row(item)));
    Array2::from_shape_vec((items.len(), width), values).expect("the sizes agree")
}

pub fn mean<T: Copy + Into<f64>>(values: ArrayView2<T>) -> Array1<f32> {
    let mut sum = Array1::<f64>::zeros(values.ncols());
    for row in values.outer_iter() {
        sum.zip_mut_with(&row, |sum, &value| *sum += value.into());
    }
    sum.mapv(|sum| (sum / values.nrows() as f64) as f32)
}

pub fn as_faer(values: &Array2<f32>) -> MatRef<'_, f32> {
    let rows = values.as_slice().expect("rows are contiguous");
    MatRef::from_row_major_slice(rows, values.nrows(), values.ncols())
}

/// Adds `weight` times `rowsᵀ rows` to the lower triangle of `scatter`.
pub fn add_scatter(scatter: &mut Mat<f32>, rows: &Array2<f32>, weight: f32) {
    let (rows, full) = (as_faer(rows), BlockStructure::Rectangular);
    triangular::matmul(
        scatter,
        BlockStructure::TriangularLower,
        Accum::Add,
        rows.transpose(),
        full,
        rows,
        full,
        weight,
        Par::rayon(0),
    );
}

/// `scatter` with `share` of its mean diagonal added to the diagonal.
pub fn damped(scatter: &Mat<f32>, share: f32) -> Mat<f32> {
    let mut damped = scatter.clone();
    let extra = share * scatter.diagonal().column_vector().sum() / scatter.nrows() as f32;
    (0..scatter.nrows()).for_each(|at| damped[(at, at)] += extra);
    damped
}

/// The sums that a least-squares fit needs.
pub struct Moments {
    scatter: Mat<f32>,
    cross: Mat<f32>,
    feature_mean: Array1<f32>,
    target_mean: Array1<f32>,
}

/// A fitted map in floats.
pub struct Ridge {
    /// A row per output.
    pub weights: Array2<f32>,
    biases: Array1<f32>,
    feature_mean: Array1<f32>,
    /// The scatter of the targets that the fit explains.
    explained: Mat<f32>,
}

impl Moments {
    /// Each row counts as much as `weight` gives for its index.
    pub fn new(
        features: ArrayView2<u8>,
        targets: ArrayView2<f32>,
        weight: impl Fn(usize) -> f32 + Sync,
    ) -> Self {
        let mut feature_mean = Array1::zeros(features.ncols());
        let mut target_mean = Array1::zeros(targets.ncols());
        let total: f32 = (0..features.nrows()).map(&weight).sum();
        for row in 0..features.nrows() {
            let share = weight(row) / total;
            feature_mean.zip_mut_with(&features.row(row), |mean: &mut f32, &value| {
                *mean += share * f32::from(value)
            });
            target_mean.scaled_add(share, &targets.row(row));
        }
        let mut scatter = Mat::zeros(features.ncols(), features.ncols());
        let mut cross = Mat::zeros(features.ncols(), targets.ncols());
        for block in (0..features.nrows()).collect::<Vec<_>>().chunks(BLOCK) {
            let given = rows(block, |&row| {
                let scale = weight(row).sqrt();
                Zip::from(features.row(row))
                    .and(&feature_mean)
                    .map_collect(|&value, mean| scale * (f32::from(value) - mean))
                    .to_vec()
            });
            let wanted = rows(block, |&row| {
                ((&targets.row(row) - &target_mean) * weight(row).sqrt()).to_vec()
            });
            add_scatter(&mut scatter, &given, 1.0);
            let (given, wanted) = (as_faer(&given).transpose(), as_faer(&wanted));
            matmul(&mut cross, Accum::Add, given, wanted, 1.0, Par::rayon(0));
        }
        Self {
            scatter,
            cross,
            feature_mean,
            target_mean,
        }
    }

    /// The fit with a penalty of `damping` times the features' mean variance.
    pub fn solve(&self, damping: f32) -> Ridge {
        let solved = damped(&self.scatter, damping)
            .llt(Side::Lower)
            .expect("damping makes it positive")
            .solve(&self.cross);
        let weights = Array2::from_shape_fn((solved.ncols(), solved.nrows()), |(output, input)| {
            solved[(input, output)]
        });
        let biases = &self.target_mean - weights.dot(&self.feature_mean);
        Ridge {
            weights,
            biases,
            feature_mean: self.feature_mean.clone(),
            explained: solved.transpose() * &self.cross,
        }
    }
}

impl Ridge {
    pub fn fit(features: ArrayView2<u8>, targets: ArrayView2<f32>, damping: f32) -> Self {
        Moments::new(features, targets, |_| 1.0).solve(damping)
    }

    pub fn quantised(&self) -> Linear {
        let mean = self.feature_mean.view();
        Linear::quantise(self.weights.view(), self.biases.view(), mean)
    }

    /// The best fit of this `rank`: a row for each direction of the targets, and the map to their amounts.
    pub fn reduced(&self, rank: usize) -> (Array2<f32>, Linear) {
        let eigen = self
            .explained
            .self_adjoint_eigen(Side::Lower)
            .expect("it is symmetric");
        let outputs = self.biases.len();
        let modes = Array2::from_shape_fn((rank, outputs), |(mode, output)| {
            eigen.U()[(output, outputs - 1 - mode)]
        });
        let (weights, biases) = (modes.dot(&self.weights), modes.dot(&self.biases));
        let amounts = Linear::quantise(weights.view(), biases.view(), self.feature_mean.view());
        (modes, amounts)
    }
}
