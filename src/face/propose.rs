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

use super::features::with_planes;
use super::shape::Rect;
use crate::linear::Perceptron;
use crate::picture::Picture;
use crate::sift::{DIRECTIONS, Planes, STEP};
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
/// Vectors of windows that are filtered at once, and the most windows that this makes.
const VECTORS: usize = 2;
const LANES: usize = VECTORS * 16;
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

/// The linear filters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filters {
    /// Per feature, its weight in each filter.
    pub weights: Vec<[f32; FILTERS]>,
    /// A window passes if any filter reaches its threshold. There is a set for each [`Sieve`].
    pub thresholds: [[f32; FILTERS]; 2],
}

/// The filters and the perceptron behind them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposer {
    pub filters: Filters,
    pub judge: Perceptron,
}

impl Proposer {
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
    weights: &'a [[f32; FILTERS]],
    thresholds: [f32; FILTERS],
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
        let lanes = VECTORS * S::F32_LANES;
        let mut passed = Vec::new();
        for y in 0..down {
            for x in (0..across).step_by(lanes) {
                let values = &cells.values[cells.index(x, y)..];
                let mut sums = [[simd.splat_f32s(0.0); VECTORS]; FILTERS];
                for (&offset, weights) in cells.offsets.iter().zip(weights) {
                    let (values, _) = S::as_simd_f32s(&values[offset..offset + lanes]);
                    for (sums, &weight) in sums.iter_mut().zip(weights) {
                        for (sum, &values) in sums.iter_mut().zip(values) {
                            *sum =
                                simd.add_f32s(*sum, simd.mul_f32s(values, simd.splat_f32s(weight)));
                        }
                    }
                }
                let mut margins = [simd.splat_f32s(f32::MIN); VECTORS];
                for (sums, &threshold) in sums.iter().zip(&thresholds) {
                    for (margin, &sum) in margins.iter_mut().zip(sums) {
                        *margin =
                            simd.max_f32s(*margin, simd.sub_f32s(sum, simd.splat_f32s(threshold)));
                    }
                }
                if simd.reduce_max_f32s(
                    margins
                        .into_iter()
                        .fold(margins[0], |most, margin| simd.max_f32s(most, margin)),
                ) < 0.0
                {
                    continue;
                }
                for (x, &margin) in (x..across).zip(bytemuck::cast_slice::<_, f32>(&margins)) {
                    if margin >= 0.0 {
                        passed.push((x, y));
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
    static SPARE: Cell<Vec<f32>> = const { Cell::new(Vec::new()) };
}

/// Normalised cells, 0 to 255: for each row of nodes, one run per direction.
struct Cells {
    values: Vec<f32>,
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
        values.resize(values.len().max(down * DIRECTIONS * run), 0.0);
        let mut energy = vec![0.0f32; across * down];
        for (y, (row, energy)) in izip!(
            values.chunks_exact_mut(DIRECTIONS * run),
            energy.chunks_exact_mut(across)
        )
        .enumerate()
        {
            for (x, (cell, energy)) in planes.row(y).iter().zip(energy).enumerate() {
                // Summing in turn keeps this a plain loop; vectorised, it becomes slow gathers.
                for (direction, value) in cell.iter().enumerate() {
                    row[direction * run + x] = *value;
                    *energy += value;
                }
            }
        }
        let mut gains = vec![0.0f32; inner];
        for y in SPACING..down - SPACING {
            gains.fill(0.0);
            for neighbour in 0..9 {
                let start =
                    (y + neighbour / 3 * SPACING - SPACING) * across + neighbour % 3 * SPACING;
                for (sum, energy) in gains.iter_mut().zip(&energy[start..]) {
                    *sum += energy;
                }
            }
            for gain in &mut gains {
                *gain = 255.0 * 255.0 / (*gain / 9.0 + NOISE);
            }
            for run in values[y * DIRECTIONS * run..]
                .chunks_exact_mut(run)
                .take(DIRECTIONS)
            {
                for (value, gain) in run[SPACING..].iter_mut().zip(&gains) {
                    let root = (*value * gain).sqrt();
                    *value = if root < 255.0 { root } else { 255.0 };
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
        self.offsets.map(|offset| low_byte(values[offset]))
    }
}
