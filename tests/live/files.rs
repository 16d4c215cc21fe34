//! The folders that `-o` writes.

use std::path::Path;

use crate::common::{Analysis, facstream, number, outcome, read_csv, read_json, sample, succeed};
use crate::running::{Running, float, live, long_sample, of_type, parse_lines, parts};

#[test]
fn a_file_played_live_gives_the_smile_of_analyze() {
    let out = tempfile::tempdir().unwrap();
    let lines = parse_lines(&succeed(
        live("--full-speed -o").arg(out.path()).arg(sample()),
    ));
    let (part, recorded) = (
        Analysis::read(&parts(&out.path().join("sample"))[0]),
        Analysis::of(&sample(), &[]),
    );
    assert_eq!(part.times(), recorded.times());
    assert_eq!(
        Vec::from_iter(
            of_type(&lines, "frame")
                .iter()
                .map(|line| float(&line["time"]))
        ),
        recorded.times()
    );
    let smiles = of_type(&lines, "offset")
        .into_iter()
        .filter(|line| line["label"] == "AU12");
    let announced =
        Vec::from_iter(smiles.map(|line| (float(&line["onset"]), float(&line["time"]))));
    let expected = recorded.spans("AU12")[0];
    for found in [part.spans("AU12"), announced] {
        assert!(
            found.len() == 1
                && (found[0].0 - expected.0)
                    .abs()
                    .max((found[0].1 - expected.1).abs())
                    < 0.15,
            "{found:?}, not {expected:?}"
        );
    }
    assert!(part.frames.iter().chain(&part.events).all(
        |row| row["source"] == "sample" && row["wall_time"].parse::<jiff::Timestamp>().is_ok()
    ));
}

#[test]
fn parts_hold_every_frame_carry_baselines_and_can_be_exported() {
    let out = tempfile::tempdir().unwrap();
    succeed(
        live("--full-speed --part 1.99 -o")
            .arg(out.path())
            .arg(sample()),
    );
    let folders = parts(&out.path().join("sample"));
    let runs = Vec::from_iter(folders.iter().map(|folder| Analysis::read(folder)));
    assert!(runs.len() == 2 && runs.iter().all(|part| part.run["complete"] == true));
    assert!(
        runs.iter()
            .flat_map(|part| &part.frames)
            .map(|row| number(row, "frame") as u32)
            .eq(0..120)
    );
    let learned = |folder: &Path| {
        read_json(&folder.join("carried.json"))["Running"]["learned"]
            .as_object()
            .unwrap()
            .len()
    };
    assert_eq!([learned(&folders[0]), learned(&folders[1])], [0, 1]);
    assert_eq!(
        runs[0].spans("AU12")[0].1,
        runs[1].spans("AU12")[0].0,
        "the smile goes on in the second part"
    );
    for (folder, before) in folders.iter().zip(&runs) {
        succeed(facstream().arg("events").arg(folder).args([
            "--export",
            "eaf,boris,textgrid,vtt,bids,jsonl,openface,report",
        ]));
        let after = Analysis::read(folder);
        assert!(
            after.frames == before.frames && after.events == before.events,
            "{}",
            folder.display()
        );

        // Every export has the part's smile, at its time since the source's start.
        let (onset, offset) = before.spans("AU12")[0];
        let text = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
        let cue = format!("00:00:{onset:06.3} --> 00:00:{offset:06.3}\n<v face0>AU12");
        assert!(text("events.vtt").contains(&cue), "{cue}");
        assert!(!text("events.eaf").contains("MEDIA_DESCRIPTOR"));
        let observation = &read_json(&folder.join("events.boris"))["observations"]
            [folder.file_name().unwrap().to_str().unwrap()];
        assert!(
            observation["type"] == "LIVE"
                && observation["events"].as_array().unwrap().len() == 2 * before.events.len()
        );
        assert_eq!(
            parse_lines(&text("events.jsonl")).len(),
            before.events.len()
        );
        assert_eq!(
            read_csv(&folder.join("openface/face0.csv")).len(),
            before.times().len()
        );
        let report = succeed(
            facstream()
                .arg("evaluate")
                .arg(folder)
                .arg("--coding")
                .arg(folder.join("events.eaf"))
                .arg("--json"),
        );
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        assert!(
            report["mean"]["f1"] == 1.0 && report["faces"]["listed"] == 60,
            "{report}"
        );
    }
    let refused = outcome(
        facstream()
            .arg("events")
            .arg(&folders[0])
            .args(["--export", "overlay"]),
    );
    assert!(refused.code == 1 && refused.stderr.contains("a live run keeps no video"));
}

#[test]
fn a_signal_closes_events_and_files() {
    for signal in ["INT", "TERM"] {
        let out = tempfile::tempdir().unwrap();
        let mut run = Running::start(live("-o").arg(out.path()).arg(long_sample(out.path())));
        run.until(|line| {
            line["faces"][0]["aus"]["AU12"]["r"].as_f64() > Some(1.5)
                && line["faces"][0]["aus"]["AU12"]["c"] == 1
        });
        assert_eq!(run.stop(signal), Some(0));
        let (onsets, offsets) = (of_type(&run.lines, "onset"), of_type(&run.lines, "offset"));
        assert!(onsets.len() == offsets.len() && offsets.last().unwrap()["truncated"] == true);
        let part = Analysis::read(&parts(&out.path().join("face"))[0]);
        assert_eq!(
            (&part.run["complete"], part.times().len()),
            (&true.into(), of_type(&run.lines, "frame").len())
        );
    }
}

#[test]
fn a_killed_run_can_be_read_up_to_its_last_moments() {
    let out = tempfile::tempdir().unwrap();
    let mut run = Running::start(live("-o").arg(out.path()).arg(long_sample(out.path())));
    let seen = float(&run.until(|line| float(&line["time"]) > 5.0)["time"]);
    run.stop("KILL");
    let folder = &parts(&out.path().join("face"))[0];
    let part = Analysis::read(folder);
    assert!(part.run["complete"] == false && !part.spans("AU12").is_empty());
    let stored = facstream_store::scores::ScoreReader::open(&folder.join("scores.bin"))
        .unwrap()
        .last()
        .unwrap()
        .unwrap();
    let behind = [
        seen - stored.time.as_secs_f64(),
        seen - part.times().last().unwrap(),
    ];
    println!("scores.bin and frames.csv were {behind:.2?} s behind");
    assert!(behind[0] < 1.0 && behind[1] < 1.8, "{behind:?}");
    // The status may say that the run was cut short.
    crate::common::outcome(facstream().arg("events").arg(folder));
    assert_eq!(
        number(
            read_csv(&folder.join("frames.csv")).last().unwrap(),
            "frame"
        ),
        stored.index as f64
    );
}

#[test]
fn a_part_that_is_rebuilt_after_a_kill_joins_the_summary() {
    let out = tempfile::tempdir().unwrap();
    let mut run = Running::start(
        live("--part 1.5 -o")
            .arg(out.path())
            .arg(long_sample(out.path())),
    );
    run.until(|line| float(&line["time"]) > 2.5);
    run.stop("KILL");
    let folders = parts(&out.path().join("face"));
    outcome(facstream().arg("events").arg(out.path()));
    let mut rows = read_csv(&out.path().join("summary.csv"));
    rows.dedup_by_key(|row| row["recording"].clone());
    assert!(
        folders.len() >= 2 && rows.len() == folders.len(),
        "{rows:?}"
    );
}

#[test]
fn a_neutral_span_moves_the_baseline_and_starts_a_part() {
    let out = tempfile::tempdir().unwrap();
    let lines = parse_lines(&succeed(
        live("--full-speed --neutral 1.8-2.1 -o")
            .arg(out.path())
            .arg(sample()),
    ));
    let smiles_at =
        |frame: usize| &of_type(&lines, "frame")[frame]["faces"][0]["aus"]["AU12"]["c"] == 1;
    assert!(
        smiles_at(60) && !smiles_at(75),
        "the smile was taken as neutral"
    );
    let folders = parts(&out.path().join("sample"));
    assert!(folders.len() == 2 && Analysis::read(&folders[1]).spans("AU12").is_empty());
}
