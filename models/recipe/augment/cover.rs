//! Puts a drawn hand or an object in front of a face.

use facstream_core::shape::{Shape, inner_landmarks};
use glam::Vec2;

use super::canvas::{self, Canvas, nearest_on_segment, ramp};
use super::clutter::Clutter;
use crate::rng::SeededRng;

/// A rounded rod: a finger joint, a palm or an arm.
struct Limb {
    from: Vec2,
    to: Vec2,
    radius: f32,
}

fn limb(from: Vec2, to: Vec2, radius: f32) -> Limb {
    Limb { from, to, radius }
}

/// Covers part of the face, and returns the share of its inner landmarks that are hidden.
pub fn cover(canvas: &mut Canvas, shape: &Shape, clutter: &Clutter, rng: &mut SeededRng) -> f32 {
    let unit = shape.eye_distance();
    let direction = if rng.happens(0.6) {
        Vec2::NEG_Y.rotate(Vec2::from_angle(rng.normal(1.1)))
    } else {
        rng.direction()
    };
    let centre = shape[*rng.pick(&[27, 30, 33, 37, 44, 51, 57, 57, 62, 62])]
        + rng.offset(0.3 * unit)
        - direction * rng.between(0.0, 0.9) * unit;
    let is_hand = rng.happens(0.75);
    let limbs = if is_hand {
        hand(centre, direction, unit * rng.between(0.9, 1.35), rng)
    } else {
        let end = centre - direction * unit * rng.between(0.3, 3.0);
        vec![limb(centre, end, unit * rng.between(0.3, 1.0))]
    };
    let cheek = shape[29].midpoint(shape[*rng.pick(&[3, 13])]);
    let skin = canvas
        .get((cheek.y as usize, cheek.x as usize))
        .map_or(128.0, |skin| skin.max(30.0))
        * rng.scale(0.75, 1.35);
    let texture = clutter.cut(canvas.nrows(), 1.0, rng);
    let texture_gain = if is_hand {
        rng.between(0.0, 0.15)
    } else {
        rng.between(0.1, 1.0)
    };
    let light = rng.offset(0.15);
    let roundness = rng.between(0.1, 0.75);
    let softness = rng.scale(0.012, 0.07) * unit;
    let (shadow, shadow_width) = (rng.between(0.0, 0.65), rng.between(0.05, 0.25) * unit);
    canvas::paint(canvas, |at, value| {
        if at.distance_squared(shape[30]) > (2.0 * unit).powi(2) {
            return;
        }
        let (outside, across) = nearest_limb(&limbs, at);
        let shade = 1.0 + light.dot(across) - roundness * across.length_squared().min(1.0).powi(2);
        let grey = skin * shade + texture_gain * (texture[[at.y as usize, at.x as usize]] - 128.0);
        *value *= 1.0 - shadow * ramp(shadow_width, 0.0, outside);
        *value += ramp(softness, -softness, outside) * (grey - *value);
    });
    inner_landmarks()
        .filter(|&landmark| nearest_limb(&limbs, shape[landmark]).0 < 0.0)
        .count() as f32
        / inner_landmarks().count() as f32
}

/// How far outside the nearest limb `at` lies, and where across that limb, in radii.
fn nearest_limb(limbs: &[Limb], at: Vec2) -> (f32, Vec2) {
    let measure = |limb: &Limb| {
        let away = nearest_on_segment(at, limb.from, limb.to).1;
        (away.length() - limb.radius, away / limb.radius)
    };
    limbs
        .iter()
        .map(measure)
        .min_by(|one, other| one.0.total_cmp(&other.0))
        .expect("a cover has limbs")
}

fn hand(knuckles: Vec2, direction: Vec2, size: f32, rng: &mut SeededRng) -> Vec<Limb> {
    let across = direction.perp() * size * *rng.pick(&[-1.0, 1.0]);
    let along = direction * size;
    let palm = limb(knuckles - 0.4 * along, knuckles - 0.9 * along, 0.58 * size);
    let arm = limb(knuckles - along, knuckles - 4.0 * along, 0.42 * size);
    let thumb_tip = knuckles - 0.2 * along + rng.between(0.6, 1.2) * across;
    let thumb = limb(palm.to + 0.4 * across, thumb_tip, 0.16 * size);
    let mut limbs = vec![palm, arm, thumb];
    let spread = rng.between(0.0, 1.0).powi(2) * 0.25;
    let (curl, bend) = (rng.between(0.3, 1.1), rng.normal(0.25));
    for (place, length) in [(-1.5, 0.95), (-0.5, 1.2), (0.5, 1.3), (1.5, 1.15)] {
        let root = knuckles + 0.28 * place * across - 0.1 * along;
        let bone = (along + spread * place * across) * length * curl / 2.0;
        let tip = root + bone + bone.rotate(Vec2::from_angle(bend + rng.normal(0.08)));
        limbs.push(limb(root, root + bone, 0.15 * size));
        limbs.push(limb(root + bone, tip, 0.135 * size));
    }
    limbs
}
