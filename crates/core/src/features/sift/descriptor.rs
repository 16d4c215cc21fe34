//! Reads descriptors from the planes.

use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::{DIRECTIONS, LENGTH, Planes, STEP};
use crate::simd::{low_byte, vectorised};

const CELLS: usize = 4;
/// A Gaussian of two cell widths, at the cell centres.
const WINDOW: [f32; CELLS] = [0.754_84, 0.969_23, 0.969_23, 0.754_84];
const CLIP: f32 = 0.2;
const FULL_SCALE: f32 = 512.0;

/// How far from a descriptor's centre its outer cell centres lie, in pixels.
pub fn reach(cell: usize) -> f32 {
    1.5 * cell as f32
}

/// How descriptors are finished. The default is plain SIFT.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finish {
    /// A patch whose gradients are weaker than this share of the patches' mean fades out, so that
    /// smooth skin does not turn into loud noise.
    pub floor: f32,
    /// Takes each value's square root before the last normalising (RootSIFT), which lets faint
    /// edges count beside strong ones.
    pub root: bool,
}

/// Appends one descriptor to `out` for each centre, given in the crop's coordinates. Centres too
/// near the crop's edge are moved inwards.
pub fn describe(planes: &Planes, centres: &[Vec2], finish: Finish, out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + centres.len() * LENGTH, 0);
    let mut raw = Vec::with_capacity(centres.len());
    vectorised!({
        let mut total = 0.0;
        for &centre in centres {
            let cells = read_cells(planes, centre);
            let strength = length(&cells);
            total += strength;
            raw.push((cells, strength));
        }
        let faint = finish.floor * total / centres.len() as f32;
        for ((cells, strength), out) in raw.iter_mut().zip(out[start..].as_chunks_mut::<LENGTH>().0)
        {
            let cap = CLIP * *strength;
            for value in cells.iter_mut() {
                *value = if *value < cap { *value } else { cap };
            }
            if finish.root {
                for value in cells.iter_mut() {
                    *value = value.sqrt();
                }
            }
            let fade = *strength / (*strength * *strength + faint * faint + 1e-12).sqrt();
            let gain = FULL_SCALE * fade / (length(cells) + 1e-9);
            for (out, value) in out.iter_mut().zip(cells.iter()) {
                let value = value * gain;
                *out = low_byte(if value < 255.0 { value } else { 255.0 });
            }
        }
    });
}

#[inline(always)]
fn read_cells(planes: &Planes, centre: Vec2) -> [f32; LENGTH] {
    let spacing = planes.cell() / STEP;
    let span = (CELLS - 1) * spacing + 2;
    let first = (centre - reach(planes.cell()) - Planes::first_node(planes.cell())) / STEP as f32;
    let [across, down] = planes.size();
    let (left, top) = (
        (first.x as usize).min(across - span),
        (first.y as usize).min(down - span),
    );
    let share = (first - Vec2::new(left as f32, top as f32)).clamp(Vec2::ZERO, Vec2::ONE);
    let mut cells = [0.0; LENGTH];
    for (row, cells) in cells
        .as_chunks_mut::<{ CELLS * DIRECTIONS }>()
        .0
        .iter_mut()
        .enumerate()
    {
        let above = &planes.row(top + row * spacing)[left..left + span];
        let below = &planes.row(top + row * spacing + 1)[left..left + span];
        for (column, cell) in cells.as_chunks_mut::<DIRECTIONS>().0.iter_mut().enumerate() {
            let x = column * spacing;
            let (above, below) = ([above[x], above[x + 1]], [below[x], below[x + 1]]);
            let weight = WINDOW[row] * WINDOW[column];
            for (direction, value) in cell.iter_mut().enumerate() {
                let upper =
                    above[0][direction] + (above[1][direction] - above[0][direction]) * share.x;
                let lower =
                    below[0][direction] + (below[1][direction] - below[0][direction]) * share.x;
                *value = (upper + (lower - upper) * share.y) * weight;
            }
        }
    }
    cells
}

/// The Euclidean length, summed by halves so that it vectorises.
#[inline(always)]
fn length(values: &[f32; LENGTH]) -> f32 {
    let mut squares = [0.0; LENGTH / 2];
    let (low, high) = values.split_at(LENGTH / 2);
    for (sum, low, high) in itertools::izip!(&mut squares, low, high) {
        *sum = low * low + high * high;
    }
    // Otherwise the compiler merges all these loops, and falls back on scalars.
    let squares = std::hint::black_box(&mut squares);
    for width in [32, 16, 8, 4, 2, 1] {
        for lane in 0..width {
            squares[lane] += squares[lane + width];
        }
    }
    squares[0].sqrt()
}
