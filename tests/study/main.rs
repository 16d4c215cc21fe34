//! Whole studies: batches, summaries, `events`, exports and awkward files.

#[path = "../common/mod.rs"]
mod common;

mod batches;
mod frames;
mod keeping;
mod limits;
mod media;
mod revising;
mod stored;
mod tables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

const TEXT_EXPORTS: &str = "eaf,boris,textgrid,vtt,bids,jsonl,openface,report";
const FAST: &str = "-c:v libx264 -preset ultrafast -pix_fmt yuv420p";

/// A call of the program in `folder`. `arguments` is split at spaces.
fn call(folder: &Path, arguments: &str) -> Command {
    let mut command = common::facstream();
    command
        .current_dir(folder)
        .args(arguments.split_whitespace());
    command
}

#[track_caller]
fn assert_failed(outcome: &common::Outcome, cause: &str) {
    assert!(
        outcome.code == 1 && outcome.stderr.contains(cause),
        "{}",
        outcome.stderr
    );
}

/// A folder with the sample under each of these names.
fn folder_with(names: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for path in names.iter().map(|name| folder.path().join(name)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::copy(common::sample(), path).unwrap();
    }
    folder
}

/// The checksum of every file below `folder`, with the timings taken out of `run.json`.
fn contents(folder: &Path) -> BTreeMap<PathBuf, String> {
    let paths = walkdir::WalkDir::new(folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        let mut bytes = std::fs::read(&path).unwrap();
        if path.ends_with("run.json") {
            let mut run = common::read_json(&path);
            run["timings"].take();
            bytes = run.to_string().into();
        }
        (
            path.strip_prefix(folder).unwrap().to_owned(),
            facstream_core::container::checksum(&bytes),
        )
    };
    paths.filter(|path| path.is_file()).map(read).collect()
}
