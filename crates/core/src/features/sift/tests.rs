use std::f32::consts::TAU;

use glam::Vec2;
use ndarray::Array2;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

use super::*;

/// Lowe's descriptor as printed: every pixel votes into its neighbouring cells and directions.
/// With `flat`, the Gaussian is taken at the cell's centre and not at the pixel, as ours is.
fn textbook(image: &Array2<f32>, centre: Vec2, cell: f32, flat: bool) -> Vec<f32> {
    let mut bins = vec![0.0f32; LENGTH];
    let triangle = |distance: f32| (1.0 - distance.abs()).max(0.0);
    for y in 1..image.nrows() - 1 {
        for x in 1..image.ncols() - 1 {
            let gradient = Vec2::new(
                image[[y, x + 1]] - image[[y, x - 1]],
                image[[y + 1, x]] - image[[y - 1, x]],
            );
            let direction = gradient.y.atan2(gradient.x) / TAU * 8.0;
            let offset = (Vec2::new(x as f32, y as f32) + 0.5 - centre) / cell;
            for (index, bin) in bins.iter_mut().enumerate() {
                let middle = Vec2::new((index / 8 % 4) as f32, (index / 32) as f32) - 1.5;
                *bin += gradient.length()
                    * (-if flat { middle } else { offset }.length_squared() / 8.0).exp()
                    * triangle(offset.y - middle.y)
                    * triangle(offset.x - middle.x)
                    * triangle((direction - (index % 8) as f32 + 4.0).rem_euclid(8.0) - 4.0);
            }
        }
    }
    let normalise = |bins: Vec<f32>| {
        let length = bins.iter().map(|bin| bin * bin).sum::<f32>().sqrt();
        bins.into_iter().map(move |bin| bin / length)
    };
    normalise(normalise(bins).map(|bin| bin.min(0.2)).collect())
        .map(|bin| bin * 512.0)
        .collect()
}

/// Waves of a few pixels to a few dozen, like a face at the sizes in use.
fn waves(seed: u64, width: usize, height: usize) -> Array2<f32> {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(seed);
    let waves: Vec<(Vec2, f32)> = (0..12)
        .map(|_| {
            (
                Vec2::from_angle(rng.random_range(0.0..TAU)) * rng.random_range(0.1..1.2),
                rng.random_range(0.0..TAU),
            )
        })
        .collect();
    Array2::from_shape_fn((height, width), |(y, x)| {
        waves
            .iter()
            .map(|(wave, phase)| 9.0 * (wave.dot(Vec2::new(x as f32, y as f32)) + phase).sin())
            .sum::<f32>()
            + 128.0
    })
}

fn ours(image: &Array2<f32>, centres: &[Vec2], cell: usize, floor: f32) -> Vec<u8> {
    let (mut planes, mut out) = (Planes::default(), Vec::new());
    planes.build(image.view(), cell);
    describe(&planes, centres, Finish { floor, root: false }, &mut out);
    out
}

/// The distance between two descriptors, as a share of a descriptor's length.
fn distance(ours: &[u8], theirs: impl IntoIterator<Item = f32>) -> f32 {
    ours.iter()
        .zip(theirs)
        .map(|(&ours, theirs)| (f32::from(ours) - theirs).powi(2))
        .sum::<f32>()
        .sqrt()
        / 512.0
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn matches_the_textbook(seed: u64, half in 2usize..5, extra in 0usize..17, shift in (0f32..2.0, 0f32..2.0)) {
        let cell = 2 * half;
        let side = |extra| Planes::crop_side(3 * half + 3 + extra, cell);
        let image = waves(seed, side(extra), side(1));
        let on_node = Vec2::new((STEP * extra) as f32, 0.0) + Planes::first_node(cell) + reach(cell);
        // The arithmetic alone, then with the Gaussian's shortcut, then with interpolation too.
        let between = on_node + Vec2::from(shift);
        for (centre, flat, tolerance) in [(on_node, true, 0.015), (on_node, false, 0.1), (between, false, 0.14)] {
            let apart = distance(&ours(&image, &[centre], cell, 0.0), textbook(&image, centre, cell as f32, flat));
            prop_assert!(apart < tolerance, "{apart}");
        }
    }

    #[test]
    fn ignores_brightness_and_contrast(seed: u64, gain in 0.1f32..2.0) {
        let image = waves(seed, 41, 41);
        let of = |image| ours(image, &[Vec2::new(20.2, 19.7)], 6, 0.5);
        let changed = image.mapv(|value| value * gain + 20.0);
        prop_assert!(distance(&of(&image), of(&changed).into_iter().map(f32::from)) < 0.01);
    }
}

#[test]
fn a_flat_patch_is_all_zeros() {
    assert_eq!(
        ours(
            &Array2::from_elem((41, 41), 90.0),
            &[Vec2::splat(20.5)],
            6,
            0.0
        ),
        [0; LENGTH]
    );
}

#[test]
fn the_floor_fades_only_faint_patches() {
    let mut image = waves(1, 101, 41);
    image
        .slice_mut(ndarray::s![.., 50..])
        .mapv_inplace(|value| value * 0.02);
    let both = ours(
        &image,
        &[Vec2::new(20.5, 20.5), Vec2::new(80.5, 20.5)],
        6,
        0.5,
    );
    let length = |descriptor| distance(descriptor, [0.0; LENGTH]);
    assert!(length(&both[..LENGTH]) > 0.95 && length(&both[LENGTH..]) < 0.15);
}

/// The table comes from `tests/outside/opencv_sift.py`.
#[test]
fn agrees_with_opencv_on_a_face() {
    let face = image::load_from_memory(include_bytes!("../../../tests/media/face.png"))
        .unwrap()
        .into_luma8();
    let image = Array2::from_shape_vec((101, 101), face.into_raw())
        .unwrap()
        .mapv(f32::from);
    let distances = include_str!("../../../tests/media/face-opencv-sift.csv")
        .lines()
        .map(|line| {
            let row: Vec<f32> = line
                .split(',')
                .map(|number| number.parse().unwrap())
                .collect();
            let theirs = (0..LENGTH).map(|index| row[3 + index / 8 * 8 + (8 - index % 8) % 8]);
            distance(
                &ours(
                    &image,
                    &[Vec2::new(row[0], row[1]) + 0.5],
                    row[2] as usize,
                    0.0,
                ),
                theirs,
            )
        });
    let distances: Vec<f32> = distances.collect();
    assert_eq!(distances.len(), 32);
    assert!(distances.iter().all(|&apart| apart < 0.14), "{distances:?}");
}
