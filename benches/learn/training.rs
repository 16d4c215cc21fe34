//! Training speed and memory, on FairFace's training photos with the teacher's labels.
//!
//!     cargo bench --bench learn -- DATA WORK [manifest|speed|outside|memory]...
//!
//! DATA is the reference data, and WORK the folder that `models/build.sh` prepared. `manifest`
//! only writes `WORK/fairface.csv`, which `facstream train` and `evaluate` can read; `outside`
//! needs `FACSTREAM_PYTHON`. With no step, all run.

#[path = "../../tests/outside/learn.rs"]
mod outside;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use facstream::facs::{Au, Label};
use facstream::jpml::StoredModel;
use facstream::learn::data::Dataset;
use facstream::learn::examples::{Examples, paper_layout};
use facstream::learn::solver::{Design, Output, Settings, fit, strongest_alphas};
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
    let arguments = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect_vec();
    let [data, work, steps @ ..] = &arguments[..] else {
        bail!("usage: cargo bench --bench learn -- DATA WORK [STEP]...")
    };
    let (work, wants) = (Path::new(work), |step: &str| {
        steps.is_empty() || steps.iter().any(|wanted| wanted == step)
    });
    let photos = labelled_photos(Path::new(data), work)?;
    let manifest = write_manifest(work, "fairface.csv", &photos, photos.len(), photos.len())?;
    println!("{}: {} photos", manifest.display(), photos.len());
    if wants("speed") {
        // There are fewer photos than the 20,000 faces to be timed, so some come twice.
        let manifest = write_manifest(work, "fairface-20k.csv", &photos, 21_000, photos.len())?;
        let (cache, alpha) = (
            work.join("features").display().to_string(),
            ALPHA.to_string(),
        );
        let one_setting = [
            "--cache", &cache, "--alpha", &alpha, "--beta1", "0.001", "--beta2", "0.0001",
        ];
        time_training(
            "one setting, features cached on the first run",
            &manifest,
            &one_setting,
        )?;
        time_training("one setting, from the cache", &manifest, &one_setting)?;
        time_training("all tuning, from the cache", &manifest, &one_setting[..2])?;
    }
    if wants("outside") {
        let layout = paper_layout(&StoredModel::shipped().model.layout);
        let hidden = indicatif::ProgressBar::hidden();
        against_skglm(&Examples::extract(
            Dataset::open(&manifest, None)?,
            &layout,
            Some(&work.join("features")),
            &hidden,
        )?)?;
    }
    if wants("memory") {
        let manifest = write_manifest(work, "fairface-150k.csv", &photos, 157_000, 41)?;
        time_training(
            "BP4D's size, every frame",
            &manifest,
            &["--per-subject", "1000000"],
        )?;
    }
    Ok(())
}

/// The training photos in which the teacher found a face, each with its row of labels.
fn labelled_photos(data: &Path, work: &Path) -> Result<Vec<(String, String)>> {
    let blendshapes: Array2<f32> =
        ndarray_npy::NpzReader::new(File::open(work.join("teacher.npz"))?)?
            .by_name("blendshapes")?;
    let records: Vec<_> = csv::Reader::from_path(data.join("fairface/labels.csv"))?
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
    let mut command = Command::new(env!("CARGO_BIN_EXE_facstream"));
    command
        .arg("train")
        .arg(manifest)
        .arg("-o")
        .arg(folder.path().join("model"))
        .args(["--threads", "2"])
        .args(options);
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

/// Gives each of skglm's solvers a loose tolerance, and times ours, on one thread, to an objective at least as low.
fn against_skglm(examples: &Examples) -> Result<()> {
    let output = |&au: &Au| {
        let targets = examples
            .truth(Label::Au(au))
            .into_iter()
            .map(|truth| f32::from(truth == Some(true)))
            .collect_vec();
        Output {
            weights: vec![1.0; targets.len()],
            targets,
            ..Output::default()
        }
    };
    let (features, mut outputs) = (
        examples.features.view(),
        examples.dataset.aus.iter().map(output).collect_vec(),
    );
    let settings = Settings {
        tolerance: 1e-7,
        ..Settings::default()
    };
    let strongest = strongest_alphas(&Design::new(features)?, &outputs, &settings)?;
    outputs
        .iter_mut()
        .zip(strongest)
        .for_each(|(output, strongest)| output.alpha = ALPHA * strongest);

    let (started, mut course) = (Instant::now(), Vec::new());
    let record = |pass: &facstream::learn::solver::Pass| {
        course.push((started.elapsed().as_secs_f64(), pass.objective))
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let minimum = pool
        .install(|| fit(&Design::new(features)?, &outputs, &settings, None, record))?
        .objective();
    println!(
        "patch learning on {:?} features reaches {minimum:.6} in {:.1} s",
        features.dim(),
        started.elapsed().as_secs_f64()
    );
    for solver in ["GroupProxNewton", "GroupBCD"] {
        let answer = outside::ask(
            "skglm",
            features,
            &outputs,
            json!({ "solver": solver, "tolerance": 0.1 }),
        );
        let [objective, wall, cpu] =
            ["objective", "wall", "cpu"].map(|key| answer[key].as_f64().unwrap_or(f64::NAN));
        let Some((ours, _)) = course.iter().find(|(_, ours)| *ours <= objective) else {
            bail!("{solver} got lower, to {objective}")
        };
        println!(
            "{solver}: {objective:.6} in {wall:.1} s ({cpu:.1} s of CPU); ours is as low in {ours:.1} s, {:.0} times as fast",
            wall.min(cpu) / ours
        );
    }
    Ok(())
}
