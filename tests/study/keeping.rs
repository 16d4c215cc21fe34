//! No call destroys a person's work. `facstream-store` tests a failure at each step of writing.

use std::fs;

use crate::common::*;
use crate::{FAST, assert_failed, call, contents, folder_with};

#[test]
fn force_keeps_what_was_edited_or_added_and_says_where() {
    let edited = [
        "events.eaf",
        "events.TextGrid",
        "events.csv",
        "frames.csv",
        "openface/face0.csv",
        "openface/notes.txt",
        "../summary.csv",
    ];
    for forced in ["analyze talk.mp4 -o out", "events out/talk", "events out"] {
        let home = folder_with(&["talk.mp4"]);
        let (home, run) = (home.path(), home.path().join("out/talk"));
        succeed(&mut call(
            home,
            "analyze talk.mp4 -o out --export eaf,textgrid,vtt,openface",
        ));
        let correction = |name: &str| {
            fs::read_to_string(run.join(name))
                .unwrap_or_default()
                .replace("0,", "1,")
                + "\n"
        };
        let corrections = edited.map(correction);
        for (name, text) in edited.iter().zip(&corrections) {
            fs::write(run.join(name), text).unwrap();
        }
        fs::write(run.join("mine.txt"), "mine").unwrap();
        let ended = outcome(&mut call(
            home,
            &format!("{forced} --force --threshold 0.9"),
        ));
        assert_eq!(ended.code, 0, "{}", ended.stderr);
        let kept = ended
            .stderr
            .lines()
            .filter_map(|line| line.split_once(" is kept as "));
        let mut kept =
            Vec::from_iter(kept.map(|(_, path)| fs::read_to_string(home.join(path)).unwrap()));
        let mut corrections = corrections.to_vec();
        kept.sort();
        corrections.sort();
        assert!(kept == corrections, "{forced}: {}", ended.stderr);
        assert_eq!(fs::read(run.join("mine.txt")).unwrap(), b"mine");
        assert_eq!(Analysis::read(&run).frames.len(), 120);
    }
}

#[test]
fn a_forced_run_that_fails_leaves_the_good_one() {
    let home = folder_with(&[]);
    let (home, video) = (home.path(), home.path().join("talk.mkv"));
    ffmpeg(&[&sample()], &format!("{FAST} -g 1"), &video);
    succeed(&mut call(home, "analyze talk.mkv -o out --export eaf"));
    let before = contents(&home.join("out"));
    let full_disk = "trap '' XFSZ; ulimit -f 40; exec \"$0\" analyze talk.mkv -o out --force";
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", full_disk, env!("CARGO_BIN_EXE_facstream")])
        .current_dir(home);
    assert_failed(&outcome(&mut shell), "cannot write");
    assert_eq!(contents(&home.join("out")), before);

    let bytes = fs::read(&video).unwrap();
    fs::write(&video, &bytes[..bytes.len() / 2]).unwrap();
    assert_failed(
        &outcome(&mut call(home, "analyze talk.mkv -o out --force")),
        "stay as they were",
    );
    assert_eq!(contents(&home.join("out")), before);
}

#[test]
fn the_rows_of_a_photo_that_no_longer_opens_are_kept() {
    let home = folder_with(&[]);
    let path = |name| home.path().join(name);
    for name in ["a.png", "b.png"] {
        ffmpeg(&[&sample()], "-frames:v 1", &path(name));
    }
    succeed(&mut call(home.path(), "analyze a.png b.png -o out"));
    fs::write(path("b.png"), "no picture").unwrap();
    assert_failed(
        &outcome(&mut call(home.path(), "analyze a.png b.png -o out --force")),
        "images.kept-1.csv",
    );
    assert_eq!(
        ["out/images.csv", "out/images.kept-1.csv"].map(|name| read_csv(&path(name)).len()),
        [1, 2]
    );
}

#[test]
fn corrections_outlive_a_run_that_was_cut_short() {
    for name in ["events.eaf", "events.csv"] {
        let home = folder_with(&[]);
        let (home, video) = (home.path(), home.path().join("cut.mkv"));
        ffmpeg(&[&sample()], &format!("{FAST} -g 1"), &video);
        let bytes = fs::read(&video).unwrap();
        fs::write(&video, &bytes[..bytes.len() / 2]).unwrap();
        let analyze = || outcome(&mut call(home, "analyze cut.mkv -o out --export eaf")).stderr;
        assert!(analyze().contains("cut short") && analyze().contains("cut short"));

        let corrected = home.join("out/cut").join(name);
        fs::write(&corrected, "corrected").unwrap();
        succeed(&mut call(home, "events out/cut --export vtt"));
        assert!(analyze().contains(&format!("{name} is newer")));
        assert_eq!(fs::read(corrected).unwrap(), b"corrected");
    }
}
