//! What the files of a run hold.

use std::fs;

use crate::assert_one_smile;
use crate::common::*;

#[test]
fn the_sample_smiles_once_and_is_otherwise_neutral() {
    let analysis = Analysis::of(&sample(), &[]);
    assert_one_smile(&analysis);
    assert_eq!(analysis.spans("happy").len(), 1);
    assert!(
        analysis
            .events
            .iter()
            .all(|event| number(event, "onset") > 1.2 && number(event, "offset") < 3.2),
        "{:?}",
        analysis.events
    );
    assert_eq!(
        [0, 65, 119].map(|frame| &analysis.frames[frame]["expression"]),
        ["neutral", "happy", "neutral"]
    );
    assert_eq!(analysis.run["complete"], true);
    assert_eq!(analysis.run["usable_share"], 1.0);
    for stage in ["decode_wait", "track", "score", "interpret", "write"] {
        assert!(
            analysis.run["timings"][stage].as_f64().unwrap() > 0.0,
            "{stage}"
        );
    }
}

#[test]
fn presence_intensity_and_events_agree() {
    let analysis = Analysis::of(&sample(), &[]);
    for row in &analysis.frames {
        for au in row
            .keys()
            .filter_map(|column| column.strip_suffix("_r"))
            .filter(|au| *au != "AU43")
        {
            let inside = analysis
                .spans(au)
                .iter()
                .any(|&(onset, offset)| (onset..offset).contains(&number(row, "time")));
            assert_eq!(
                (
                    number(row, &format!("{au}_c")) == 1.0,
                    number(row, &format!("{au}_r")) >= 1.0
                ),
                (inside, inside),
                "{au} {row:?}"
            );
        }
        let total: f64 = row
            .keys()
            .filter(|column| column.starts_with("p_"))
            .map(|column| number(row, column))
            .sum();
        assert!((total - 1.0).abs() < 0.001);
    }
    assert!(
        analysis
            .events
            .is_sorted_by_key(|event| number(event, "onset"))
    );
}

#[test]
fn any_thread_count_gives_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let video = folder.path().join("six.mp4");
    ffmpeg(
        &[&sample()],
        "-filter_complex crop=240:280,split=3,hstack=3,split=2,vstack=2 -preset ultrafast",
        &video,
    );
    let [one, four] = ["1", "4"].map(|threads| {
        let out = folder.path().join(threads);
        succeed(
            facstream()
                .arg("analyze")
                .arg(&video)
                .arg("-o")
                .arg(&out)
                .args(["--threads", threads]),
        );
        assert_eq!(Analysis::read(&out.join("six")).usable().count(), 6 * 120);
        ["frames.csv", "events.csv", "scores.bin"]
            .map(|file| fs::read(out.join("six").join(file)).unwrap())
    });
    assert!(one == four);
}

#[test]
fn awkward_names_work_and_namesakes_keep_their_own_folders() {
    let folder = tempfile::tempdir().unwrap();
    let (stem, out) = (
        "a \"b\" 'c' ! 100% #1 %20 é顔",
        folder.path().join("out ! #"),
    );
    for extension in ["mp4", "mov"] {
        let video = folder.path().join(format!("{stem}.{extension}"));
        fs::copy(sample(), &video).unwrap();
        succeed(facstream().arg("analyze").arg(&video).arg("-o").arg(&out));
    }
    assert_one_smile(&Analysis::read(&out.join(stem)));
    assert_one_smile(&Analysis::read(&out.join(format!("{stem}.mov"))));
}

#[test]
fn stills_of_every_format_go_to_one_table() {
    let folder = tempfile::tempdir().unwrap();
    for extension in ["jpg", "png", "webp", "bmp", "tiff"] {
        ffmpeg(
            &[&sample()],
            "-ss 2.2 -frames:v 1 -pix_fmt rgb24",
            &folder.path().join(format!("smile.{extension}")),
        );
    }
    ffmpeg(
        &[&sample()],
        "-frames:v 1",
        &folder.path().join("=rest.png"),
    );
    ffmpeg(
        &[&sample()],
        "-frames:v 1 -vf crop=120:120:0:0",
        &folder.path().join("wall.png"),
    );
    let names = [
        "smile.jpg",
        "smile.png",
        "smile.webp",
        "smile.bmp",
        "smile.tiff",
        "=rest.png",
        "wall.png",
    ];
    succeed(
        facstream()
            .current_dir(&folder)
            .args(["analyze", "-o", "out"])
            .args(names),
    );
    let rows = read_csv(&folder.path().join("out/images.csv"));
    let cells = |row: &Row| {
        ["file", "status", "AU12_c", "expression"]
            .map(|column| row[column].clone())
            .join(" ")
    };
    let smiles = names[..5].iter().map(|name| format!("{name} ok 1 happy"));
    let expected: Vec<String> = smiles
        .chain([
            "./=rest.png ok 0 neutral".into(),
            "wall.png no_face  ".into(),
        ])
        .collect();
    assert_eq!(rows.iter().map(cells).collect::<Vec<_>>(), expected);
}
