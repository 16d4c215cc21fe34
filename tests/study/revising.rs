use std::fs;
use std::path::Path;

use facstream_store::scores::{ScoreReader, ScoreWriter};
use serde_json::{Value, json};

use crate::common::*;
use crate::{TEXT_EXPORTS, assert_failed, call, contents, folder_with};

#[test]
fn unchanged_settings_give_the_same_bytes_without_the_video() {
    let home = folder_with(&[]);
    let home = home.path();
    // Long enough for several batches of stored records.
    ffmpeg(
        &[&sample()],
        &format!("-vf loop=5:120,setpts=N/30/TB {}", crate::FAST),
        &home.join("talk.mp4"),
    );
    let settings =
        "--neutral 0-1 --threshold AU12=0.6 --time-offset -1.5 --name 0=Ann --rule grin=AU12&AU25";
    succeed(&mut call(
        home,
        &format!("analyze talk.mp4 -o out {settings} --export {TEXT_EXPORTS}"),
    ));
    fs::remove_file(home.join("talk.mp4")).unwrap();
    succeed(&mut call(
        home,
        &format!("events out -o again --export {TEXT_EXPORTS}"),
    ));
    assert_eq!(contents(&home.join("again")), contents(&home.join("out")));
}

#[test]
fn changes_need_leave_and_reach_every_table() {
    let home = folder_with(&["talk.mp4"]);
    let (home, run) = (home.path(), home.path().join("out/talk"));
    succeed(&mut call(home, "analyze talk.mp4 -o out --export eaf"));
    fs::write(run.join("events.eaf"), "corrected").unwrap();
    succeed(&mut call(home, "events out/talk --export eaf,vtt"));
    assert_eq!(fs::read(run.join("events.eaf")).unwrap(), b"corrected");
    assert_eq!(
        outcome(&mut call(home, "events out/talk --min-duration 10")).code,
        1
    );
    assert_eq!(Analysis::read(&run).spans("AU12").len(), 1);

    succeed(&mut call(home, "events out/talk --min-duration 10 --force"));
    let strict = Analysis::read(&run);
    assert!(strict.spans("AU12").is_empty());
    assert!(
        strict
            .usable()
            .all(|row| row["AU12_c"] == "0" && number(row, "AU12_r") < 1.0)
    );
    assert!(
        !fs::read_to_string(run.join("events.vtt"))
            .unwrap()
            .contains("AU12")
    );
    assert!(
        read_csv(&home.join("out/summary.csv"))
            .iter()
            .any(|row| row["label"] == "AU12" && row["events"] == "0")
    );
}

#[test]
fn the_overlay_keeps_times_and_sound() {
    let home = folder_with(&[]);
    let options = format!(
        "-f lavfi -i sine=d=2 -t 2 -vf select=not(mod(n\\,2))+lt(n\\,9) -fps_mode vfr {}",
        crate::FAST
    );
    ffmpeg(&[&sample()], &options, &home.path().join("talk.mp4"));
    succeed(&mut call(
        home.path(),
        "analyze talk.mp4 -o out --export overlay",
    ));
    let [video, overlay] = ["talk.mp4", "out/talk/overlay.mp4"].map(|name| home.path().join(name));
    crate::media::assert_times(&probed_times(&overlay), &video);
    ffmpeg(
        &[&overlay],
        "-ac 1 -ar 8000 -f u8",
        &home.path().join("sound"),
    );
    let loud = fs::read(home.path().join("sound"))
        .unwrap()
        .into_iter()
        .filter(|sample| sample.abs_diff(128) > 2)
        .count();
    assert!((12_000..17_000).contains(&loud), "{loud}");
}

#[test]
fn people_seen_together_are_not_merged_and_rules_from_a_file_can_be_reset() {
    let home = folder_with(&[]);
    let (home, run) = (home.path(), home.path().join("out/pair"));
    pair(home, 45);
    succeed(&mut call(home, "analyze pair.mp4 -o out"));
    let first = fs::read(run.join("events.csv")).unwrap();
    assert_eq!(
        outcome(&mut call(home, "events out/pair -o merged --merge 0,1")).code,
        1
    );

    fs::write(home.join("rules.txt"), "grin = AU12 & AU25\r\n\r\n").unwrap();
    succeed(&mut call(home, "events out/pair --rules rules.txt --force"));
    assert_eq!(Analysis::read(&run).spans("grin").len(), 2);
    succeed(&mut call(home, "events out/pair --reset --force"));
    assert_eq!(fs::read(run.join("events.csv")).unwrap(), first);
}

/// The sample twice over, side by side: on the left until 2.5 s, and on the right from `second_from` frames on.
fn pair(home: &Path, second_from: u32) {
    let filter = format!(
        "split,hstack,drawbox=w=480:t=fill:enable=gte(n\\,75),drawbox=x=480:t=fill:enable=lt(n\\,{second_from})"
    );
    ffmpeg(
        &[&sample()],
        &format!("-filter_complex {filter} {}", crate::FAST),
        &home.join("pair.mp4"),
    );
}

#[test]
fn merged_people_have_one_number_in_every_table() {
    let home = folder_with(&["talk.mp4"]);
    let (home, run) = (home.path(), home.path().join("out/talk"));
    succeed(&mut call(home, "analyze talk.mp4 -o out"));
    // The tracker would know the sample's face again, so the split is made in the stored scores.
    let path = run.join("scores.bin");
    let reader = ScoreReader::open(&path).unwrap();
    let (header, records) = (reader.header.clone(), Vec::from_iter(reader));
    let mut writer = ScoreWriter::create(&path, &header).unwrap();
    for mut record in records.into_iter().map(Result::unwrap) {
        record.faces[0].number = u32::from(record.index >= 60);
        writer.write(&record).unwrap();
    }
    writer.flush().unwrap();

    succeed(&mut call(home, "events out -o split"));
    assert_eq!(
        Analysis::read(&home.join("split/talk")).run["faces"],
        json!([0, 1])
    );
    succeed(&mut call(home, "events out -o merged --merge 0,1"));
    for table in ["frames.csv", "events.csv", "summary.csv", "baseline.json"] {
        assert!(
            fs::read(home.join("merged/talk").join(table)).unwrap()
                == fs::read(run.join(table)).unwrap(),
            "{table}"
        );
    }
}

#[test]
fn a_run_agrees_wholly_with_its_own_exports_as_codings() {
    let home = folder_with(&[]);
    let home = home.path();
    pair(home, 55);
    let settings = "--name 0=Ann --name 1=Bo@home --time-offset 7 --rule AU4ish=AU12 --from 0.5";
    succeed(&mut call(
        home,
        &format!("analyze pair.mp4 -o out {settings} --export eaf"),
    ));
    for (coding, face) in itertools::iproduct!(["events.eaf", "events.csv"], 0..2) {
        let arguments =
            format!("evaluate out/pair --coding out/pair/{coding} --face {face} --json");
        let report: Value = serde_json::from_str(&succeed(&mut call(home, &arguments))).unwrap();
        let figures = [
            &report["aus"]["AU12"]["f1"],
            &report["mean"]["f1"],
            &report["mean"]["accuracy"],
            &report["expressions"]["happy"]["f1"],
        ];
        assert!(
            figures == [1.0; 4] && report["faces"]["listed"] == 105,
            "{arguments}: {report}"
        );
    }

    succeed(&mut call(home, "events out/pair -o plain --reset"));
    let refused = outcome(&mut call(
        home,
        "evaluate plain/pair --coding out/pair/events.eaf --face 0",
    ));
    assert_failed(&refused, "no face named Ann, Bo@home");
}
