//! Settings files, messages and man pages, through the whole program.

use serde_json::json;

use crate::common::{outcome, read_json, succeed};
use crate::pages::command_names;
use crate::stand_ins::Desk;

#[test]
fn a_settings_file_decides_what_no_flag_does() {
    let desk = Desk::new();
    desk.write(
        "s.toml",
        "output = 'o'\n[analyze]\ninputs = ['talk.mp4']\nmin-face = 80\nmin-duration = '200ms'\n",
    );
    // A pipe can be read only once.
    succeed(
        &mut desk.shell(
            "facstream analyze --settings s.toml --min-face 90 --rules <(echo 'grin = AU12')",
        ),
    );
    let settings = &read_json(&desk.path("o/talk/run.json"))["settings"];
    assert_eq!(
        [&settings["min_face"], &settings["min_duration"]],
        [&json!(90.0), &json!(0.2)]
    );
    assert!(settings["rules"].to_string().contains("grin"), "{settings}");
}

#[test]
fn a_bad_settings_file_is_wrong_usage_and_nothing_is_written() {
    let desk = Desk::new();
    desk.write("s.toml", "[analyze]\nexprot = 'eaf'\n");
    for (file, cause) in [
        ("s.toml", "s.toml, line 2"),
        ("none.toml", "none.toml: cannot be read"),
    ] {
        let ended =
            outcome(
                desk.program()
                    .args(["analyze", "talk.mp4", "-o", "o", "--settings", file]),
            );
        assert!(
            ended.code == 2 && ended.stderr.contains(cause),
            "{}",
            ended.stderr
        );
        assert!(!desk.path("o").exists());
    }
}

#[test]
fn a_face_number_that_the_run_lacks_is_remarked_on() {
    let desk = Desk::new();
    desk.provide_for("events out");
    let told = outcome(desk.program().args([
        "events",
        "out",
        "--force",
        "--name=0=a",
        "--name=3=b",
        "--merge=0,7",
    ]))
    .stderr;
    assert!(told.contains("out/talk has no face 3, 7\n"), "{told}");
}

#[test]
fn no_message_passes_control_characters_on() {
    const STEERING: &str = "a\x1b[2J\x07\u{9b}\x08b";
    let (desk, video) = (Desk::new(), format!("{STEERING}.mp4"));
    std::fs::copy(desk.path("talk.mp4"), desk.path(&video)).unwrap();
    desk.write("cells.csv", &format!("AU01,AU02\n0,{STEERING}\n"));
    for call in [
        &["analyze", &video, "-o", "o"][..],
        &["analyze", STEERING, "-o", "o"],
        &["analyze", "talk.mp4", "-o", "o", "--threshold", STEERING],
        &["events", "o"],
        &["relations", "cells.csv"],
        &["live", STEERING],
    ] {
        let told = outcome(desk.program().args(call)).stderr.replace('\n', "");
        assert!(
            !told.is_empty() && !told.contains(char::is_control),
            "{call:?}: {told:?}"
        );
    }
}

#[test]
fn every_command_has_a_man_page_and_completions() {
    let desk = Desk::new();
    succeed(desk.program().args(["man", "pages"]));
    let completions = succeed(desk.program().args(["completions", "bash"]));
    for name in command_names() {
        let page =
            std::fs::read_to_string(desk.path(&format!("pages/facstream-{name}.1"))).unwrap();
        assert!(
            page.contains(&format!(".SH EXAMPLES\n.nf\nfacstream {name}")),
            "{page}"
        );
        assert!(completions.contains(&name), "{name}");
    }
}
