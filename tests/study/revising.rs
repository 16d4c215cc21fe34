use std::fs;
use std::path::Path;

use crate::common::*;
use crate::{TEXT_EXPORTS, call, contents, folder_with};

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
fn a_run_stored_in_format_1_still_opens() {
    let out = tempfile::tempdir().unwrap();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/study/format-1");
    succeed(
        facstream()
            .arg("events")
            .arg(stored)
            .arg("-o")
            .arg(out.path()),
    );
    let run = Analysis::read(&out.path().join("format-1"));
    assert_eq!((run.usable().count(), run.spans("AU12").len()), (15, 1));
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
    // The face on the left leaves as the one on the right comes; they overlap for one second.
    let pair = "split,hstack,drawbox=w=480:t=fill:enable=gte(n\\,75),drawbox=x=480:t=fill:enable=lt(n\\,45)";
    ffmpeg(
        &[&sample()],
        &format!("-filter_complex {pair} {}", crate::FAST),
        &home.join("pair.mp4"),
    );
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
