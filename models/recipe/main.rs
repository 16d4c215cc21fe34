//! Builds the shipped models. `models/build.sh` runs it.

mod acting;
mod actions;
mod augment;
mod face_pool;
mod fairface;
mod london;
mod mlp;
mod puppet;
mod ridge;
mod rng;
mod sample;
mod sheets;
mod teacher;
mod tracker;

use std::fs;
use std::path::{Path, PathBuf};

use actions::{assemble, card, examples, labels, weights};
use anyhow::Result;
use augment::canvas;
use augment::clutter::Clutter;
use augment::scene::{Augmenter, Take};
use clap::{Parser, Subcommand};
use face_pool::FacePool;
use facstream_core::face::model::FaceModel;
use rng::SeededRng;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracker::{aligner, decoys, detector, landmark_report, validator};

/// Training photos that are kept back, so that no choice is made on FairFace's `val`.
const HELD_OUT: usize = 1500;

#[derive(Parser)]
struct Arguments {
    /// The reference data.
    data: PathBuf,
    /// The folder that build.sh prepared, which also keeps finished steps.
    work: PathBuf,
    #[command(subcommand)]
    step: Step,
}

#[derive(Subcommand)]
enum Step {
    /// Measure the built-in tracker's landmarks.
    Landmarks,
    /// Draw the frames of the sample clip into a folder.
    Sample { out: PathBuf },
    #[command(flatten)]
    Training(Training),
}

/// The steps that need the training photos.
#[derive(Subcommand)]
enum Training {
    /// Train the face tracker.
    Tracker { out: PathBuf },
    /// Train the AU model on the built-in tracker's landmarks, and write it and its card into a folder.
    Actions { out: PathBuf },
    /// Draw a contact sheet of puppets, a column per AU.
    Puppets { out: PathBuf },
    /// Draw a contact sheet of training scenes.
    Scenes { out: PathBuf },
}

fn main() -> Result<()> {
    tracing_subscriber::fmt()
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false)
        .init();
    let Arguments { data, work, step } = Arguments::parse();
    match step {
        Step::Landmarks => landmark_report::print(&data, &work),
        Step::Sample { out } => sample::draw(&work, &out),
        Step::Training(step) => train(&data, &work, step),
    }
}

fn train(data: &Path, work: &Path, step: Training) -> Result<()> {
    let photos = fairface::load(data, work, "train")?;
    let (held_out, training) = photos.split_at(HELD_OUT);
    let augmenter = Augmenter {
        reference: fairface::mean_shape(training),
        clutter: Clutter::load(&work.join("wallpapers"))?,
    };
    let blanks = face_pool::blanks(training);
    let rig = puppet::Rig::load(&data.join("ict-facekit/rig.npz"), &blanks)?;
    let (pool, held_out) = (FacePool::new(training, &rig), FacePool::new(held_out, &rig));
    let ck = acting::with_implied(facstream_train::data::read_label_table(
        &data.join("reference/ckplus-labels.csv"),
    )?);
    tracing::info!("{} photos, {} of them blank", training.len(), blanks.len());
    match step {
        Training::Tracker { out } => {
            let aligner = kept(work, "aligner", || {
                aligner::train(&augmenter, &pool, &held_out)
            })?;
            let detector = kept(work, "proposer", || detector::train(&augmenter, &pool))?;
            let validator = kept(work, "inspector", || {
                validator::train(&augmenter, &pool, &aligner, &detector)
            })?;
            let model = FaceModel {
                detector,
                aligner,
                validator,
            };
            fs::write(out, FaceModel::FORMAT.seal(&model))?;
        }
        Training::Actions { out } => {
            let film = |name: &str, pool: &FacePool, puppets: usize, takes: usize| {
                let mut examples = kept(work, &format!("{name} puppets"), || {
                    examples::of_puppets(&augmenter, pool, &ck, puppets)
                })?;
                examples.extend(kept(work, &format!("{name} photos"), || {
                    examples::of_photos(&augmenter, pool, takes)
                })?);
                anyhow::Ok(examples)
            };
            let examples = film("training", &pool, 8000, 2)?;
            let checks = film("held-out", &held_out, 1000, 4)?;
            let sets =
                [(&examples, &pool), (&checks, &held_out)].map(|(examples, pool)| labels::Set {
                    examples,
                    photos: pool.photos,
                });
            let trained = weights::train(&augmenter.reference, &sets[0])?;
            let mut model = assemble::assemble(trained, &sets[0], &sets[1], &held_out, &ck)?;
            let val = fairface::load(data, work, "val")?;
            model.card = card::write(&model, &FacePool::new(&val, &rig));
            fs::write(out.join("CARD.md"), &model.card)?;
            fs::write(out.join("default.model"), model.to_bytes())?;
        }
        Training::Puppets { out } => {
            let row = |index| {
                let puppet = pool.puppet(&mut SeededRng::new("sheet", index));
                let acts = acting::AUS.map(|au| acting::Act::single(au, 4.0));
                [acting::Act::default()]
                    .into_iter()
                    .chain(acts)
                    .map(move |act| puppet.perform(&act, Default::default()).0.image)
            };
            canvas::contact_sheet(&(0..3).flat_map(row).collect::<Vec<_>>(), 11, 180).save(out)?;
        }
        Training::Scenes { out } => {
            let scene = |index| {
                let rng = &mut SeededRng::new("sheet", index);
                let take = Take {
                    mirrored: rng.happens(0.5),
                    occluded: (36..60).contains(&index),
                };
                if index < 60 {
                    augmenter.film(&pool.portrait(rng), take, rng).0.image
                } else {
                    decoys::decoy(&augmenter, &pool, rng)
                }
            };
            canvas::contact_sheet(&(0..84).map(scene).collect::<Vec<_>>(), 12, 160).save(out)?;
        }
    }
    Ok(())
}

/// The result of `make`, kept in the work folder so that a later step can be tried again alone.
fn kept<T: Serialize + DeserializeOwned>(
    work: &Path,
    name: &str,
    make: impl FnOnce() -> T,
) -> Result<T> {
    let path = work.join("steps").join(name);
    if !path.exists() {
        fs::create_dir_all(work.join("steps"))?;
        fs::write(&path, rmp_serde::to_vec_named(&make())?)?;
        tracing::info!("made the {name}");
    }
    Ok(rmp_serde::from_slice(&fs::read(path)?)?)
}
