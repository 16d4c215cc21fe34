use std::time::Duration;

use glam::Vec2;
use proptest::prelude::*;

use super::Interpreter;
use crate::face::reliability::Reason;
use crate::facs::Au;
use crate::jpml::{Calibration, Neutral, OutputSpec, Smoothing, StoredModel, Target};
use crate::measure::{FaceRecord, FrameRecord};
use crate::settings::{Mode, Settings};
use crate::shape::Shape;
use crate::temporal::baseline::{self, Baseline};
use crate::temporal::{AnyEvent, Change, Interpreted, Topic};

const REST: f32 = -4.0;
const STRONG: f32 = 4.0;
const RATES: [f64; 5] = [10.0, 25.0, 30.0, 60.0, 120.0];

/// AU12 and AU43, with no networks.
fn spec() -> OutputSpec {
    let score = |au| Calibration {
        neutral: Some(Neutral {
            typical: REST,
            range: [-1.0, 3.0],
        }),
        ..Calibration::new(Target::Au(Au(au)), 0.0)
    };
    OutputSpec {
        scores: vec![score(12), score(43)],
        unmixer: None,
        networks: Default::default(),
        smoothing: Smoothing::default(),
    }
}

/// Records of one face, whose scores are a function of time; `None` is an unreliable frame.
fn records(rate: f64, seconds: f64, scores: impl Fn(f64) -> Option<Vec<f32>>) -> Vec<FrameRecord> {
    let record = |index: u64| {
        let time = index as f64 / rate;
        let (shape, scores) = (
            Shape([Vec2::ZERO; 68]),
            scores(time + 1e-6).ok_or(Reason::Covered),
        );
        let face = FaceRecord {
            number: 0,
            continued: index > 0,
            confidence: 1.0,
            pose: Default::default(),
            shape,
            scores,
        };
        FrameRecord {
            index,
            time: Duration::from_secs_f64(time),
            faces: vec![face],
        }
    };
    (0..(seconds * rate).round() as u64).map(record).collect()
}

fn during(time: f64, from: f64, to: f64) -> f32 {
    if (from..to).contains(&time) {
        STRONG
    } else {
        REST
    }
}

fn interpret(
    spec: &OutputSpec,
    baseline: Baseline,
    records: &[FrameRecord],
) -> (Vec<Interpreted>, Vec<AnyEvent>) {
    let finished = Interpreter::new(spec, &Settings::default(), baseline)
        .unwrap()
        .run(records.iter().cloned());
    (
        finished.frames,
        finished
            .changes
            .into_iter()
            .filter_map(Change::ended)
            .collect(),
    )
}

/// Each event's label, onset and offset in milliseconds, and whether it is truncated.
fn outline(events: &[AnyEvent]) -> Vec<(String, u64, u64, bool)> {
    let millis = |time: Duration| (time.as_secs_f64() * 1000.0).round() as u64;
    events
        .iter()
        .map(|event| {
            (
                event.label.name(&[]),
                millis(event.onset),
                millis(event.offset),
                event.truncated,
            )
        })
        .collect()
}

/// The events with look-ahead, after checking that the causal interpreter gives the same.
fn events(records: &[FrameRecord]) -> Vec<(String, u64, u64, bool)> {
    let (spec, causal) = (
        spec(),
        Settings {
            mode: Mode::Causal,
            ..Settings::default()
        },
    );
    let changes = Interpreter::new(&spec, &causal, Baseline::Off)
        .unwrap()
        .run(records.iter().cloned())
        .changes;
    let ended: Vec<_> = changes.iter().cloned().filter_map(Change::ended).collect();
    assert_eq!(
        changes.len(),
        2 * ended.len(),
        "each event is announced once"
    );
    let events = outline(&interpret(&spec, Baseline::Off, records).1);
    assert_eq!(outline(&ended), events);
    events
}

#[test]
fn an_event_has_the_same_edges_at_any_rate() {
    for rate in RATES {
        let records = records(rate, 4.0, |time| Some(vec![during(time, 1.0, 2.2), REST]));
        assert_eq!(
            events(&records),
            [("AU12".into(), 1000, 2200, false)],
            "{rate} fps"
        );
    }
}

#[test]
fn the_apex_is_the_strongest_frame() {
    let records = records(30.0, 4.0, |time| {
        Some(vec![5.0 - 6.0 * (time - 2.0).abs() as f32, REST])
    });
    let event = &interpret(&spec(), Baseline::Off, &records).1[0];
    assert_eq!(event.apex, Duration::from_secs(2));
    assert!((3.2..=3.5).contains(&event.peak), "{}", event.peak);
}

#[test]
fn one_wild_frame_makes_a_blink_and_nothing_else() {
    let spec = &StoredModel::shipped().model.spec;
    let rest: Vec<f32> = spec
        .scores
        .iter()
        .map(|score| score.neutral.map_or(0.0, |neutral| neutral.typical))
        .collect();
    for (rate, at) in itertools::iproduct!([1.0, 10.0, 30.0, 60.0], [0.0, 4.0]) {
        let records = records(rate, 8.0, |time| {
            Some(if (at..at + 0.5 / rate).contains(&time) {
                vec![30.0; rest.len()]
            } else {
                rest.clone()
            })
        });
        let labels: Vec<Topic> = interpret(spec, Baseline::Estimated, &records)
            .1
            .iter()
            .map(|event| event.label)
            .collect();
        assert_eq!(
            labels,
            [Topic::Au(if rate < 2.0 {
                Au::EYES_CLOSED
            } else {
                Au::BLINK
            })],
            "{rate} fps"
        );
    }
}

#[test]
fn one_quiet_frame_does_not_split_an_event() {
    for rate in RATES {
        let records = records(rate, 4.0, |time| {
            Some(vec![
                if (2.0..2.0 + 0.5 / rate).contains(&time) {
                    -30.0
                } else {
                    during(time, 1.0, 3.0)
                },
                REST,
            ])
        });
        assert_eq!(events(&records).len(), 1, "{rate} fps");
    }
}

#[test]
fn a_closure_is_a_blink_under_half_a_second() {
    for rate in RATES {
        let records = records(rate, 5.0, |time| {
            Some(vec![
                REST,
                during(time, 1.0, 1.4).max(during(time, 3.0, 3.6)),
            ])
        });
        assert_eq!(
            events(&records),
            [
                ("AU45".into(), 1000, 1400, false),
                ("AU43".into(), 3000, 3600, false)
            ],
            "{rate} fps"
        );
    }
}

#[test]
fn no_event_bridges_a_gap() {
    let occluded = records(30.0, 3.0, |time| {
        (!(1.0..1.1).contains(&time)).then(|| vec![STRONG, REST])
    });
    assert_eq!(
        events(&occluded),
        [
            ("AU12".into(), 0, 1000, true),
            ("AU12".into(), 1100, 3000, true)
        ]
    );

    let mut cut = records(30.0, 3.0, |_| Some(vec![STRONG, REST]));
    cut[30].faces[0].continued = false;
    assert_eq!(
        events(&cut),
        [
            ("AU12".into(), 0, 1000, true),
            ("AU12".into(), 1000, 3000, true)
        ]
    );

    let mut stalled = records(30.0, 3.0, |_| Some(vec![STRONG, REST]));
    stalled[30..]
        .iter_mut()
        .for_each(|record| record.time += Duration::from_secs(5));
    assert_eq!(
        events(&stalled),
        [
            ("AU12".into(), 0, 1000, true),
            ("AU12".into(), 6000, 8000, true)
        ]
    );
}

#[test]
fn a_hole_is_a_gap_at_the_start_and_after_another() {
    let mut holed = records(30.0, 3.0, |_| Some(vec![STRONG, REST]));
    for (frame, seconds) in [(1, 10), (31, 1), (32, 2)] {
        holed[frame..]
            .iter_mut()
            .for_each(|record| record.time += Duration::from_secs(seconds));
    }
    assert_eq!(
        events(&holed),
        [
            ("AU12".into(), 10_033, 11_033, true),
            ("AU12".into(), 14_067, 16_000, true)
        ]
    );
}

#[test]
fn a_deep_fold_is_not_an_au_but_a_held_smile_is() {
    let spec = spec();
    let fold = records(10.0, 20.0, |_| Some(vec![0.5, REST]));
    assert_eq!(interpret(&spec, Baseline::Off, &fold).1.len(), 1);
    assert_eq!(interpret(&spec, Baseline::Estimated, &fold).1, []);

    let held = records(10.0, 620.0, |time| {
        Some(vec![during(time, 10.0, 610.0), REST])
    });
    assert_eq!(
        outline(&interpret(&spec, Baseline::Estimated, &held).1),
        [("AU12".into(), 10_000, 610_000, false)]
    );
}

#[test]
fn a_score_that_another_au_drives_down_keeps_its_neutral() {
    let mut spec = spec();
    spec.scores[1].target = Target::Au(Au(24));
    // This person's lips rest a little pressed, and they smile for half of the time.
    let records = records(10.0, 40.0, |time| {
        Some(if time % 4.0 < 2.0 {
            vec![REST, -0.5]
        } else {
            vec![STRONG, -9.0]
        })
    });
    let events = interpret(&spec, Baseline::Estimated, &records).1;
    assert!(
        events.len() == 10 && events.iter().all(|event| event.label == Topic::Au(Au(12))),
        "{events:?}"
    );
}

#[test]
fn a_jaw_that_is_dropped_in_all_speech_is_not_the_neutral() {
    let mut spec = spec();
    for (score, au) in spec.scores.iter_mut().zip([25, 26]) {
        score.target = Target::Au(Au(au));
    }
    let jaw_events = |lips: f32| {
        let records = records(30.0, 4.0, |_| Some(vec![lips, 2.0]));
        let events = interpret(&spec, Baseline::Estimated, &records).1;
        events
            .iter()
            .filter(|event| event.label == Topic::Au(Au(26)))
            .count()
    };
    assert_eq!([STRONG, REST].map(jaw_events), [1, 0]);
}

#[test]
fn a_doubtful_fit_must_show_more() {
    let events = |confidence: f32, score: f32| {
        let mut records = records(30.0, 4.0, |time| {
            Some(vec![during(time, 1.0, 2.0).min(score), REST])
        });
        records
            .iter_mut()
            .for_each(|record| record.faces[0].confidence = confidence);
        interpret(&spec(), Baseline::Estimated, &records).1.len()
    };
    assert_eq!(
        [events(1.0, 1.5), events(0.99, 1.5), events(0.99, STRONG)],
        [1, 0, 1]
    );
}

#[test]
fn a_given_neutral_is_not_capped() {
    let (spec, records) = (
        spec(),
        records(10.0, 6.0, |time| {
            Some(vec![during(time, 3.0, 4.0) + 9.0, REST])
        }),
    );
    let offsets = baseline::offsets_of_neutral(
        &spec,
        records[..20].iter().flat_map(|record| record.faces.clone()),
    );
    assert_eq!(offsets[&0], [9.0, 0.0]);
    assert_eq!(
        outline(&interpret(&spec, Baseline::ByPerson(offsets), &records).1),
        [("AU12".into(), 3000, 4000, false)]
    );
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn rows_and_events_agree(rate in prop::sample::select(&RATES[..]), stretches in prop::collection::vec((1usize..12, prop::option::weighted(0.9, [-6f32..6.0, -6f32..6.0])), 1..40)) {
        let scores: Vec<_> = stretches.into_iter().flat_map(|(length, scores)| vec![scores; length]).collect();
        let records = records(rate, scores.len() as f64 / rate, |time| scores[(time * rate) as usize].map(Vec::from));
        let (frames, events) = interpret(&spec(), Baseline::Estimated, &records);
        prop_assert!(frames.iter().map(|frame| &frame.record).eq(&records));
        for frame in &frames {
            let inside = |au| events.iter().any(|event| event.label == Topic::Au(Au(au)) && (event.onset..event.offset).contains(&frame.record.time));
            let flags = frame.readings[0].as_ref().map_or([false; 3], |reading| [reading.aus[0].present, reading.aus[1].present, reading.blink]);
            prop_assert_eq!(flags, [12, 43, 45].map(inside));
            if let Some(reading) = &frame.readings[0] {
                prop_assert_eq!([0, 1].map(|au| reading.aus[au].intensity >= 1.0), [flags[0], flags[1] || flags[2]]);
            }
        }
        for event in &events {
            let frames = (event.offset - event.onset).as_secs_f64() * rate;
            prop_assert!((event.onset..event.offset).contains(&event.apex));
            prop_assert!(frames > 1.5 || event.label == Topic::Au(Au::BLINK), "{event:?}");
        }
    }
}
