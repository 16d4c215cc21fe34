//! What the released program stored, in `format-1/`: runs, their baselines, photos and a trained model.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::*;
use crate::{assert_failed, call, folder_with};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/study/format-1")
        .join(name)
}

#[test]
fn stored_runs_give_their_own_tables_again() {
    let out = tempfile::tempdir().unwrap();
    succeed(call(out.path(), "events -o .").arg(stored("")));
    for run in ["tuned", "causal", "trained", "live"] {
        let [old, new] = [stored(run), out.path().join(run)];
        for file in old
            .read_dir()
            .unwrap()
            .map(|file| file.unwrap().file_name())
        {
            let is_same = fs::read(old.join(&file)).unwrap() == fs::read(new.join(&file)).unwrap();
            assert!(is_same || file == "run.json", "{run}: {file:?}");
        }
        let [old, new] = [old, new].map(|run| read_json(&run.join("run.json")));
        for (key, value) in old.as_object().unwrap() {
            assert!(new[key] == *value || key == "timings", "{run}: {key}");
        }
    }
    let excerpt = Analysis::read(&out.path().join("excerpt"));
    assert_eq!(
        (excerpt.usable().count(), excerpt.spans("AU12").len()),
        (15, 1)
    );
}

#[test]
fn a_stored_model_and_its_baseline_find_the_smile() {
    let [model, run] = ["trained.model", "trained"].map(|name| stored(name).display().to_string());
    let analysis = Analysis::of(&sample(), &["--model", &model, "--neutral", &run]);
    assert!(
        matches!(analysis.spans("AU12")[..], [(1.2..1.9, 2.5..3.2)]),
        "{:?}",
        analysis.events
    );
}

#[test]
fn stored_photos_are_known_as_results_of_other_pictures() {
    let home = folder_with(&[]);
    for name in ["images.csv", "images.json"] {
        fs::copy(stored("photos").join(name), home.path().join(name)).unwrap();
    }
    let photo = home.path().join("smile.jpg");
    fs::copy(sample().with_file_name("smile.jpg"), &photo).unwrap();
    let analyze = || outcome(&mut call(home.path(), "analyze smile.jpg -o ."));
    assert_failed(&analyze(), "other pictures");
    let origin = fs::read_to_string(home.path().join("images.json")).unwrap();
    let here = photo.canonicalize().unwrap().display().to_string();
    fs::write(
        home.path().join("images.json"),
        origin.replace("/videos/smile.jpg", &here),
    )
    .unwrap();
    assert!(analyze().stderr.contains("already analysed"));
}

#[test]
fn a_study_is_not_resumed_with_another_tracker() {
    let home = folder_with(&["talk.mp4"]);
    let (analyze, file) = (
        || outcome(&mut call(home.path(), "analyze talk.mp4 -o out")),
        home.path().join("out/talk/run.json"),
    );
    assert_eq!(analyze().code, 0);
    let mut run = read_json(&file);
    let tracker =
        fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("models/tracker.bin")).unwrap();
    assert_eq!(
        run["tracker"],
        facstream_core::container::checksum(&tracker)
    );
    run["tracker"] = "0".repeat(64).into();
    fs::write(&file, run.to_string()).unwrap();
    assert_failed(&analyze(), "another face tracker");
}
