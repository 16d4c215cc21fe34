//! Grey pictures as floats, and what the recipe does to them.

use facstream_core::image::{Cropper, Picture};
use glam::{Affine2, FloatExt, UVec2, Vec2};
use image::GrayImage;
use ndarray::{Array2, Axis};

/// Rows of grey levels, 0 to 255.
pub type Canvas = Array2<f32>;

pub fn picture(image: &GrayImage) -> Picture<'_> {
    Picture::from_gray(image).expect("the recipe's pictures have sane sizes")
}

/// A square from `image`; `to_image` maps the square's coordinates to the image's.
pub fn cut(image: &GrayImage, to_image: Affine2, side: usize) -> Canvas {
    Cropper::default()
        .crop(&picture(image), to_image, [side; 2])
        .to_owned()
}

pub fn to_image(canvas: &Canvas) -> GrayImage {
    let pixels = canvas.iter().map(|&value| (value + 0.5) as u8).collect();
    GrayImage::from_raw(canvas.ncols() as u32, canvas.nrows() as u32, pixels)
        .expect("the sizes agree")
}

/// The bilinear value at a position in rows of `size`, with the edge repeated.
#[inline]
pub fn sample<T: Copy + Into<f32>>(values: &[T], size: UVec2, at: Vec2) -> f32 {
    let at = (at - 0.5).clamp(Vec2::ZERO, size.as_vec2() - 1.001);
    let corner = at.as_ivec2();
    let (share, index) = (
        at - corner.as_vec2(),
        (corner.y * size.x as i32 + corner.x) as usize,
    );
    let across = |index: usize| values[index].into().lerp(values[index + 1].into(), share.x);
    across(index).lerp(across(index + size.x as usize), share.y)
}

/// The grey of an image at a position.
#[inline]
pub fn grey(image: &GrayImage, at: Vec2) -> f32 {
    sample(image, image.dimensions().into(), at)
}

/// Like [`paint`], for the pixels within `radius` of the box between two points.
pub fn paint_near(
    canvas: &mut Canvas,
    points: [Vec2; 2],
    radius: f32,
    mut change: impl FnMut(Vec2, &mut f32),
) {
    let (low, high) = (
        points[0].min(points[1]) - radius,
        points[0].max(points[1]) + radius + 1.0,
    );
    let (low, high, width) = (
        low.max(Vec2::ZERO).as_ivec2(),
        high.as_ivec2(),
        canvas.ncols(),
    );
    let rows = canvas
        .as_slice_mut()
        .expect("canvases are contiguous")
        .chunks_exact_mut(width);
    for (y, row) in (low.y..high.y).zip(rows.skip(low.y as usize)) {
        for (x, value) in (low.x..high.x).zip(&mut row[width.min(low.x as usize)..]) {
            change(Vec2::new(x as f32, y as f32) + 0.5, value);
        }
    }
}

/// Calls `change` with the centre and value of each pixel.
pub fn paint(canvas: &mut Canvas, change: impl FnMut(Vec2, &mut f32)) {
    paint_near(
        canvas,
        [
            Vec2::ZERO,
            Vec2::new(canvas.ncols() as f32, canvas.nrows() as f32),
        ],
        0.0,
        change,
    );
}

/// A Gaussian blur, with the edge repeated.
pub fn blurred(canvas: &Canvas, sigma: Vec2) -> Canvas {
    let down = |canvas: &Canvas, sigma: f32| {
        let radius = (2.5 * sigma).ceil() as isize;
        let weight = |tap: isize| (-0.5 * (tap as f32 / sigma).powi(2)).exp();
        let total: f32 = (-radius..=radius).map(weight).sum();
        let mut out = Canvas::zeros(canvas.dim());
        for tap in -radius..=radius {
            let weight = weight(tap) / total;
            for (y, mut row) in out.axis_iter_mut(Axis(0)).enumerate() {
                row.scaled_add(
                    weight,
                    &canvas.row(y.saturating_add_signed(tap).min(canvas.nrows() - 1)),
                );
            }
        }
        out.t().as_standard_layout().into_owned()
    };
    down(&down(canvas, sigma.y), sigma.x)
}

/// 0 at `from`, 1 at `to`, and smooth in between.
#[inline]
pub fn ramp(from: f32, to: f32, value: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// How far along a segment its nearest point to `point` lies, 0 to 1, and the way from there to `point`.
#[inline]
pub fn nearest_on_segment(point: Vec2, from: Vec2, to: Vec2) -> (f32, Vec2) {
    let along =
        ((point - from).dot(to - from) / (to - from).length_squared().max(1e-9)).clamp(0.0, 1.0);
    (along, point - from.lerp(to, along))
}

/// Pictures side by side, `columns` to a row, each scaled to `side` pixels.
pub fn contact_sheet(images: &[GrayImage], columns: u32, side: u32) -> GrayImage {
    use image::imageops::{FilterType, replace, resize};
    let mut sheet = GrayImage::new(
        columns * side,
        (images.len() as u32).div_ceil(columns) * side,
    );
    for (index, image) in (0..).zip(images) {
        let [x, y] = [index % columns, index / columns].map(|place| i64::from(place * side));
        replace(
            &mut sheet,
            &resize(image, side, side, FilterType::Triangle),
            x,
            y,
        );
    }
    sheet
}
