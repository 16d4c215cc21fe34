//! Training speed and memory, on FairFace's training photos with the teacher's labels.
//!
//!     cargo bench --bench learn -- [manifest|speed|outside|memory]...
//!
//! It needs the reference data, and the photos and labels that `models/build.sh` leaves in
//! `target/recipe`. `manifest` only writes `fairface.csv` and `fairface-6k.csv` there, for
//! `facstream train` and `evaluate`. `outside` needs Linux and `FACSTREAM_PYTHON`. With no step,
//! all run.

#[path = "../../tests/common/mod.rs"]
mod common;
#[path = "../../tests/outside/learn.rs"]
mod outside;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use facstream_core::facs::{Au, Label};
use facstream_core::jpml::StoredModel;
use facstream_train::data::Dataset;
use facstream_train::examples::{Examples, paper_layout};
use facstream_train::solver::{Design, FitOptions, Output, Pass, fit, strongest_alphas};
use itertools::Itertools;
use ndarray::Array2;
use serde_json::json;
use wait4::Wait4;

/// Each AU, its blendshapes in the teacher's order, and the share of faces that get it: those with
/// the highest values. These are model-labelled stand-ins with base rates like BP4D's.
const LABELS: [(u8, &[usize], f64); 12] = [
    (1, &[3], 0.15),
    (2, &[4, 5], 0.12),
    (4, &[1, 2], 0.20),
    (5, &[21, 22], 0.08),
    (7, &[19, 20], 0.25),
    (10, &[48, 49], 0.20),
    (12, &[44, 45], 0.35),
    (14, &[28, 29], 0.15),
    (15, &[30, 31], 0.08),
    (17, &[42], 0.12),
    (24, &[36, 37], 0.15),
    (26, &[25], 0.07),
];
const ALPHA: f64 = 0.03;

fn main() -> Result<()> {
    let steps = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect_vec();
    let wants = |step: &str| steps.is_empty() || steps.iter().any(|wanted| wanted == step);
    let work = &Path::new(env!("CARGO_MANIFEST_DIR")).join("target/recipe");
    ensure!(
        work.join("blendshapes.npy").is_file(),
        "run models/build.sh first, which labels the photos"
    );
    let photos = labelled_photos(work)?;
    let manifest = |name, rows, subjects| write_manifest(work, name, &photos, rows, subjects);
    manifest("fairface.csv", photos.len(), photos.len())?;
    let small = manifest("fairface-6k.csv", 6000, photos.len())?;
    let features = |manifest: &Path| {
        let (layout, bar) = (
            paper_layout(&StoredModel::shipped().model.layout),
            indicatif::ProgressBar::hidden(),
        );
        facstream::pipeline::examples::extract(
            Dataset::open(manifest, None)?,
            &layout,
            Some(&work.join("features")),
            &bar,
        )
    };
    let alpha = ALPHA.to_string();
    let one_setting = ["--alpha", &alpha, "--beta1", "0.001", "--beta2", "0.0001"];
    if wants("speed") {
        // There are fewer photos than the faces to be timed, so some come twice.
        let manifest = manifest("fairface-20k.csv", 20_600, photos.len())?;
        // This fills the cache.
        features(&manifest)?;
        time_training("one setting", &manifest, &one_setting)?;
    }
    if wants("outside") {
        against_skglm(&features(&small)?)?;
    }
    if wants("memory") {
        let manifest = manifest("fairface-150k.csv", 154_200, 41)?;
        time_training(
            "every frame of 41 subjects",
            &manifest,
            &[&one_setting[..], &["--per-subject", "1000000"]].concat(),
        )?;
    }
    Ok(())
}

/// The training photos in which the teacher found a face, each with its row of labels.
fn labelled_photos(work: &Path) -> Result<Vec<(String, String)>> {
    let blendshapes: Array2<f32> = ndarray_npy::read_npy(work.join("blendshapes.npy"))?;
    let records: Vec<_> = csv::Reader::from_path(common::data("fairface/labels.csv"))?
        .records()
        .try_collect()?;
    let rows = (0..records.len())
        .filter(|&row| records[row][0].starts_with("train/") && blendshapes[[row, 0]].is_finite())
        .collect_vec();
    let columns = LABELS.map(|(_, shapes, share)| {
        let values = rows
            .iter()
            .map(|&row| {
                shapes
                    .iter()
                    .map(|&shape| blendshapes[[row, shape]])
                    .sum::<f32>()
            })
            .collect_vec();
        let least = values
            .iter()
            .copied()
            .sorted_by(f32::total_cmp)
            .nth_back((share * rows.len() as f64) as usize);
        values
            .into_iter()
            .map(|value| u8::from(Some(value) > least))
            .collect_vec()
    });
    let photo = |(at, &row): (usize, &usize)| {
        (
            records[row][0].to_owned(),
            columns.iter().map(|column| column[at]).join(","),
        )
    };
    Ok(rows.iter().enumerate().map(photo).collect())
}

/// Lists `rows` photos, from the start again when they run out, under `subjects` subjects.
fn write_manifest(
    work: &Path,
    name: &str,
    photos: &[(String, String)],
    rows: usize,
    subjects: usize,
) -> Result<PathBuf> {
    let header = format!(
        "file,subject,{}",
        LABELS.iter().map(|label| Au(label.0)).join(",")
    );
    let lines = photos
        .iter()
        .enumerate()
        .cycle()
        .take(rows)
        .map(|(at, (file, labels))| format!("fairface/{file},{},{labels}", at % subjects));
    std::fs::write(
        work.join(name),
        [header].into_iter().chain(lines).join("\n"),
    )?;
    Ok(work.join(name))
}

fn time_training(name: &str, manifest: &Path, options: &[&str]) -> Result<()> {
    let (folder, started) = (tempfile::tempdir()?, Instant::now());
    let mut command = common::facstream();
    command
        .arg("train")
        .arg(manifest)
        .arg("-o")
        .arg(folder.path().join("model"))
        .args(["--threads", "2"])
        .args(options);
    command
        .arg("--cache")
        .arg(manifest.with_file_name("features"));
    let ended = command.stdout(Stdio::null()).spawn()?.wait4()?;
    ensure!(ended.status.success(), "{name}: training failed");
    let (wall, cpu) = (
        started.elapsed().as_secs_f64(),
        (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
    );
    println!(
        "{name}: {wall:.1} s, {cpu:.1} s of CPU, {:.2} GB at most",
        ended.rusage.maxrss as f64 / 1e9
    );
    Ok(())
}

/// The CPU time of this thread in seconds, which other work on the machine does not inflate.
fn thread_seconds() -> f64 {
    let counters = std::fs::read_to_string("/proc/thread-self/stat").expect("this is Linux");
    let after_name = counters.rsplit(')').next().unwrap_or_default();
    let ticks = after_name.split_whitespace().skip(11).take(2);
    ticks
        .map(|ticks| ticks.parse::<f64>().expect("it is a count"))
        .sum::<f64>()
        / 100.0
}

/// Times skglm at a loose tolerance, and ours on one thread to an objective as low.
///
/// skglm fits one AU at a time, so the more AUs there are, the better ours would look.
fn against_skglm(examples: &Examples) -> Result<()> {
    let output = |au: u8| {
        let targets = examples
            .truth(Label::Au(Au(au)))
            .into_iter()
            .map(|truth| f32::from(truth == Some(true)))
            .collect_vec();
        Output {
            weights: vec![1.0; targets.len()],
            targets,
            ..Output::default()
        }
    };
    let (features, mut outputs) = (examples.features.view(), [1, 12].map(output));
    let settings = FitOptions {
        tolerance: 1e-7,
        ..FitOptions::default()
    };
    let strongest = strongest_alphas(&Design::new(features)?, &outputs, &settings)?;
    outputs
        .iter_mut()
        .zip(strongest)
        .for_each(|(output, strongest)| output.alpha = ALPHA * strongest);

    let mut course = Vec::new();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let record = |pass: &Pass| course.push((thread_seconds(), pass.objective));
    let minimum = pool
        .install(|| fit(&Design::new(features)?, &outputs, &settings, None, record))?
        .objective();
    println!(
        "patch learning of two AUs on {:?} features reaches {minimum:.6}",
        features.dim()
    );
    let answer = outside::ask("skglm", features, &outputs, json!({ "tolerance": 0.1 }));
    let [objective, cpu] = ["objective", "cpu"].map(|key| answer[key].as_f64().unwrap_or(f64::NAN));
    let Some((ours, _)) = course.iter().find(|(_, ours)| *ours <= objective) else {
        bail!("skglm got lower, to {objective}")
    };
    println!(
        "skglm: {objective:.6} in {cpu:.1} s of CPU; ours is as low in {ours:.2} s, {:.0} times as fast",
        cpu / ours
    );
    Ok(())
}
