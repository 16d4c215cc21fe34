//! What shows through the mesh's holes: teeth, tongue, and the eye that a raised lid bares.

use glam::Vec2;

use crate::augment::canvas::{nearest_on_segment, ramp};
use crate::rng::SeededRng;

/// One person's mouth, in rig coordinates.
pub struct Mouth {
    /// The height of the upper teeth's edge.
    bite: f32,
    tooth_width: f32,
    /// Brightness over the skin's.
    teeth: f32,
    lower_teeth: f32,
    tongue: f32,
    gaps: f32,
}

impl Mouth {
    pub fn new(rng: &mut SeededRng) -> Self {
        Self {
            bite: rng.between(-3.75, -3.2),
            tooth_width: rng.between(0.7, 0.9),
            teeth: rng.between(0.8, 1.5),
            lower_teeth: rng.between(0.3, 1.0),
            tongue: rng.between(0.15, 0.6),
            gaps: rng.between(0.1, 0.5),
        }
    }

    /// Brightness over the skin's at a point, with the jaw and lips this far open.
    pub fn shade(&self, at: Vec2, jaw: f32, lip_gap: f32) -> f32 {
        const DARK: f32 = 0.13;
        let edge = self.bite + 0.035 * at.x * at.x;
        let lower_edge = edge - 0.05 - 3.3 * jaw + 0.1 * jaw * at.x * at.x;
        // Teeth further round the arch look narrower and get less light.
        let row = |width: f32| {
            let place = (at.x.abs() + 0.07 * at.x.abs().powi(3)) / width;
            self.teeth
                * ramp(3.3, 0.6, at.x.abs())
                * (1.0 - self.gaps * ramp(0.16, 0.0, (place - place.round()).abs()))
        };
        let tongue = self.tongue
            * ramp(
                1.0,
                0.4,
                ((at - Vec2::new(0.0, lower_edge)) / Vec2::new(2.2, 0.3 + 2.0 * jaw)).length(),
            );
        let gum = 1.0 - 0.45 * ramp(0.85, 1.15, at.y - edge);
        let mut shade = DARK.max(tongue);
        shade += ramp(0.08, -0.08, at.y - lower_edge)
            * (self.lower_teeth * row(0.7 * self.tooth_width) - shade);
        shade += ramp(-0.08, 0.08, at.y - edge) * (gum * row(self.tooth_width) - shade);
        let seam = 0.3;
        seam + (shade.max(DARK) - seam) * ramp(0.05, 0.55, lip_gap)
    }
}

/// One eye, in the photo's pixels.
pub struct Eye {
    /// From corner to corner.
    pub upper_lid: [Vec2; 4],
    pub iris: Vec2,
    pub iris_radius: f32,
    pub iris_grey: f32,
    pub white_grey: f32,
}

impl Eye {
    /// The grey at a point where the photo has `seen`. What the lid hid there is made up.
    pub fn shade(&self, at: Vec2, seen: f32, raised: f32) -> f32 {
        let lid = self
            .upper_lid
            .windows(2)
            .map(|ends| nearest_on_segment(at, ends[0], ends[1]).1);
        let away = lid
            .min_by(|one, other| one.length_squared().total_cmp(&other.length_squared()))
            .expect("a lid has segments");
        let made_up = self.iris_grey
            + (self.white_grey - self.iris_grey)
                * ramp(0.8, 1.15, at.distance(self.iris) / self.iris_radius);
        seen + (made_up - seen)
            * ramp(0.55 * self.iris_radius, 0.15 * self.iris_radius, away.y)
            * ramp(0.0, 2.0, raised)
    }
}
