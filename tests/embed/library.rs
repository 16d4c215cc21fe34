//! The engine, through the crate's root alone.

use std::fmt::Display;
use std::time::Duration;

use facstream::{
    Actions, Au, Engine, Error, Event, Face, Frame, FrameResult, Label, Mode, Neutral, Onset,
    PixelFormat, Rect, RuleEvent, Settings,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::common::{Analysis, Row, facstream, read_csv, sample, succeed};
use crate::{HEIGHT, WIDTH, assert_tables, crowd, raw_frames};

/// All that a video gave.
#[derive(Debug, Default, PartialEq)]
struct Results {
    frames: Vec<FrameResult>,
    onsets: Vec<Onset>,
    events: Vec<Event>,
    rule_events: Vec<RuleEvent>,
}

fn in_mode(mode: Mode) -> Settings {
    Settings {
        mode,
        ..Settings::default()
    }
}

fn frame(pixels: &[u8], format: PixelFormat, index: u64) -> Frame<'_> {
    Frame::new(
        pixels,
        format,
        WIDTH,
        HEIGHT,
        Duration::from_secs(index) / 30,
    )
}

fn analyse(engine: &mut Engine, video: &[Vec<u8>], format: PixelFormat) -> Results {
    let mut outputs: Vec<_> = (video.iter().zip(0..))
        .map(|(pixels, index)| engine.push(frame(pixels, format, index)).unwrap())
        .collect();
    outputs.push(engine.finish());
    let mut all = Results::default();
    for output in outputs {
        all.frames.extend(output.frames);
        all.onsets.extend(output.onsets);
        all.events.extend(output.events);
        all.rule_events.extend(output.rule_events);
    }
    all
}

fn row<const N: usize>(cells: [(&str, &dyn Display); N]) -> Row {
    cells
        .map(|(name, value)| (name.to_owned(), value.to_string()))
        .into()
}

fn face_row(frame: &FrameResult, face: &Face) -> Row {
    let Face { bounds, pose, .. } = face;
    let Actions {
        aus,
        blink,
        asymmetries,
        expression,
        expressions,
        ..
    } = face.actions.as_ref().unwrap();
    let mut row = row([
        ("frame", &frame.index),
        ("time", &frame.time.as_secs_f64()),
        ("face", &face.number),
        ("status", &"ok"),
        ("confidence", &face.confidence),
        ("x", &f64::from(bounds.x)),
        ("y", &f64::from(bounds.y)),
        ("width", &f64::from(bounds.width)),
        ("height", &f64::from(bounds.height)),
        ("yaw", &pose.yaw),
        ("pitch", &pose.pitch),
        ("roll", &pose.roll),
        ("expression", &expression.unwrap()),
    ]);
    row.extend(blink.map(|blink| ("AU45_c".to_owned(), u8::from(blink).to_string())));
    for (au, reading) in aus {
        row.insert(format!("{au}_p"), reading.probability.to_string());
        row.insert(format!("{au}_r"), reading.intensity.to_string());
        row.insert(format!("{au}_c"), u8::from(reading.present).to_string());
    }
    row.extend(
        asymmetries
            .iter()
            .map(|(au, value)| (format!("{au}_lr"), value.to_string())),
    );
    row.extend(
        expressions
            .iter()
            .map(|(name, value)| (format!("p_{name}"), value.to_string())),
    );
    row
}

fn event_row(event: &Event) -> Row {
    row([
        ("face", &event.face),
        (
            "kind",
            if matches!(event.label, Label::Au(_)) {
                &"au"
            } else {
                &"expression"
            },
        ),
        ("label", &event.label),
        ("onset", &event.onset.as_secs_f64()),
        ("apex", &event.apex.as_secs_f64()),
        ("offset", &event.offset.as_secs_f64()),
        ("duration", &(event.offset - event.onset).as_secs_f64()),
        ("peak", &event.peak),
        ("truncated", &u8::from(event.truncated)),
    ])
}

fn smiles(events: &[Event]) -> Vec<(f64, f64)> {
    (events
        .iter()
        .filter(|event| event.label == Label::Au(Au(12))))
    .map(|event| (event.onset.as_secs_f64(), event.offset.as_secs_f64()))
    .collect()
}

#[test]
fn both_modes_give_the_tables_of_analyze() {
    let video = raw_frames("yuv420p");
    let tuned = Settings {
        neutral: Neutral::Off,
        thresholds: [(Au(12), 0.2)].into(),
        min_face: 90,
        ..Settings::default()
    };
    for (settings, options) in [
        (in_mode(Mode::Recording), &[][..]),
        (in_mode(Mode::Causal), &["--causal"]),
        (
            tuned,
            &["--neutral=off", "--threshold=AU12=0.2", "--min-face=90"],
        ),
    ] {
        let results = analyse(
            &mut Engine::new(settings).unwrap(),
            &video,
            PixelFormat::Luma,
        );
        let rows: Vec<Row> = (results.frames.iter())
            .flat_map(|frame| frame.faces.iter().map(move |face| face_row(frame, face)))
            .collect();
        assert!(!smiles(&results.events).is_empty(), "{options:?}");
        assert_tables(
            &Analysis::of(&sample(), options),
            &rows,
            results.events.iter().map(event_row).collect(),
        );
    }
}

#[test]
fn colour_frames_show_the_smile_in_any_layout() {
    let mut engine = Engine::new(Settings::default()).unwrap();
    let rgb = analyse(&mut engine, &raw_frames("rgb24"), PixelFormat::Rgb);
    assert!(
        matches!(smiles(&rgb.events)[..], [(1.2..1.7, 2.7..3.2)]),
        "{:?}",
        rgb.events
    );
    let reversed = |frame: &Vec<u8>| {
        frame
            .chunks(3)
            .flat_map(|rgb| [rgb[2], rgb[1], rgb[0], 0])
            .collect()
    };
    let bgra: Vec<Vec<u8>> = raw_frames("rgb24").iter().map(reversed).collect();
    // The engine is the same one, so this also shows that it has forgotten the first video.
    assert!(analyse(&mut engine, &bgra, PixelFormat::Bgra) == rgb);
}

#[test]
fn the_causal_mode_answers_at_once_and_announces_each_event() {
    let (video, mut engine) = (
        raw_frames("gray"),
        Engine::new(in_mode(Mode::Causal)).unwrap(),
    );
    let (mut open, mut ended) = (Vec::new(), Vec::new());
    for (pixels, index) in video[..70].iter().zip(0..) {
        let output = engine
            .push(frame(pixels, PixelFormat::Luma, index))
            .unwrap();
        assert!(
            matches!(&output.frames[..], [only] if only.index == index && only.faces.len() == 1)
        );
        open.extend(output.onsets.iter().map(|onset| onset.time));
        ended.extend(output.events);
    }
    let rest = engine.finish();
    assert!(rest.frames.is_empty() && rest.events.iter().all(|event| event.truncated));
    assert!(
        matches!(smiles(&rest.events)[..], [(1.2..1.7, 2.33..2.34)]),
        "{rest:?}"
    );
    let mut onsets: Vec<_> = ended
        .iter()
        .chain(&rest.events)
        .map(|event| event.onset)
        .collect();
    onsets.sort();
    open.sort();
    assert_eq!(open, onsets);
}

#[test]
fn a_region_leaves_out_the_faces_beyond_it() {
    let video = raw_frames("gray");
    for (x, faces) in [(120.0, 1), (400.0, 0)] {
        let region = Some(Rect {
            x,
            y: 0.0,
            width: 240.0,
            height: 360.0,
        });
        let mut engine = Engine::new(Settings {
            region,
            ..Settings::default()
        })
        .unwrap();
        assert_eq!(
            analyse(&mut engine, &video[..3], PixelFormat::Luma).frames[2]
                .faces
                .len(),
            faces
        );
    }
}

#[test]
fn a_refused_frame_names_its_fault_and_changes_nothing() {
    let video = raw_frames("gray");
    let mut engine = Engine::new(in_mode(Mode::Causal)).unwrap();
    let expected = analyse(&mut engine, &video[..2], PixelFormat::Luma);
    let (first, second) = (
        frame(&video[0], PixelFormat::Luma, 0),
        frame(&video[1], PixelFormat::Luma, 1),
    );
    let sized = |width, height, time| Frame::new(&video[1], PixelFormat::Luma, width, height, time);
    drop(engine.push(first).unwrap());
    for (bad, fault) in [
        (
            frame(&video[1], PixelFormat::Rgb, 9),
            "needs 518400 bytes, but has 172800",
        ),
        (second.with_stride(479), "a row of 480 pixels takes 480"),
        (second.with_stride(usize::MAX), "but has 172800"),
        (sized(0, 360, Duration::from_secs(1)), "empty"),
        (
            sized(20_000, 2, Duration::from_secs(1)),
            "the limit is 16384",
        ),
        (sized(480, 360, Duration::MAX), "584 years"),
    ] {
        let refusal = engine.push(bad);
        assert!(
            matches!(&refusal, Err(Error::Frame(text)) if text.contains(fault)),
            "{refusal:?}"
        );
    }
    assert!(matches!(engine.push(first), Err(Error::Time { .. })));
    assert_eq!(engine.push(second).unwrap().frames, expected.frames[1..]);
}

#[test]
fn wrong_settings_are_named() {
    type Change = fn(&mut Settings);
    let cases: [(Change, &str); 5] = [
        (|settings| settings.min_face = 31, "min_face is 31"),
        (|settings| settings.max_faces = Some(0), "max_faces"),
        (
            |settings| settings.thresholds = [(Au(99), 0.5)].into(),
            "AU99",
        ),
        (
            |settings| settings.thresholds = [(Au(12), f32::NAN)].into(),
            "AU12 is NaN",
        ),
        (
            |settings| {
                settings.region = Some(Rect {
                    x: 0.0,
                    y: 0.0,
                    width: f32::NAN,
                    height: 9.0,
                })
            },
            "region",
        ),
    ];
    for (change, fault) in cases {
        let mut settings = Settings::default();
        change(&mut settings);
        let refusal = Engine::new(settings);
        assert!(
            matches!(&refusal, Err(Error::Settings(text)) if text.contains(fault)),
            "{refusal:?}"
        );
    }
    let refusal = Engine::new(Settings {
        model: Some(sample()),
        ..Settings::default()
    });
    assert!(
        matches!(&refusal, Err(Error::Model(text)) if text.ends_with("sample.mp4: not a facstream model")),
        "{refusal:?}"
    );
}

#[test]
fn an_engine_moves_between_threads() {
    let mut engine = Engine::new(Settings::default()).unwrap();
    drop(
        engine
            .push(frame(&raw_frames("gray")[0], PixelFormat::Luma, 0))
            .unwrap(),
    );
    let rest = std::thread::spawn(move || engine.finish()).join().unwrap();
    assert_eq!(rest.frames[0].faces[0].landmarks.len(), 68);
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn frames_of_any_size_at_any_times_each_come_out_once(
        is_causal: bool,
        frames in prop::collection::vec((prop_oneof![1u32..4, 1u32..200], 1u32..200, 0u32..60), 1..8),
    ) {
        let mut engine = Engine::new(in_mode(if is_causal { Mode::Causal } else { Mode::Recording })).unwrap();
        let pixels: Vec<u8> = (0..3 * 200 * 200u32).map(|at| (at.wrapping_mul(at) >> 5) as u8).collect();
        let (mut times, mut results) = (vec![Duration::ZERO], Vec::new());
        for (width, height, step) in frames {
            times.push(times[times.len() - 1] + Duration::from_nanos(1 << step));
            let frame = Frame::new(&pixels, PixelFormat::Rgb, width, height, times[times.len() - 1]);
            results.extend(engine.push(frame).unwrap().frames);
        }
        results.extend(engine.finish().frames);
        prop_assert!(results.iter().map(|frame| &frame.time).eq(&times[1..]));
    }
}

#[test]
fn a_crowd_is_flagged_unless_faces_are_chosen() {
    let pixels = crowd();
    for (max_faces, crowded) in [(None, true), (Some(Settings::MOST_FACES), false)] {
        let settings = Settings {
            max_faces,
            ..in_mode(Mode::Causal)
        };
        let frame = Frame::new(&pixels, PixelFormat::Luma, 1700, 1600, Duration::ZERO);
        let output = Engine::new(settings).unwrap().push(frame).unwrap();
        assert!(output.frames[0].faces.len() >= Settings::MOST_FACES);
        assert_eq!(output.frames[0].crowded, crowded);
    }
}

#[test]
fn rules_and_a_least_duration_give_the_events_of_analyze() {
    let rules = ["grin = AU12 & AU25 for 0.2s", "nobody = no_face"];
    let settings = Settings {
        rules: rules.map(|rule| rule.parse().unwrap()).into(),
        min_duration: Duration::from_millis(1400),
        neutral: Neutral::Span(Duration::ZERO, Duration::from_secs(1)),
        ..Settings::default()
    };
    let mut engine = Engine::new(settings).unwrap();
    let results = analyse(&mut engine, &raw_frames("yuv420p"), PixelFormat::Luma);
    let options = [
        "--rule",
        rules[0],
        "--rule",
        rules[1],
        "--min-duration=1.4",
        "--neutral=0-1",
    ];
    let rows: Vec<Row> = results
        .frames
        .iter()
        .map(|frame| face_row(frame, &frame.faces[0]))
        .collect();
    let of_rule = |event: &RuleEvent| {
        let mut row = event_row(&event.of(event.face.unwrap(), Label::Au(Au(1))));
        row.extend([
            ("kind".into(), "rule".into()),
            ("label".into(), event.label.clone()),
        ]);
        row
    };
    assert_eq!(results.rule_events.len(), 1);
    let events = results
        .events
        .iter()
        .map(event_row)
        .chain(results.rule_events.iter().map(of_rule));
    assert_tables(&Analysis::of(&sample(), &options), &rows, events.collect());
}

#[test]
fn a_still_gives_the_row_of_analyze_with_and_without_a_neutral_photo() {
    let home = tempfile::tempdir().unwrap();
    let video = raw_frames("gray");
    for (name, index) in [("rest.png", 0), ("smile.png", 66)] {
        let photo = image::GrayImage::from_raw(WIDTH, HEIGHT, video[index].clone()).unwrap();
        photo.save(home.path().join(name)).unwrap();
    }
    let mut engine = Engine::new(Settings::default()).unwrap();
    for options in ["-o plain", "-o given --neutral rest.png"] {
        let still = engine
            .still(frame(&video[66], PixelFormat::Luma, 0))
            .unwrap();
        succeed(
            facstream()
                .current_dir(&home)
                .args(["analyze", "smile.png"])
                .args(options.split(' ')),
        );
        let mut frames = read_csv(&home.path().join(&options[3..8]).join("images.csv"));
        frames[0].remove("file");
        assert_eq!(frames[0]["AU12_c"], "1");
        let table = Analysis {
            frames,
            events: Vec::new(),
            run: Default::default(),
        };
        assert_tables(&table, &[face_row(&still, &still.faces[0])], Vec::new());
        assert_eq!(
            engine.set_neutral(frame(&video[0], PixelFormat::Luma, 0)),
            Ok(1)
        );
    }
    engine
        .set_neutral(frame(&video[66], PixelFormat::Luma, 0))
        .unwrap();
    assert_eq!(
        smiles(&analyse(&mut engine, &video, PixelFormat::Luma).events),
        []
    );
}
