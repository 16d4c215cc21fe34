use std::ops::Range;

use itertools::Itertools;
use proptest::prelude::*;

use super::fakes::{Actor, Blank, Script, actor, blank, blank_of_width};
use crate::face::scheduler::DetectionScheduler;
use crate::face::tracker::Tracker;
use crate::image::Frame;

/// Each track's frames, from the first to the last in which it holds, and their count.
fn tracks(actors: Vec<Actor>, frames: impl Iterator<Item = Blank>) -> Vec<(Range<usize>, usize)> {
    let script = Script(actors);
    let (mut tracker, mut tracked) = (
        Tracker::new(script.alone(), Some(DetectionScheduler::new(64.0))),
        Vec::new(),
    );
    for frame in frames {
        tracker.push(frame);
        while tracker.is_full() {
            tracked.extend(tracker.pop());
        }
    }
    tracker.search_rest();
    tracked.extend(std::iter::from_fn(|| tracker.pop()));
    let held = tracked.iter().enumerate().flat_map(|(index, tracked)| {
        tracked
            .observations
            .iter()
            .filter(|it| it.holds())
            .map(move |it| (it.track, index))
    });
    let by_track = held.into_group_map().into_iter().sorted();
    by_track
        .map(|(_, frames)| (frames[0]..frames[frames.len() - 1] + 1, frames.len()))
        .collect()
}

proptest! {
    #![proptest_config(crate::seeded(12))]

    #[test]
    fn a_face_is_reported_from_its_first_frame_to_its_last(first in 0u8..30, length in 12u8..30) {
        let frames = first..first + length;
        let expected = (usize::from(frames.start)..frames.end.into(), length.into());
        prop_assert_eq!(tracks(vec![actor(0.0, 200.0, frames)], (0..50 + length).map(blank)), [expected]);
    }
}

#[test]
fn a_short_loss_is_bridged_and_a_long_one_is_not() {
    let away_until = |back| {
        tracks(
            vec![actor(0.0, 200.0, 0..10), actor(0.0, 200.0, back..50)],
            (0..50).map(blank),
        )
    };
    assert_eq!(away_until(15), [(0..50, 45)]);
    assert_eq!(away_until(35), [(0..10, 10), (35..50, 15)]);
}

#[test]
fn no_track_crosses_a_cut() {
    let frames = (0..30).map(|number| blank_of_width(number, if number < 14 { 640 } else { 600 }));
    assert_eq!(
        tracks(vec![actor(0.0, 200.0, 0..30)], frames),
        [(0..14, 14), (14..30, 16)]
    );
}

#[test]
fn the_person_in_front_keeps_their_track_in_a_crossing() {
    let walker = Actor {
        step: [10.0, 0.0].into(),
        ..actor(90.0, 100.0, 0..45)
    };
    let found = tracks(vec![actor(0.0, 320.0, 0..45), walker], (0..45).map(blank));
    assert_eq!(
        found.iter().filter(|track| **track == (0..45, 45)).count(),
        1,
        "{found:?}"
    );
    assert!(found.len() == 3 && found[2].0.end == 45, "{found:?}");
}

#[test]
fn a_causal_tracker_asks_for_searches_and_takes_their_faces_in_the_next_frame() {
    let script = Script(vec![actor(0.0, 200.0, 0..9)]);
    let mut tracker = Tracker::new(script.alone(), None);
    tracker.push(blank(0));
    assert!(tracker.pop().unwrap().observations.is_empty());
    let request = tracker.take_request().unwrap();
    let found = DetectionScheduler::new(64.0).search(script.alone(), &blank(0).picture(), &request);
    tracker.offer([found.clone(), found].concat());
    tracker.push(blank(1));
    assert_eq!(tracker.pop().unwrap().observations.len(), 1);
    assert!(tracker.take_request().is_none());
}
