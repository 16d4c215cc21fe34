//! The orientation planes of a crop, pooled over cells.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use itertools::izip;
use ndarray::ArrayView2;
use pulp::{Simd, WithSimd};

use super::DIRECTIONS;

/// Pixels between the nodes at which the planes are kept.
pub const STEP: usize = 2;

const ANGLES: usize = 256;

type Histogram = [f32; DIRECTIONS];

/// Histograms in the widest vector. Rows are padded to this, so that no loop has a remainder.
const WIDEST: usize = 2;
/// Rows of nodes whose gradients are taken at once.
const BAND: usize = 4;

/// How a unit gradient at each rounded angle is shared between the directions.
#[repr(align(64))]
struct Shares([Histogram; ANGLES]);

static SHARES: LazyLock<Shares> = LazyLock::new(|| {
    Shares(std::array::from_fn(|angle| {
        std::array::from_fn(|direction| {
            let apart = (angle as f32 * DIRECTIONS as f32 / ANGLES as f32 - direction as f32).abs();
            (1.0 - apart.min(DIRECTIONS as f32 - apart)).max(0.0)
        })
    }))
});

/// A gradient histogram for the cell around every node, and the buffers that build them.
#[derive(Default)]
pub struct Planes {
    cell: usize,
    size: [usize; 2],
    cells: Rows,
    /// The last row of pixels, pooled across, and the row of nodes that it closed.
    pooled: Rows,
    /// The last rows of nodes, blurred across, in a ring.
    blurred: Rows,
    magnitudes: Vec<f32>,
    angles: Vec<u8>,
}

/// Rows of histograms that start on cache lines.
#[derive(Default)]
struct Rows {
    values: Vec<f32>,
    start: usize,
    stride: usize,
}

impl Rows {
    fn reshape(&mut self, across: usize, down: usize) {
        const LINE: usize = 64;
        self.stride = across.next_multiple_of(WIDEST) * DIRECTIONS;
        let length = self.stride * down + LINE;
        self.values.resize(self.values.len().max(length), 0.0);
        self.start = self.values.as_ptr().align_offset(LINE);
    }

    #[inline(always)]
    fn row(&self, y: usize) -> &[f32] {
        &self.values[self.start + y * self.stride..][..self.stride]
    }

    #[inline(always)]
    fn rows_mut(&mut self, first: usize, count: usize) -> &mut [f32] {
        &mut self.values[self.start + first * self.stride..][..count * self.stride]
    }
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

    /// Builds the planes of a crop whose sides come from [`Self::crop_side`]. `cell` must be even, and at least 4.
    pub fn build(&mut self, crop: ArrayView2<f32>, cell: usize) {
        let (height, width) = crop.dim();
        let nodes = [width, height].map(|side| (side - 3) / STEP);
        self.cell = cell;
        self.size = nodes.map(|side| side + 2 - cell);
        self.cells.reshape(self.size[0], self.size[1]);
        self.pooled.reshape(nodes[0] + WIDEST, 2);
        self.blurred.reshape(self.size[0], cell - 1);
        pulp::Arch::new().dispatch(Building {
            planes: self,
            shares: &SHARES,
            pixels: crop.to_slice().expect("crops are contiguous"),
            width,
            nodes,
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
        &self.cells.row(y).as_chunks().0[..self.size[0]]
    }

    /// Treats the pixels as one long row, which spoils only border columns that are never read.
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

    /// Pools the row of pixels whose gradients `start` there with weights 1 2 1, and passes each sum to
    /// `take` with its place in the two pooled rows. A wider triangle is a sum of these, so nothing is lost.
    #[inline(always)]
    fn pool(
        &mut self,
        Shares(shares): &Shares,
        start: usize,
        across: usize,
        take: impl Fn(Histogram, &mut Histogram, &mut Histogram),
    ) {
        let vote = |magnitude: f32, angle: u8| scaled(&shares[usize::from(angle)], magnitude);
        let mut left = vote(self.magnitudes[start], self.angles[start]);
        let rest = start + 1..start + 1 + STEP * across;
        let magnitudes = self.magnitudes[rest.clone()].as_chunks::<STEP>().0;
        let angles = self.angles[rest].as_chunks::<STEP>().0;
        let both = self.pooled.rows_mut(0, 2).as_chunks_mut::<DIRECTIONS>().0;
        let (lasts, nodes) = both.split_at_mut(both.len() / 2);
        for (last, node, magnitude, angle) in izip!(lasts, nodes, magnitudes, angles) {
            let (middle, right) = (vote(magnitude[0], angle[0]), vote(magnitude[1], angle[1]));
            take(added(added(left, middle), added(middle, right)), last, node);
            left = right;
        }
    }
}

/// Builds the planes row by row, so that all but the result stays in the first-level cache.
struct Building<'a> {
    planes: &'a mut Planes,
    shares: &'a Shares,
    pixels: &'a [f32],
    width: usize,
    nodes: [usize; 2],
}

impl WithSimd for Building<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self {
            planes,
            shares,
            pixels,
            width,
            nodes: [across, down],
        } = self;
        let (half, taps) = (planes.cell / STEP, planes.cell - 1);
        let gain = 1.0 / (planes.cell * planes.cell) as f32;
        planes.take_gradients(&pixels[..3 * width], width);
        planes.pool(shares, 1, across, |sum, last, _| *last = sum);
        for y in 0..down {
            if y % BAND == 0 {
                let rows = STEP * y + 1..STEP * down.min(y + BAND) + 3;
                planes.take_gradients(&pixels[rows.start * width..rows.end * width], width);
            }
            let start = y % BAND * STEP * width + 1;
            planes.pool(shares, start, across, |sum, last, _| {
                *last = added(*last, added(sum, sum))
            });
            planes.pool(shares, start + width, across, |sum, last, node| {
                (*node, *last) = (added(*last, sum), sum);
            });
            let nodes = planes.pooled.row(1);
            let out = planes.blurred.rows_mut(y % taps, 1);
            blur(simd, |tap| &nodes[tap * DIRECTIONS..], half, gain, out);
            if let Some(top) = (y + 1).checked_sub(taps) {
                let (blurred, out) = (&planes.blurred, planes.cells.rows_mut(top, 1));
                blur(simd, |tap| blurred.row((top + tap) % taps), half, gain, out);
            }
        }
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

#[inline(always)]
fn added(mut sum: Histogram, other: Histogram) -> Histogram {
    for direction in 0..DIRECTIONS {
        sum[direction] += other[direction];
    }
    sum
}

/// A triangle over `2 * half - 1` rows, where `half` is at least 2.
#[inline(always)]
fn blur<'a, S: Simd>(
    simd: S,
    row: impl Fn(usize) -> &'a [f32],
    half: usize,
    gain: f32,
    out: &mut [f32],
) {
    let tap = |tap: usize| S::as_simd_f32s(row(tap)).0;
    let weight = |rank: usize| simd.splat_f32s(gain * rank as f32);
    let out = S::as_mut_simd_f32s(out).0;
    let (most, least) = (weight(half), weight(1));
    for (out, &centre, &first, &last) in izip!(&mut *out, tap(half - 1), tap(0), tap(2 * half - 2))
    {
        let outermost = simd.mul_f32s(simd.add_f32s(first, last), least);
        *out = simd.add_f32s(simd.mul_f32s(centre, most), outermost);
    }
    for inner in 1..half - 1 {
        let weight = weight(inner + 1);
        for (out, &before, &after) in izip!(&mut *out, tap(inner), tap(2 * half - 2 - inner)) {
            *out = simd.add_f32s(*out, simd.mul_f32s(simd.add_f32s(before, after), weight));
        }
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
