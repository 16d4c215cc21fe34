use std::fs;
use std::path::Path;

use crate::common::*;
use crate::{FAST, assert_failed, call, folder_with};

pub fn assert_times(times: &[f64], video: &Path) {
    let probed = probed_times(video);
    let agree = times
        .iter()
        .zip(&probed)
        .all(|(one, other)| other.is_nan() || (one - other).abs() < 0.0011);
    assert!(
        times.len() == probed.len() && agree,
        "{}: {times:?} {probed:?}",
        video.display()
    );
}

fn assert_upright(run: &Analysis, name: &str) {
    assert_eq!(run.usable().count(), run.frames.len(), "{name}");
    assert!(
        run.usable().all(|row| number(row, "roll").abs() < 8.0),
        "{name}"
    );
}

#[test]
fn containers_and_awkward_streams_give_right_frames_and_times() {
    let home = folder_with(&[]);
    for (name, options) in [
        (
            "variable.mp4",
            format!("{FAST} -vf select=not(mod(n\\,3))+lt(n\\,5) -fps_mode vfr"),
        ),
        ("fast.mov", format!("{FAST} -r 120")),
        ("b-frames.mkv", format!("{FAST} -bf 3")),
        ("late.ts", format!("{FAST} -output_ts_offset 500")),
        ("interlaced.mp4", format!("{FAST} -flags +ildct+ilme")),
        (
            "odd.webm",
            "-vf scale=321:241 -c:v libvpx -deadline realtime".to_owned(),
        ),
        ("b-frames.avi", format!("{FAST} -bf 2")),
        ("plain.flv", "-q:v 3".to_owned()),
        ("plain.wmv", "-c:v wmv2 -q:v 3".to_owned()),
    ] {
        let video = home.path().join(name);
        ffmpeg(&[&sample()], &format!("-t 0.6 {options}"), &video);
        let run = Analysis::of(&video, &[]);
        assert_times(&run.times(), &video);
        assert_upright(&run, name);
        assert_eq!(run.run["frames"]["lost"], 0, "{name}");
    }
}

#[test]
fn an_edit_list_between_frames_adds_no_frame() {
    let home = folder_with(&[]);
    let video = home.path().join("edited.mp4");
    succeed(
        std::process::Command::new("ffmpeg")
            .args(["-ss", "0.25", "-i"])
            .arg(sample())
            .args(["-c", "copy"])
            .arg(&video),
    );
    assert_times(&Analysis::of(&video, &[]).times(), &video);
}

#[test]
fn a_change_of_size_keeps_the_face() {
    let home = folder_with(&[]);
    let part = |options: &str| {
        ffmpeg(
            &[&sample()],
            &format!("-t 0.5 {FAST} {options}"),
            &home.path().join("part.ts"),
        );
        fs::read(home.path().join("part.ts")).unwrap()
    };
    fs::write(
        home.path().join("both.ts"),
        [part(""), part("-s 640x480 -output_ts_offset 0.5")].concat(),
    )
    .unwrap();
    let run = Analysis::of(&home.path().join("both.ts"), &[]);
    assert!(run.times().len() == 30 && run.usable().count() >= 28);
}

#[test]
fn every_display_matrix_gives_an_upright_face() {
    let home = folder_with(&[]);
    let video = home.path().join("turned.mp4");
    // Each filter undoes its matrix. The face is off centre, so that a mirror shows.
    for (filter, [a, b, c, d]) in [
        ("transpose=cclock", [0, 1, -1, 0]),
        ("hflip,vflip", [-1, 0, 0, -1]),
        ("transpose=clock", [0, -1, 1, 0]),
        ("hflip", [-1, 0, 0, 1]),
        ("vflip", [1, 0, 0, -1]),
        ("transpose=cclock_flip", [0, 1, 1, 0]),
        ("transpose=clock_flip", [0, -1, -1, 0]),
    ] {
        ffmpeg(
            &[&sample()],
            &format!("-t 0.2 {FAST} -vf pad=960:360,{filter}"),
            &video,
        );
        let mut bytes = fs::read(&video).unwrap();
        let at = bytes.windows(4).rposition(|name| name == b"tkhd").unwrap() + 44;
        bytes[at..at + 20].copy_from_slice(
            [a, b, 0, c, d]
                .map(|value: i32| (value << 16).to_be_bytes())
                .as_flattened(),
        );
        fs::write(&video, bytes).unwrap();
        let run = Analysis::of(&video, &[]);
        assert_upright(&run, filter);
        assert!(number(&run.frames[0], "x") < 400.0, "{filter}");
    }
}

#[test]
fn numbered_pictures_are_a_video() {
    let home = folder_with(&[]);
    ffmpeg(
        &[&sample()],
        "-frames:v 12",
        &home.path().join("shot_%d.jpg"),
    );
    succeed(&mut call(home.path(), "analyze . -o out --fps 10"));
    let run = Analysis::read(&home.path().join("out/shot"));
    assert_eq!((run.usable().count(), run.times()[11]), (12, 1.1));
}

#[test]
fn frames_lost_midway_are_reported() {
    let home = folder_with(&[]);
    let video = home.path().join("damaged.ts");
    ffmpeg(&[&sample()], &format!("{FAST} -g 1"), &video);
    let mut bytes = fs::read(&video).unwrap();
    let middle = bytes.len() / 376 * 188;
    bytes.drain(middle..middle + middle / 1880 * 188);
    fs::write(&video, bytes).unwrap();
    assert!(
        outcome(&mut call(home.path(), "analyze damaged.ts -o out"))
            .stderr
            .contains("lost to damage")
    );
    let run = Analysis::read(&home.path().join("out/damaged"));
    assert_eq!(run.run["frames"]["lost"], 120 - run.times().len());

    fs::write(
        home.path().join("labels.csv"),
        "file,subject,frame,AU12\ndamaged.ts,s1,100,0\n",
    )
    .unwrap();
    let refused = outcome(&mut call(home.path(), "evaluate labels.csv"));
    assert_failed(&refused, "no longer match the labels");
}

#[test]
fn a_renamed_playlist_opens_no_connection() {
    let (home, server) = (
        folder_with(&[]),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let list = format!(
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nhttp://{}/a.ts\n#EXT-X-ENDLIST\n",
        server.local_addr().unwrap()
    );
    fs::write(home.path().join("list.mp4"), list).unwrap();
    let result = outcome(&mut call(home.path(), "analyze list.mp4 -o out"));
    assert_failed(&result, "playlist");
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}
