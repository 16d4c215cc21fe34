//! The built plug-in under GStreamer's own tools, with the commands of its manual page.

use std::path::Path;
use std::process::Command;

use crate::built;
use crate::common::{Analysis, probed_times, sample, succeed};
use crate::rig::{self, assert_like_analyze};

#[test]
fn the_commands_of_the_manual_work() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    std::fs::copy(sample(), home.join("talk.mp4")).unwrap();
    std::fs::create_dir(home.join("plugins")).unwrap();
    std::os::unix::fs::symlink(
        built().join("libfacstream.so"),
        home.join("plugins/libfacstream.so"),
    )
    .unwrap();
    let run = |commands: &str| {
        succeed(
            Command::new("sh")
                .args(["-ec", commands])
                .current_dir(home)
                .env("GST_PLUGIN_PATH", home.join("plugins"))
                .env(
                    "GST_REGISTRY",
                    Path::new(env!("CARGO_TARGET_TMPDIR")).join("embed-registry.bin"),
                )
                .env("LC_ALL", "C"),
        )
    };
    let blocks = include_str!("../../docs/element.md")
        .split("```sh\n")
        .skip(1);
    let outputs: Vec<String> = blocks
        .map(|block| run(block.split("```").next().unwrap()))
        .collect();
    let [inspected, launched, _, with_options] = &outputs[..] else {
        panic!("the page has other commands than this test knows")
    };

    for words in [
        "Filter/Analyzer/Video",
        "facstream-onset",
        "overlay",
        "min-face",
        "NV12",
    ] {
        assert!(inspected.contains(words), "{inspected}");
    }
    assert!(
        with_options.contains("label=(string)grin") && with_options.contains("name=(string)mother")
    );
    rig::init();
    let messages: Vec<_> = (launched
        .lines()
        .filter_map(|line| line.split_once("(element): ")))
    .map(|(_, message)| message.parse().unwrap())
    .collect();
    assert_like_analyze(&messages, &sample(), &[]);
    assert_eq!(probed_times(&home.join("overlay.mp4")).len(), 120);
}

#[test]
fn a_causal_run_stays_causal_when_it_is_interpreted_again() {
    let home = tempfile::tempdir().unwrap();
    let facstream = |arguments: &str| {
        let mut command = crate::common::facstream();
        crate::common::outcome(command.current_dir(&home).args(arguments.split(' ')))
    };
    std::fs::copy(sample(), home.path().join("talk.mp4")).unwrap();
    assert_eq!(
        facstream("analyze talk.mp4 -o out --causal --neutral off").code,
        0
    );
    assert_eq!(
        facstream("events out/talk --neutral auto --export eaf,report,openface,jsonl --force").code,
        0
    );
    let again = Analysis::read(&home.path().join("out/talk"));
    assert_eq!(again.frames, Analysis::of(&sample(), &["--causal"]).frames);
    assert_ne!(again.frames, Analysis::of(&sample(), &[]).frames);

    assert!(
        facstream("analyze talk.mp4 -o out")
            .stderr
            .contains("causal")
    );
    let refused = facstream("analyze talk.mp4 -o other --causal --min-duration 1");
    assert!(refused.code == 2 && refused.stderr.contains("look ahead"));
    for call in [
        "analyze talk.mp4 -o other --causal",
        "events out/talk -o other",
    ] {
        let refused = facstream(&format!("{call} --rule b=blink"));
        assert!(refused.code != 0 && refused.stderr.contains("use eyes_closed"));
    }

    // No frame says whether it is part of a blink.
    assert!(again.frames.iter().all(|row| row["AU45_c"].is_empty()));
    let run = home.path().join("out/talk");
    let row = &crate::common::read_csv(&run.join("openface/face0.csv"))[0];
    assert!(row.contains_key("AU45_r") && row["AU45_c"].is_empty());
    let lines = std::fs::read_to_string(run.join("frames.jsonl")).unwrap();
    let first: serde_json::Value = serde_json::from_str(lines.lines().next().unwrap()).unwrap();
    let face = &first["faces"][0];
    assert!(face["aus"].is_object() && face.get("blink").is_none());
}
