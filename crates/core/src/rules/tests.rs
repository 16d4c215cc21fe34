use glam::Vec2;
use proptest::prelude::*;

use super::*;
use crate::jpml::{Calibration, OutputSpec, Target};
use crate::measure::{FaceRecord, FrameRecord};
use crate::shape::{LANDMARKS, Shape};
use crate::temporal::{AuReading, Change, Reading};

fn spec() -> OutputSpec {
    OutputSpec {
        scores: [6, 12, 43]
            .map(|au| Calibration::new(Target::Au(Au(au)), 0.0))
            .into(),
        unmixer: None,
        networks: Default::default(),
        smoothing: Default::default(),
    }
}

/// The changes of frames 0.1 s apart, each with the intensities of AU6, AU12 and AU43 or no face.
fn changes(rule: &str, frames: &[Option<[f32; 3]>]) -> Vec<Change> {
    let mut watcher = Watcher::new(&[rule.parse().unwrap()], &spec()).unwrap();
    let mut changes = Vec::new();
    for (index, frame) in (0..).zip(frames) {
        let face = |_| FaceRecord {
            number: 0,
            continued: true,
            confidence: 1.0,
            pose: Default::default(),
            shape: Shape([Vec2::ZERO; LANDMARKS]),
            scores: Ok(Vec::new()),
        };
        let au = |intensity: f32| AuReading {
            probability: intensity / 5.0,
            intensity,
            present: intensity >= 1.0,
        };
        let reading = frame.map(|aus| Reading {
            aus: aus.map(au).into(),
            asymmetries: Vec::new(),
            blink: false,
            expression: None,
        });
        let record = FrameRecord {
            index,
            time: Duration::from_millis(100 * index),
            faces: frame.iter().map(face).collect(),
        };
        watcher.push(&record, &[reading], &mut changes);
    }
    watcher.interrupt(&mut changes);
    changes
}

/// Onset and offset in milliseconds, peak, and whether it is truncated.
fn occurrences(rule: &str, frames: &[Option<[f32; 3]>]) -> Vec<(u128, u128, f32, bool)> {
    let ended = |change| match change {
        Change::Ended(it) => Some((
            it.onset.as_millis(),
            it.offset.as_millis(),
            it.peak,
            it.truncated,
        )),
        Change::Began(_) => None,
    };
    changes(rule, frames)
        .into_iter()
        .filter_map(ended)
        .collect()
}

const REST: Option<[f32; 3]> = Some([0.0; 3]);
const SMILE: Option<[f32; 3]> = Some([2.0, 3.0, 0.0]);

#[test]
fn a_combination_must_last_its_duration() {
    let frames = [
        REST, SMILE, SMILE, REST, SMILE, SMILE, SMILE, REST, SMILE, SMILE, SMILE, None,
    ];
    assert_eq!(
        occurrences("duchenne = AU6 & AU12 for 0.3s", &frames),
        [(400, 700, 2.0, false), (800, 1100, 2.0, true)]
    );
}

#[test]
fn an_alert_is_raised_while_it_still_holds() {
    let raised = &changes(
        "gone = no face for 200 ms",
        &[REST, None, None, None, None, REST],
    )[0];
    assert!(
        matches!(raised, Change::Began(it) if it.face.is_none() && it.offset.as_millis() == 300)
    );
}

#[test]
fn operators_bind_as_documented() {
    for (condition, expected) in [
        ("AU12 | AU6 & AU43", true),
        ("(AU12 | AU6) & AU43", false),
        ("!AU43 & au 6", true),
        ("not (AU43 or AU6)", false),
        ("AU6+AU12 >= 3", true),
        ("AU12 > 3", false),
        ("AU12_p > 0.5 && yaw > -10", true),
        ("eyes closed", false),
    ] {
        assert_eq!(
            !changes(&format!("=\"a\" <b> = {condition}"), &[SMILE]).is_empty(),
            expected,
            "{condition}"
        );
    }
}

#[test]
fn a_wrong_rule_is_told_what_is_wrong() {
    for (text, cause) in [
        ("AU6 >= 2", "give a name"),
        ("a = AU6 &", "ends too soon"),
        ("a = (AU6", ") is missing"),
        ("a = AU6 AU12", "before \"au12\""),
        ("a = grin", "\"grin\" is not"),
        ("a = AU6 for ever", "not a time"),
        ("a = AU6 for 0,5s", "not a time"),
        ("a = AU6_p > 2", "from 0 to 1"),
        ("a = AU6 & no_face", "whole condition"),
        ("AU12 = AU6", "is taken"),
        ("a = AU9", "does not score AU09"),
    ] {
        let error = text
            .parse()
            .and_then(|rule| Watcher::new(&[rule], &spec()).map(drop))
            .unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{text}: {error:#}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn any_text_is_a_stored_rule_or_an_error(text in r"a ?=( |AU6|au|_p|[()!&|<>=.1é-]|for|s|yaw){0,9}") {
        if let Ok(rule) = text.parse::<Rule>() {
            prop_assert_eq!(rule.to_string().parse::<Rule>().unwrap(), rule);
        }
    }

    #[test]
    fn occurrences_are_the_long_enough_runs(smiles in prop::collection::vec(any::<bool>(), 2..40), least in 1usize..5) {
        let frames: Vec<_> = smiles.iter().map(|&smiles| if smiles { SMILE } else { REST }).collect();
        let found: Vec<_> = occurrences(&format!("a = AU12 for {least}00ms"), &frames).iter().map(|it| (it.1 - it.0) as usize / 100).collect();
        let runs: Vec<_> = smiles.split(|smiles| !smiles).map(<[_]>::len).filter(|&run| run >= least).collect();
        prop_assert_eq!(found, runs);
    }
}

#[test]
fn a_clock_time_takes_no_other_unit() {
    assert_eq!(duration("1:30s").unwrap().as_secs(), 90);
    assert!(duration("1:30min").is_err() && duration("1:30 h").is_err());
}

#[test]
fn a_comment_ends_at_a_lone_return() {
    assert_eq!(parse_lines("# mine\rgrin = AU12\r").unwrap().len(), 1);
}

#[test]
fn only_rules_that_single_out_blinks_need_to_look_ahead() {
    for (condition, is_causal) in [
        ("blink", false),
        ("AU12 & !AU45", false),
        ("AU12 | blink", false),
        ("AU43 | blink & AU12", false),
        ("eyes_closed & AU12", true),
        ("blink | AU12 | AU43", true),
        ("AU45 > 2", true),
        ("no_face", true),
    ] {
        let rule: super::Rule = format!("r = {condition}").parse().unwrap();
        assert_eq!(rule.check_causal().is_ok(), is_causal, "{condition}");
    }
}
