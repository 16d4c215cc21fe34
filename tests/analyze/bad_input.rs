//! Files that cannot be analysed, and runs that are stopped.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::common::*;

#[test]
fn an_unusable_file_gets_one_line_with_its_name_and_cause() {
    let folder = tempfile::tempdir().unwrap();
    let (path, whole) = (|name| folder.path().join(name), fs::read(sample()).unwrap());
    fs::write(path("empty.mp4"), "").unwrap();
    fs::write(
        path("notes.mp4"),
        "These are notes, and not a video.\n".repeat(40),
    )
    .unwrap();
    fs::write(path("notes.png"), "These are notes, and not a picture.").unwrap();
    fs::write(path("header.mp4"), &whole[..600]).unwrap();
    let codec = whole.windows(4).rposition(|name| name == b"avc1").unwrap();
    fs::write(
        path("codec.mp4"),
        [&whole[..codec], b"zzzz", &whole[codec + 4..]].concat(),
    )
    .unwrap();
    for name in ["sound.m4a", "sound.wav", "sound.mp3", "sound.mkv"] {
        ffmpeg(&[], "-f lavfi -i sine=duration=1", &path(name));
    }
    succeed(Command::new("mkfifo").arg(path("pipe.mp4")));
    let cases = [
        ("missing.mp4", "No such file"),
        ("empty.mp4", "empty"),
        ("notes.mp4", "not a video"),
        ("notes.png", "not a readable picture"),
        ("header.mp4", "cannot be decoded"),
        ("codec.mp4", "plug-in"),
        ("sound.m4a", "no video stream"),
        ("sound.wav", "no video stream"),
        ("sound.mp3", "no video stream"),
        ("sound.mkv", "no video stream"),
        ("pipe.mp4", "not a regular file"),
    ];
    let wrong = cases.into_iter().filter_map(|(name, cause)| {
        let Outcome { code, stderr, .. } = outcome(
            facstream()
                .current_dir(&folder)
                .args(["analyze", name, "-o", "out"]),
        );
        let is_right = code == 1
            && stderr.lines().count() == 1
            && stderr
                .split_once(name)
                .is_some_and(|(_, rest)| rest.contains(cause));
        (!is_right).then_some(stderr)
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_cut_file_keeps_its_rows_and_says_how_far_it_got() {
    let folder = tempfile::tempdir().unwrap();
    for (stem, extension, options) in [
        ("a", "mp4", "-movflags +faststart"),
        ("b", "mkv", ""),
        ("c", "flv", ""),
    ] {
        let video = folder.path().join(format!("{stem}.{extension}"));
        ffmpeg(
            &[&sample()],
            &format!("-g 10 -c:v libx264 -preset ultrafast {options}"),
            &video,
        );
        let bytes = fs::read(&video).unwrap();
        fs::write(&video, &bytes[..bytes.len() / 2]).unwrap();
        let Outcome { code, stderr, .. } = outcome(
            facstream()
                .arg("analyze")
                .arg(&video)
                .arg("-o")
                .arg(folder.path()),
        );
        let analysis = Analysis::read(&folder.path().join(stem));
        let reached = format!("{:.2} s", analysis.times().last().unwrap());
        assert!(
            code == 1 && stderr.contains("cut short") && stderr.contains(&reached),
            "{stderr}"
        );
        assert!((30..90).contains(&analysis.frames.len()));
        assert_eq!(analysis.run["complete"], false);
    }
}

#[test]
fn ctrl_c_leaves_valid_files_that_are_not_complete() {
    let folder = tempfile::tempdir().unwrap();
    let video = folder.path().join("long.mp4");
    succeed(
        Command::new("ffmpeg")
            .args(["-v", "error", "-stream_loop", "600", "-i"])
            .arg(sample())
            .args(["-c", "copy"])
            .arg(&video),
    );
    let mut child = facstream()
        .arg("analyze")
        .arg(&video)
        .arg("-o")
        .arg(folder.path())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while fs::metadata(folder.path().join("long/frames.csv")).map_or(0, |file| file.len()) < 100_000
    {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    succeed(Command::new("kill").args(["-INT", &child.id().to_string()]));
    assert_eq!(child.wait().unwrap().code(), Some(1));
    let analysis = Analysis::read(&folder.path().join("long"));
    assert_eq!(analysis.run["complete"], false);
    assert_eq!(analysis.run["frames"]["total"], analysis.frames.len());
    assert!(!analysis.spans("AU12").is_empty());
}

#[test]
fn wrong_usage_exits_with_2() {
    for options in [
        ["--fps", "0"],
        ["--threads", "0"],
        ["--region", "1,2,3"],
        ["--neutral", "3-1"],
        ["--neutral", "of"],
    ] {
        assert_eq!(
            outcome(
                facstream()
                    .arg("analyze")
                    .arg(sample())
                    .args(["-o", "unused"])
                    .args(options)
            )
            .code,
            2,
            "{options:?}"
        );
    }
}
