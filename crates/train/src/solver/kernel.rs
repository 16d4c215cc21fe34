//! The product of a tile of features with a thin matrix, where nearly all training time goes.
//!
//! The lanes of a vector hold outputs, so each sum runs in one order on every instruction set.

use pulp::Simd;

/// The features in a group, which sparsity keeps or drops together.
pub const GROUP: usize = facstream_core::features::sift::LENGTH;

/// The rows of a tile. A tile and its partners fit in the first-level cache.
pub(super) const TILE: usize = 32;

/// Thin matrices are padded to the lanes of the widest vector.
const PADDING: usize = 16;

/// Some rows of one group, centred.
#[repr(align(64))]
pub(super) struct Tile([[f32; GROUP]; TILE]);

/// A matrix with a column per output, stored by rows and aligned to cache lines.
pub(super) struct Thin {
    storage: Vec<f32>,
    range: std::ops::Range<usize>,
    pub stride: usize,
}

impl Thin {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let stride = columns.next_multiple_of(PADDING);
        let storage = vec![0.0f32; rows * stride + PADDING];
        let start = storage.as_ptr().align_offset(4 * PADDING);
        Self {
            storage,
            range: start..start + rows * stride,
            stride,
        }
    }

    pub fn values(&self) -> &[f32] {
        &self.storage[self.range.clone()]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.range.clone()]
    }
}

/// Multiplies rows of bytes, less their mean, with a thin matrix and adds the result to `sums`.
///
/// Plain, `thin` has a row per feature and `sums` a row per row of bytes. `TRANSPOSED`, it is the
/// other way round. The number of rows is a multiple of [`TILE`].
pub(super) struct Product<'a, const TRANSPOSED: bool> {
    pub rows: &'a [[u8; GROUP]],
    pub mean: &'a [f32; GROUP],
    pub thin: &'a [f32],
    pub sums: &'a mut [f32],
    pub stride: usize,
}

impl<const TRANSPOSED: bool> pulp::WithSimd for Product<'_, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut tile = Tile([[0.0; GROUP]; TILE]);
        let (thin, sums) = (
            S::as_simd_f32s(self.thin).0,
            S::as_mut_simd_f32s(self.sums).0,
        );
        let stride = self.stride / S::F32_LANES;
        for (index, rows) in self.rows.chunks_exact(TILE).enumerate() {
            for (values, bytes) in tile.0.iter_mut().zip(rows) {
                for feature in 0..GROUP {
                    values[feature] = f32::from(bytes[feature]) - self.mean[feature];
                }
            }
            let own = index * TILE * stride..(index + 1) * TILE * stride;
            let (thin, sums) = if TRANSPOSED {
                (&thin[own], &mut *sums)
            } else {
                (thin, &mut sums[own])
            };
            for column in (0..stride).step_by(2) {
                if column + 1 == stride {
                    block::<S, TRANSPOSED, 8, 1>(simd, &tile, thin, sums, stride, column);
                } else if S::REGISTER_COUNT >= 32 {
                    block::<S, TRANSPOSED, 8, 2>(simd, &tile, thin, sums, stride, column);
                } else {
                    block::<S, TRANSPOSED, 4, 2>(simd, &tile, thin, sums, stride, column);
                }
            }
        }
    }
}

/// Updates `WIDE` vector columns of `sums`, holding `HIGH` rows of them in registers at a time.
#[inline(always)]
fn block<S: Simd, const TRANSPOSED: bool, const HIGH: usize, const WIDE: usize>(
    simd: S,
    tile: &Tile,
    thin: &[S::f32s],
    sums: &mut [S::f32s],
    stride: usize,
    column: usize,
) {
    let (height, depth) = if TRANSPOSED {
        (GROUP, TILE)
    } else {
        (TILE, GROUP)
    };
    for top in (0..height / HIGH).map(|block| block * HIGH) {
        let mut held = [[simd.splat_f32s(0.0); WIDE]; HIGH];
        for (inner, factors) in (0..depth).zip(thin.chunks_exact(stride)) {
            let factors = &factors[column..column + WIDE];
            for (row, held) in held.iter_mut().enumerate() {
                let value = if TRANSPOSED {
                    tile.0[inner][top + row]
                } else {
                    tile.0[top + row][inner]
                };
                for (held, &factor) in held.iter_mut().zip(factors) {
                    *held = simd.mul_add_e_f32s(simd.splat_f32s(value), factor, *held);
                }
            }
        }
        for (row, held) in held.iter().enumerate() {
            let sums = &mut sums[(top + row) * stride + column..][..WIDE];
            for (sum, &held) in sums.iter_mut().zip(held) {
                *sum = simd.add_f32s(*sum, held);
            }
        }
    }
}
