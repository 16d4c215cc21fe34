use std::fs;
use std::process::Stdio;
use std::time::Instant;

use rand::{RngExt, SeedableRng};

use crate::common::*;
use crate::{TEXT_EXPORTS, call, contents, folder_with};

#[test]
fn a_batch_passes_bad_files_skips_finished_ones_and_guards_results() {
    let home = folder_with(&["in/a/talk.mp4", "in/a/talk.mov"]);
    let home = home.path();
    fs::write(home.join("in/bad.mp4"), "no video").unwrap();
    let first = outcome(&mut call(home, "analyze in -o out"));
    assert!(
        first.code == 1 && first.stderr.contains("in/bad.mp4: not a video"),
        "{}",
        first.stderr
    );
    let mut names: Vec<_> = read_csv(&home.join("out/summary.csv"))
        .into_iter()
        .map(|row| row["recording"].clone())
        .collect();
    names.dedup();
    assert_eq!(names, ["a/talk", "a/talk.mp4"]);

    let before = contents(&home.join("out"));
    assert!(
        outcome(&mut call(home, "analyze in -o out"))
            .stderr
            .contains("0 analysed, 2 already done")
    );
    assert!(
        outcome(&mut call(home, "analyze in -o out --largest"))
            .stderr
            .contains("other settings (largest)")
    );
    ffmpeg(&[&sample()], "-c copy -t 1", &home.join("in/a/talk.mp4"));
    assert!(
        outcome(&mut call(home, "analyze in -o out"))
            .stderr
            .contains("another file")
    );
    assert_eq!(contents(&home.join("out")), before);
    succeed(&mut call(
        home,
        "analyze in/a/talk.mp4 --root in -o out --force",
    ));
    assert!(Analysis::read(&home.join("out/a/talk.mp4")).frames.len() < 60);
}

#[test]
fn killed_batches_end_with_the_bytes_of_an_unbroken_one() {
    let home = folder_with(&["in/a.mp4", "in/a.mov", "in/a/b.mp4"]);
    let analyze = |out| {
        call(
            home.path(),
            &format!("analyze in -o {out} --export {TEXT_EXPORTS}"),
        )
    };
    let start = Instant::now();
    succeed(&mut analyze("whole"));
    let (whole, mut random) = (start.elapsed(), rand_pcg::Pcg32::seed_from_u64(1));
    for _ in 0..6 {
        let mut child = analyze("killed").stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole.mul_f64(random.random_range(0.05..0.8)));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    succeed(&mut analyze("killed"));
    assert_eq!(
        contents(&home.path().join("killed")),
        contents(&home.path().join("whole"))
    );
}

#[test]
fn a_full_disk_leaves_a_run_that_is_not_complete() {
    let home = folder_with(&["talk.mp4"]);
    let limited = "trap '' XFSZ; ulimit -f 40; exec \"$0\" analyze talk.mp4 -o out";
    let result = outcome(
        std::process::Command::new("sh")
            .args(["-c", limited, env!("CARGO_BIN_EXE_facstream")])
            .current_dir(&home),
    );
    assert!(
        result.code == 1 && result.stderr.contains("cannot write"),
        "{}",
        result.stderr
    );
    assert_eq!(
        read_json(&home.path().join("out/talk/run.json"))["complete"],
        false
    );
    assert!(!home.path().join("out/summary.csv").exists());
}

#[test]
fn summaries_agree_with_the_tables() {
    let home = folder_with(&["talk.mp4"]);
    let home = home.path();
    fs::write(
        home.join("spans.csv"),
        "Recording;Trial;Start (s);End (s)\r\ntalk;=early;0;2,0\r\n*;late;2;9\r\n",
    )
    .unwrap();
    succeed(&mut call(home, "analyze talk.mp4 -o out --spans spans.csv"));
    let run = Analysis::read(&home.join("out/talk"));
    let smiles = |name: &str| -> Vec<Row> {
        read_csv(&home.join(name))
            .into_iter()
            .filter(|row| row["label"] == "AU12")
            .collect()
    };
    let (whole, parts) = (
        &smiles("out/summary.csv")[0],
        smiles("out/summary_by_span.csv"),
    );
    let (usable, (onset, offset)) = (run.usable().count() as f64, run.spans("AU12")[0]);
    let intensity = run.usable().map(|row| number(row, "AU12_r")).sum::<f64>() / usable;
    assert_eq!(
        (
            &*parts[0]["span"],
            &*parts[0]["events"],
            &*parts[1]["events"]
        ),
        ("'=early", "1", "0")
    );
    for (row, column, expected) in [
        (whole, "usable_time", usable / 30.0),
        (whole, "rate_per_minute", 1800.0 / usable),
        (whole, "mean_duration", offset - onset),
        (whole, "mean_intensity", intensity),
        (&parts[0], "time_share", (2.0 - onset) / 2.0),
        (&parts[1], "time_share", (offset - 2.0) / 2.0),
    ] {
        assert!(
            (number(row, column) - expected).abs() < 0.001,
            "{column}: {row:?}"
        );
    }
}

#[test]
fn a_span_has_the_numbers_and_times_of_a_full_run() {
    let part = Analysis::of(&sample(), &["--from", "1", "--to", "0:02"]);
    assert_eq!(
        (
            part.frames.len(),
            &*part.frames[0]["frame"],
            part.times()[0]
        ),
        (30, "30", 1.0)
    );
}

#[test]
fn videos_of_one_name_keep_their_folders_past_a_bad_one() {
    let home = folder_with(&["a/v.mp4", "b/v.mp4", "c/v.mp4", "d/v.mp4"]);
    let home = home.path();
    fs::write(home.join("c/v.mp4"), "no video").unwrap();
    outcome(&mut call(
        home,
        "analyze a/v.mp4 b/v.mp4 c/v.mp4 d/v.mp4 -o out --to 0.1",
    ));
    let before = contents(&home.join("out"));
    assert!(before.contains_key(std::path::Path::new("d/v/run.json")));
    let again = outcome(&mut call(home, "analyze d/v.mp4 b/v.mp4 -o out --to 0.1"));
    assert!(
        again.stderr.contains("0 analysed, 2 already done"),
        "{}",
        again.stderr
    );
    assert_eq!(contents(&home.join("out")), before);
}

#[test]
fn calls_that_share_a_folder_all_reach_its_summary() {
    let names = ["a.mp4", "b.mp4", "c.mp4", "d.mp4"];
    let home = folder_with(&names);
    std::thread::scope(|scope| {
        for name in names {
            let mut command = call(home.path(), &format!("analyze {name} -o out --to 0.1"));
            scope.spawn(move || succeed(&mut command));
        }
    });
    let mut rows = read_csv(&home.path().join("out/summary.csv"));
    rows.dedup_by_key(|row| row["recording"].clone());
    assert_eq!(rows.len(), names.len());
}
