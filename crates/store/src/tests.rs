//! Replacing a run, with a failure at each step in turn.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::Result;
use facstream_core::Settings;
use facstream_core::engine::Analyzer;
use facstream_core::face::model::{FaceModels, NoSecondDetector};
use facstream_core::measure::FrameRecord;

use crate::Export::{self, *};
use crate::folder::Folder;
use crate::run::{Input, Run};
use crate::scores::Header;
use crate::staging::{Staging, open_run};
use crate::writing::RunWriter;

thread_local! {
    /// The steps that may still succeed, and whether all after them fail too, as after a kill.
    static FAILURE: Cell<Option<(usize, bool)>> = const { Cell::new(None) };
    static TOLD: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) };
}

pub fn count_step() -> io::Result<()> {
    match FAILURE.get() {
        Some((0, lasts)) => {
            FAILURE.set(lasts.then_some((0, true)));
            return Err(io::Error::other("injected"));
        }
        left => FAILURE.set(left.map(|(steps, lasts)| (steps - 1, lasts))),
    }
    Ok(())
}

fn open(path: &Path) -> Result<Folder> {
    open_run(path, |_, kept| {
        TOLD.with_borrow_mut(|told| told.push(kept.to_owned()))
    })
}

/// Writes a run of empty frames into `folder`, for `home`.
fn write(folder: &Folder, home: &Path, frames: u64, exports: &[Export]) -> Result<Run> {
    let analyzer = Analyzer::new(Settings::default(), FaceModels::shipped(&NoSecondDetector))?;
    let mut run = Run::new(&analyzer, Input::live("camera".into(), Default::default()));
    run.exports = exports.iter().copied().collect();
    let mut writer =
        RunWriter::create(folder.clone(), run, &Header::of(&analyzer))?.bound_for(home);
    for index in 0..frames {
        writer.push(FrameRecord {
            index,
            time: Duration::from_secs(index),
            faces: Vec::new(),
        })?;
    }
    let run = writer.finish(Ok(()))?;
    anyhow::ensure!(run.complete, "{:?}", run.error);
    Ok(run)
}

fn replace(path: &Path) -> Result<()> {
    let staging = Staging::begin(&open(path)?)?;
    let run = write(&staging.folder, path, 5, &[Eaf, Openface, Vtt])?;
    staging.replace_run(&run)
}

/// Every file but those of unfinished runs. Of `run.json`, only the count of frames and its verdict.
fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(path)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".partial");
    let read = |file: walkdir::DirEntry| {
        let summary = || {
            Run::read(path)
                .map(|run| vec![run.frames.total as u8, run.complete.into()])
                .unwrap()
        };
        let bytes = if file.file_name() == "run.json" {
            summary()
        } else {
            fs::read(file.path()).ok()?
        };
        Some((file.path().strip_prefix(path).unwrap().to_owned(), bytes))
    };
    files.flatten().filter_map(read).collect()
}

/// A run in which someone has corrected two files, and added three.
fn edited_run(path: &Path) {
    let folder = open(path).unwrap();
    write(&folder, path, 3, &[Eaf, Textgrid, Openface, Bids]).unwrap();
    for name in [
        "events.csv",
        "events.TextGrid",
        "events.vtt",
        "openface/mine.csv",
        "notes.txt",
    ] {
        fs::write(path.join(name), format!("my {name}")).unwrap();
    }
}

#[test]
fn a_failure_at_any_step_leaves_the_old_run_or_the_new_one_and_all_edits() {
    let home = tempfile::tempdir().unwrap();
    let path = &home.path().join("talk");
    edited_run(path);
    let old = contents(path);
    replace(path).unwrap();
    let new = contents(path);
    let kept = [
        "events.kept-1.TextGrid",
        "events.kept-1.csv",
        "events.kept-1.vtt",
        "openface.kept-1/mine.csv",
    ];
    for name in kept {
        assert_eq!(
            new[Path::new(name)],
            format!("my {}", name.replace(".kept-1", "")).as_bytes()
        );
    }
    assert!(
        new[Path::new("notes.txt")] == b"my notes.txt"
            && !path.join("bids").exists()
            && new[Path::new("run.json")] == [5, 1]
    );

    for lasts in [false, true] {
        let mut outcomes = Vec::new();
        for steps in 0.. {
            fs::remove_dir_all(path).unwrap();
            edited_run(path);
            TOLD.take();
            FAILURE.set(Some((steps, lasts)));
            let is_done = replace(path).is_ok();
            let has_steps_left = FAILURE.take().is_some_and(|(left, _)| left > 0);
            let run = Run::read(path).unwrap();
            let rows = fs::read_to_string(path.join("frames.csv"))
                .unwrap()
                .lines()
                .count() as u64;
            assert!(
                !run.complete || rows == run.frames.total + 1,
                "step {steps}"
            );
            open(path).unwrap();
            let after = contents(path);
            assert!(
                after == new || after == old && !is_done,
                "step {steps}: {:?}",
                after.keys()
            );
            let mut told = TOLD.take();
            told.sort();
            assert!(
                after == old || told == kept.map(|name| path.join(name)),
                "step {steps}: {told:?}"
            );
            outcomes.push(after == new);
            if has_steps_left {
                break;
            }
        }
        let new_ones = outcomes.iter().filter(|is_new| **is_new).count();
        assert!(
            outcomes.is_sorted() && new_ones > 20 && outcomes.len() > new_ones + 20,
            "{outcomes:?}"
        );
    }
}

#[test]
fn a_file_is_ours_at_every_length_and_no_longer_once_it_is_edited() {
    use io::Write;
    let home = tempfile::tempdir().unwrap();
    let folder = open(home.path()).unwrap();
    let mut file = folder.create("events.csv").unwrap();
    for row in ["", "a\n", "b\n"] {
        file.write_all(row.as_bytes()).unwrap();
        assert!(!folder.is_edited("events.csv"));
    }
    fs::write(folder.join("events.csv"), "b\n").unwrap();
    assert!(folder.is_edited("events.csv"));
}
