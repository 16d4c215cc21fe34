//! Real video from the reference data.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;

use crate::common::*;

/// Every clip's analysis and path, by its stem.
static CLIPS: LazyLock<BTreeMap<String, (Analysis, std::path::PathBuf)>> = LazyLock::new(|| {
    let paths = data("clips")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .map(|path| {
            (
                path.file_stem().unwrap().to_str().unwrap().to_owned(),
                (Analysis::of(&path, &[]), path),
            )
        })
        .collect()
});

fn clip(stem: &str) -> &'static Analysis {
    &CLIPS[stem].0
}

fn people(stem: &str) -> usize {
    clip(stem).run["faces"].as_array().unwrap().len()
}

#[test]
#[ignore = "needs the reference data"]
fn frames_and_times_match_ffprobe() {
    assert!(!CLIPS.is_empty());
    for (stem, (analysis, path)) in CLIPS.iter() {
        let (ours, theirs) = (analysis.times(), probed_times(path));
        assert_eq!(ours.len(), theirs.len(), "{stem}");
        assert!(ours.is_sorted_by(|one, next| one < next), "{stem}");
        assert!(
            ours.iter()
                .zip(&theirs)
                .all(|(ours, theirs)| theirs.is_nan() || (ours - theirs).abs() <= 0.001),
            "{stem}"
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn a_smile_is_found_upright_or_on_its_side() {
    for stem in ["smile", "rotation-tag"] {
        assert_eq!(
            (
                clip(stem).spans("AU12").len(),
                clip(stem).spans("happy").len()
            ),
            (1, 1),
            "{stem}"
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn six_brow_raises_are_six_events() {
    let raises = [
        clip("dim-webcam").spans("AU01"),
        clip("dim-webcam").spans("AU02"),
    ]
    .concat();
    let sorted = raises
        .into_iter()
        .sorted_by(|one, other| one.0.total_cmp(&other.0));
    let raises = sorted
        .coalesce(|one, next| {
            if next.0 <= one.1 {
                Ok((one.0, one.1.max(next.1)))
            } else {
                Err((one, next))
            }
        })
        .collect_vec();
    assert_eq!(raises.len(), 6, "{raises:?}");
    for ((onset, offset), near) in raises.iter().zip([3.0, 4.5, 6.3, 9.4, 33.0, 51.0]) {
        assert!((onset - 0.4..offset + 0.4).contains(&near), "{raises:?}");
    }
}

#[test]
#[ignore = "needs the reference data"]
fn jaw_drops_do_not_pull_the_fit_into_other_aus() {
    let drops = &clip("dim-webcam").frames[280..=375];
    assert!(
        drops
            .iter()
            .all(|row| row["status"] == "ok" && row["AU02_c"] == "0" && row["AU12_c"] == "0")
    );
    assert!(drops.iter().any(|row| row["AU26_c"] == "1"));
}

#[test]
#[ignore = "needs the reference data"]
fn faces_are_counted_and_other_things_are_not() {
    assert_eq!(
        [
            "four-talkers",
            "two-heads-rolling",
            "dim-webcam",
            "crying-laughing",
            "low-light",
            "no-face"
        ]
        .map(people),
        [4, 2, 1, 1, 1, 0]
    );
    assert_eq!(clip("four-talkers").usable().count(), 4 * 75);
    assert!(clip("no-face").events.is_empty());
    // The skull is on the chest, below the face.
    assert!(
        clip("small-face-skull-shirt")
            .frames
            .iter()
            .all(|row| row["face"] == "0" && number(row, "y") < 200.0)
    );
    let statuses = clip("face-then-cartoon")
        .frames
        .iter()
        .map(|row| &row["status"])
        .dedup()
        .collect_vec();
    assert_eq!(statuses, ["ok", "no_face"]);
}

#[test]
#[ignore = "needs the reference data"]
fn a_hand_over_the_face_gives_no_aus() {
    assert!(
        clip("crying-laughing").frames[100..=175]
            .iter()
            .all(|row| row["status"] == "unreliable" && row["AU12_p"].is_empty())
    );
}

#[test]
#[ignore = "needs the reference data"]
fn neutral_speech_parts_the_lips_and_stays_neutral() {
    for stem in ["talker-1", "talker-2", "talker-3", "talker-4"] {
        assert!(
            !clip(stem).spans("AU25").is_empty() && !clip(stem).spans("AU26").is_empty(),
            "{stem}"
        );
        assert!(
            clip(stem)
                .frames
                .iter()
                .filter(|row| row["expression"] == "neutral")
                .count()
                > 75 / 2,
            "{stem}"
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn pose_has_the_signs_and_sizes_of_openface() {
    let mut pairs: [Vec<(f64, f64)>; 3] = Default::default();
    for stem in ["crying-laughing", "dim-webcam"] {
        let table = flate2::read::GzDecoder::new(
            std::fs::File::open(data(&format!("peers/clips/{stem}.openface.csv.gz"))).unwrap(),
        );
        let rows: Vec<Row> = csv::Reader::from_reader(table)
            .deserialize()
            .map(Result::unwrap)
            .collect();
        for (pairs, (ours, theirs)) in pairs.iter_mut().zip([
            ("pitch", "pose_Rx"),
            ("yaw", "pose_Ry"),
            ("roll", "pose_Rz"),
        ]) {
            let both = rows
                .iter()
                .map(|row| (&clip(stem).frames[number(row, "frame") as usize], row))
                .filter(|(row, _)| row["status"] == "ok");
            let angles = both
                .map(|(our, their)| (number(our, ours), number(their, theirs).to_degrees()))
                .collect_vec();
            // OpenFace measures against the camera's axis and we against the line of sight, so each clip has an offset.
            let mean = angles.iter().fold((0.0, 0.0), |sum, pair| {
                (
                    sum.0 + pair.0 / angles.len() as f64,
                    sum.1 + pair.1 / angles.len() as f64,
                )
            });
            pairs.extend(angles.iter().map(|pair| (pair.0 - mean.0, pair.1 - mean.1)));
        }
    }
    for pairs in pairs {
        let sum = |term: fn(&(f64, f64)) -> f64| pairs.iter().map(term).sum::<f64>();
        let (ours, theirs, both) = (
            sum(|pair| pair.0 * pair.0),
            sum(|pair| pair.1 * pair.1),
            sum(|pair| pair.0 * pair.1),
        );
        let (correlation, slope) = (both / (ours * theirs).sqrt(), both / theirs);
        println!("correlation {correlation:.2}, slope {slope:.2}");
        assert!(correlation > 0.85 && (0.75..1.33).contains(&slope));
    }
}
