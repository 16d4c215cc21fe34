//! Every frame that a file holds is read, and a file that lacks some is named as such.

use std::fs;
use std::path::Path;
use std::process::Command;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::common::*;
use crate::media::assert_times;
use crate::{FAST, assert_failed, call, folder_with};

/// Copies `video` to `out` without encoding it. `reading` and `writing` are split at spaces.
fn remux(reading: &str, video: &Path, writing: &str, out: &Path) {
    succeed(
        Command::new("ffmpeg")
            .args(["-v", "error", "-nostdin", "-y"])
            .args(reading.split_whitespace())
            .arg("-i")
            .arg(video)
            .args(["-c", "copy"])
            .args(writing.split_whitespace())
            .arg(out),
    );
}

#[test]
fn trims_and_delays_give_the_frames_that_ffprobe_finds() {
    let home = folder_with(&[]);
    let mut random = rand_pcg::Pcg32::seed_from_u64(14);
    let cases = std::env::var("FACSTREAM_CASES").map_or(8, |cases| cases.parse().unwrap());
    for case in 0..cases {
        let whole = home.path().join("whole.mp4");
        let encoding = format!(
            "-f lavfi -i sine=d=4 {FAST} -s 96x72 -r {} -g {} -bf {} {}",
            ["25", "30", "30000/1001"].choose(&mut random).unwrap(),
            [1, 12, 50, 250].choose(&mut random).unwrap(),
            random.random_range(0..4),
            ["-an", ""].choose(&mut random).unwrap(),
        );
        ffmpeg(&[&sample()], &encoding, &whole);
        for container in ["mp4", "mov", "mkv", "ts"] {
            let [from, length, delay] =
                [0.0..3.5, 0.3..4.0, 0.05..3.0].map(|range| random.random_range::<f64, _>(range));
            let reading = [format!("-ss {from:.3}"), format!("-itsoffset {delay:.3}")];
            let writing = [format!("-t {:.3}", length + delay), String::new()];
            let (reading, writing) = (
                &reading[usize::from(random.random_bool(0.3))],
                writing.choose(&mut random).unwrap(),
            );
            println!("{case}.{container}: {encoding}; {reading} {writing}");
            let video = home.path().join(format!("{case}.{container}"));
            remux(reading, &whole, writing, &video);
            let run = Analysis::of(&video, &[]);
            assert_times(&run.times(), &video);
            assert!(run.run["complete"] == true && run.run["frames"]["lost"] == 0);
        }
    }
}

#[test]
fn reordered_frames_are_read_to_the_end_without_an_edit_list() {
    let home = folder_with(&[]);
    for (name, options) in [
        ("plain.mp4", "-use_editlist 0"),
        ("negative.mp4", "-movflags +negative_cts_offsets"),
        ("fragments.mp4", "-movflags +frag_keyframe+empty_moov"),
    ] {
        let video = home.path().join(name);
        ffmpeg(
            &[&sample()],
            &format!("{FAST} -s 96x72 -g 50 -bf 3 {options}"),
            &video,
        );
        assert_times(&Analysis::of(&video, &[]).times(), &video);
    }
}

#[test]
fn a_track_that_declares_its_trimmed_length_is_read_whole() {
    let home = folder_with(&[]);
    let video = home.path().join("trimmed.mp4");
    remux("-ss 2.5", &sample(), "", &video);
    let (expected, mut bytes) = (probed_times(&video).len(), fs::read(&video).unwrap());
    let scale = bytes.windows(4).rposition(|name| name == b"mdhd").unwrap() + 16;
    let second = u32::from_be_bytes(*bytes[scale..].first_chunk().unwrap());
    bytes[scale + 4..scale + 8].copy_from_slice(&(second * 3 / 2).to_be_bytes());
    fs::write(&video, bytes).unwrap();
    assert_eq!(Analysis::of(&video, &[]).frames.len(), expected);
}

#[test]
fn live_train_and_the_overlay_read_a_trimmed_file_whole() {
    let home = folder_with(&[]);
    let (home, path) = (home.path(), |name| home.path().join(name));
    // The tone starts with the smile, 0.5 s into the trimmed file.
    let tone = format!("-f lavfi -i sine=d=4,volume=0:enable=lt(t\\,1.5) {FAST} -g 250 -bf 2");
    ffmpeg(&[&sample()], &tone, &path("whole.mp4"));
    remux("-ss 1", &path("whole.mp4"), "", &path("talk.mp4"));
    succeed(&mut call(home, "analyze talk.mp4 -o out --export overlay"));
    assert_times(
        &probed_times(&path("out/talk/overlay.mp4")),
        &path("talk.mp4"),
    );
    ffmpeg(
        &[&path("out/talk/overlay.mp4")],
        "-ac 1 -ar 1000 -f u8",
        &path("sound"),
    );
    let sound = fs::read(path("sound")).unwrap();
    let onset = sound
        .iter()
        .position(|sample| sample.abs_diff(128) > 4)
        .unwrap();
    assert!((440..600).contains(&onset), "{onset} ms");

    let lines = succeed(&mut call(home, "live talk.mp4 --full-speed"));
    assert_eq!(lines.matches(r#""type":"frame""#).count(), 90);

    let rows = [(2, 0), (4, 0), (30, 1), (40, 1), (87, 0), (89, 0)]
        .map(|(frame, smile)| format!("talk.mp4,a,{frame},{smile}\n"));
    fs::write(
        path("m.csv"),
        "file,subject,frame,AU12\n".to_owned() + &rows.concat(),
    )
    .unwrap();
    let report: serde_json::Value =
        serde_json::from_str(&succeed(&mut call(home, "evaluate m.csv --json"))).unwrap();
    assert!(
        report["faces"]["used"] == 6 && report["mean"]["auc"] == 1.0,
        "{report}"
    );
}

#[test]
fn a_late_first_frame_has_the_time_at_which_a_player_shows_it() {
    let home = folder_with(&[]);
    for name in ["late.mkv", "late.mp4"] {
        let video = home.path().join(name);
        remux("-itsoffset 5", &sample(), "", &video);
        let run = Analysis::of(&video, &[]);
        let first = run.run["input"]["first_frame_time"].as_f64().unwrap();
        assert!(
            (first - 5.0).abs() < 0.002 && run.frames.len() == 120,
            "{name}: {first}"
        );
    }
}

#[test]
fn every_container_that_declares_its_length_is_held_to_it() {
    let home = folder_with(&[]);
    for (name, options) in [
        ("a.avi", "-q:v 3"),
        ("b.avi", "-c:v mjpeg"),
        ("c.mov", "-c:v mjpeg -movflags +faststart"),
        ("d.webm", "-c:v libvpx -deadline realtime -g 10"),
        ("e.wmv", "-c:v wmv2 -q:v 3"),
        ("f.gif", "-r 10"),
        ("g.mkv", FAST),
        ("h.flv", "-output_ts_offset 5"),
        ("i.mxf", "-r 25"),
        ("j.png", "-r 10 -f apng"),
    ] {
        let video = home.path().join(name);
        ffmpeg(&[&sample()], &format!("-s 240x180 {options}"), &video);
        let whole = Analysis::of(&video, &[]).frames.len();
        assert_eq!(whole, probed_times(&video).len(), "{name}");
        let bytes = fs::read(&video).unwrap();
        fs::write(&video, &bytes[..bytes.len() * 94 / 100]).unwrap();
        assert_failed(
            &outcome(&mut call(home.path(), &format!("analyze {name} -o out"))),
            "cut short",
        );
        let run = Analysis::read(&home.path().join("out").join(&name[..1]));
        assert!(
            run.run["complete"] == false && (1..whole).contains(&run.frames.len()),
            "{name}"
        );
    }
}

#[test]
fn a_gif_has_its_true_times_and_one_frame_is_a_still() {
    let home = folder_with(&["in/talk.mp4"]);
    let path = |name| home.path().join(name);
    ffmpeg(&[&sample()], "-r 15 -s 320x240", &path("in/moving.gif"));
    ffmpeg(&[&sample()], "-frames:v 1", &path("in/still.gif"));
    succeed(&mut call(home.path(), "analyze in -o out"));
    let run = Analysis::read(&path("out/moving"));
    assert_times(&run.times(), &path("in/moving.gif"));
    assert!(
        matches!(run.spans("AU12")[..], [(1.2..1.7, 2.7..3.3)]),
        "{:?}",
        run.spans("AU12")
    );
    assert_eq!(read_csv(&path("out/images.csv"))[0]["file"], "in/still.gif");
}

#[test]
fn a_transport_stream_keeps_its_holes_and_goes_on_where_it_wraps_or_is_joined() {
    let home = folder_with(&[]);
    for (name, offset) in [("hole.ts", 0), ("wrap.ts", 95_440)] {
        let video = home.path().join(name);
        let hole = "-vf setpts=PTS+gte(N\\,60)*3/TB -fps_mode vfr";
        ffmpeg(
            &[&sample()],
            &format!("{FAST} -s 96x72 -bf 2 {hole} -output_ts_offset {offset}"),
            &video,
        );
        let run = Analysis::of(&video, &[]);
        assert_times(&run.times(), &video);
        assert_eq!(run.run["frames"]["lost"], 0);

        fs::write(&video, fs::read(&video).unwrap().repeat(2)).unwrap();
        let joined = Analysis::of(&video, &[]).times();
        assert!(
            joined.len() == 240 && (13.9..14.6).contains(&joined[239]),
            "{joined:?}"
        );
    }
}

#[test]
fn the_default_video_track_is_read_and_named() {
    let home = folder_with(&[]);
    for name in ["a.mp4", "b.mkv"] {
        let options = format!(
            "-f lavfi -i color=s=96x72:d=2 -map 1 -map 0 -disposition:v:0 0 -disposition:v:1 default {FAST}"
        );
        ffmpeg(&[&sample()], &options, &home.path().join(name));
        let said = outcome(&mut call(home.path(), &format!("analyze {name} -o out"))).stderr;
        assert!(said.contains("only the default one, track 2"), "{said}");
        assert_eq!(
            Analysis::read(&home.path().join("out").join(&name[..1]))
                .usable()
                .count(),
            120
        );
    }
}

#[test]
fn editors_formats_are_read() {
    let home = folder_with(&[]);
    for (name, options) in [
        (
            "dnxhr.mov",
            "-c:v dnxhd -profile:v dnxhr_lb -pix_fmt yuv422p",
        ),
        ("prores.mov", "-c:v prores"),
    ] {
        let video = home.path().join(name);
        ffmpeg(&[&sample()], &format!("-frames:v 9 {options}"), &video);
        assert_eq!(Analysis::of(&video, &[]).usable().count(), 9, "{name}");
    }
}

#[test]
fn a_cut_jpeg_and_an_unfinished_mp4_are_named_as_such() {
    let home = folder_with(&[]);
    let path = |name| home.path().join(name);
    ffmpeg(&[&sample()], "-frames:v 1", &path("cut.jpg"));
    remux("", &sample(), "", &path("cut.mp4"));
    for (name, cause) in [
        ("cut.jpg", "the JPEG is cut short"),
        ("cut.mp4", "never finished"),
    ] {
        let bytes = fs::read(path(name)).unwrap();
        fs::write(path(name), &bytes[..bytes.len() * 3 / 4]).unwrap();
        assert_failed(
            &outcome(&mut call(home.path(), &format!("analyze {name} -o out"))),
            cause,
        );
    }
}
