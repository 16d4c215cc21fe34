//! Draws the furrows and folds that AUs press into skin, which the rig's mesh is too coarse for.

use glam::Vec2;

use crate::acting::Act;
use crate::augment::canvas::{self, Canvas, nearest_on_segment};
use crate::rng::SeededRng;

/// The map covers this much of the rig, in centimetres, at this many pixels to the centimetre.
const CORNER: Vec2 = Vec2::new(-7.0, -8.0);
const SIZE: Vec2 = Vec2::new(14.0, 18.0);
const RESOLUTION: f32 = 10.0;
const SEGMENTS: usize = 6;

/// Per furrow: its AU, its start, middle and end on the left half of the resting rig, its half
/// width, and how much it darkens at level 5.
const FURROWS: [(u8, [[f32; 2]; 3], f32, f32); 36] = [
    (1, [[-0.8, 7.2], [0.8, 7.25], [2.8, 7.0]], 0.11, 0.25),
    (1, [[-0.8, 8.0], [0.9, 8.05], [3.0, 7.9]], 0.11, 0.27),
    (1, [[-0.8, 8.8], [0.9, 8.8], [2.8, 8.7]], 0.11, 0.2),
    (2, [[2.0, 7.1], [3.9, 7.2], [5.5, 6.2]], 0.11, 0.24),
    (2, [[1.8, 7.9], [3.9, 8.0], [5.5, 7.1]], 0.11, 0.24),
    (2, [[1.8, 8.7], [3.6, 8.8], [5.2, 8.1]], 0.11, 0.16),
    (4, [[0.7, 4.2], [0.6, 5.4], [0.85, 6.9]], 0.15, 0.45),
    (4, [[0.0, 4.7], [0.05, 5.7], [0.0, 6.9]], 0.12, 0.13),
    (4, [[1.2, 6.2], [2.0, 6.9], [3.1, 6.9]], 0.28, 0.16),
    (4, [[0.8, 3.9], [1.7, 4.35], [3.4, 4.5]], 0.35, 0.28),
    (4, [[-0.7, 4.0], [0.0, 4.1], [0.8, 3.95]], 0.11, 0.14),
    (6, [[4.6, 3.4], [5.3, 3.4], [6.1, 3.5]], 0.09, 0.34),
    (6, [[4.6, 3.1], [5.3, 2.8], [5.9, 2.3]], 0.09, 0.3),
    (6, [[4.3, 2.8], [4.9, 2.3], [5.3, 1.6]], 0.09, 0.2),
    (6, [[1.5, 2.7], [3.1, 1.9], [5.0, 2.5]], 0.17, 0.3),
    (7, [[1.7, 2.95], [3.2, 2.5], [4.7, 3.0]], 0.11, 0.27),
    (9, [[-0.8, 3.6], [0.0, 3.75], [1.0, 3.5]], 0.11, 0.33),
    (9, [[0.1, 2.4], [0.7, 2.9], [1.4, 3.2]], 0.1, 0.36),
    (9, [[0.4, 1.6], [1.0, 2.2], [1.8, 2.7]], 0.1, 0.33),
    (9, [[0.9, 1.2], [2.2, 0.1], [3.0, -1.9]], 0.22, 0.48),
    (9, [[1.4, 2.7], [2.5, 2.15], [4.0, 2.2]], 0.15, 0.27),
    (10, [[1.4, 0.5], [2.7, -0.8], [3.3, -3.2]], 0.22, 0.48),
    (12, [[1.7, 0.1], [2.9, -1.8], [3.1, -4.5]], 0.2, 0.42),
    (12, [[2.3, -3.4], [2.6, -3.45], [2.8, -3.3]], 0.2, 0.3),
    (14, [[2.75, -2.7], [3.05, -3.5], [2.8, -4.4]], 0.17, 0.42),
    (14, [[2.2, -3.5], [2.6, -3.5], [2.9, -3.5]], 0.2, 0.3),
    (15, [[2.3, -3.4], [2.9, -4.1], [3.1, -5.6]], 0.17, 0.38),
    (15, [[2.0, -0.4], [2.9, -2.0], [3.4, -3.8]], 0.22, 0.18),
    (17, [[-0.6, -4.85], [0.9, -5.0], [2.2, -5.9]], 0.2, 0.34),
    (17, [[0.3, -6.0], [0.5, -6.2], [0.9, -6.2]], 0.12, 0.22),
    (17, [[0.1, -6.8], [0.7, -6.7], [1.2, -6.8]], 0.12, 0.2),
    (18, [[0.7, -3.2], [0.9, -2.6], [1.2, -1.8]], 0.1, 0.18),
    (18, [[-0.5, -4.9], [0.9, -4.9], [2.2, -4.2]], 0.26, 0.22),
    (20, [[2.7, -1.8], [3.3, -3.6], [3.0, -5.5]], 0.2, 0.3),
    (24, [[-0.6, -5.2], [1.2, -5.1], [2.6, -4.4]], 0.3, 0.17),
    (28, [[-0.8, -5.7], [1.2, -5.6], [2.7, -4.6]], 0.33, 0.17),
];

struct Furrow {
    au: u8,
    side: f32,
    /// In the map's pixels.
    points: Vec<Vec2>,
    width: f32,
    depth: f32,
}

/// One person's furrows.
pub struct Furrows(Vec<Furrow>);

impl Furrows {
    pub fn new(rng: &mut SeededRng) -> Self {
        // Young skin hardly creases, so some people must be read by shape alone.
        let skin = rng.between(0.15, 1.35);
        let mut furrows = Vec::new();
        for (au, knots, width, depth) in FURROWS {
            let (shift, strength, width) = (
                rng.offset(0.13),
                rng.between(0.2, 1.5),
                width * rng.scale(0.75, 1.6),
            );
            for side in [-1.0, 1.0] {
                let [start, middle, end] = knots.map(|knot| {
                    (Vec2::from(knot) + shift + rng.offset(0.1)) * Vec2::new(side, 1.0)
                });
                let control = 2.0 * middle - start.midpoint(end);
                let point = |step| {
                    let along = step as f32 / SEGMENTS as f32;
                    to_map(
                        start
                            .lerp(control, along)
                            .lerp(control.lerp(end, along), along),
                    )
                };
                let depth = (depth * skin * strength * rng.between(0.75, 1.25)).min(0.7);
                furrows.push(Furrow {
                    au,
                    side,
                    points: (0..=SEGMENTS).map(point).collect(),
                    width: width * RESOLUTION,
                    depth,
                });
            }
        }
        Self(furrows)
    }

    /// The factor on the skin's brightness, as a function of a point of the resting rig.
    pub fn draw(&self, act: &Act) -> impl Fn(Vec2) -> f32 + use<> {
        let size = (SIZE * RESOLUTION).as_uvec2();
        let mut map = Canvas::ones((size.y as usize, size.x as usize));
        for furrow in self.0.iter().filter(|furrow| act.levels[furrow.au] > 0.0) {
            let depth = furrow.depth * act.on_side(furrow.au, furrow.side) / 5.0;
            let bounds = facstream_core::shape::Rect::around(furrow.points.iter().copied());
            canvas::paint_near(
                &mut map,
                [bounds.min, bounds.max],
                4.0 * furrow.width,
                |at, value| {
                    // The curves are gentle, so a pixel belongs to the segment that it lies beside.
                    let segment =
                        ((nearest_on_segment(at, furrow.points[0], furrow.points[SEGMENTS]).0
                            * SEGMENTS as f32) as usize)
                            .min(SEGMENTS - 1);
                    let (along, away) =
                        nearest_on_segment(at, furrow.points[segment], furrow.points[segment + 1]);
                    let along = (segment as f32 + along) / SEGMENTS as f32;
                    // Light from above darkens the upper wall of a fold and catches the ridge below it.
                    let bell = |offset: f32| {
                        1.0 / (1.0
                            + (away / furrow.width + offset * Vec2::Y).length_squared() / 3.0)
                            .powi(3)
                    };
                    *value *= 1.0
                        - depth
                            * (4.0 * along * (1.0 - along)).sqrt()
                            * (bell(0.0) - 0.35 * bell(1.8));
                },
            );
        }
        let (map, _) = map.into_raw_vec_and_offset();
        move |point| canvas::sample(&map, size, to_map(point))
    }
}

fn to_map(point: Vec2) -> Vec2 {
    (point - CORNER) * RESOLUTION
}
