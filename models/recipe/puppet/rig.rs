//! The ICT-FaceKit head, and how it is laid on a photo.
//!
//! Rig coordinates are centimetres, with x to the subject's left, y up and z out of the face.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use anyhow::Result;
use facstream_core::shape::LANDMARKS;
use faer::Mat;
use faer::linalg::solvers::Solve;
use glam::{Affine3A, Mat3, Vec3};
use ndarray::{Array1, Array2};
use ndarray_npy::NpzReader;

use crate::fairface::Photo;

/// The vertices of the face, without the back of the head, teeth or eyeballs.
const FACE_VERTICES: usize = 9409;
/// The lower inner lip lies too close to the upper one to pin the mesh separately.
const PINS: usize = 65;
/// How far, in centimetres, the mesh may stay from a pin rather than crumple.
const SLACK: f64 = 0.15;

pub struct Rig {
    pub neutral: Vec<Vec3>,
    pub triangles: Vec<[usize; 3]>,
    /// The vertex of each landmark.
    pub landmarks: [usize; LANDMARKS],
    /// Per shape, the vertices that it moves and by how much.
    pub shapes: BTreeMap<String, Vec<(usize, Vec3)>>,
    /// Where the teacher's landmarks lie on the rig.
    pins: [Vec3; LANDMARKS],
    /// Each vertex as a weighted sum of the pins.
    spline: Array2<f32>,
}

/// The teacher's landmarks of a photo, with depth.
pub fn points(photo: &Photo) -> [Vec3; LANDMARKS] {
    std::array::from_fn(|landmark| photo.portrait.shape[landmark].extend(photo.depth[landmark]))
}

impl Rig {
    /// Loads the rig, and learns from `photos` where the teacher's jaw and nose points lie on it.
    pub fn load(path: &Path, photos: &[&Photo]) -> Result<Self> {
        let mut file = NpzReader::new(File::open(path)?)?;
        let triangles: Array2<i32> = file.by_name("triangles")?;
        let landmarks: Array1<i32> = file.by_name("landmarks68")?;
        let mut shapes = BTreeMap::new();
        for name in file
            .names()?
            .into_iter()
            .filter(|name| !["triangles", "landmarks68"].contains(&name.as_str()))
        {
            let vertices: Array2<f32> = file.by_name(&name)?;
            let vertices = vertices
                .outer_iter()
                .take(FACE_VERTICES)
                .map(|row| Vec3::new(row[0], row[1], row[2]));
            shapes.insert(
                name,
                vertices
                    .enumerate()
                    .filter(|(_, vertex)| vertex.length() > 0.002)
                    .collect::<Vec<_>>(),
            );
        }
        let neutral: Vec<Vec3> = shapes
            .remove("neutral")
            .unwrap_or_default()
            .into_iter()
            .map(|(_, vertex)| vertex)
            .collect();
        let landmarks: [usize; LANDMARKS] =
            std::array::from_fn(|landmark| landmarks[landmark] as usize);
        let mut pins = landmarks.map(|vertex| neutral[vertex]);
        let mut mean = [Vec3::ZERO; LANDMARKS];
        for points in photos.iter().map(|photo| points(photo)) {
            let to_rig = affine_between(&pins, &points).inverse();
            mean.iter_mut().zip(points).for_each(|(mean, point)| {
                *mean += to_rig.transform_point3(point) / photos.len() as f32
            });
        }
        // Brows, lids and lips are edges that must meet exactly; the rest is a matter of convention.
        (0..17)
            .chain(27..36)
            .for_each(|landmark| pins[landmark] = mean[landmark]);
        let triangles = (triangles.outer_iter())
            .map(|row| [0, 1, 2].map(|corner| row[corner] as usize))
            .filter(|triangle| triangle.iter().all(|&vertex| vertex < FACE_VERTICES));
        Ok(Self {
            spline: spline(&pins[..PINS], &neutral),
            triangles: triangles.collect(),
            neutral,
            landmarks,
            shapes,
            pins,
        })
    }

    /// The rough map from the rig to a photo, and each vertex's exact place in it.
    pub fn lay_on(&self, photo: &Photo) -> (Affine3A, Vec<Vec3>) {
        let mut points = points(photo);
        let to_photo = affine_between(&self.pins, &points);
        for (upper, lower) in [(61, 67), (62, 66), (63, 65)] {
            points[upper] = points[upper].midpoint(points[lower])
                + to_photo.transform_vector3(self.pins[upper] - self.pins[lower]) / 2.0;
        }
        let place = |weights: ndarray::ArrayView1<f32>| {
            weights
                .iter()
                .zip(&points)
                .map(|(&weight, &point)| weight * point)
                .sum()
        };
        (to_photo, self.spline.outer_iter().map(place).collect())
    }

    /// Unit normals of the mesh with these vertices.
    pub fn normals(&self, vertices: &[Vec3]) -> Vec<Vec3> {
        let mut normals = vec![Vec3::ZERO; vertices.len()];
        for &[first, second, third] in &self.triangles {
            let normal =
                (vertices[second] - vertices[first]).cross(vertices[third] - vertices[first]);
            [first, second, third]
                .into_iter()
                .for_each(|vertex| normals[vertex] += normal);
        }
        normals.into_iter().map(Vec3::normalize_or_zero).collect()
    }
}

/// The least-squares affine map between two sets of points.
fn affine_between(from: &[Vec3], to: &[Vec3]) -> Affine3A {
    let [from_centre, to_centre] =
        [from, to].map(|points| points.iter().sum::<Vec3>() / points.len() as f32);
    let outer =
        |left: Vec3, right: Vec3| Mat3::from_cols(left * right.x, left * right.y, left * right.z);
    let spread: Mat3 = from
        .iter()
        .map(|&point| outer(point - from_centre, point - from_centre))
        .sum();
    let cross: Mat3 = from
        .iter()
        .zip(to)
        .map(|(&from, &to)| outer(to - to_centre, from - from_centre))
        .sum();
    let matrix = cross * spread.inverse();
    Affine3A::from_mat3_translation(matrix, to_centre - matrix * from_centre)
}

/// The weights with which a smoothing spline through `pins` gives each of `vertices`. In three
/// dimensions, the thin-plate kernel is minus the distance.
fn spline(pins: &[Vec3], vertices: &[Vec3]) -> Array2<f32> {
    let count = pins.len();
    let basis = |point: Vec3, term: usize| {
        f64::from(pins.get(term).map_or_else(
            || point.extend(1.0)[term - count],
            |pin| -pin.distance(point),
        ))
    };
    let system = Mat::from_fn(count + 4, count + 4, |row, column| {
        match pins.get(row.min(column)) {
            Some(_) if row == column => SLACK,
            Some(&pin) => basis(pin, row.max(column)),
            None => 0.0,
        }
    });
    let weights =
        system
            .partial_piv_lu()
            .solve(Mat::from_fn(count + 4, vertices.len(), |term, vertex| {
                basis(vertices[vertex], term)
            }));
    Array2::from_shape_fn((vertices.len(), count), |(vertex, pin)| {
        weights[(pin, vertex)] as f32
    })
}
