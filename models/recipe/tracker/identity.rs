//! Learns the identity projection by linear discriminant analysis.
//!
//! FairFace has one photo per person, so a person's variation is that of their photo filmed several
//! ways, plus whatever the teacher's expressions and pose explain across all photos.

use facstream_core::face::align::Aligner;
use facstream_core::features::Layout;
use facstream_core::linear::Linear;
use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use ndarray::{Array2, Axis};

use crate::augment::canvas::picture;
use crate::augment::scene::{Augmenter, Take};
use crate::face_pool::FacePool;
use crate::ridge::{add_scatter, as_faer, damped, mean, rows};
use crate::rng::SeededRng;

const DIMENSIONS: usize = 96;
const TAKES: usize = 4;
/// How much more expression and pose count than the photos alone suggest.
const NUISANCE_WEIGHT: f32 = 6.0;

pub fn train(augmenter: &Augmenter, pool: &FacePool, aligner: &Aligner, layout: &Layout) -> Linear {
    let (people, width) = (pool.photos.len(), layout.length());
    let takes = rows(&(0..people * TAKES).collect::<Vec<_>>(), |&index| {
        let rng = &mut SeededRng::new("identity", index);
        let (scene, _) = augmenter.film(&pool.photos[index / TAKES].portrait, Take::default(), rng);
        let picture = picture(&scene.image);
        layout.describe(
            &picture,
            &aligner.fit(
                &picture,
                aligner.placement(&scene.shape) * rng.misplacement(0.3),
            ),
        )
    });
    let centre = mean(takes.view());
    let mut takes = (takes.mapv(f32::from) - &centre)
        .into_shape_with_order((people, TAKES, width))
        .expect("the sizes agree");
    let persons = takes.mean_axis(Axis(1)).expect("there are takes");
    takes -= &persons.view().insert_axis(Axis(1));

    let (mut within, mut between) = (Mat::zeros(width, width), Mat::zeros(width, width));
    add_scatter(
        &mut within,
        &takes
            .into_shape_with_order((people * TAKES, width))
            .expect("the sizes agree"),
        1.0 / TAKES as f32,
    );
    add_scatter(
        &mut within,
        &explained_by_teacher(pool, &persons),
        NUISANCE_WEIGHT,
    );
    add_scatter(&mut between, &persons, 1.0);
    let between = Mat::from_fn(width, width, |row, column| {
        between[(row.max(column), row.min(column))]
    });

    // With within = L Lᵀ, the directions are L⁻ᵀ times the top eigenvectors of L⁻¹ between L⁻ᵀ.
    let factored = damped(&within, 0.2)
        .llt(Side::Lower)
        .expect("damping makes it positive");
    let mut whitened = between;
    for _ in 0..2 {
        factored.L().solve_lower_triangular_in_place(&mut whitened);
        whitened = whitened.transpose().to_owned();
    }
    let eigen = whitened
        .self_adjoint_eigen(Side::Lower)
        .expect("it is symmetric");
    let mut directions = eigen.U().subcols(width - DIMENSIONS, DIMENSIONS).to_owned();
    factored
        .L()
        .transpose()
        .solve_upper_triangular_in_place(&mut directions);
    // Equal variance in each direction makes strangers' cosines as tight around zero as they can be.
    let spread = |direction: usize| eigen.S()[width - DIMENSIONS + direction].sqrt();
    let weights = Array2::from_shape_fn((DIMENSIONS, width), |(direction, feature)| {
        directions[(feature, direction)] / spread(direction)
    });
    Linear::quantise(
        weights.view(),
        (-weights.dot(&centre)).view(),
        centre.view(),
    )
}

/// The part of each person's features that a linear fit to expression and pose gives.
fn explained_by_teacher(pool: &FacePool, persons: &Array2<f32>) -> Array2<f32> {
    let causes = rows(pool.photos, |photo| {
        let (yaw, pitch) = (
            photo.portrait.pose.yaw / 30.0,
            photo.portrait.pose.pitch / 30.0,
        );
        let pose = [
            yaw,
            pitch,
            yaw * yaw,
            pitch * pitch,
            yaw * pitch,
            yaw.powi(3),
        ];
        photo
            .blendshapes
            .iter()
            .map(|shape| shape.sqrt())
            .chain(pose)
            .collect()
    });
    let causes = &causes - &mean(causes.view());
    let causes = as_faer(&causes);
    let scatter = damped(&(causes.transpose() * causes), 0.01)
        .llt(Side::Lower)
        .expect("damping makes it positive");
    let explained = causes * scatter.solve(causes.transpose() * as_faer(persons));
    Array2::from_shape_fn(persons.dim(), |(person, feature)| {
        explained[(person, feature)]
    })
}
