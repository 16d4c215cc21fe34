//! The programs in `examples/`.

use std::fs::File;
use std::process::Command;

use crate::common::{ffmpeg, outcome, sample, succeed};
use crate::{built, raw_frames};

fn example(name: &str) -> Command {
    let path = built().with_file_name("examples").join(name);
    assert!(
        path.exists(),
        "plain `cargo test` builds the examples, and so does `cargo build --examples`"
    );
    Command::new(path)
}

#[test]
fn recording_prints_the_smile() {
    let raw = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&raw, raw_frames("gray").concat()).unwrap();
    let run = |width| {
        outcome(
            example("recording")
                .args([width, "360", "30"])
                .stdin(File::open(&raw).unwrap()),
        )
    };
    let printed = run("480");
    assert!(
        printed.code == 0 && printed.stdout.contains("face 0: AU12 from 1."),
        "{}",
        printed.stdout
    );
    assert!(run("50000").stderr.contains("the limit is 16384 pixels"));
}

#[test]
fn causal_tells_of_each_picture() {
    let folder = tempfile::tempdir().unwrap();
    ffmpeg(&[&sample()], "-frames:v 70", &folder.path().join("%d.bmp"));
    let printed = succeed(
        example("causal").args((1..=70).map(|number| folder.path().join(format!("{number}.bmp")))),
    );
    assert_eq!(printed.matches(": smile ").count(), 70);
    assert!(
        printed.contains("AU12 began at 1.") && printed.contains("AU12 lasted to the end"),
        "{printed}"
    );
}
