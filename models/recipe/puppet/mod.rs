//! Drives a real, resting face with the ICT rig, so that its AUs are known by construction.
//!
//! The rig is pinned to the photo's landmarks and moved. The photo is warped along, multiplied by
//! the change in shading and by drawn furrows, and teeth and eyes are painted into the openings.

mod furrows;
mod muscles;
mod openings;
mod raster;
mod rig;

use facstream_core::face::pose::Pose;
use facstream_core::shape::{Rect, Shape};
use furrows::Furrows;
use glam::{Affine3A, Mat3, Vec2, Vec3};
use muscles::{Movement, Muscles};
use openings::{Eye, Mouth};
use raster::{blend, fill};
pub use rig::Rig;

use crate::acting::{Act, Levels};
use crate::augment::canvas::{self, Canvas, grey, ramp};
use crate::fairface::{Photo, Portrait};
use crate::rng::SeededRng;

/// Rows added below the photo, for a dropped jaw.
const CHIN_ROOM: usize = 36;
/// The head turns about this point of the rig, which keeps its outline nearly in place.
const PIVOT: Vec3 = Vec3::new(0.0, 0.0, 3.5);

/// A photo that is ready to act.
pub struct Puppet<'a> {
    rig: &'a Rig,
    photo: &'a Photo,
    to_photo: Affine3A,
    /// Each vertex at rest, in the photo.
    rest: Vec<Vec3>,
    rest_shading: Vec<f32>,
    light: Vec3,
    skin: f32,
    muscles: Muscles,
    furrows: Furrows,
    mouth: Mouth,
    eyes: [Eye; 2],
}

impl<'a> Puppet<'a> {
    pub fn new(rig: &'a Rig, photo: &'a Photo, rng: &mut SeededRng) -> Self {
        let (to_photo, rest) = rig.lay_on(photo);
        let shape = &photo.portrait.shape;
        let grey = |at| grey(&photo.portrait.image, at);
        let cheeks = [(31, 41), (35, 46), (29, 29), (48, 40), (54, 47)];
        let greys = cheeks.map(|(one, other)| grey(shape[one].midpoint(shape[other])));
        let skin = greys.iter().sum::<f32>() / greys.len() as f32;
        let opening = |place: &dyn Fn(usize) -> Vec2| {
            [(37, 41), (38, 40), (43, 47), (44, 46)]
                .iter()
                .map(|&(upper, lower)| place(lower).y - place(upper).y)
                .sum::<f32>()
        };
        let on_rig =
            |landmark: usize| to_photo.transform_point3(rig.neutral[rig.landmarks[landmark]]);
        let lid_scale = opening(&|at| shape[at]) / opening(&|at| on_rig(at).truncate());
        let whiteness = rng.between(0.85, 1.25);
        let eyes = [(36, photo.irises[0]), (42, photo.irises[1])].map(|(corner, iris)| {
            let iris_radius = 0.095 * shape.eye_distance();
            let beside = [-1.5, 1.5].map(|offset| grey(iris + offset * iris_radius * Vec2::X));
            let upper_lid = std::array::from_fn(|point| shape[corner + point]);
            Eye {
                upper_lid,
                iris,
                iris_radius,
                iris_grey: grey(iris).min(0.5 * skin),
                white_grey: whiteness * beside[0].max(beside[1]).max(0.75 * skin),
            }
        });
        let light = Vec3::new(rng.normal(0.35), rng.between(0.1, 0.9), 1.0).normalize()
            * rng.between(0.5, 1.6);
        Self {
            rest_shading: shading(rig, &rig.neutral, light),
            muscles: Muscles::new(lid_scale.clamp(0.4, 1.4), rng),
            furrows: Furrows::new(rng),
            mouth: Mouth::new(rng),
            rig,
            photo,
            to_photo,
            rest,
            light,
            skin,
            eyes,
        }
    }

    /// The face doing `act` with its head turned by `turn`, and the levels that it then shows.
    pub fn perform(&self, act: &Act, turn: Pose) -> (Portrait, Levels) {
        let (rig, source) = (self.rig, &self.photo.portrait);
        let movement = self.muscles.perform(rig, act);
        let (rotation, pivot) = (turn.rotation(), self.to_photo.transform_point3(PIVOT));
        // The ears and neck stay put, so that the mesh still meets the background.
        let turned = |point: Vec3, resting: Vec3| {
            let free = ramp(1.0, 6.0, resting.z)
                * ramp(-13.0, -8.0, resting.y)
                * ramp(12.0, 9.0, resting.y);
            point + free * (rotation - Mat3::IDENTITY) * (point - pivot)
        };
        let place = |point: Vec3, vertex: usize| {
            let offset = self.to_photo.transform_vector3(movement.offsets[vertex]);
            turned(point + offset, rig.neutral[vertex])
        };
        let moved: Vec<Vec3> = (0..self.rest.len())
            .map(|vertex| place(self.rest[vertex], vertex))
            .collect();

        let (width, height) = source.image.dimensions();
        let size = (height as usize + CHIN_ROOM, width as usize);
        let mut canvas = Canvas::from_shape_fn(size, |(y, x)| {
            source.image[(x as u32, (y as u32).min(height - 1))].0[0].into()
        });
        self.paint_openings(&mut canvas, act, &movement, &moved, |point| {
            turned(point, Vec3::Z * 9.0) - point
        });
        self.paint_skin(&mut canvas, act, &movement, &moved);

        let points = rig::points(self.photo);
        let shape = Shape(std::array::from_fn(|landmark| {
            place(points[landmark], rig.landmarks[landmark]).truncate()
        }));
        let image = canvas::to_image(&canvas);
        let pose = Pose::of(rotation * source.pose.rotation());
        (Portrait { image, shape, pose }, movement.shown)
    }

    /// Paints a box around each; the skin then covers all but the holes. `shift` is the head's turn at a point.
    fn paint_openings(
        &self,
        canvas: &mut Canvas,
        act: &Act,
        movement: &Movement,
        moved: &[Vec3],
        shift: impl Fn(Vec3) -> Vec3,
    ) {
        let resting = |landmark: usize| self.rest[self.rig.landmarks[landmark]];
        let margin = 0.3 * self.to_photo.matrix3.y_axis.length();
        let around = |landmarks: std::ops::Range<usize>| {
            let bounds = Rect::around(
                landmarks.map(|landmark| moved[self.rig.landmarks[landmark]].truncate()),
            );
            [bounds.min, bounds.max]
        };
        for (eye, corner) in self.eyes.iter().zip([36, 42]) {
            let shift = shift(resting(corner + 1).midpoint(resting(corner + 4))).truncate();
            canvas::paint_near(canvas, around(corner..corner + 6), margin, |at, value| {
                let seen = grey(&self.photo.portrait.image, at - shift);
                *value = eye.shade(at - shift, seen, act.levels[5]);
            });
        }
        let seam = resting(62);
        let rig_seam = self.rig.neutral[self.rig.landmarks[62]].truncate();
        let origin = (seam + shift(seam)).truncate();
        let to_rig = glam::Mat2::from_mat3a(self.to_photo.matrix3).inverse();
        canvas::paint_near(canvas, around(48..68), margin, |at, value| {
            let on_rig = rig_seam + to_rig * (at - origin);
            *value = self.skin * self.mouth.shade(on_rig, movement.jaw, movement.lip_gap);
        });
    }

    fn paint_skin(&self, canvas: &mut Canvas, act: &Act, movement: &Movement, moved: &[Vec3]) {
        let rig = self.rig;
        let offsets = rig.neutral.iter().zip(&movement.offsets);
        let deformed: Vec<Vec3> = offsets.map(|(rest, offset)| rest + offset).collect();
        let relit: Vec<f32> = shading(rig, &deformed, self.light)
            .iter()
            .zip(&self.rest_shading)
            .map(|(now, rest)| (now / rest).clamp(0.55, 1.25))
            .collect();
        let (furrows, size) = (self.furrows.draw(act), [canvas.ncols(), canvas.nrows()]);
        let mut depths = Canvas::from_elem(canvas.dim(), f32::INFINITY);
        for &triangle in &rig.triangles {
            let corners = triangle.map(|vertex| moved[vertex]);
            fill(corners.map(Vec3::truncate), size, |x, y, weights| {
                let depth = blend(corners, weights).z;
                if depth < depths[[y, x]] {
                    depths[[y, x]] = depth;
                    let source = |points: &[Vec3]| {
                        blend(triangle.map(|vertex| points[vertex]), weights).truncate()
                    };
                    canvas[[y, x]] = grey(&self.photo.portrait.image, source(&self.rest))
                        * blend(triangle.map(|vertex| relit[vertex]), weights)
                        * furrows(source(&rig.neutral));
                }
            });
        }
    }
}

/// Each vertex's brightness under ambient light of 1 and one lamp.
fn shading(rig: &Rig, vertices: &[Vec3], light: Vec3) -> Vec<f32> {
    rig.normals(vertices)
        .into_iter()
        .map(|normal| 1.0 + normal.dot(light).max(0.0))
        .collect()
}
