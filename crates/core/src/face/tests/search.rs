use super::fakes::{Actor, Script, actor, blank};
use crate::face::model::FaceModels;
use crate::face::search::{Effort, Search};
use crate::image::Frame;
use crate::shape::Rect;

const QUICK: Effort = Effort::Quick {
    clockwise: true,
    rolled_from: 1.5,
};

/// Where across the picture the faces are that a search of its left `width` finds.
fn found(models: FaceModels, effort: Effort, width: f32, known: &[Rect]) -> Vec<f32> {
    let search = Search {
        region: Rect::of_size([width, 480.0].into()),
        min_width: 64.0,
        effort,
    };
    let fits = search.run(models, &blank(0).picture(), known);
    fits.iter()
        .map(|fit| fit.shape.bounds().centre().x.round())
        .collect()
}

#[test]
fn each_new_face_of_the_region_is_found_once_and_the_best_first() {
    let faint = Actor {
        on_face: 6.0,
        ..actor(0.0, 100.0, 0..1)
    };
    let tiny = Actor {
        width: 40.0,
        ..actor(0.0, 300.0, 0..1)
    };
    let script = Script(vec![faint, tiny, actor(90.0, 500.0, 0..1)]);
    assert_eq!(
        found(script.alone(), Effort::Thorough, 640.0, &[]),
        [500.0, 100.0]
    );
    assert_eq!(found(script.alone(), QUICK, 200.0, &[]), [100.0]);
    let known = script.0[2].fit(0).shape.bounds();
    assert_eq!(found(script.alone(), QUICK, 640.0, &[known]), [100.0]);
}

#[test]
fn a_doubtful_fit_needs_the_second_detector_and_a_bad_one_is_never_a_face() {
    for (on_face, alone, confirmed) in [(6.0, 1, 1), (2.0, 0, 1), (-1.0, 0, 0)] {
        let script = Script(vec![Actor {
            on_face,
            ..actor(0.0, 100.0, 0..1)
        }]);
        let counts = [script.alone(), script.beside(&script)]
            .map(|models| found(models, QUICK, 640.0, &[]).len());
        assert_eq!(counts, [alone, confirmed], "{on_face}");
    }
}

#[test]
fn only_a_still_gets_the_last_resorts() {
    let missed = |x| {
        Script(vec![Actor {
            is_detectable: false,
            ..actor(0.0, x, 0..1)
        }])
    };
    let (central, aside) = (missed(320.0), missed(100.0));
    assert_eq!(
        found(central.alone(), Effort::Thorough, 640.0, &[]),
        [320.0]
    );
    assert_eq!(
        found(aside.beside(&aside), Effort::Thorough, 640.0, &[]),
        [100.0]
    );
    assert!(found(aside.alone(), Effort::Thorough, 640.0, &[]).is_empty());
    assert!(found(central.beside(&central), QUICK, 640.0, &[]).is_empty());
}
