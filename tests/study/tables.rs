//! Each file of a study is accounted for, and each row of its tables belongs to the right person.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use itertools::Itertools;

use crate::common::*;
use crate::{FAST, assert_failed, call, folder_with};

/// The distinct values of some columns of a table, joined by spaces.
fn distinct(table: &Path, columns: &[&str]) -> Vec<String> {
    let cells = |row: Row| columns.iter().map(|&column| &row[column]).join(" ");
    read_csv(table).into_iter().map(cells).unique().collect()
}

/// What a call that succeeds tells its user.
#[track_caller]
fn said(home: &Path, arguments: &str) -> String {
    let ended = outcome(&mut call(home, arguments));
    assert_eq!(ended.code, 0, "{}", ended.stderr);
    ended.stderr
}

#[test]
fn files_that_are_not_analysed_are_counted_by_kind() {
    let home = folder_with(&["in/talk.mp4"]);
    for name in [
        "a.heic",
        "b.HEIC",
        "c.avif",
        "notes.txt",
        ".old.mp4",
        "._talk.mp4",
    ] {
        fs::write(home.path().join("in").join(name), "other").unwrap();
    }
    let said = said(home.path(), "analyze in -o out --to 0.1");
    for part in [
        "2 HEIC files not analysed",
        "heif-convert",
        "1 AVIF file",
        "1 TXT file",
        "1 hidden file",
    ] {
        assert!(said.contains(part), "{said}");
    }
}

#[test]
fn names_that_are_not_utf8_stay_apart() {
    let home = folder_with(&["in/talk.mp4"]);
    let home = home.path();
    for name in [b"caf\xe8.mp4", b"caf\xe9.mp4"] {
        fs::copy(sample(), home.join("in").join(OsStr::from_bytes(name))).unwrap();
    }
    said(home, "analyze in -o out --to 0.1");
    assert!(said(home, "analyze in -o out --to 0.1").contains("3 already done"));
    assert_eq!(
        distinct(&home.join("out/summary.csv"), &["recording"]),
        ["caf%E8", "caf%E9", "talk"]
    );
    said(home, "events out --export overlay");
}

#[test]
fn namesakes_are_named_by_their_paths_and_get_their_own_spans() {
    let home = folder_with(&["s/p01/talk.mp4", "s/p02/talk.mp4"]);
    let home = home.path();
    let analyze = "analyze s/p01/talk.mp4 s/p02/talk.mp4 -o out --spans spans.csv";
    let spans = |heading: &str, [one, other]: [&str; 2]| {
        let table = format!("{heading},name,start,end\n{one},first,0,1\n{other},second,1,2\n");
        fs::write(home.join("spans.csv"), table).unwrap();
    };
    for (heading, cells) in [
        ("participant", ["p01", "p02"]),
        ("Subject ID", ["P01", "P02"]),
        ("subject_nr", ["p01", "p02"]),
        ("ID", ["p01", "p02"]),
        ("recording", ["p01/talk", "p02/talk.mp4"]),
    ] {
        spans(heading, cells);
        said(home, analyze);
        let found = distinct(
            &home.join("out/summary_by_span.csv"),
            &["recording", "span"],
        );
        assert_eq!(found, ["p01/talk first", "p02/talk second"], "{heading}");
    }
    spans("participant", ["Ann", "Bo"]);
    assert_failed(
        &outcome(&mut call(home, analyze)),
        "participant \"Ann\" fits no path",
    );
}

#[test]
fn spans_in_milliseconds_are_reported() {
    let home = folder_with(&["talk.mp4"]);
    fs::write(
        home.path().join("spans.csv"),
        "name,start,end\na,500,1500\nb,2000,3000\n",
    )
    .unwrap();
    let said = outcome(&mut call(
        home.path(),
        "analyze talk.mp4 -o out --spans spans.csv",
    ))
    .stderr;
    assert!(said.contains("milliseconds"), "{said}");
}

#[test]
fn a_coding_of_several_participants_is_read_for_the_one_of_the_run() {
    let home = folder_with(&["p01/talk.mp4"]);
    let home = home.path();
    said(home, "analyze p01/talk.mp4 -o out");
    let (onset, offset) = Analysis::read(&home.join("out/talk")).spans("AU12")[0];
    let mut evaluate = call(home, "evaluate out/talk --coding coding.csv --json");
    let coding = format!("subject,label,onset,offset\np01,AU12,{onset},{offset}\np02,AU12,0,1\n");
    fs::write(home.join("coding.csv"), &coding).unwrap();
    let report: serde_json::Value = serde_json::from_str(&succeed(&mut evaluate)).unwrap();
    assert_eq!(report["mean"]["f1"], 1.0);
    fs::write(home.join("coding.csv"), coding.replace("p01", "p03")).unwrap();
    assert_failed(&outcome(&mut evaluate), "subject \"p03\"");
}

#[test]
fn a_summary_tells_methods_apart_and_counts_a_renamed_recording_once() {
    let home = folder_with(&["a.mp4"]);
    let (home, summary) = (home.path(), home.path().join("out/summary.csv"));
    ffmpeg(&[&sample()], "-c copy -t 1", &home.join("b.mp4"));
    said(home, "analyze a.mp4 -o out");
    let mixed = said(home, "analyze b.mp4 -o out --threshold 0.9");
    assert!(
        mixed.contains("different settings") && mixed.contains("threshold"),
        "{mixed}"
    );
    assert_eq!(distinct(&summary, &["method"]).len(), 2);
    assert!(!said(home, "analyze b.mp4 -o out --force --name 0=b").contains("different settings"));
    assert_eq!(distinct(&summary, &["method"]).len(), 1);

    fs::rename(home.join("a.mp4"), home.join("c.mp4")).unwrap();
    assert!(said(home, "analyze c.mp4 -o out").contains("leaves out a, since c is the same"));
    assert_eq!(distinct(&summary, &["recording"]), ["b", "c"]);
    fs::remove_file(home.join("c.mp4")).unwrap();
    said(home, "events out");
    assert_eq!(distinct(&summary, &["recording"]), ["b", "c"]);

    let own = home.join("out/b/summary.csv");
    fs::write(
        &own,
        fs::read_to_string(&own).unwrap().replace("AU12", "smile"),
    )
    .unwrap();
    assert!(said(home, "events out").contains("b/summary.csv, which was edited"));
    fs::write(&own, fs::read_to_string(&own).unwrap().replace(',', ";")).unwrap();
    assert_failed(
        &outcome(&mut call(home, "events out")),
        "b/summary.csv was edited",
    );
}

#[test]
fn each_person_has_their_name_usable_share_and_openface_rows() {
    let home = folder_with(&[]);
    let home = home.path();

    // The second person comes for the last 50 of 120 frames.
    let filter = "split,hstack,drawbox=x=480:t=fill:enable=lt(n\\,70)";
    ffmpeg(
        &[&sample()],
        &format!("-filter_complex {filter} {FAST}"),
        &home.join("pair.mp4"),
    );
    let said = said(
        home,
        "analyze pair.mp4 -o two --export openface --name 0=mother",
    );
    assert_eq!(
        distinct(&home.join("two/pair/frames.csv"), &["face", "name"]),
        ["0 mother", "1 "]
    );
    let run = Analysis::read(&home.join("two/pair"));
    let usable = |face: &str| run.usable().filter(|row| row["face"] == face).count() as f64 / 1.2;
    assert!(
        said.contains(&format!(
            "face 0 {:.0}%, face 1 {:.0}%",
            usable("0"),
            usable("1")
        )),
        "{said}"
    );
    let [first, second] =
        [0, 1].map(|face| read_csv(&home.join(format!("two/pair/openface/face{face}.csv"))));
    let seen = run.frames.iter().filter(|row| row["face"] == "1").count();
    assert_eq!([first.len(), second.len()], [120, seen]);
    assert!(seen <= 50 && second[seen - 1]["frame"] == "120");
    assert!(first[0]["AU23_r"].is_empty() && first[0]["AU23_c"].is_empty());
}

#[test]
fn a_unix_time_is_an_offset() {
    let run = Analysis::of(
        &sample(),
        &["--time-offset", "1798761600.25", "--to", "0.1"],
    );
    assert_eq!(run.frames[1]["time"], "1798761600.283333");
}

#[test]
fn elan_gets_the_path_of_the_video_as_it_is() {
    let home = folder_with(&["my study/café 100%.mp4"]);
    succeed(call(home.path(), "analyze -o out --export eaf --to 0.1").arg("my study"));
    let text = fs::read_to_string(home.path().join("out/café 100%/events.eaf")).unwrap();
    let video = home
        .path()
        .canonicalize()
        .unwrap()
        .join("my study/café 100%.mp4");
    assert!(
        text.contains(&format!(" MEDIA_URL=\"file://{}\"", video.display())),
        "{text}"
    );
    assert!(
        text.contains("RELATIVE_MEDIA_URL=\"../../my study/café 100%.mp4\""),
        "{text}"
    );
}
