//! One input for each kind of value that parses, but would spoil results. Each must be refused by name.

use std::fs;

use facstream_core::facs::Au;
use facstream_core::jpml::{Model, StoredModel, Target};
use facstream_core::linear::Linear;
use facstream_core::measure::FaceRecord;
use facstream_store::run::Run;
use facstream_store::scores::{ScoreReader, ScoreWriter};
use facstream_store::{baseline, run, scores};
use facstream_train::data::Coding;
use glam::Vec2;
use ndarray::{Array1, Array2};
use serde_json::json;

use crate::campaign::Campaign;
use crate::common::read_json;
use crate::stored::analysed;

#[track_caller]
fn assert_refused<T>(outcome: anyhow::Result<T>, cause: &str) {
    let message = outcome
        .err()
        .map(|error| format!("{error:#}"))
        .unwrap_or_default();
    assert!(message.contains(cause), "\"{message}\" lacks \"{cause}\"");
}

#[test]
fn a_sealed_model_must_make_sense() {
    let overflowing = |model: &mut Model| {
        let (outputs, inputs) = (model.spec.scores.len(), model.layout.length());
        let weights = Array2::from_elem((outputs, inputs), 1e35);
        model.scorer = Linear::quantise(
            weights.view(),
            Array1::zeros(outputs).view(),
            Array1::zeros(inputs).view(),
        );
    };
    let changes: [(fn(&mut Model), _); 7] = [
        (overflowing, "a weight"),
        (
            |model| model.layout.patches[0].offset.x = f32::NAN,
            "a patch",
        ),
        (
            |model| model.layout.reference.fill(Vec2::ZERO),
            "reference face",
        ),
        (|model| model.layout.reference[8].y = 3e38, "reference face"),
        (|model| model.layout.shape_gain = Some(f32::NAN), "a factor"),
        (|model| model.spec.scores[0].prior = 3e38, "a calibration"),
        (
            |model| model.spec.scores[0].target = Target::Au(Au::BLINK),
            "AU45",
        ),
    ];
    for (change, cause) in changes {
        let mut model = StoredModel::shipped().model.clone();
        change(&mut model);
        assert_refused(StoredModel::from_bytes(&model.to_bytes()), cause);
    }
}

#[test]
fn the_numbers_in_a_run_must_be_in_range() {
    let campaign = Campaign::new("found", 0);
    let folder = analysed(&campaign, "");
    let path = folder.join(scores::FILE);
    let mut reader = ScoreReader::open(&path).unwrap();
    let (record, header) = (reader.next().unwrap().unwrap(), reader.header);
    let changes: [fn(&mut FaceRecord); 4] = [
        |face| face.confidence = f32::NAN,
        |face| face.pose.yaw = f32::INFINITY,
        |face| face.shape[3].x = 3e38,
        |face| face.scores.as_mut().unwrap()[0] = -3e38,
    ];
    for change in changes {
        let (mut record, mut writer) =
            (record.clone(), ScoreWriter::create(&path, &header).unwrap());
        change(&mut record.faces[0]);
        writer.write(&record).and(writer.flush()).unwrap();
        assert_refused(
            ScoreReader::open(&path).unwrap().next().unwrap(),
            "a frame is not valid",
        );
    }

    let count = header.spec.scores.len();
    for carried in [
        json!({"ByPerson": {"0": vec![3e38; count]}}),
        json!({"Running": {"fixed": {}, "learned": {"0": vec![[0.0; 24]; count]}}}),
    ] {
        let path = campaign.write(baseline::CARRIED, carried.to_string());
        assert_refused(
            baseline::read_carried(&path, &header),
            "the baseline is damaged",
        );
    }

    let good = read_json(&folder.join(run::FILE));
    for (group, name, value) in [
        ("input", "first_frame_time", 1e300),
        ("settings", "min_duration", -1.0),
        ("settings", "fps", 0.0),
        ("settings", "min_face", 1e300),
    ] {
        let mut run = good.clone();
        run[group][name] = json!(value);
        fs::write(folder.join(run::FILE), run.to_string()).unwrap();
        assert_refused(Run::read(&folder), "is out of range");
    }
}

#[test]
fn a_coded_time_must_be_finite() {
    let path = Campaign::new("found-coding", 0)
        .write("coding.csv", "label,onset,offset\nAU12,1,1e308:02\n");
    assert_refused(
        Coding::read(&path, &Default::default(), &Default::default()),
        "is not a time",
    );
}
