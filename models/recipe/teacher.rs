//! Reads AU levels from the teacher's blendshapes and landmarks, and masks what it cannot see.

use facstream_core::facs::Expression;

use crate::acting::{Levels, level};
use crate::fairface::Photo;

/// Lip gaps in eye distances: closed, just parted, wide.
pub const LIP_GAP: [f32; 3] = [0.015, 0.05, 0.42];
const UNKNOWN: f32 = f32::NAN;

/// The blendshapes in use; two-sided ones are averaged.
struct Signals {
    brow_down: f32,
    inner_brow: f32,
    outer_brow: f32,
    blink: f32,
    squint: f32,
    wide: f32,
    jaw: f32,
    dimple: f32,
    frown: f32,
    press: f32,
    pucker: f32,
    roll: f32,
    shrug: f32,
    smile: f32,
    stretch: f32,
    upper_lip: f32,
    lip_gap: f32,
}

impl Signals {
    fn of(photo: &Photo) -> Self {
        let (shapes, shape) = (&photo.blendshapes, &photo.portrait.shape);
        let both = |left: usize| (shapes[left] + shapes[left + 1]) / 2.0;
        Self {
            brow_down: both(1),
            inner_brow: shapes[3],
            outer_brow: both(4),
            blink: both(9),
            squint: both(19),
            wide: both(21),
            jaw: shapes[25],
            dimple: both(28),
            frown: both(30),
            press: both(36),
            pucker: shapes[38],
            roll: both(40),
            shrug: shapes[42],
            smile: both(44),
            stretch: both(46),
            upper_lip: both(48),
            lip_gap: shape[62].distance(shape[66]) / shape.eye_distance()
                * photo.portrait.pose.yaw.to_radians().cos(),
        }
    }
}

/// Whether the face was seen to rest, and the teacher finds its lips closed and its eyes open.
pub fn is_resting(photo: &Photo) -> bool {
    let signals = Signals::of(photo);
    photo.seen.is_at_rest()
        && signals.lip_gap < 0.035
        && signals.jaw < 0.08
        && signals.smile < 0.1
        && signals.blink < 0.4
}

/// Whether the face is plain and frontal enough to be driven as a puppet.
pub fn is_blank(photo: &Photo) -> bool {
    let (signals, pose) = (Signals::of(photo), photo.portrait.pose);
    is_resting(photo)
        && signals.lip_gap < 0.03
        && signals.blink < 0.3
        && pose.yaw.abs() < 36.0
        && pose.pitch.abs() < 25.0
}

/// The one expression that the teacher can vouch for.
pub fn expression(photo: &Photo) -> Option<Expression> {
    (Signals::of(photo).smile > 0.4).then_some(Expression::Happy)
}

/// The subject's left less their right, in levels, for each of [`crate::acting::SIDED`].
pub fn asymmetry(photo: &Photo) -> f32 {
    // The teacher's two sides follow head pose more than the face, so it only vouches for rest.
    if is_blank(photo) { 0.0 } else { UNKNOWN }
}

pub fn levels(photo: &Photo) -> Levels {
    let signals = Signals::of(photo);
    let absent_if = |sure: bool| if sure { 0.0 } else { UNKNOWN };
    // These signals rise with any smile, so they count only without one.
    let unsmiling = |level: f32| if signals.smile < 0.3 { level } else { UNKNOWN };
    let lips_meet = signals.lip_gap < LIP_GAP[1];
    let mut levels = Levels::default();
    levels[1] = level(signals.inner_brow, [0.02, 0.4, 1.0]);
    levels[2] = level(signals.outer_brow, [0.05, 0.5, 1.1]);
    levels[4] = level(signals.brow_down, [0.01, 0.3, 0.95]);
    levels[5] = level(signals.wide.ln(), [-5.0, -3.1, -1.0]);
    levels[6] = match (signals.smile > 0.6, signals.squint) {
        (true, squint) => level(squint, [0.35, 0.52, 0.95]),
        (false, squint) => absent_if(squint < 0.55 && signals.smile < 0.3),
    };
    levels[7] = if signals.blink < 0.45 {
        level(signals.squint, [0.3, 0.62, 0.95])
    } else {
        UNKNOWN
    };
    levels[9] =
        absent_if(signals.brow_down < 0.15 || signals.upper_lip < 0.02 && signals.brow_down < 0.4);
    levels[10] = if signals.upper_lip < 0.02 {
        0.0
    } else {
        unsmiling(level(signals.upper_lip, [0.0, 0.08, 0.7]))
    };
    levels[12] = level(signals.smile.sqrt(), [0.0, 0.25, 1.05]);
    levels[14] = if signals.dimple < 0.02 {
        0.0
    } else {
        unsmiling(level(signals.dimple, [0.005, 0.08, 0.5]))
    };
    levels[15] = level(signals.frown.sqrt(), [0.03, 0.28, 0.8]);
    levels[17] = if lips_meet {
        unsmiling(level(signals.shrug, [0.02, 0.35, 1.0]))
    } else {
        // The teacher sees a raised chin only on closed lips, but a smile or a dropped jaw rules it out.
        absent_if(signals.smile > 0.4 || signals.jaw > 0.15)
    };
    levels[18] = absent_if(signals.pucker < 0.5);
    levels[20] = unsmiling(level(signals.stretch, [0.005, 0.12, 0.7]));
    levels[24] = if lips_meet {
        unsmiling(level(signals.press, [0.03, 0.22, 0.7]))
    } else {
        0.0
    };
    levels[25] = level(signals.lip_gap, LIP_GAP);
    levels[26] = level(signals.jaw, [0.005, 0.08, 0.65]);
    levels[27] = level(signals.jaw, [0.15, 0.45, 0.95]);
    levels[28] = if lips_meet && signals.roll > 0.45 {
        level(signals.roll, [0.1, 0.35, 0.95])
    } else {
        absent_if(signals.roll < 0.2 || !lips_meet)
    };
    levels[43] = level(signals.blink, [0.15, 0.48, 0.8]);
    levels
}
