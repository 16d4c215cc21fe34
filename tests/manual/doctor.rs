//! `facstream doctor`, with GStreamer's plug-ins hidden a package at a time.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{outcome, succeed};
use crate::stand_ins::Desk;

const PACKAGES: [&str; 6] = [
    "libgstreamer1.0-0",
    "gstreamer1.0-libav",
    "gstreamer1.0-plugins-bad",
    "gstreamer1.0-plugins-base",
    "gstreamer1.0-plugins-good",
    "gstreamer1.0-plugins-ugly",
];

/// The program, for which GStreamer has the plug-ins of all packages but one.
fn without(desk: &Desk, hidden: &str) -> Command {
    let folder = desk.path(hidden);
    if std::fs::create_dir(&folder).is_ok() {
        let kept = PACKAGES.iter().filter(|package| **package != hidden);
        let files = succeed(Command::new("dpkg-query").arg("--listfiles").args(kept));
        for plugin in files
            .lines()
            .filter(|file| file.contains("/gstreamer-1.0/libgst"))
            .map(Path::new)
        {
            std::os::unix::fs::symlink(plugin, folder.join(plugin.file_name().unwrap())).unwrap();
        }
    }
    let mut command = desk.program();
    command
        .env("GST_PLUGIN_SYSTEM_PATH_1_0", folder)
        .env("GST_PLUGIN_PATH_1_0", "")
        .env("GST_REGISTRY_1_0", desk.path(&format!("{hidden}.registry")));
    command
}

#[test]
fn a_whole_installation_passes() {
    let report = succeed(Desk::new().program().args(["doctor", "--json"]));
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["install"], json!([]));
    assert!(report["cameras"].is_array() && report["vector_instructions"].is_string());
}

#[test]
#[ignore = "needs Debian's packages"]
fn exactly_the_missing_package_is_named() {
    let desk = Desk::new();
    for package in PACKAGES {
        let ended = outcome(without(&desk, package).args(["doctor", "--json"]));
        let report: Value = serde_json::from_str(&ended.stdout).unwrap();
        assert_eq!((ended.code, &report["install"]), (1, &json!([package])));
        assert_eq!(report["element"], Value::Null);
        let text = outcome(without(&desk, package).arg("doctor")).stdout;
        assert!(
            text.ends_with(&format!("sudo apt install {package}\n")),
            "{text}"
        );
    }
    // Without a demuxer, a converter or an encoder, the program sends its user to `doctor`.
    for package in &PACKAGES[3..] {
        let call = [
            "analyze",
            "talk.mp4",
            "-o",
            "out",
            "--force",
            "--export=overlay",
        ];
        let ended = outcome(without(&desk, package).args(call));
        assert!(
            ended.code == 1 && ended.stderr.contains("facstream doctor"),
            "{}",
            ended.stderr
        );
    }
}
