//! The cheap first stage of face search.
//!
//! A window of 6 x 6 SIFT cells, each normalised by its neighbours, slides over a crop in which the
//! eyes would be 11 pixels apart. Three linear filters (turned left, frontal, turned right) pass
//! a few windows in a thousand to a small perceptron. The stage is built for recall; what it
//! proposes is aligned and checked before it counts as a face.

use std::cell::Cell;

use glam::{Affine2, Vec2};
use itertools::izip;
use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use crate::features::sift::{DIRECTIONS, Planes, STEP};
use crate::features::with_planes;
use crate::image::Picture;
use crate::linear::Mlp;
use crate::shape::Rect;
use crate::simd::{low_byte, vectorised};

/// Pixels per face unit in the scanned crop.
const RESOLUTION: f32 = 11.0;
const CELL: usize = 4;
const CELLS: usize = 6;
/// Nodes between neighbouring cells.
const SPACING: usize = CELL / STEP;
/// Nodes that a window takes beyond its first, with the border that normalising reads.
const SPAN: usize = (CELLS + 1) * SPACING;
/// Face units between neighbouring windows.
pub const STRIDE: f32 = STEP as f32 / RESOLUTION;
/// Features per window.
pub const WINDOW: usize = CELLS * CELLS * DIRECTIONS;
/// Linear filters.
pub const FILTERS: usize = 3;
/// Rows of windows that are filtered at once, and the most windows of a row in one vector.
const ROWS: usize = 2;
const LANES: usize = 32;
/// Windows per side of a tile, which keeps the buffers within the second-level cache.
const TILE: usize = 128;
/// Gradients below this, in grey levels per two pixels, are mostly noise.
const NOISE: f32 = 0.4;

/// A place that may hold a face.
#[derive(Clone, Copy, Debug)]
pub struct Proposal {
    /// Maps face units to the picture.
    pub placement: Affine2,
    /// Log odds.
    pub score: f32,
}

/// How many windows get through.
#[derive(Clone, Copy, Debug)]
pub enum Sieve {
    /// Few, for video, where a missed face gets more chances.
    Fine,
    Coarse,
}

/// The linear filters. They work in 16 bits that wrap around, so they are scaled to keep the distance
/// of a sum from its threshold within that range.
#[derive(Serialize, Deserialize)]
pub struct Filters {
    /// Per feature, its weight in each filter.
    pub weights: Vec<[i16; FILTERS]>,
    /// A window passes if any filter reaches its threshold. There is a set for each [`Sieve`].
    pub thresholds: [[i16; FILTERS]; 2],
}

/// The filters and the perceptron behind them.
#[derive(Serialize, Deserialize)]
pub struct FaceDetector {
    pub filters: Filters,
    pub judge: Mlp,
}

impl FaceDetector {
    /// Proposes faces centred in `region` that have the size and roll of `basis`, which maps face
    /// units to the picture.
    pub fn propose(
        &self,
        picture: &Picture,
        basis: Affine2,
        region: Rect,
        sieve: Sieve,
        out: &mut Vec<Proposal>,
    ) {
        let least = match sieve {
            Sieve::Fine => -2.0,
            Sieve::Coarse => -5.0,
        };
        self.filters
            .scan(picture, basis, region, sieve, |placement, window| {
                let score = self.judge.apply(window)[0];
                if score >= least {
                    out.push(Proposal { placement, score });
                }
            });
    }
}

impl Filters {
    /// Calls `passed` with the placement and features of each window that passes.
    pub fn scan(
        &self,
        picture: &Picture,
        basis: Affine2,
        region: Rect,
        sieve: Sieve,
        mut passed: impl FnMut(Affine2, &[u8; WINDOW]),
    ) {
        let to_face = basis.inverse();
        let bounds = Rect::around(
            region
                .corners()
                .map(|corner| to_face.transform_point2(corner) / STRIDE),
        );
        let first = bounds.min.floor();
        let [across, down] = (bounds.max.ceil() - first)
            .to_array()
            .map(|span| span as usize + 1);
        for (top, left) in itertools::iproduct!((0..down).step_by(TILE), (0..across).step_by(TILE))
        {
            let window_at = |x: usize, y: usize| {
                basis
                    * Affine2::from_translation(
                        (first + Vec2::new((left + x) as f32, (top + y) as f32)) * STRIDE,
                    )
            };
            let windows = [TILE.min(across - left), TILE.min(down - top)];
            let cells = Cells::under(picture, window_at(0, 0), windows);
            for (x, y) in pulp::Arch::new().dispatch(Filtering {
                weights: &self.weights,
                thresholds: self.thresholds[sieve as usize],
                cells: &cells,
                windows,
            }) {
                passed(window_at(x, y), &cells.window(x, y));
            }
        }
    }
}

/// Runs the filters over a tile, and gives the column and row of each window that passes.
/// The compiler does not keep these sums in registers by itself, so the vectors are spelled out.
struct Filtering<'a> {
    weights: &'a [[i16; FILTERS]],
    thresholds: [i16; FILTERS],
    cells: &'a Cells,
    windows: [usize; 2],
}

impl WithSimd for Filtering<'_> {
    type Output = Vec<(usize, usize)>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self {
            weights,
            thresholds,
            cells,
            windows: [across, down],
        } = self;
        // Spreading 32 bits over a vector is a plain load, and 16 bits is not.
        let twice = |weight: i16| u32::from(weight as u16) * 0x1_0001;
        let weights: Vec<[u32; FILTERS]> =
            weights.iter().map(|weights| weights.map(twice)).collect();
        let spread = |twice: u32| -> S::i16s { bytemuck::cast_slice(&[simd.splat_u32s(twice)])[0] };
        let (lanes, row) = (S::I16_LANES, DIRECTIONS * cells.run);
        let mut passed = Vec::new();
        for y in (0..down).step_by(ROWS) {
            for x in (0..across).step_by(lanes) {
                let values = &cells.values[cells.index(x, y)..];
                let mut margins =
                    [thresholds.map(|threshold| simd.splat_i16s(threshold.wrapping_neg())); ROWS];
                for (&offset, weights) in cells.offsets.iter().zip(&weights) {
                    for (below, margins) in margins.iter_mut().enumerate() {
                        let start = offset + below * row;
                        let values = S::as_simd_i16s(&values[start..start + lanes]).0[0];
                        for (margin, &weight) in margins.iter_mut().zip(weights) {
                            *margin = simd.add_i16s(*margin, simd.mul_i16s(values, spread(weight)));
                        }
                    }
                }
                let mut best = [simd.splat_i16s(0); ROWS];
                for (best, &[left, frontal, right]) in best.iter_mut().zip(&margins) {
                    *best = simd.max_i16s(simd.max_i16s(left, frontal), right);
                }
                for (y, best) in (y..down).zip(bytemuck::cast_slice::<_, i16>(&best).chunks(lanes))
                {
                    if best.iter().fold(-1, |signs, margin| signs & margin) >= 0 {
                        let passing = (x..across).zip(best).filter(|(_, margin)| **margin >= 0);
                        passed.extend(passing.map(|(x, _)| (x, y)));
                    }
                }
            }
        }
        passed
    }
}

/// The features of the one window at `placement`.
pub fn window(picture: &Picture, placement: Affine2) -> [u8; WINDOW] {
    Cells::under(picture, placement, [1, 1]).window(0, 0)
}

thread_local! {
    // The buffer of the last cells. Mapping a fresh one for each tile cost as much as filtering it.
    static SPARE: Cell<Vec<i16>> = const { Cell::new(Vec::new()) };
}

/// Normalised cells, 0 to 255: for each row of nodes, one run per direction.
struct Cells {
    values: Vec<i16>,
    run: usize,
    /// Where each of a window's features lies, from its first.
    offsets: [usize; WINDOW],
}

impl Drop for Cells {
    fn drop(&mut self) {
        SPARE.set(std::mem::take(&mut self.values));
    }
}

impl Cells {
    /// The cells of `windows` windows across and down, the first of which is at `placement`.
    fn under(picture: &Picture, placement: Affine2, windows: [usize; 2]) -> Self {
        let corner = Vec2::splat(-((SPAN * STEP / 2) as f32) - Planes::first_node(CELL));
        let to_picture = placement
            * Affine2::from_scale(Vec2::splat(1.0 / RESOLUTION))
            * Affine2::from_translation(corner);
        with_planes(
            picture,
            to_picture,
            windows.map(|count| count + SPAN),
            CELL,
            |planes| vectorised!(Self::normalised(planes)),
        )
    }

    #[inline(always)]
    fn normalised(planes: &Planes) -> Self {
        let [across, down] = planes.size();
        let (inner, run) = (across - 2 * SPACING, across + LANES);
        let mut values = SPARE.take();
        values.resize(values.len().max(down * DIRECTIONS * run), 0);
        // A ring of the rows that wait for their lower neighbours, a run per direction.
        let mut waiting = vec![0.0f32; (SPACING + 1) * DIRECTIONS * run];
        let slot = |y: usize| y % (SPACING + 1) * DIRECTIONS * run;
        let (mut energy, mut gains) = (vec![0.0f32; across], vec![0.0f32; inner]);
        // The energy of three neighbours in a row.
        let mut threes = vec![0.0f32; inner * down];
        for y in 0..down {
            let row = &mut waiting[slot(y)..][..DIRECTIONS * run];
            separate(planes.row(y), row, &mut energy);
            let beside = izip!(&energy, &energy[SPACING..], &energy[2 * SPACING..]);
            for (three, (left, middle, right)) in threes[y * inner..].iter_mut().zip(beside) {
                *three = left + middle + right;
            }
            let Some(top) = y.checked_sub(2 * SPACING) else {
                continue;
            };
            let [above, level, below] = [top, top + SPACING, y].map(|y| &threes[y * inner..]);
            for (gain, above, level, below) in izip!(&mut gains, above, level, below) {
                *gain = 255.0 * 255.0 / ((above + level + below) * (1.0 / 9.0) + NOISE);
            }
            let y = top + SPACING;
            let runs = values[y * DIRECTIONS * run..].chunks_exact_mut(run);
            for (out, run) in runs
                .zip(waiting[slot(y)..].chunks_exact(run))
                .take(DIRECTIONS)
            {
                for (out, value, gain) in izip!(&mut out[SPACING..], &run[SPACING..], &gains) {
                    let root = (value * gain).sqrt();
                    *out = low_byte(if root < 255.0 { root } else { 255.0 }).into();
                }
            }
        }
        let offsets = std::array::from_fn(|feature| {
            let (cell, direction) = (feature / DIRECTIONS, feature % DIRECTIONS);
            (cell / CELLS * SPACING * DIRECTIONS + direction) * run + cell % CELLS * SPACING
        });
        Self {
            values,
            run,
            offsets,
        }
    }

    #[inline(always)]
    fn index(&self, x: usize, y: usize) -> usize {
        (y + SPACING) * DIRECTIONS * self.run + x + SPACING
    }

    fn window(&self, x: usize, y: usize) -> [u8; WINDOW] {
        let values = &self.values[self.index(x, y)..];
        self.offsets.map(|offset| values[offset] as u8)
    }
}

/// Sorts a row of cells into a run per direction, and sums each cell.
#[inline(always)]
fn separate(cells: &[[f32; DIRECTIONS]], runs: &mut [f32], energy: &mut [f32]) {
    let mut runs = runs.chunks_exact_mut(runs.len() / DIRECTIONS);
    let runs: [&mut [f32]; DIRECTIONS] =
        std::array::from_fn(|_| &mut runs.next().expect("there is a run each")[..cells.len()]);
    let energy = &mut energy[..cells.len()];
    for (x, cell) in cells.iter().enumerate() {
        let mut sum = 0.0;
        for direction in 0..DIRECTIONS {
            runs[direction][x] = cell[direction];
            sum += cell[direction];
        }
        energy[x] = sum;
    }
}

#[cfg(test)]
mod tests {
    use image::{GrayImage, Luma};
    use itertools::{Itertools, iproduct};
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(16))]

        #[test]
        fn the_windows_that_pass_are_those_of_a_plain_sum(seed: u64, across in 1usize..70, down in 1usize..6) {
            let mut rng = rand_pcg::Pcg64::seed_from_u64(seed);
            let image = GrayImage::from_fn(200, 60, |_, _| Luma([rng.random()]));
            let placement = Affine2::from_scale_angle_translation(Vec2::splat(RESOLUTION), 0.0, Vec2::splat(20.0));
            let cells = Cells::under(&Picture::from_gray(&image).unwrap(), placement, [across, down]);
            let weights: Vec<[i16; FILTERS]> = (0..WINDOW).map(|_| [(); FILTERS].map(|()| rng.random_range(-9..20))).collect();
            let sums = |x, y| [0, 1, 2].map(|filter| {
                cells.window(x, y).iter().zip(&weights).map(|(&value, weights)| i32::from(value) * i32::from(weights[filter])).sum::<i32>()
            });
            // These sums are far beyond 16 bits, but their distances from the thresholds are not.
            let thresholds = sums(0, 0);
            let plain = iproduct!(0..across, 0..down).filter(|&(x, y)| izip!(sums(x, y), thresholds).any(|(sum, least)| sum >= least)).collect_vec();
            let filtering = || Filtering { weights: &weights, thresholds: thresholds.map(|least| least as i16), cells: &cells, windows: [across, down] };
            for passed in [pulp::Arch::new().dispatch(filtering()), pulp::Arch::Scalar.dispatch(filtering())] {
                prop_assert_eq!(&passed.into_iter().sorted().collect_vec(), &plain);
            }
        }
    }
}
