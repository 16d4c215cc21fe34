//! `train`, `evaluate`, `relations` and `model`, as whole programs.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{Outcome, data, facstream, ffmpeg, outcome, sample, succeed};
use facstream_train::metrics::{Confusion, EventOverlaps};
use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder to run the program in.
struct Lab(TempDir);

impl Lab {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// `arguments` is split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = facstream();
        command
            .current_dir(self.0.path())
            .args(arguments.split(' '));
        command
    }

    fn run(&self, arguments: &str) -> Outcome {
        outcome(&mut self.command(arguments))
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&succeed(self.command(arguments).arg("--json"))).unwrap()
    }

    fn refuses(&self, arguments: &str, code: i32, cause: &str) {
        let ended = self.run(arguments);
        assert!(
            ended.code == code && ended.stderr.contains(cause),
            "{arguments}: {} {}",
            ended.code,
            ended.stderr
        );
    }

    /// The sample clip as it is, mirrored, and smaller and darker, as three subjects.
    fn with_videos() -> Self {
        let lab = Self::new();
        let mut manifest = "file,subject,frame,AU12,AU04,expression\n".to_owned();
        for (subject, filter) in [
            ("a", "null"),
            ("b", "hflip"),
            ("c", "scale=400:300,eq=gamma=0.8"),
        ] {
            ffmpeg(
                &[&sample()],
                &format!("-vf {filter} -preset ultrafast"),
                &lab.path(&format!("{subject}.mp4")),
            );
            for (frame, smiles) in clear_frames() {
                manifest += &format!(
                    "{subject}.mp4,{subject},{frame},{}\n",
                    if smiles { "D,0,happy" } else { "0,0,neutral" }
                );
            }
        }
        lab.write("m.csv", manifest);
        lab
    }

    fn assert_pictures(&self, folder: &str, names: &[&str]) {
        for name in names {
            let text = fs::read_to_string(self.path(&format!("{folder}/{name}.svg"))).unwrap();
            let tags = svg::read(&text)
                .unwrap()
                .filter(|event| matches!(event, svg::parser::Event::Tag(..)))
                .count();
            assert!(tags > 10 && !text.contains("NaN"), "{name}");
        }
    }
}

/// Frames of the sample that clearly do or do not smile.
fn clear_frames() -> impl Iterator<Item = (usize, bool)> {
    (0..34)
        .chain(52..80)
        .chain(104..120)
        .step_by(2)
        .map(|frame| (frame, (52..80).contains(&frame)))
}

fn figure(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is not a number"))
}

#[test]
fn a_model_trained_on_videos_is_reproducible_and_finds_the_smile() {
    let lab = Lab::with_videos();
    let first = lab.run("train m.csv -o one.model --cache cache --plots pictures --threads 1");
    assert!(
        first.code == 0 && first.stderr.contains("AU04 has no positive example"),
        "{}",
        first.stderr
    );
    lab.assert_pictures(
        "pictures",
        &["patches", "convergence", "relations", "network-happy"],
    );
    assert!(
        lab.run("train m.csv -o two.model --cache cache --threads 3")
            .stderr
            .contains("117 from the cache")
    );
    assert_eq!(
        fs::read(lab.path("one.model")).unwrap(),
        fs::read(lab.path("two.model")).unwrap()
    );
    lab.refuses("train m.csv -o one.model", 1, "one.model exists; --force");

    let run = common::Analysis::of(
        &sample(),
        &["--model", lab.path("one.model").to_str().unwrap()],
    );
    for label in ["AU12", "happy"] {
        assert!(
            matches!(run.spans(label)[..], [(1.1..1.8, 2.6..3.5)]),
            "{label}: {:?}",
            run.spans(label)
        );
    }
    let shown = lab.json("model one.model");
    assert_eq!(
        (&shown["aus"], shown["regions"].as_array().unwrap().len()),
        (&json!(["AU12"]), 49)
    );
    assert!(
        figure(&lab.json("evaluate m.csv --model one.model --cache cache")["aus"]["AU12"]["f1"])
            > 0.95
    );

    // A changed video must not be served from the cache.
    ffmpeg(
        &[&sample()],
        "-vf drawbox=t=fill:c=gray -preset ultrafast",
        &lab.path("c.mp4"),
    );
    let faces = &lab.json("evaluate m.csv --model one.model --cache cache")["faces"];
    assert_eq!(
        [&faces["listed"], &faces["used"], &faces["cached"]],
        [117, 78, 78]
    );
    assert_eq!(
        faces["missed"][0],
        json!({ "file": "c.mp4", "frame": 0, "reason": "no_face" })
    );
}

#[test]
fn cross_validation_compares_methods_and_tests_each_subject_once() {
    let lab = Lab::with_videos();
    let report = lab.json("evaluate m.csv --folds 3 --method jpml,facs-svm --alpha 0.1 --cache cache --plots pictures");
    lab.assert_pictures("pictures", &["patch-curve"]);
    for method in [&report, &report["methods"]["facs-svm"]] {
        let smile = &method["aus"]["AU12"];
        assert!(
            ["f1", "f1_norm", "f1_event", "auc"]
                .iter()
                .all(|measure| figure(&smile[measure]) > 0.8),
            "{smile}"
        );
        assert!(
            figure(&smile["intervals"]["f1"][0]) <= figure(&smile["f1"])
                && smile["positives"] == 42
        );
        assert!((figure(&smile["always_present"]["f1"]) - 84.0 / 159.0).abs() < 1e-9);
        assert!(
            ["image", "network"]
                .iter()
                .all(|stage| figure(&method["expressions"]["happy"][stage]["accuracy"]) > 0.9)
        );
        let tested = method["folds"]
            .as_array()
            .unwrap()
            .iter()
            .map(|fold| fold["subjects"].to_string());
        assert_eq!(tested.sorted().join(""), r#"["a"]["b"]["c"]"#);
    }

    let manifest = fs::read_to_string(lab.path("m.csv")).unwrap();
    lab.write(
        "ab.csv",
        manifest
            .lines()
            .filter(|line| !line.starts_with("c."))
            .join("\n"),
    );
    lab.write(
        "c.csv",
        manifest
            .lines()
            .filter(|line| line.starts_with(['c', 'f']))
            .join("\n"),
    );
    let across = lab.run("evaluate c.csv --train-on ab.csv --alpha 0.1 --cache cache");
    assert!(
        across.stdout.contains("trained on 78 other faces") && across.stdout.contains("| happy"),
        "{}",
        across.stdout
    );
    lab.refuses("evaluate c.csv --folds 2", 1, "there is a single subject");
    lab.refuses(
        "evaluate m.csv --folds 4",
        1,
        "4 folds need as many subjects, and there are 3",
    );
    lab.refuses("evaluate m.csv --folds standard", 1, "no standard folds");
}

#[test]
fn imitations_of_data_sets_are_read_down_to_their_pictures() {
    let lab = Lab::new();
    let smiles = |frame: usize| (45..87).contains(&frame);
    for subject in ["SN001", "SN006"] {
        ffmpeg(
            &[&sample()],
            "-q:v 3",
            &lab.path(&format!(
                "DISFA/Videos_LeftCamera/LeftVideo{subject}_comp.avi"
            )),
        );
        let rows =
            (0..121).map(|frame| format!("{},{}", frame + 1, if smiles(frame) { 4 } else { 0 }));
        lab.write(
            &format!("DISFA/ActionUnit_Labels/{subject}/{subject}_au12.txt"),
            rows.format("\n").to_string(),
        );
    }
    let report = lab.json("evaluate DISFA --aus 12 --folds standard --alpha 0.1");
    assert!(
        figure(&report["aus"]["AU12"]["f1"]) > 0.9
            && report["faces"]["missed"][0]["reason"] == "past_the_end"
    );

    ffmpeg(
        &[&sample()],
        "-q:v 3",
        &lab.path("BP4D/BP4D-training/F001/T1/%03d.jpg"),
    );
    lab.write("BP4D/BP4D-training/F001/T1/020.jpg", "not a picture");
    let rows = (1..=120).map(|frame| format!("{frame},{}", u8::from(smiles(frame - 1))));
    lab.write(
        "BP4D/AUCoding/AU_OCC/F001_T1.csv",
        format!("0,12\n{}", rows.format("\n")),
    );
    let ended = lab.run("evaluate BP4D --aus 12 --json");
    let report: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert!(
        ended.code == 1 && ended.stderr.contains("020.jpg: not a readable picture"),
        "{}",
        ended.stderr
    );
    assert!(
        report["faces"]["used"] == 119
            && figure(&report["aus"]["AU12"]["auc"]) > 0.99
            && report["aus"]["AU12"]["f1_event"].is_f64(),
        "{report}"
    );

    for (session, filter) in [(1, "transpose=1"), (2, "transpose=2")] {
        ffmpeg(
            &[&sample()],
            &format!("-vf {filter} -q:v 3"),
            &lab.path(&format!("MMI/Sessions/{session}/S00{session}-001.avi")),
        );
        let clip = r#"<Clip><ActionUnit Number="12"/><Metatag Name="Emotion" Value="4"/></Clip>"#;
        lab.write(
            &format!("MMI/Sessions/{session}/S00{session}-001.xml"),
            clip,
        );
    }
    let report = lab.json("evaluate MMI");
    assert!(
        report["faces"]["used"] == 2 && report["aus"]["AU12"]["f1"] == 1.0,
        "{report}"
    );
}

#[test]
fn stills_that_fail_are_named_and_the_rest_are_used() {
    let lab = Lab::new();
    ffmpeg(&[&sample()], "-frames:v 1", &lab.path("photos/plain.png"));
    ffmpeg(
        &[&sample()],
        "-ss 2.2 -frames:v 1",
        &lab.path("photos/smile.jpg"),
    );
    lab.write("photos/broken.png", "not a picture");
    lab.write("m.csv", "file;subject;AU 12\nphotos\\plain.png;a;0\nphotos\\smile.jpg;a;C\nphotos\\broken.png;a;0\n");
    let ended = lab.run("evaluate m.csv --json");
    let report: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert!(
        ended.code == 1 && ended.stderr.contains("broken.png: not a readable picture"),
        "{}",
        ended.stderr
    );
    assert!(report["aus"]["AU12"]["auc"] == 1.0 && report["aus"]["AU12"]["f1_event"].is_null());
    fs::remove_file(lab.path("photos/broken.png")).unwrap();
    lab.refuses(
        "train m.csv -o m.model",
        1,
        "m.csv, line 4: there is no file photos/broken.png",
    );
}

#[test]
fn a_run_is_scored_against_a_coding() {
    let lab = Lab::new();
    succeed(lab.command("analyze -o out").arg(sample()));
    let own = lab.json("evaluate out/sample --coding out/sample/events.csv");
    assert_eq!([&own["mean"]["f1"], &own["mean"]["f1_event"]], [1.0; 2]);

    lab.write(
        "coder.csv",
        "label,onset,offset\nAU12,0.1,0.3\nAU12,2,2.5\nAU38,1,2\nneutral,0,1\n",
    );
    let report = lab.json("evaluate out/sample --coding coder.csv");
    let flagged = common::Analysis::read(&lab.path("out/sample"))
        .usable()
        .filter(|row| row["AU12_c"] == "1")
        .count();
    assert_eq!(
        (&report["aus"]["AU12"]["positives"], &report["notes"]),
        (&json!(21), &json!(["the run has no AU38"]))
    );
    assert!((figure(&report["aus"]["AU12"]["f1"]) - 30.0 / (21 + flagged) as f64).abs() < 1e-9);
    assert!(
        report["expressions"]["neutral"]["positives"] == 30
            && figure(&report["expressions"]["neutral"]["f1"]) > 0.3
    );
    lab.refuses("evaluate out/sample", 1, "--coding");
    lab.refuses(
        "evaluate out/sample --coding coder.csv --face 3",
        1,
        "face 3 is usable in no frame",
    );
}

#[test]
fn model_shows_the_built_in_model_and_refuses_bad_files_by_name() {
    let lab = Lab::new();
    let (shown, text) = (lab.json("model --plots pictures"), lab.run("model").stdout);
    assert!(
        text.starts_with(shown["card"].as_str().unwrap().trim_end()) && text.contains("- happy: ")
    );
    lab.assert_pictures(
        "pictures",
        &["patches", "network-anger", "network-surprise"],
    );
    lab.refuses("model --plots pictures", 1, "patches.svg exists");

    let good =
        fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("models/default.model")).unwrap();
    lab.write("cut.model", &good[..good.len() / 2]);
    lab.write("newer.model", [&good[..8], &[200], &good[9..]].concat());
    lab.write("foreign.model", "%PDF-1.7");
    lab.refuses("model cut.model", 1, "cut.model: the model is damaged");
    lab.refuses(
        "model newer.model",
        1,
        "newer.model: the model has format 200",
    );
    lab.refuses(
        "evaluate m.csv --model foreign.model",
        1,
        "foreign.model: not a facstream model",
    );
}

#[test]
fn options_that_would_be_ignored_are_wrong_usage() {
    let lab = Lab::new();
    for arguments in [
        "--alpha 0.1",
        "--method svm",
        "--folds 1",
        "--folds 3 --model m",
        "--folds 3 --train-on x",
        "--face 1",
        "--aus 1,x",
    ] {
        lab.refuses(&format!("evaluate m.csv {arguments}"), 2, "error:");
    }
}

#[test]
#[ignore = "needs the reference data"]
fn the_networks_of_ckplus_have_the_best_known_scores() {
    let mut command = facstream();
    command
        .arg("relations")
        .arg(data("reference/ckplus-labels.csv"))
        .args(["--aus", "1,2,4,5,6,7,9,12,17,23,24,25,27", "--json"]);
    let report: Value = serde_json::from_str(&succeed(&mut command)).unwrap();
    let expected: [(&str, f64, &[u8]); 7] = [
        ("anger", -1503.67, &[1, 4, 5, 9, 12, 23, 24]),
        ("contempt", -1539.81, &[4, 9, 25]),
        ("disgust", -1507.70, &[1, 4, 7, 9, 23, 24, 25]),
        ("fear", -1534.52, &[1, 4, 25, 27]),
        ("happy", -1493.84, &[1, 4, 6, 7, 9, 12, 23, 25, 27]),
        ("sadness", -1521.91, &[1, 5, 25]),
        ("surprise", -1507.66, &[2, 4, 12, 25, 27]),
    ];
    let found = &report["expressions"];
    for (name, bic, blanket) in expected {
        assert!(
            (figure(&found[name]["bic"]) - bic).abs() < 0.005 && found[name]["exact"] == true,
            "{name}"
        );
        assert_eq!(
            found[name]["blanket"],
            blanket
                .iter()
                .map(|au| format!("AU{au:02}"))
                .collect::<Value>(),
            "{name}"
        );
    }
    // The expression paper's Table 1.
    assert!(
        figure(&found["surprise"]["rates"]["AU25"]) > 0.98
            && figure(&found["disgust"]["rates"]["AU09"]) > 0.98
    );
    assert_eq!(
        [
            &found["anger"]["rates"]["AU01"],
            &found["happy"]["rates"]["AU02"]
        ],
        [0.0; 2]
    );
}

#[test]
#[ignore = "needs the reference data"]
fn the_metrics_give_the_check_values() {
    let rows = common::read_csv(&data("reference/metric-vectors.csv"));
    let labelled = rows
        .iter()
        .filter(|row| common::number(row, "label") != 0.0);
    let frames = labelled
        .map(|row| {
            (
                common::number(row, "score") > 0.0,
                common::number(row, "label") > 0.0,
            )
        })
        .collect_vec();
    let (counts, events) = (
        Confusion::count(frames.iter().copied()),
        EventOverlaps::of_frames(&frames),
    );
    assert_eq!(
        counts,
        Confusion {
            true_positives: 2633.0,
            false_positives: 127.0,
            false_negatives: 210.0,
            true_negatives: 1810.0
        }
    );
    assert_eq!(
        [events.true_events(), events.predicted_events()],
        [58.0, 140.0]
    );
    let figures = [counts.f1(), counts.f1_norm(), events.f1_at(50), events.f1()]
        .map(|figure| format!("{:.5}", figure.unwrap()));
    assert_eq!(figures, ["0.93985", "0.92999", "0.83778", "0.76120"]);
}
