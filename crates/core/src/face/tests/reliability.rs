use super::fakes::{Actor, actor, blank};
use crate::face::reliability::Reason::{self, *};
use crate::image::Frame;

fn reason(change: fn(&mut Actor), last: Option<Reason>) -> Option<Reason> {
    let mut face = actor(0.0, 320.0, 0..1);
    change(&mut face);
    Reason::against(&face.fit(0), &blank(0).picture(), last)
}

#[test]
fn each_fault_has_its_reason() {
    assert_eq!(reason(|_| {}, None), None);
    assert_eq!(reason(|it| it.on_face = -0.1, None), Some(LostFit));
    assert_eq!(reason(|it| it.centre.x = 20.0, None), Some(OutOfPicture));
    assert_eq!(reason(|it| it.width = 35.0, None), Some(TooSmall));
    assert_eq!(reason(|it| it.pose.yaw = -46.0, None), Some(TurnedAway));
    assert_eq!(reason(|it| it.pose.pitch = 41.0, None), Some(TurnedAway));
    assert_eq!(reason(|it| it.occluded = 1.1, None), Some(Covered));
    assert_eq!(
        reason(|it| (it.width, it.on_face) = (20.0, -1.0), None),
        Some(LostFit)
    );
}

#[test]
fn a_face_at_a_limit_keeps_its_last_verdict() {
    type Change = fn(&mut Actor);
    let at_limits: [(Change, Reason); 3] = [
        (|it| it.on_face = 1.0, LostFit),
        (|it| it.width = 37.0, TooSmall),
        (|it| it.pose.yaw = 43.0, TurnedAway),
    ];
    for (change, last) in at_limits {
        assert_eq!(
            [reason(change, None), reason(change, Some(last))],
            [None, Some(last)]
        );
        assert_eq!(reason(|_| {}, Some(last)), None);
    }
}
