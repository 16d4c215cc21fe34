//! Least squares on byte features.

use facstream::linear::Linear;
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatRef, Par, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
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
    MatRef::from_row_major_slice(
        values.as_slice().expect("rows are contiguous"),
        values.nrows(),
        values.ncols(),
    )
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
    damped
        .diagonal_mut()
        .column_vector_mut()
        .iter_mut()
        .for_each(|value| *value += extra);
    damped
}

/// A fitted map in floats.
pub struct Ridge {
    /// A row per output.
    pub weights: Array2<f32>,
    pub biases: Array1<f32>,
    feature_mean: Array1<f32>,
}

impl Ridge {
    /// Fits `targets`, with a penalty of `damping` times the features' mean variance.
    pub fn fit(features: ArrayView2<u8>, targets: ArrayView2<f32>, damping: f32) -> Self {
        let (feature_mean, target_mean) = (mean(features), mean(targets));
        let mut scatter = Mat::zeros(features.ncols(), features.ncols());
        let mut cross = Mat::zeros(features.ncols(), targets.ncols());
        for (index, block) in features.axis_chunks_iter(Axis(0), BLOCK).enumerate() {
            let block = block.mapv(f32::from) - &feature_mean;
            let wanted =
                &targets.slice(s![index * BLOCK..index * BLOCK + block.nrows(), ..]) - &target_mean;
            add_scatter(&mut scatter, &block, 1.0);
            matmul(
                &mut cross,
                Accum::Add,
                as_faer(&block).transpose(),
                as_faer(&wanted),
                1.0,
                Par::rayon(0),
            );
        }
        let solved = damped(&scatter, damping)
            .llt(Side::Lower)
            .expect("damping makes it positive")
            .solve(cross);
        let weights =
            Array2::from_shape_fn((targets.ncols(), features.ncols()), |(output, input)| {
                solved[(input, output)]
            });
        Self {
            biases: target_mean - weights.dot(&feature_mean),
            weights,
            feature_mean,
        }
    }

    pub fn quantised(&self) -> Linear {
        Linear::quantise(
            self.weights.view(),
            self.biases.view(),
            self.feature_mean.view(),
        )
    }
}
