//! The 68 landmarks of a face, in the usual Multi-PIE order.

use std::ops::{Deref, DerefMut};

use glam::{Affine2, Mat2, Vec2};
use serde::{Deserialize, Serialize};

/// Landmarks per face.
pub const LANDMARKS: usize = 68;

/// Temples, nose and eye corners. Expressions barely move them, so they fix the face's frame.
const ANCHORS: [usize; 14] = [0, 2, 14, 16, 27, 28, 29, 31, 33, 35, 36, 39, 42, 45];

/// The 49 landmarks of the JPML paper: all but the jaw and the inner lip corners.
pub fn inner_landmarks() -> impl Iterator<Item = usize> {
    (17..LANDMARKS).filter(|landmark| ![60, 64].contains(landmark))
}

/// The landmarks along each line of a drawn face: jaw, brows and nose, then eyes and lips, which close.
pub fn outlines() -> impl Iterator<Item = Vec<usize>> {
    let open = [0..17, 17..22, 22..27, 27..31, 31..36].map(Iterator::collect);
    let closed =
        [36..42, 42..48, 48..60, 60..68].map(|line| line.clone().chain([line.start]).collect());
    open.into_iter().chain(closed)
}

/// Landmark positions, in a picture's pixels or in face units.
///
/// Face units belong to a reference face: upright, with its eye centres one unit apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Vec2>", into = "Vec<Vec2>")]
pub struct Shape(pub [Vec2; LANDMARKS]);

impl Shape {
    /// The shape under an affine map.
    pub fn transformed(&self, map: Affine2) -> Self {
        Self(self.0.map(|point| map.transform_point2(point)))
    }

    /// The turn, scaling and shift that best lay this shape's anchors on those of `target`.
    pub fn similarity_to(&self, target: &Self) -> Affine2 {
        let centre = |shape: &Self| {
            ANCHORS.iter().map(|&anchor| shape[anchor]).sum::<Vec2>() / ANCHORS.len() as f32
        };
        let (from, to) = (centre(self), centre(target));
        let (mut turn, mut spread) = (Vec2::ZERO, 0.0);
        for anchor in ANCHORS {
            let (ours, theirs) = (self[anchor] - from, target[anchor] - to);
            turn += Vec2::new(ours.dot(theirs), ours.perp_dot(theirs));
            spread += ours.length_squared();
        }
        let matrix = Mat2::from_cols(turn / spread, turn.perp() / spread);
        Affine2::from_mat2_translation(matrix, to - matrix * from)
    }

    /// The distance between the eye centres.
    pub fn eye_distance(&self) -> f32 {
        ((self[36] + self[39]) / 2.0).distance((self[42] + self[45]) / 2.0)
    }

    /// The smallest upright box around the landmarks.
    pub fn bounds(&self) -> Rect {
        Rect::around(self.0)
    }
}

impl Deref for Shape {
    type Target = [Vec2; LANDMARKS];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Shape {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl TryFrom<Vec<Vec2>> for Shape {
    type Error = String;

    fn try_from(points: Vec<Vec2>) -> Result<Self, String> {
        points
            .try_into()
            .map(Self)
            .map_err(|points: Vec<_>| format!("{} landmarks, not {LANDMARKS}", points.len()))
    }
}

impl From<Shape> for Vec<Vec2> {
    fn from(shape: Shape) -> Self {
        shape.to_vec()
    }
}

/// An upright box.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub min: Vec2,
    pub max: Vec2,
}

impl Rect {
    /// The smallest box around the points.
    pub fn around(points: impl IntoIterator<Item = Vec2>) -> Self {
        let empty = Self {
            min: Vec2::INFINITY,
            max: Vec2::NEG_INFINITY,
        };
        points.into_iter().fold(empty, |rect, point| Self {
            min: rect.min.min(point),
            max: rect.max.max(point),
        })
    }

    /// The box from the origin to `size`.
    pub fn of_size(size: Vec2) -> Self {
        Self {
            min: Vec2::ZERO,
            max: size,
        }
    }

    pub fn size(&self) -> Vec2 {
        (self.max - self.min).max(Vec2::ZERO)
    }

    pub fn centre(&self) -> Vec2 {
        (self.min + self.max) / 2.0
    }

    pub fn area(&self) -> f32 {
        self.size().element_product()
    }

    pub fn corners(&self) -> [Vec2; 4] {
        [
            self.min,
            self.min.with_x(self.max.x),
            self.max,
            self.min.with_y(self.max.y),
        ]
    }

    pub fn contains(&self, point: Vec2) -> bool {
        point.cmpge(self.min).all() && point.cmple(self.max).all()
    }

    /// The box with a margin on every side.
    pub fn grown(&self, margin: f32) -> Self {
        Self {
            min: self.min - margin,
            max: self.max + margin,
        }
    }

    /// The part that both boxes cover; its area is zero if there is none.
    pub fn intersection(&self, other: &Self) -> Self {
        Self {
            min: self.min.max(other.min),
            max: self.max.min(other.max),
        }
    }

    /// The shared area over the area that either covers.
    pub fn overlap(&self, other: &Self) -> f32 {
        let shared = self.intersection(other).area();
        shared / (self.area() + other.area() - shared)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(32))]

        #[test]
        fn a_similarity_is_recovered_whatever_the_mouth_does(scale in 0.2f32..90.0, angle in -3.1f32..3.1) {
            let shape = Shape(std::array::from_fn(|index| Vec2::from_angle(index as f32) * (1.0 + index as f32 / 50.0)));
            let map = Affine2::from_scale_angle_translation(Vec2::splat(scale), angle, Vec2::new(31.0, -7.0));
            let mut moved = shape.transformed(map);
            moved[57] += 40.0;
            prop_assert!(shape.similarity_to(&moved).abs_diff_eq(map, 1e-3));
        }
    }

    #[test]
    fn the_paper_has_49_landmarks() {
        assert_eq!(inner_landmarks().count(), 49);
    }
}
