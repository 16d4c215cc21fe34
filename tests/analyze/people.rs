//! One number per person, on mosaics of four talkers who share a studio and a background.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::*;

const RATE: f64 = 25.0;
const SECONDS: f64 = 9.0;
/// Each talker's tile, and where the face lies in it.
const TILE: [f64; 2] = [180.0, 230.0];

/// A talker's stretch on screen, moving evenly from one corner position to another.
struct Part {
    talker: usize,
    times: [f64; 2],
    from: [f64; 2],
    to: [f64; 2],
}

impl Part {
    fn distance(&self, row: &Row) -> f64 {
        let ([start, end], time) = (self.times, number(row, "time"));
        let centre = |axis: usize| {
            self.from[axis]
                + (self.to[axis] - self.from[axis]) * (time - start) / (end - start)
                + TILE[axis] / 2.0
        };
        let (x, y) = (
            number(row, "x") + number(row, "width") / 2.0,
            number(row, "y") + number(row, "height") / 2.0,
        );
        if (start..end).contains(&(time + 0.001)) {
            (x - centre(0)).hypot(y - centre(1))
        } else {
            f64::INFINITY
        }
    }
}

/// The talkers behind each number, and the share of all appearances that got a usable row.
fn film(parts: &[Part]) -> (BTreeMap<String, BTreeSet<usize>>, f64) {
    let folder = tempfile::tempdir().unwrap();
    let video = folder.path().join("mosaic.mp4");
    let mut graph = format!("color=0x3090c0:900x400:{RATE}:{SECONDS}[on0]");
    for (
        index,
        Part {
            times: [start, end],
            from,
            to,
            ..
        },
    ) in parts.iter().enumerate()
    {
        let [x, y] = [0, 1].map(|axis| {
            format!(
                "{}+({})*(t-{start})",
                from[axis],
                (to[axis] - from[axis]) / (end - start)
            )
        });
        graph += &format!(
            ";[{index}:v]crop={}:{}:90:55,loop=-1:70,setpts=N/{RATE}/TB[part{index}]",
            TILE[0], TILE[1]
        );
        graph += &format!(
            ";[on{index}][part{index}]overlay={x}:{y}:shortest=1:enable=between(t\\,{}\\,{})[on{}]",
            start - 0.001,
            end - 0.001,
            index + 1
        );
    }
    let talkers: Vec<_> = parts
        .iter()
        .map(|part| data(&format!("clips/talker-{}.mpg", part.talker)))
        .collect();
    let options = format!(
        "-filter_complex {graph} -map [on{}] -preset ultrafast -crf 20",
        parts.len()
    );
    ffmpeg(
        &talkers
            .iter()
            .map(|path| path.as_path())
            .collect::<Vec<_>>(),
        &options,
        &video,
    );

    let (analysis, mut people) = (Analysis::of(&video, &[]), BTreeMap::<_, BTreeSet<_>>::new());
    for row in analysis.usable() {
        // Where tiles coincide, the later one is in front.
        let shown = parts
            .iter()
            .rfind(|part| part.distance(row) < 50.0)
            .unwrap_or_else(|| panic!("a face where none is: {row:?}"));
        people
            .entry(row["face"].clone())
            .or_default()
            .insert(shown.talker);
    }
    let appearances: f64 = parts
        .iter()
        .map(|part| RATE * (part.times[1] - part.times[0]))
        .sum();
    (people, analysis.usable().count() as f64 / appearances)
}

fn assert_one_number_each(parts: &[Part], talkers: usize, least_usable: f64) {
    let (people, usable) = film(parts);
    assert!(
        people.values().all(|talkers| talkers.len() == 1),
        "a number passed to another person: {people:?}"
    );
    assert_eq!(people.len(), talkers, "{people:?}");
    assert!(usable >= least_usable, "{usable}");
}

#[test]
#[ignore = "needs the reference data"]
fn people_who_cross_keep_their_numbers() {
    for (behind, in_front) in [(1, 2), (2, 3), (3, 4), (4, 1), (1, 3), (2, 4)] {
        let walk = |talker, [from, to]: [f64; 2], y| Part {
            talker,
            times: [0.0, SECONDS],
            from: [from, y],
            to: [to, y],
        };
        assert_one_number_each(
            &[
                walk(behind, [0.0, 720.0], 80.0),
                walk(in_front, [720.0, 0.0], 85.0),
            ],
            2,
            0.85,
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn people_who_take_each_others_seats_keep_their_numbers() {
    let sit = |talker, start: f64, seconds: f64, seat: f64| Part {
        talker,
        times: [start, start + seconds],
        from: [seat, 80.0],
        to: [seat, 80.0],
    };
    let parts = [
        sit(1, 0.0, 2.0, 100.0),
        sit(2, 0.0, 2.0, 600.0),
        sit(2, 2.0, 2.0, 100.0),
        sit(3, 2.0, 1.0, 600.0),
        sit(4, 4.2, 1.8, 100.0),
        sit(1, 5.0, 2.0, 600.0),
        sit(3, 6.0, 3.0, 100.0),
        sit(4, 7.0, 2.0, 600.0),
    ];
    assert_one_number_each(&parts, 4, 0.99);
}
