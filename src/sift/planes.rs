//! The orientation planes of a crop, pooled over cells.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use itertools::izip;
use ndarray::ArrayView2;

use super::DIRECTIONS;
use crate::simd::vectorised;

/// Pixels between the nodes at which the planes are kept.
pub const STEP: usize = 2;

const ANGLES: usize = 256;

type Histogram = [f32; DIRECTIONS];

/// How a unit gradient at each rounded angle is shared between the directions.
static SHARES: LazyLock<[Histogram; ANGLES]> = LazyLock::new(|| {
    std::array::from_fn(|angle| {
        std::array::from_fn(|direction| {
            let apart = (angle as f32 * DIRECTIONS as f32 / ANGLES as f32 - direction as f32).abs();
            (1.0 - apart.min(DIRECTIONS as f32 - apart)).max(0.0)
        })
    })
});

/// A gradient histogram for the cell around every node, and the buffers that build them.
#[derive(Default)]
pub struct Planes {
    cell: usize,
    size: [usize; 2],
    cells: Vec<Histogram>,
    nodes: Vec<Histogram>,
    magnitudes: Vec<f32>,
    angles: Vec<u8>,
    pooled_row: Vec<Histogram>,
}

impl Planes {
    /// The side of a crop that gives `nodes` nodes with cells `cell` pixels wide.
    pub fn crop_side(nodes: usize, cell: usize) -> usize {
        STEP * (nodes - 1) + 2 * cell + 1
    }

    /// Where the first node lies in the crop, on both axes.
    pub fn first_node(cell: usize) -> f32 {
        cell as f32 + 0.5
    }

    /// Builds the planes of a crop whose sides come from [`Self::crop_side`]. `cell` must be even.
    pub fn build(&mut self, crop: ArrayView2<f32>, cell: usize) {
        let (height, width) = crop.dim();
        let pixels = crop.to_slice().expect("crops are contiguous");
        let nodes = [width, height].map(|side| (side - 3) / STEP);
        self.cell = cell;
        self.size = nodes.map(|side| side + 2 - cell);
        let shares = &*SHARES;
        vectorised!({
            self.take_gradients(pixels, width);
            self.pool_nodes(shares, width, nodes);
            self.pool_cells(nodes[0]);
        });
    }

    /// The cell width in pixels.
    pub fn cell(&self) -> usize {
        self.cell
    }

    /// Nodes across and down.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// One row of histograms, each the mean gradient of its cell in grey levels per two pixels.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &[Histogram] {
        &self.cells[y * (self.size[0] + self.cell - 2)..][..self.size[0]]
    }

    /// Treats the crop as one long row, which spoils only border columns that are never read.
    #[inline(always)]
    fn take_gradients(&mut self, pixels: &[f32], width: usize) {
        let count = pixels.len() - 2 * width;
        self.magnitudes.resize(count, 0.0);
        self.angles.resize(count, 0);
        let from = |start: usize| &pixels[start..start + count];
        let around = izip!(from(0), from(2 * width), from(width - 1), from(width + 1));
        for (magnitude, angle, (up, down, left, right)) in
            izip!(&mut self.magnitudes, &mut self.angles, around)
        {
            let (x, y) = (right - left, down - up);
            *magnitude = (x * x + y * y).sqrt();
            *angle = rounded_angle(x, y);
        }
    }

    /// Pools with weights 1 2 1 each way. A wider triangle is a sum of these, so nothing is lost.
    #[inline(always)]
    fn pool_nodes(
        &mut self,
        shares: &[Histogram; ANGLES],
        width: usize,
        [across, down]: [usize; 2],
    ) {
        self.nodes.resize(across * down, [0.0; DIRECTIONS]);
        self.pooled_row.resize(across, [0.0; DIRECTIONS]);
        for y in 0..=STEP * down {
            let gradients = y * width + 1..y * width + 2 + STEP * across;
            pool_row(
                shares,
                &self.magnitudes[gradients.clone()],
                &self.angles[gradients],
                &mut self.pooled_row,
            );
            let pooled = self.pooled_row.as_flattened();
            let (before, rest) = self.nodes.split_at_mut(y / STEP * across);
            if y % STEP == 1 {
                add_scaled(rest.as_flattened_mut(), pooled, 2.0);
                continue;
            }
            if y > 0 {
                add_scaled(
                    before[(y / STEP - 1) * across..].as_flattened_mut(),
                    pooled,
                    1.0,
                );
            }
            if let Some(next) = rest.get_mut(..across) {
                next.copy_from_slice(&self.pooled_row);
            }
        }
    }

    #[inline(always)]
    fn pool_cells(&mut self, across: usize) {
        let half = self.cell / STEP;
        let gain = 1.0 / (self.cell * self.cell) as f32;
        blur(&self.nodes, across, half, gain, &mut self.cells);
        std::mem::swap(&mut self.nodes, &mut self.cells);
        blur(&self.nodes, 1, half, gain, &mut self.cells);
    }
}

#[inline(always)]
fn pool_row(
    shares: &[Histogram; ANGLES],
    magnitudes: &[f32],
    angles: &[u8],
    pooled: &mut [Histogram],
) {
    let mut left = scaled(&shares[usize::from(angles[0])], magnitudes[0]);
    for (node, magnitude, angle) in izip!(
        pooled,
        magnitudes[1..].as_chunks::<2>().0,
        angles[1..].as_chunks::<2>().0
    ) {
        let middle = scaled(&shares[usize::from(angle[0])], magnitude[0]);
        let right = scaled(&shares[usize::from(angle[1])], magnitude[1]);
        for direction in 0..DIRECTIONS {
            node[direction] =
                (left[direction] + middle[direction]) + (middle[direction] + right[direction]);
        }
        left = right;
    }
}

#[inline(always)]
fn scaled(histogram: &Histogram, factor: f32) -> Histogram {
    let mut out = *histogram;
    for value in &mut out {
        *value *= factor;
    }
    out
}

/// A triangle of `2 * half - 1` taps that lie `spacing` histograms apart.
#[inline(always)]
fn blur(source: &[Histogram], spacing: usize, half: usize, gain: f32, out: &mut Vec<Histogram>) {
    out.resize(source.len() - 2 * (half - 1) * spacing, [0.0; DIRECTIONS]);
    // Short runs stay in the first-level cache through all the taps.
    const RUN: usize = 256;
    for (run, out) in out.chunks_mut(RUN).enumerate() {
        let tap = |tap: usize| source[run * RUN + tap * spacing..].as_flattened();
        let out = out.as_flattened_mut();
        for (out, centre) in izip!(&mut *out, tap(half - 1)) {
            *out = centre * (gain * half as f32);
        }
        for outer in 0..half - 1 {
            let weight = gain * (outer + 1) as f32;
            for (out, before, after) in izip!(&mut *out, tap(outer), tap(2 * half - 2 - outer)) {
                *out += (before + after) * weight;
            }
        }
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value * factor;
    }
}

/// `atan2(y, x)` in 256ths of a turn, without branches. The fit is good to 0.3 degrees.
#[inline(always)]
fn rounded_angle(x: f32, y: f32) -> u8 {
    const UNIT: f32 = ANGLES as f32 / TAU;
    let (across, down) = (x.abs(), y.abs());
    let slope = (down - across) / (down + across + f32::MIN_POSITIVE);
    let in_quadrant = 32.0 + slope * (0.972_39 * UNIT - 0.191_95 * UNIT * slope * slope);
    let in_half = if x < 0.0 {
        128.0 - in_quadrant
    } else {
        in_quadrant
    };
    crate::simd::low_byte(in_half.copysign(y))
}
