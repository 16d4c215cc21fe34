use super::fakes::{Actor, Script, actor, blank};
use crate::face::reliability::Reason::{self, *};
use crate::face::track::Track;
use crate::image::Frame;

/// The track of the first actor in frames 1 to `last`.
fn followed(actors: Vec<Actor>, last: u8) -> Vec<Track> {
    let script = Script(actors);
    let mut track = Track::start(0, script.0[0].fit(0), &blank(0).picture(), blank(0).time());
    let follow = |frame: super::fakes::Blank| {
        track.follow(&script, &frame.picture(), frame.time());
        track.clone()
    };
    (1..=last).map(blank).map(follow).collect()
}

fn reasons(actors: Vec<Actor>, last: u8) -> Vec<Option<Reason>> {
    followed(actors, last)
        .iter()
        .map(|track| track.latest.unreliable)
        .collect()
}

#[test]
fn a_face_that_speeds_up_is_followed_by_its_velocity() {
    // The second step is beyond the fit's reach from the last place.
    let at = |x, frame| actor(0.0, x, frame..frame + 1);
    assert_eq!(
        reasons(vec![at(100.0, 0), at(140.0, 1), at(210.0, 2)], 2),
        [None, None]
    );
    assert_eq!(
        reasons(vec![at(100.0, 0), at(170.0, 1)], 1),
        [Some(LostFit)]
    );
}

#[test]
fn a_lost_fit_keeps_its_place_for_half_a_second() {
    let tracks = followed(vec![actor(0.0, 100.0, 0..1)], 13);
    assert_eq!(
        tracks[12].latest.fit.shape.bounds().centre().x.round(),
        100.0
    );
    assert!(!tracks[11].has_expired(blank(12).time()) && tracks[12].has_expired(blank(13).time()));
    let returning = vec![actor(0.0, 100.0, 0..1), actor(0.0, 100.0, 2..3)];
    assert_eq!(reasons(returning, 2), [Some(LostFit), None]);
}

#[test]
fn a_fit_that_lands_on_a_stranger_is_lost() {
    let then = |person| reasons(vec![actor(0.0, 100.0, 0..1), actor(person, 100.0, 1..2)], 1);
    assert_eq!([then(20.0), then(90.0)], [[None], [Some(LostFit)]]);
}

#[test]
fn a_covered_face_stays_so_until_it_is_surely_clear() {
    let actors = (0..)
        .zip([-5.0, 0.0, 3.0, 0.0, -3.0])
        .map(|(frame, occluded)| Actor {
            occluded,
            ..actor(0.0, 100.0, frame..frame + 1)
        });
    assert_eq!(
        reasons(actors.collect(), 4),
        [None, Some(Covered), Some(Covered), None]
    );
}

#[test]
fn a_face_may_change_behind_a_cover_if_it_does_so_smoothly() {
    let revealed = |behind: [f32; 2]| {
        let steps = [
            (0.0, -5.0),
            (behind[0], 3.0),
            (behind[1], 3.0),
            (72.0, -5.0),
        ];
        let actors = (0..).zip(steps).map(|(frame, (person, occluded))| Actor {
            occluded,
            ..actor(person, 100.0, frame..frame + 1)
        });
        reasons(actors.collect(), 3)[2]
    };
    assert_eq!(
        [revealed([25.0, 50.0]), revealed([0.0, 72.0])],
        [None, Some(LostFit)]
    );
}
