use std::time::Duration;

use super::fakes::{Actor, actor};
use crate::face::reidentifier::Reidentifier;
use crate::face::reliability::Reason;
use crate::face::track::Observation;

fn seen(track: u64, person: f32, x: f32) -> Observation {
    Observation {
        track,
        fit: actor(person, x, 0..1).fit(0),
        unreliable: None,
    }
}

/// The numbers in the last of these frames, each of which has a time in seconds.
fn last_numbers(frames: &[(f32, &[Observation])], passed_over: &[u64]) -> Vec<Option<(u32, bool)>> {
    let mut reidentifier = Reidentifier::default();
    let number = |(time, present): &(f32, &[Observation])| {
        reidentifier.number(present, passed_over, Duration::from_secs_f32(*time), |_| {
            [].iter()
        })
    };
    frames
        .iter()
        .map(number)
        .fold(Vec::new(), |_, numbers| numbers)
}

#[test]
fn a_track_keeps_its_number_and_a_person_gets_theirs_back() {
    let pair = [seen(0, 0.0, 100.0), seen(1, 90.0, 400.0)];
    let then = |later| last_numbers(&[(0.0, &pair), (10.0, &[later])], &[])[0];
    assert_eq!(then(seen(1, 90.0, 400.0)), Some((1, true)));
    assert_eq!(then(seen(2, 80.0, 100.0)), Some((1, false)));
    assert_eq!(then(seen(2, 180.0, 100.0)), Some((2, false)));
}

#[test]
fn doubt_between_two_people_gives_a_new_number() {
    let pair = [seen(0, 0.0, 100.0), seen(1, 40.0, 400.0)];
    assert_eq!(
        last_numbers(&[(0.0, &pair), (10.0, &[seen(2, 20.0, 250.0)])], &[]),
        [Some((2, false))]
    );
}

#[test]
fn nobody_gets_the_number_of_someone_in_view() {
    let (first, twin) = (seen(0, 0.0, 100.0), seen(1, 0.0, 400.0));
    let alone = [first.clone()];
    assert_eq!(
        last_numbers(&[(0.0, &alone), (1.0, &[first, twin.clone()])], &[])[1],
        Some((1, false))
    );
    assert_eq!(
        last_numbers(&[(0.0, &alone), (1.0, &[twin])], &[0]),
        [Some((1, false))]
    );
}

#[test]
fn the_same_seat_counts_only_soon_after() {
    let back_at = |time, x| {
        last_numbers(
            &[(0.0, &[seen(0, 0.0, 100.0)]), (time, &[seen(1, 56.0, x)])],
            &[],
        )[0]
        .unwrap()
        .0
    };
    assert_eq!(
        [
            back_at(1.0, 100.0),
            back_at(1.0, 400.0),
            back_at(9.0, 100.0)
        ],
        [0, 1, 1]
    );
}

#[test]
fn a_half_hidden_newcomer_waits_half_a_second_for_a_number() {
    let fit = Actor {
        occluded: 3.0,
        ..actor(90.0, 100.0, 0..1)
    }
    .fit(0);
    let (first, hidden) = (
        [seen(0, 0.0, 100.0)],
        [Observation {
            track: 1,
            fit,
            unreliable: Some(Reason::Covered),
        }],
    );
    let until = |time| last_numbers(&[(0.0, &first), (1.0, &hidden), (time, &hidden)], &[])[0];
    assert_eq!([until(1.4), until(1.6)], [None, Some((1, false))]);
}
