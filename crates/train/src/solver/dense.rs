//! Small vector operations that add up in one fixed order, whatever the threads or instructions.

use facstream_core::simd::vectorised;
use ndarray::NdFloat;

#[inline(always)]
pub(super) fn dot<T: NdFloat>(a: &[T], b: &[T]) -> T {
    const LANES: usize = 32;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [T::zero(); LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    for width in [16, 8, 4, 2, 1] {
        for lane in 0..width {
            sums[lane] += sums[lane + width];
        }
    }
    a_rest
        .iter()
        .zip(b_rest)
        .fold(sums[0], |sum, (&a, &b)| sum + a * b)
}

/// `sum += factor * values`.
#[inline(always)]
pub(super) fn add_scaled<T: NdFloat>(sum: &mut [T], factor: T, values: &[T]) {
    for (sum, &value) in sum.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// Replaces the lower triangle of a positive definite matrix, stored by rows, with its Cholesky factor.
pub(super) fn factorise(matrix: &mut [f64], size: usize) {
    vectorised!(for row in 0..size {
        let (above, current) = matrix.split_at_mut(row * size);
        for (column, earlier) in above.chunks(size).enumerate() {
            current[column] =
                (current[column] - dot(&current[..column], &earlier[..column])) / earlier[column];
        }
        // A pivot lost to rounding is put back at the size of the rounding.
        let pivot = current[row] - dot(&current[..row], &current[..row]);
        current[row] = pivot.max(1e-7 * current[row].abs()).sqrt();
    });
}

/// Solves `factor * factorᵀ * x = values` in place.
pub(super) fn solve(factor: &[f64], values: &mut [f64]) {
    let rows = || factor.chunks(values.len()).enumerate();
    let (forward, backward) = (rows(), rows().rev());
    for (at, row) in forward {
        values[at] = (values[at] - dot(&row[..at], &values[..at])) / row[at];
    }
    for (at, row) in backward {
        values[at] /= row[at];
        let solved = values[at];
        add_scaled(&mut values[..at], -solved, row);
    }
}
