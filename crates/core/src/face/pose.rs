//! Head pose.

use glam::{EulerRot, Mat3};
use serde::{Deserialize, Serialize};

/// The head's rotation in degrees, with OpenFace's signs and order: R = Rx(pitch) Ry(yaw) Rz(roll),
/// with x right, y down and z away from the camera. It is relative to the line of sight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// Positive when the face turns to the picture's left, which is the subject's right.
    pub yaw: f32,
    /// Positive when the face looks down.
    pub pitch: f32,
    /// Positive when the head tilts clockwise in the picture.
    pub roll: f32,
}

impl Pose {
    /// The pose of a rotation matrix.
    #[doc(hidden)]
    pub fn of(rotation: Mat3) -> Self {
        let (pitch, yaw, roll) = rotation.to_euler(EulerRot::XYZ);
        Self {
            yaw: yaw.to_degrees(),
            pitch: pitch.to_degrees(),
            roll: roll.to_degrees(),
        }
    }

    /// The rotation matrix.
    #[doc(hidden)]
    pub fn rotation(&self) -> Mat3 {
        Mat3::from_euler(
            EulerRot::XYZ,
            self.pitch.to_radians(),
            self.yaw.to_radians(),
            self.roll.to_radians(),
        )
    }

    /// The pose after the whole picture is turned clockwise by `radians`.
    #[doc(hidden)]
    pub fn turned(&self, radians: f32) -> Self {
        Self::of(Mat3::from_rotation_z(radians) * self.rotation())
    }
}
