//! Fills triangles.

use glam::{IVec2, Vec2, Vec3};

/// Calls `pixel` with the column, row and barycentric weights of each pixel centre in a triangle.
pub fn fill(
    corners: [Vec2; 3],
    [width, height]: [usize; 2],
    mut pixel: impl FnMut(usize, usize, Vec3),
) {
    let [first, second, third] = corners;
    let area = (second - first).perp_dot(third - first);
    if area.abs() < 1e-6 {
        return;
    }
    let (low, high) = (
        first.min(second).min(third) + 0.5,
        first.max(second).max(third) + 0.5,
    );
    let (low, high) = (
        low.as_ivec2().max(IVec2::ZERO),
        high.as_ivec2().min(IVec2::new(width as i32, height as i32)),
    );
    let per_area = 1.0 / area;
    for y in low.y..high.y {
        for x in low.x..high.x {
            let at = Vec2::new(x as f32, y as f32) + 0.5;
            let (to_first, to_second, to_third) = (first - at, second - at, third - at);
            let weights = Vec3::new(
                to_second.perp_dot(to_third),
                to_third.perp_dot(to_first),
                to_first.perp_dot(to_second),
            ) * per_area;
            if weights.min_element() >= -1e-4 {
                pixel(x as usize, y as usize, weights);
            }
        }
    }
}

/// The blend of three values by barycentric weights.
pub fn blend<T: std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>>(
    [first, second, third]: [T; 3],
    weights: Vec3,
) -> T {
    first * weights.x + second * weights.y + third * weights.z
}
