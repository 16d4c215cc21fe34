//! The element in pipelines: its results, and all that a stream can do to it.

use gst::prelude::*;
use gstreamer as gst;

use crate::common::{Row, data, ffmpeg, number, sample};
use crate::raw_frames;
use crate::rig::{Rig, assert_like_analyze, rows};

const GREY: &str = "format=GRAY8,width=480,height=360,framerate=25/1";

fn column(messages: &[gst::Structure], name: &str) -> Vec<f64> {
    rows(messages, "frame")
        .iter()
        .map(|row| number(row, name))
        .collect()
}

fn is_cut_smile(event: &Row) -> bool {
    event["label"] == "AU12" && event["truncated"] == "1"
}

/// An element that has seen the sample up to the height of its smile, 40 ms a frame.
fn smiling() -> (Rig, Vec<Vec<u8>>) {
    let (rig, video) = (Rig::fed(""), raw_frames("gray"));
    assert!(rig.send_caps(GREY));
    rig.send_segment(1.0);
    for (pixels, index) in video[..70].iter().zip(0..) {
        rig.pass(pixels, Some(40 * index)).unwrap();
    }
    assert!(
        rows(&rig.messages(), "onset")
            .iter()
            .any(|onset| onset["label"] == "AU12")
    );
    (rig, video)
}

#[test]
fn results_are_those_of_analyze_whatever_the_video_is_like() {
    let folder = tempfile::tempdir().unwrap();
    let make = |name: &str, from: &std::path::Path, options: &str| {
        let video = folder.path().join(name);
        ffmpeg(&[from], &format!("{options} -preset ultrafast"), &video);
        video
    };
    let sideways = make("sideways.mp4", &sample(), "-vf transpose=clock");
    for video in [
        make("tagged.mp4", &sideways, "-c copy -metadata:s:v rotate=90"),
        make(
            "anamorphic.mkv",
            &sample(),
            "-vf scale=320:360 -pix_fmt yuv420p10le",
        ),
        make("no-times.h264", &sample(), ""),
        make(
            "hole.mkv",
            &sample(),
            r"-vf select=not(between(n\,60\,80)),drawbox=t=fill:enable=lt(n\,5) -fps_mode passthrough",
        ),
    ] {
        let messages = Rig::playing(&video, "").rest();
        assert_like_analyze(&messages, &video, &[]);
        assert!(
            rows(&messages, "offset")
                .iter()
                .any(|event| event["label"] == "AU12")
        );
    }
}

#[test]
fn properties_are_the_options_of_analyze() {
    let folder = tempfile::tempdir().unwrap();
    let video = folder.path().join("two.mp4");
    ffmpeg(
        &[&sample(), &sample()],
        "-filter_complex [0]scale=360:270,pad=360:360[small];[small][1]hstack -t 2.5 -preset ultrafast",
        &video,
    );
    for (properties, options, faces) in [
        ("auto-neutral=false", &["--neutral=off"][..], 2.0),
        ("largest=true", &["--largest"], 1.0),
        (
            "max-faces=1 min-face=90",
            &["--max-faces=1", "--min-face=90"],
            1.0,
        ),
    ] {
        let messages = Rig::playing(&video, properties).rest();
        assert_like_analyze(&messages, &video, options);
        assert_eq!(column(&messages, "faces")[0], faces);
    }
    let events = Rig::playing(&video, "post-frames=false").rest();
    assert!(rows(&events, "frame").is_empty() && !rows(&events, "offset").is_empty());
}

#[test]
#[ignore = "needs the reference data"]
fn results_are_those_of_analyze_on_real_clips() {
    for name in [
        "two-heads-rolling.mp4",
        "four-talkers.mp4",
        "rotation-tag.mp4",
        "raw-stream.264",
        "small-face-skull-shirt.mkv",
        "acted-happy.flv",
    ] {
        let video = data("clips").join(name);
        println!("{name}");
        assert_like_analyze(&Rig::playing(&video, "").rest(), &video, &[]);
    }
}

#[test]
fn a_seek_ends_the_events_and_starts_afresh() {
    let (whole, rig) = (
        Rig::playing(&sample(), "").rest(),
        Rig::playing(&sample(), ""),
    );
    let seek = |seconds| {
        let flags = gst::SeekFlags::FLUSH | gst::SeekFlags::ACCURATE;
        rig.pipeline
            .seek_simple(flags, gst::ClockTime::from_seconds(seconds))
            .unwrap();
    };
    rig.frames().take(65).for_each(drop);
    seek(0);
    let messages = rig.rest();
    let (before, after) = messages.split_at(messages.len() - whole.len());
    assert!(after == whole && rows(before, "offset").iter().any(is_cut_smile));

    // Once more, after the end of the stream.
    seek(3);
    let messages = rig.rest();
    assert_eq!(
        column(&messages, "frame"),
        Vec::from_iter((0..30).map(f64::from))
    );
    assert_eq!(
        (
            column(&messages, "time")[0],
            column(&messages, "stream-time")[0]
        ),
        (0.0, 3e9)
    );
}

#[test]
fn all_that_ends_a_run_ends_its_events() {
    let endings: [fn(&Rig); 4] = [
        |rig| {
            rig.pipeline.set_state(gst::State::Ready).unwrap();
            rig.pipeline.set_state(gst::State::Playing).unwrap();
            assert!(rig.send(gst::event::StreamStart::new("first")) && rig.send_caps(GREY));
        },
        |rig| {
            assert!(
                rig.send(gst::event::FlushStart::new())
                    && rig.send(gst::event::FlushStop::new(true))
            )
        },
        |rig| assert!(rig.send(gst::event::StreamStart::new("second"))),
        // A seek that does not flush, as when a player loops, sends only the segment.
        |_| {},
    ];
    for end in endings {
        let (rig, video) = smiling();
        end(&rig);
        rig.send_segment(1.0);
        rig.pass(&video[60], Some(2400)).unwrap();
        let messages = rig.messages();
        assert!(rows(&messages, "offset").iter().any(is_cut_smile));
        assert_eq!(
            [column(&messages, "frame"), column(&messages, "time")],
            [[0.0]; 2]
        );
    }
}

#[test]
fn a_run_goes_on_through_a_new_segment_format_and_size() {
    let (rig, video) = smiling();
    rig.send_segment(1.0);
    assert!(rig.send_caps("format=YUY2,width=480,height=360,framerate=25/1"));
    let packed: Vec<u8> = video[70].iter().flat_map(|&luma| [luma, 128]).collect();
    rig.pass(&packed, Some(2800)).unwrap();
    let before = rig.messages();
    assert!(!rows(&before, "offset").iter().any(is_cut_smile));

    assert!(rig.send_caps("format=GRAY8,width=960,height=720,framerate=25/1"));
    let doubled = |row: &[u8]| {
        row.iter()
            .flat_map(|&luma| [luma; 2])
            .collect::<Vec<_>>()
            .repeat(2)
    };
    rig.pass(
        &video[71].chunks(480).flat_map(doubled).collect::<Vec<_>>(),
        Some(2840),
    )
    .unwrap();
    let after = rig.messages();
    assert!(rows(&after, "offset").iter().any(is_cut_smile));
    assert_eq!(
        [column(&after, "frame"), column(&after, "face")],
        [[71.0], [0.0]]
    );
    assert!((1.9..2.1).contains(&(column(&after, "width")[0] / column(&before, "width")[0])));
}

#[test]
fn frames_without_usable_stamps_follow_at_the_nominal_rate() {
    let video = raw_frames("gray");
    for (rate, stamps, times) in [
        (1.0, [None; 3], [0.0, 0.04, 0.08]),
        (1.0, [Some(500), None, Some(700)], [0.0, 0.04, 0.2]),
        (1.0, [Some(500), Some(500), Some(600)], [0.0, 0.0001, 0.1]),
        (-1.0, [Some(500), Some(400), Some(300)], [0.0, 0.04, 0.08]),
    ] {
        let rig = Rig::fed("");
        assert!(rig.send_caps(GREY));
        rig.send_segment(rate);
        for stamp in stamps {
            let passed = rig.pass(&video[0], stamp).unwrap();
            assert_eq!(passed.pts().map(gst::ClockTime::mseconds), stamp);
            assert!(*passed.map_readable().unwrap() == video[0]);
        }
        assert_eq!(column(&rig.messages(), "time"), times);
    }
}

#[test]
fn failures_are_errors_that_name_their_cause() {
    let rig = Rig::new("", "model=missing.model");
    assert!(rig.pipeline.set_state(gst::State::Playing).is_err());
    assert!(rig.errors()[0].starts_with("missing.model: No such file"));

    let rig = Rig::fed("");
    assert!(!rig.send_caps("format=RGB,width=480,height=360,framerate=25/1"));
    assert!(!rig.send_caps("format=GRAY8,width=9000,height=9000,framerate=25/1"));
    assert!(rig.errors()[0].contains("9000x9000; the limit"));
    assert!(rig.send_caps(GREY));
    rig.send_segment(1.0);
    assert_eq!(rig.pass(&[0; 100], None).err(), Some(gst::FlowError::Error));
    assert!(rig.errors()[0].contains("frame cannot be read"));
}

#[test]
fn a_crowd_is_an_error() {
    let rig = Rig::fed("");
    assert!(rig.send_caps("format=GRAY8,width=1700,height=1600,framerate=25/1"));
    rig.send_segment(1.0);
    assert_eq!(
        rig.pass(&crate::crowd(), None).err(),
        Some(gst::FlowError::Error)
    );
    assert!(rig.errors()[0].contains("more than 255 faces"));
}
