//! Finding faces, choosing among them, and knowing when not to trust one.

use itertools::Itertools;

use crate::common::*;
use crate::{analyse_variant, assert_one_smile};

fn filtered(filter: &str, arguments: &[&str]) -> Analysis {
    analyse_variant(
        "filtered.mp4",
        &format!("-filter_complex {filter} -preset ultrafast -crf 18"),
        arguments,
    )
}

fn usable_frames(analysis: &Analysis) -> Vec<usize> {
    analysis
        .usable()
        .map(|row| number(row, "frame") as usize)
        .collect()
}

#[test]
fn a_small_face_is_reported_from_its_first_frame_to_its_last() {
    // The face is 64 pixels wide, and appears between two searches.
    let analysis = filtered(
        "[0]scale=212:-2[face];testsrc2=s=1280x720:r=30:d=4[wall];[wall][face]overlay=900:400:enable=between(n\\,37\\,99)",
        &[],
    );
    assert_eq!(usable_frames(&analysis), (37..=99).collect_vec());
    assert!((60.0..68.0).contains(&number(&analysis.frames[37], "width")));
    for row in analysis.frames.iter().filter(|row| row["status"] != "ok") {
        assert_eq!(
            [
                &row["status"],
                &row["face"],
                &row["AU12_p"],
                &row["expression"]
            ],
            ["no_face", "", "", ""]
        );
    }
}

#[test]
fn a_person_who_returns_keeps_their_number() {
    let analysis = filtered("drawbox=c=gray:t=fill:enable=between(n\\,40\\,79)", &[]);
    assert_eq!(
        usable_frames(&analysis),
        (0..40).chain(80..120).collect_vec()
    );
    assert_eq!(analysis.run["faces"], serde_json::json!([0]));
}

#[test]
fn a_twin_who_returns_alone_does_not_take_the_other_twins_number() {
    let twins = "loop=1:120,setpts=N/30/TB,split,hstack,drawbox=c=gray:t=fill:enable=between(n\\,30\\,149),drawbox=w=480:c=gray:t=fill:enable=gte(n\\,150)";
    let analysis = filtered(twins, &[]);
    assert_eq!(
        analysis
            .usable()
            .filter(|row| number(row, "x") > 480.0)
            .map(|row| &row["face"])
            .dedup()
            .collect_vec(),
        ["1", "2"]
    );
}

#[test]
fn a_held_smile_keeps_its_aus() {
    let analysis = filtered("trim=end_frame=66,loop=600:1:65,setpts=N/30/TB", &[]);
    for label in ["AU12", "AU25", "happy"] {
        assert!(
            matches!(analysis.spans(label)[..], [(1.2..1.8, 22.0..)]),
            "{label}: {:?}",
            analysis.spans(label)
        );
    }
}

#[test]
fn a_covered_mouth_gives_no_aus_and_ends_the_events() {
    let analysis = filtered(
        "drawbox=170:232:140:130:c=0xb08068:t=fill:enable=between(n\\,60\\,69)",
        &[],
    );
    assert_eq!(
        usable_frames(&analysis),
        (0..60).chain(70..120).collect_vec()
    );
    for row in &analysis.frames[60..70] {
        assert_eq!(
            [&row["status"], &row["face"], &row["AU12_p"]],
            ["unreliable", "0", ""]
        );
        assert!(["covered", "lost_fit"].contains(&row["reason"].as_str()));
    }
    let smiles: Vec<_> = analysis
        .events
        .iter()
        .filter(|event| event["label"] == "AU12")
        .collect();
    assert_eq!(
        smiles.iter().map(|event| &event["truncated"]).collect_vec(),
        ["1", "1"]
    );
}

#[test]
fn a_face_that_shrinks_too_far_or_leaves_says_so() {
    let shrinking = filtered(
        "[0]scale=w=480*pow(0.64\\,t):h=-1:eval=frame[face];color=gray:480x360:30:4[wall];[wall][face]overlay=(W-w)/2:(H-h)/2",
        &[],
    );
    assert_eq!(
        [
            &shrinking.frames[0]["status"],
            &shrinking.frames[104]["reason"]
        ],
        ["ok", "too_small"]
    );
    let sinking = filtered("pad=480:720:0:360:gray,crop=480:360:0:360-n", &[]);
    assert_eq!(
        [&sinking.frames[0]["status"], &sinking.frames[110]["reason"]],
        ["ok", "out_of_picture"]
    );
}

#[test]
fn roll_is_positive_clockwise() {
    let analysis = filtered("rotate=t*PI/12", &[]);
    assert_eq!(analysis.usable().count(), 120);
    assert!((number(&analysis.frames[90], "roll") - 45.0).abs() < 3.0);
}

#[test]
fn options_choose_whom_to_follow() {
    let three = "split=3[a][b][c];[a]scale=288:216,pad=288:360[a];[c]scale=384:288,pad=384:360[c];[a][b][c]hstack=3";
    let followed = |arguments: &[&str]| {
        let analysis = filtered(three, arguments);
        let place = |row: &Row| {
            (
                row["face"].clone(),
                ["left", "middle", "right"][number(row, "x") as usize / 384],
            )
        };
        assert_eq!(analysis.frames.len() % 120, 0);
        analysis
            .usable()
            .map(place)
            .unique()
            .map(|(face, place)| format!("{face} {place}"))
            .join(", ")
    };
    assert_eq!(followed(&[]), "0 left, 1 middle, 2 right");
    assert_eq!(followed(&["--largest"]), "0 middle");
    assert_eq!(followed(&["--max-faces", "2"]), "0 middle, 1 right");
    assert_eq!(followed(&["--region", "0,0,288,360"]), "0 left");
    assert_eq!(
        followed(&["--min-face", "145"])
            .split(", ")
            .filter(|face| face.ends_with("left"))
            .count(),
        0
    );
}

#[test]
fn a_face_on_its_side_or_upside_down_is_found_in_videos_and_photos() {
    let folder = tempfile::tempdir().unwrap();
    for (filter, roll) in [
        ("transpose=clock", 90.0),
        ("transpose=cclock", -90.0),
        ("hflip,vflip", 180.0),
    ] {
        let video = analyse_variant(
            "turned.mp4",
            &format!("-vf {filter} -preset ultrafast"),
            &[],
        );
        assert_one_smile(&video);
        ffmpeg(
            &[&sample()],
            &format!("-vf {filter} -frames:v 1"),
            &folder.path().join("turned.png"),
        );
        succeed(facstream().current_dir(&folder).args([
            "analyze",
            "turned.png",
            "-o",
            "out",
            "--force",
        ]));
        for row in [
            &video.frames[0],
            &read_csv(&folder.path().join("out/images.csv"))[0],
        ] {
            assert!(
                (number(row, "roll") - roll).to_radians().cos() > 0.98,
                "{filter}: {row:?}"
            );
        }
    }
}

#[test]
fn a_cut_in_another_tile_ends_no_event() {
    let tiles = "pad=1440:360:color=white,drawbox=x=480:w=960:t=fill:enable=between(n\\,60\\,70)";
    assert_one_smile(&analyse_variant(
        "call.mp4",
        &format!("-vf {tiles} -preset ultrafast"),
        &[],
    ));
}

#[test]
fn a_black_frame_costs_only_itself() {
    let strobe = analyse_variant(
        "strobe.mp4",
        "-vf drawbox=t=fill:enable=mod(n\\,2) -preset ultrafast",
        &[],
    );
    assert!(strobe.usable().count() == 60 && strobe.run["faces"] == serde_json::json!([0]));
}
