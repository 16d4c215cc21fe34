//! Turns AU levels into movements of the rig.

use glam::Vec3;

use super::rig::Rig;
use crate::acting::{AUS, Act, Levels, level};
use crate::rng::SeededRng;
use crate::teacher::LIP_GAP;

/// Per AU, the rig's shapes and the range of their weight at level 5. People differ within it.
const SHAPES: [(u8, &str, [f32; 2]); 29] = [
    (1, "browInnerUp", [1.4, 2.1]),
    (2, "browOuterUp", [0.9, 1.4]),
    (4, "browDown", [1.0, 1.7]),
    (5, "eyeWide", [0.9, 1.4]),
    (6, "cheekSquint", [0.6, 1.1]),
    (6, "cheekRaiser", [0.6, 1.1]),
    (7, "eyeSquint", [1.2, 1.8]),
    (7, "eyeBlink", [0.1, 0.25]),
    (9, "noseSneer", [1.0, 1.4]),
    (9, "mouthUpperUp", [-0.8, -0.2]),
    (9, "browDown", [0.0, 0.4]),
    (10, "mouthUpperUp", [0.5, 1.0]),
    (10, "mouthShrugUpper", [0.1, 0.6]),
    (12, "mouthSmile", [1.0, 1.4]),
    (14, "mouthDimple", [0.9, 1.4]),
    (14, "mouthPress", [0.0, 0.4]),
    (15, "mouthFrown", [1.0, 1.7]),
    (17, "mouthShrugLower", [0.8, 1.3]),
    (18, "mouthPucker", [1.0, 1.5]),
    (18, "mouthFunnel", [0.0, 0.15]),
    (20, "mouthStretch", [1.0, 1.5]),
    (24, "mouthPress", [1.0, 1.6]),
    (24, "mouthRollLower", [0.15, 0.4]),
    (24, "mouthRollUpper", [0.15, 0.4]),
    (25, "mouthLowerDown", [1.2, 2.4]),
    (25, "mouthShrugUpper", [0.1, 0.5]),
    (28, "mouthRollLower", [1.0, 1.3]),
    (28, "mouthRollUpper", [1.0, 1.3]),
    (43, "eyeBlink", [0.55, 0.6]),
];
/// Weights of `jawOpen` at rest, where AU26 and AU27 start, and at their strongest.
const JAW_DROP: [f32; 3] = [0.0, 0.08, 0.55];
const MOUTH_STRETCH: [f32; 3] = [0.15, 0.42, 0.95];
/// The rig's eye distance in centimetres.
const EYE_DISTANCE: f32 = 6.3;

/// One person's way of moving.
pub struct Muscles {
    gains: [f32; SHAPES.len()],
    /// The person's eye opening over the rig's, so that their lids just meet.
    lid_scale: f32,
}

/// The rig's state for an act.
pub struct Movement {
    pub offsets: Vec<Vec3>,
    /// The weight of `jawOpen`, and the gap between the lips in centimetres.
    pub jaw: f32,
    pub lip_gap: f32,
    /// What the face then shows, which is not always what was asked: a raised lip parts the lips.
    pub shown: Levels,
}

impl Muscles {
    pub fn new(lid_scale: f32, rng: &mut SeededRng) -> Self {
        Self {
            gains: SHAPES.map(|(_, _, [low, high])| rng.between(low, high)),
            lid_scale,
        }
    }

    pub fn perform(&self, rig: &Rig, act: &Act) -> Movement {
        let mut offsets = vec![Vec3::ZERO; rig.neutral.len()];
        let pull = |offsets: &mut [Vec3], shape: &str, weight: f32| {
            for &(vertex, offset) in rig
                .shapes
                .get(shape)
                .filter(|_| weight != 0.0)
                .into_iter()
                .flatten()
            {
                offsets[vertex] += weight * offset;
            }
        };
        let pull_sides = |offsets: &mut [Vec3], shape: &str, weight: &dyn Fn(f32) -> f32| {
            for (suffix, side) in [("_L", 1.0), ("_R", -1.0), ("", 0.0)] {
                pull(offsets, &format!("{shape}{suffix}"), weight(side));
            }
        };
        for (&(au, shape, _), gain) in SHAPES
            .iter()
            .zip(self.gains)
            .filter(|(shape, _)| act.levels[shape.0] > 0.0)
        {
            let scale = if [6, 7, 43].contains(&au) {
                self.lid_scale
            } else {
                1.0
            };
            // Lids are more than half shut where AU43 starts.
            let start = if au == 43 {
                0.47 * scale * act.levels[au].min(1.0)
            } else {
                0.0
            };
            pull_sides(&mut offsets, shape, &|side| {
                start + scale * gain * act.on_side(au, side) / 5.0
            });
        }
        let opening = |[_, start, most]: [f32; 3], level: f32| {
            if level < 1.0 {
                start * level
            } else {
                start + (most - start) * (level - 1.0) / 4.0
            }
        };
        let jaw = opening(JAW_DROP, act.levels[26]).max(opening(MOUTH_STRETCH, act.levels[27]));
        pull(&mut offsets, "jawOpen", jaw);
        // Parted lips in a smile bare the upper teeth.
        pull_sides(&mut offsets, "mouthShrugUpper", &|_| {
            0.5 * act.levels[12].min(2.0 * act.levels[25]) / 5.0
        });

        // The lower lip pushes the upper one, and does not pass through it.
        let gap = |offsets: &[Vec3]| offsets[rig.landmarks[62]].y - offsets[rig.landmarks[66]].y;
        let overlap = (-gap(&offsets)).max(0.0);
        pull(&mut offsets, "mouthShrugUpper", overlap / 0.53);
        let lip_gap = gap(&offsets).max(0.0);

        let mut shown = Levels(AUS.map(|au| act.levels[au] * (1.0 - act.lean[au].abs() / 3.0)));
        shown[25] = level(lip_gap / EYE_DISTANCE + LIP_GAP[0], LIP_GAP);
        (shown[26], shown[27]) = (level(jaw, JAW_DROP), level(jaw, MOUTH_STRETCH));
        // One AU makes the marks of another here, so that one cannot be called absent.
        for (strong, hidden) in [(9, 10), (9, 4), (6, 7), (43, 7), (28, 24)] {
            if act.levels[strong] > 1.0 && shown[hidden] < 1.0 {
                shown[hidden] = f32::NAN;
            }
        }
        Movement {
            offsets,
            jaw,
            lip_gap,
            shown,
        }
    }
}
