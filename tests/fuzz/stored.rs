//! Files that the program writes: models, score files, baselines and `run.json`.
//!
//! They are changed as trees and sealed again, since a checksum would refuse any other change.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use facstream::pipeline::Revision;
use facstream::video::{ReadOptions, Still};
use facstream_core::engine::Interpreter;
use facstream_core::jpml::{OutputSpec, StoredModel};
use facstream_core::measure::{FrameRecord, measure_still};
use facstream_core::temporal::baseline::Baseline;
use facstream_core::temporal::{Interpreted, Reading, Refiner, saved};
use facstream_core::{Mode, Settings};
use facstream_store::run::Run;
use facstream_store::scores::{ScoreReader, ScoreWriter};
use facstream_store::staging::open_run;
use facstream_store::{Export, baseline, run, scores};
use facstream_train::plot;
use rand::RngExt;
use rmpv::Value;
use sha2::{Digest, Sha256};

use crate::campaign::Campaign;
use crate::common::{facstream, read_csv, read_json, sample, succeed};
use crate::mutation;

const WORDS: [&str; 14] = [
    "au",
    "asymmetry",
    "expression",
    "neutral",
    "happy",
    "covered",
    "Err",
    "Off",
    "ByPerson",
    "off",
    "all",
    "AU12",
    "7",
    "x = blink",
];
/// The bytes of the mark and the version of a sealed value, which its checksum follows.
const PREFIX: usize = 12;
const CHECKSUM: usize = 32;

/// The run of half a second of the sample, in which the smile starts.
pub fn analysed(campaign: &Campaign, options: &str) -> PathBuf {
    let options = format!("--from 1.2 --to 1.7 {options}");
    let mut command = facstream();
    command
        .arg("analyze")
        .arg(sample())
        .arg("-o")
        .arg(&campaign.folder);
    succeed(command.args(options.split_whitespace()));
    campaign.folder.join("sample")
}

fn assert_sound(reading: &Reading) {
    let expressions = reading.expression.into_iter().flat_map(|(_, all)| all);
    let mut chances = reading
        .aus
        .iter()
        .map(|au| au.probability)
        .chain(expressions);
    assert!(
        chances.all(|chance| (-1e-4..=1.0001).contains(&chance))
            && reading
                .aus
                .iter()
                .all(|au| (0.0..=5.0).contains(&au.intensity))
            && reading.asymmetries.iter().all(|value| value.is_finite()),
        "{reading:?}"
    );
}

/// Interprets records both as a recording and as a live source. Tables would show NaN as 0.
pub fn interpreted(
    spec: &OutputSpec,
    baseline: Baseline,
    records: impl IntoIterator<Item = FrameRecord>,
) -> Vec<Interpreted> {
    let interpreter = |mode| {
        Interpreter::new(
            spec,
            &Settings {
                mode,
                ..Settings::default()
            },
            baseline.clone(),
        )
        .unwrap()
    };
    let records = Vec::from_iter(records);
    let causal = interpreter(Mode::Causal).run(records.clone()).frames;
    let mut interpreter = interpreter(Mode::Recording);
    let frames = interpreter.run(records).frames;
    frames
        .iter()
        .chain(&causal)
        .flat_map(|frame| &frame.readings)
        .flatten()
        .for_each(assert_sound);
    assert!(
        interpreter
            .offsets()
            .values()
            .flatten()
            .all(|offset| offset.is_finite())
    );
    frames
}

fn packed(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).unwrap();
    bytes
}

pub fn unsealed(sealed: &[u8]) -> Value {
    rmpv::decode::read_value(&mut &sealed[PREFIX + CHECKSUM..]).unwrap()
}

/// `value` in the envelope of `original`.
pub fn resealed(original: &[u8], value: &Value) -> Vec<u8> {
    let body = packed(value);
    [&original[..PREFIX], &Sha256::digest(&body), &body].concat()
}

#[test]
fn models() {
    let campaign = Campaign::new("models", 300);
    let shipped = &StoredModel::shipped().model;
    let still = Still::open(&sample().with_file_name("face.png")).unwrap();
    let face = measure_still(
        facstream::dlib::face_models(),
        shipped,
        &still.picture(),
        &Default::default(),
    )
    .remove(0);
    let original = shipped.to_bytes();
    campaign.run(
        vec![unsealed(&original)],
        |tree, random| mutation::tree(tree, &WORDS, random),
        |tree| {
            let stored = StoredModel::open(Some(
                &campaign.write("mutated.model", resealed(&original, tree)),
            ))?;
            let (model, mut face) = (&stored.model, face.clone());
            let scores = model.score(&still.picture(), &face.shape);
            assert_sound(&Refiner::new(&model.spec).read_still(&scores));
            face.scores = Ok(scores);

            // What a model gives must be readable from a score file.
            let header = scores::Header {
                model: stored.checksum.clone(),
                spec: model.spec.clone(),
            };
            let path = campaign.folder.join(scores::FILE);
            let mut writer = ScoreWriter::create(&path, &header).unwrap();
            for index in 0..4 {
                let time = std::time::Duration::from_millis(40 * index);
                writer
                    .write(&FrameRecord {
                        index,
                        time,
                        faces: vec![face.clone()],
                    })
                    .unwrap();
            }
            writer.flush().unwrap();
            let records = ScoreReader::open(&path).unwrap().map(Result::unwrap);
            interpreted(&model.spec, Baseline::Estimated, records);

            let network = model
                .spec
                .networks
                .networks
                .iter()
                .min_by_key(|network| network.nodes.len());
            let pictures = network
                .map(plot::network)
                .into_iter()
                .chain([plot::patch_importance(model)]);
            for picture in pictures {
                assert!(!picture.contains("NaN") && !picture.contains("inf"));
            }
            Ok(())
        },
    );
}

/// Does what `events -o` does with every text export, and reads the results.
fn revise(from: &Path) -> Result<()> {
    use Export::*;
    let to = from.with_file_name("revised");
    let exports = [Eaf, Boris, Textgrid, Vtt, Bids, Jsonl, Openface, Report].into();
    let revision = Revision {
        from,
        to: &open_run(&to, |_, _| ())?,
        exports: &exports,
        spans: None,
        afresh: true,
        reading: ReadOptions::default(),
    };
    revision.apply(Run::read(from)?)?;

    Run::read(&to).unwrap();
    let header = ScoreReader::open(&to.join(scores::FILE)).unwrap().header;
    saved::read(&to, &header.model, &header.spec).unwrap();
    read_json(&to.join("events.boris"));
    for line in fs::read_to_string(to.join("frames.jsonl")).unwrap().lines() {
        serde_json::from_str::<serde::de::IgnoredAny>(line).unwrap();
    }
    let columns = csv::Reader::from_path(to.join("frames.csv"))
        .unwrap()
        .headers()
        .unwrap()
        .len();
    assert!(
        read_csv(&to.join("frames.csv"))
            .iter()
            .all(|row| row.len() == columns),
        "a column is there twice"
    );
    Ok(())
}

#[test]
fn score_files() {
    let campaign = Campaign::new("scores", 200);
    let folder = analysed(&campaign, "--rule grin=AU12 --min-duration 0.1");
    // A complete run would refuse any other number of frames.
    Run {
        complete: false,
        ..Run::read(&folder).unwrap()
    }
    .write(&folder)
    .unwrap();
    let path = folder.join(scores::FILE);
    let original = fs::read(&path).unwrap();
    let (length, rest) = original.split_first_chunk().unwrap();
    let (header, mut rest) = rest.split_at(u32::from_le_bytes(*length) as usize);
    let records: Vec<Value> =
        std::iter::from_fn(|| rmpv::decode::read_value(&mut rest).ok()).collect();
    campaign.run(
        vec![(unsealed(header), records, None)],
        |(header, records, noise), random| {
            let at = random.random_range(0..records.len());
            match random.random_range(0..8) {
                0 | 1 => mutation::tree(header, &WORDS, random),
                2 => *noise = Some((random.random::<u32>() as usize, random.random::<u8>())),
                3 => mutation::tree(records.last_mut().unwrap(), &WORDS, random),
                _ => mutation::tree(&mut records[at], &WORDS, random),
            }
        },
        |(tree, records, noise)| {
            let header = resealed(header, tree);
            let mut body: Vec<u8> = records.iter().flat_map(packed).collect();
            if let &Some((at, byte)) = noise {
                let at = at % body.len();
                body[at] = byte;
            }
            fs::write(
                &path,
                [&(header.len() as u32).to_le_bytes()[..], &header, &body].concat(),
            )
            .unwrap();
            let reader = ScoreReader::open(&path)?;
            let spec = reader.header.spec.clone();
            let records: Vec<FrameRecord> = reader.collect::<Result<_>>()?;
            for face in records.iter().flat_map(|record| &record.faces) {
                let numbers = [face.confidence, face.pose.yaw, face.shape.bounds().area()];
                assert!(numbers.iter().all(|number| number.is_finite()), "{face:?}");
            }
            interpreted(&spec, Baseline::Estimated, records);
            revise(&folder)
        },
    );
}

fn json_tree(path: &Path) -> Value {
    serde_json::from_value(read_json(path)).unwrap()
}

#[test]
fn baselines() {
    let campaign = Campaign::new("baselines", 500);
    let folder = analysed(&campaign, "");
    let reader = ScoreReader::open(&folder.join(scores::FILE)).unwrap();
    let header = reader.header.clone();
    let records: Vec<FrameRecord> = reader.map(Result::unwrap).collect();
    let mut interpreter =
        Interpreter::new(&header.spec, &Settings::default(), Baseline::Estimated).unwrap();
    interpreter.push(records[0].clone());
    let carried = [interpreter.offsets(), Default::default()].map(|fixed| {
        let running = Baseline::Running {
            fixed,
            learned: interpreter.learned().clone(),
        };
        (
            true,
            serde_json::from_value(serde_json::json!(running)).unwrap(),
        )
    });
    campaign.run(
        [
            &carried[..],
            &[(false, json_tree(&folder.join(baseline::FILE)))],
        ]
        .concat(),
        |(_, tree), random| mutation::tree(tree, &WORDS, random),
        |(is_carried, tree)| {
            let path = campaign.write("mutated.json", serde_json::to_vec(tree)?);
            let baseline = match is_carried {
                true => baseline::read_carried(&path, &header)?,
                false => Baseline::ByPerson(saved::read(&path, &header.model, &header.spec)?),
            };
            interpreted(&header.spec, baseline, records.clone());
            Ok(())
        },
    );
}

#[test]
fn run_descriptions() {
    let campaign = Campaign::new("runs", 200);
    let spans = campaign.write("spans.csv", "name,start,end\nearly,0,1.4\nlate,1.3,9\n");
    let folder = analysed(
        &campaign,
        "--neutral 1.2-1.3 --threshold AU12=0.6 --name 0=Ann --merge 0,1 --rule grin=AU12",
    );
    succeed(
        facstream()
            .arg("events")
            .arg(&folder)
            .arg("--spans")
            .arg(spans),
    );
    let mut live = read_json(&folder.join(run::FILE));
    live["live"] = serde_json::json!({"source": "desk", "wall_time_of_zero": "9999-12-30T21:59:00Z", "dropped": 0, "gaps": []});
    campaign.run(
        vec![
            json_tree(&folder.join(run::FILE)),
            serde_json::from_value(live).unwrap(),
        ],
        |tree, random| mutation::tree(tree, &WORDS, random),
        |tree| {
            fs::write(folder.join(run::FILE), serde_json::to_vec(tree)?).unwrap();
            revise(&folder)
        },
    );
}
