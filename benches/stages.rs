//! Times each stage on a frame of the sample clip, with its data in the cache.

use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use facstream::video::{ReadOptions, Recording};
use facstream_core::engine::Interpreter;
use facstream_core::face::model::FaceModel;
use facstream_core::face::search::{Effort, Search};
use facstream_core::face::select::Selection;
use facstream_core::image::Frame;
use facstream_core::jpml::StoredModel;
use facstream_core::measure::{FrameRecord, measure_still};
use facstream_core::schema::Schema;
use facstream_core::shape::Rect;
use facstream_core::temporal::Refiner;
use facstream_core::temporal::baseline::Baseline;
use facstream_store::frames::FaceTable;

fn stages(criterion: &mut Criterion) {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/media/sample.mp4");
    let frame = Recording::open(&sample, ReadOptions::default())
        .unwrap()
        .nth(60)
        .unwrap()
        .unwrap();
    let (picture, tracker, model) = (
        frame.picture(),
        FaceModel::shipped(),
        &StoredModel::shipped().model,
    );
    let face = measure_still(
        facstream::dlib::face_models(),
        model,
        &picture,
        &Selection::default(),
    )
    .remove(0);
    let (shape, scores) = (&face.shape, face.scores.clone().unwrap());
    let mut time = |name: &str, stage: &mut dyn FnMut()| {
        criterion.bench_function(name, |bencher| bencher.iter(&mut *stage));
    };

    let search = Search {
        region: Rect::of_size(picture.size()),
        min_width: 64.0,
        effort: Effort::Quick {
            clockwise: true,
            rolled_from: 1.5,
        },
    };
    time("search", &mut || {
        drop(black_box(search.run(
            facstream::dlib::face_models(),
            &picture,
            &[shape.bounds()],
        )))
    });
    time("align", &mut || {
        _ = black_box(
            tracker
                .aligner
                .fit(&picture, tracker.aligner.placement(shape)),
        )
    });
    time("validate", &mut || {
        drop(black_box(
            tracker.validator.validate(&picture, shape.clone()),
        ))
    });
    time("sift", &mut || {
        drop(black_box(model.layout.describe(&picture, shape)))
    });
    let features = model.layout.describe(&picture, shape);
    time("jpml", &mut || {
        drop(black_box(model.scorer.apply(&features)))
    });
    let mut refiner = Refiner::new(&model.spec);
    time("network", &mut || {
        drop(black_box(refiner.unmix_and_refine(scores.clone())))
    });

    let mut record = FrameRecord {
        index: 0,
        time: Duration::ZERO,
        faces: vec![face.clone()],
    };
    let readings = [Some(refiner.read_still(&scores))];
    record.faces[0].continued = true;
    let mut interpreter =
        Interpreter::new(&model.spec, &Default::default(), Baseline::Estimated).unwrap();
    time("baseline, network, smoothing and events", &mut || {
        (record.index, record.time) = (record.index + 1, record.time + Duration::from_secs(1) / 30);
        black_box(interpreter.push(record.clone()));
    });
    let mut table = FaceTable::for_images(
        std::io::sink(),
        Schema::of_stills(&model.spec, &Default::default()),
    )
    .unwrap();
    time("csv row", &mut || {
        table
            .write_image("sample", &record.faces, &readings)
            .unwrap()
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = stages
}
criterion_main!(benches);
