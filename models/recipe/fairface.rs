//! The FairFace photos with the teacher's labels.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use facstream_core::face::pose::Pose;
use facstream_core::shape::{LANDMARKS, Shape};
use glam::{Mat3, Vec2, Vec3};
use image::GrayImage;
use itertools::Itertools;
use ndarray::{Array3, Array4, Axis, s};
use ndarray_npy::NpzReader;
use rayon::prelude::*;
use serde::Deserialize;

use crate::sheets::{self, Seen};

/// The teacher's points that serve as the 68 landmarks.
const TEACHER_POINTS: [usize; LANDMARKS] = [
    162, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 389, 70, 63, 105,
    66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 75, 97, 2, 326, 305, 33, 160, 158, 133, 153,
    144, 362, 385, 387, 263, 373, 380, 61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82,
    13, 312, 308, 317, 14, 87,
];

const TEACHER_IRISES: [usize; 2] = [468, 473];

/// Each landmark's twin on the other side of the face.
const TWINS: [usize; LANDMARKS] = [
    16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 26, 25, 24, 23, 22, 21, 20, 19, 18,
    17, 27, 28, 29, 30, 35, 34, 33, 32, 31, 45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40, 54, 53,
    52, 51, 50, 49, 48, 59, 58, 57, 56, 55, 64, 63, 62, 61, 60, 67, 66, 65,
];

/// A picture of one face whose landmarks and pose are known.
#[derive(Clone)]
pub struct Portrait {
    pub image: GrayImage,
    pub shape: Shape,
    pub pose: Pose,
}

/// A row of FairFace's `labels.csv`.
#[derive(Deserialize)]
pub struct Listing {
    pub file: String,
    pub age: String,
    pub gender: String,
    pub race: String,
}

/// A photo in which the teacher found a face, mirrored or not.
pub struct Photo {
    pub entry: Listing,
    pub portrait: Portrait,
    /// The landmarks' depth in pixels, away from the camera.
    pub depth: [f32; LANDMARKS],
    /// The centres of the irises, the one on the picture's left first.
    pub irises: [Vec2; 2],
    /// The mean over the photo and its mirror image, so left and right are mixed.
    pub blendshapes: Vec<f32>,
    pub seen: Seen,
}

/// `shape` after a left-right flip, renumbered so that it is a face again.
pub fn renumbered(shape: &Shape) -> Shape {
    Shape(TWINS.map(|twin| shape[twin]))
}

/// Loads the photos of `split`, which is `train` or `val`.
pub fn load(data: &Path, work: &Path, split: &str) -> Result<Vec<Photo>> {
    let entries: Vec<Listing> = csv::Reader::from_path(data.join("fairface/labels.csv"))?
        .deserialize()
        .collect::<Result<_, _>>()?;
    let mut teacher =
        NpzReader::new(File::open(work.join("teacher.npz")).context("the teacher has not run")?)?;
    let points: Array4<f32> = teacher.by_name("points")?;
    let blendshapes: Array3<f32> = teacher.by_name("blendshapes")?;
    let rotations: Array4<f32> = teacher.by_name("rotation")?;
    let flip = Mat3::from_diagonal(Vec3::new(1.0, -1.0, -1.0));
    let mut sheets = sheets::load()?;
    let answers: Vec<Seen> = entries
        .iter()
        .map(|entry| sheets.remove(&entry.file).unwrap_or_default())
        .collect();
    (entries.into_par_iter().zip(answers).enumerate())
        .filter(|(row, (entry, _))| {
            entry.file.starts_with(split) && points.slice(s![.., *row, 0, 0]).sum().is_finite()
        })
        .map(|(row, (entry, seen))| {
            let image = image::open(work.join("fairface").join(&entry.file))?.into_luma8();
            let seen_in = |view, point| {
                Vec3::from_array([0, 1, 2].map(|axis| points[[view, row, point, axis]]))
                    + Vec3::new(0.5, 0.5, 0.0)
            };
            // The mean of a point in the photo and its twin in the mirrored view.
            let both = |point, twin| {
                let twin = seen_in(1, twin);
                seen_in(0, point).midpoint(twin.with_x(image.width() as f32 - twin.x))
            };
            let landmarks: [Vec3; LANDMARKS] = std::array::from_fn(|landmark| {
                both(TEACHER_POINTS[landmark], TEACHER_POINTS[TWINS[landmark]])
            });
            let [left, right] = TEACHER_IRISES;
            let irises = [both(left, right), both(right, left)].map(Vec3::truncate);
            let column = |column| {
                Vec3::from_array([0, 1, 2].map(|line| rotations[[0, row, line, column]]))
                    .normalize()
            };
            let portrait = Portrait {
                image,
                shape: Shape(landmarks.map(Vec3::truncate)),
                pose: Pose::of(flip * Mat3::from_cols(column(0), column(1), column(2)) * flip),
            };
            let views = blendshapes.index_axis(Axis(1), row);
            Ok(Photo {
                entry,
                portrait,
                depth: landmarks.map(|point| point.z),
                irises,
                blendshapes: views.mean_axis(Axis(0)).expect("there are views").to_vec(),
                seen,
            })
        })
        .collect()
}

/// The mean of the photos' shapes and their mirror images, in face units.
pub fn mean_shape(photos: &[Photo]) -> Shape {
    let mut mean = photos[0].portrait.shape.clone();
    for _ in 0..3 {
        let mut sum = Shape([Vec2::ZERO; LANDMARKS]);
        for shape in photos.iter().map(|photo| &photo.portrait.shape) {
            let registered = shape.transformed(mean.similarity_to(shape).inverse());
            sum = Shape(std::array::from_fn(|at| sum[at] + registered[at]));
        }
        let twin = renumbered(&sum);
        let even = Shape(std::array::from_fn(|landmark| {
            sum[landmark] + twin[landmark] * Vec2::new(-1.0, 1.0)
        }));
        let centre = even[17..].iter().sum::<Vec2>() / even[17..].len() as f32;
        mean = Shape(even.map(|point| (point - centre) / even.eye_distance()));
    }
    mean
}

/// The indices of the photos in each group: all, then by race, gender and age.
pub fn groups(photos: &[Photo]) -> Vec<(String, Vec<usize>)> {
    let by = |group: fn(&Listing) -> String| {
        (0..photos.len())
            .into_group_map_by(|&index| group(&photos[index].entry))
            .into_iter()
            .sorted()
    };
    let age = |entry: &Listing| match entry.age.as_str() {
        age if age >= "60" => "Age 60 and over".to_owned(),
        age => format!("Age {age}"),
    };
    by(|_| "All".to_owned())
        .chain(by(|entry| entry.race.replace('_', "/")))
        .chain(by(|entry| entry.gender.clone()))
        .chain(by(age))
        .collect()
}
