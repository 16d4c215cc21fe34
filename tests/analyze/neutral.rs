//! `--neutral`. Calling the smile neutral must make it vanish, which no estimate would.

use std::fs;

use crate::assert_one_smile;
use crate::common::*;

#[test]
fn a_span_photo_clip_or_earlier_run_gives_the_neutral_face() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    ffmpeg(&[&sample()], "-ss 2.2 -frames:v 1", &path("smile.png"));
    ffmpeg(&[&sample()], "-ss 1.9 -t 0.6", &path("smile.mp4"));
    succeed(
        facstream()
            .arg("analyze")
            .arg(sample())
            .arg("-o")
            .arg(path("run"))
            .args(["--neutral", "1.9-2.5"]),
    );
    assert_eq!(Analysis::read(&path("run/sample")).spans("AU12"), []);
    for source in [
        "smile.png",
        "smile.mp4",
        "run/sample",
        "run/sample/baseline.json",
    ] {
        assert_eq!(
            Analysis::of(&sample(), &["--neutral", path(source).to_str().unwrap()]).spans("AU12"),
            [],
            "{source}"
        );
    }
    assert_one_smile(&Analysis::of(&sample(), &["--neutral", "0-1"]));
    assert_one_smile(&Analysis::of(&sample(), &["--neutral", "off"]));

    let mut baseline = read_json(&path("run/sample/baseline.json"));
    baseline["model"] = "0".repeat(64).into();
    fs::write(path("other.json"), baseline.to_string()).unwrap();
    ffmpeg(
        &[&sample()],
        "-frames:v 1 -vf crop=120:120:0:0",
        &path("wall.png"),
    );
    for (source, cause) in [
        ("other.json", "another model"),
        ("wall.png", "no usable face"),
        ("50-60", "no usable face"),
    ] {
        let refused = outcome(
            facstream()
                .current_dir(&folder)
                .arg("analyze")
                .arg(sample())
                .args(["-o", "refused", "--neutral", source]),
        );
        assert!(
            refused.code == 1 && refused.stderr.contains(source) && refused.stderr.contains(cause),
            "{}",
            refused.stderr
        );
    }
}
