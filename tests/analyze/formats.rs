//! The same video, stored in other ways.

use crate::common::*;
use crate::{analyse_variant, assert_one_smile};

#[test]
fn every_pixel_layout_gives_the_same_face() {
    let plain = Analysis::of(&sample(), &[]);
    let variants = [
        ("ten-bit.mp4", "-pix_fmt yuv420p10le -preset ultrafast"),
        ("rgb.mov", "-c:v qtrle"),
        ("packed.avi", "-c:v rawvideo -pix_fmt yuyv422"),
        ("grey.mkv", "-c:v ffv1 -pix_fmt gray"),
        ("odd.mkv", "-vf format=yuv444p,crop=477:355:0:0 -c:v ffv1"),
        (
            "wide-pixels.mp4",
            "-vf scale=240:360,setsar=2 -preset ultrafast",
        ),
    ];
    for (name, options) in variants {
        let variant = analyse_variant(name, options, &[]);
        assert_one_smile(&variant);
        for column in ["x", "y", "width", "height"] {
            assert!(
                (number(&variant.frames[0], column) - number(&plain.frames[0], column)).abs() < 4.0,
                "{name}: {column}"
            );
        }
    }
}

#[test]
fn uneven_times_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let video = folder.path().join("uneven.mp4");
    ffmpeg(
        &[&sample()],
        "-vf select=lt(mod(n*n\\,7)\\,3) -vsync vfr -preset veryfast",
        &video,
    );
    let (ours, theirs) = (Analysis::of(&video, &[]).times(), probed_times(&video));
    assert_eq!(ours.len(), theirs.len());
    assert!(
        ours.iter()
            .zip(theirs)
            .all(|(ours, theirs)| (ours - theirs).abs() < 0.001)
    );
}

#[test]
fn a_stream_without_times_takes_a_rate_or_says_which_it_assumed() {
    let folder = tempfile::tempdir().unwrap();
    let video = folder.path().join("raw.h264");
    ffmpeg(&[&sample()], "-c copy", &video);
    let given = Analysis::of(&video, &["--fps", "60000/1001"]);
    assert!((given.times()[119] - 119.0 * 1.001 / 60.0).abs() < 1e-6);

    let Outcome { code, stderr, .. } = outcome(
        facstream()
            .arg("analyze")
            .arg(&video)
            .arg("-o")
            .arg(folder.path().join("out")),
    );
    assert!(
        code == 0 && stderr.contains("30 fps was assumed"),
        "{stderr}"
    );
    assert_eq!(
        Analysis::read(&folder.path().join("out/raw")).run["input"]["assumed_fps"],
        30.0
    );
}

#[test]
fn sound_that_outlasts_the_picture_is_not_a_cut() {
    for name in ["long-sound.mp4", "long-sound.mkv", "long-sound.flv"] {
        assert_one_smile(&analyse_variant(
            name,
            "-f lavfi -i sine=duration=9 -c:v copy -c:a aac",
            &[],
        ));
    }
}

#[test]
fn a_photo_is_set_upright_by_each_exif_orientation() {
    use image::ImageEncoder;
    use image::codecs::jpeg::JpegEncoder;
    use image::metadata::Orientation;
    let folder = tempfile::tempdir().unwrap();
    let upright = folder.path().join("0.png");
    // The face is off centre, so that a wrong mirror shows too.
    ffmpeg(&[&sample()], "-frames:v 1 -vf crop=360:360:120:0", &upright);
    for tag in 1..=8 {
        let mut stored = image::open(&upright).unwrap();
        // Each orientation undoes itself, except the two quarter turns, which undo each other.
        stored.apply_orientation(
            Orientation::from_exif([1, 2, 3, 4, 5, 8, 7, 6][usize::from(tag) - 1]).unwrap(),
        );
        let mut encoder = JpegEncoder::new(
            std::fs::File::create(folder.path().join(format!("{tag}.jpg"))).unwrap(),
        );
        encoder
            .set_exif_metadata(
                [
                    b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0",
                    &[tag, 0, 0, 0, 0, 0, 0, 0][..],
                ]
                .concat(),
            )
            .unwrap();
        stored.write_with_encoder(encoder).unwrap();
    }
    succeed(
        facstream()
            .current_dir(&folder)
            .args(["analyze", ".", "-o", "out"]),
    );
    let rows = read_csv(&folder.path().join("out/images.csv"));
    assert_eq!(rows.len(), 9);
    for (row, column) in itertools::iproduct!(&rows, ["x", "y", "roll"]) {
        assert!(
            (number(row, column) - number(&rows[0], column)).abs() < 3.0,
            "{}: {column}",
            row["file"]
        );
    }
}
