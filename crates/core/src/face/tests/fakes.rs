use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use glam::{Affine2, Vec2};
use image::{GrayImage, Luma};

use crate::face::detector::{Proposal, Sieve};
use crate::face::model::{FaceFitter, FaceModels, NoSecondDetector, SecondDetector};
use crate::face::pose::Pose;
use crate::face::validator::{Embedding, Fit};
use crate::image::{Frame, Picture};
use crate::shape::{Rect, Shape};

/// A ring as wide as a face.
static REFERENCE: LazyLock<Shape> = LazyLock::new(|| {
    Shape(std::array::from_fn(|at| {
        1.15 * Vec2::from_angle(at as f32 * std::f32::consts::TAU / 68.0)
    }))
});

/// A blank frame at 25 fps, whose grey level is its number.
pub struct Blank(GrayImage);

pub fn blank(number: u8) -> Blank {
    blank_of_width(number, 640)
}

pub fn blank_of_width(number: u8, width: u32) -> Blank {
    Blank(GrayImage::from_pixel(width, 480, Luma([number])))
}

impl Frame for Blank {
    fn picture(&self) -> Picture<'_> {
        Picture::from_gray(&self.0).unwrap()
    }

    fn time(&self) -> Duration {
        Duration::from_millis(40) * self.0[(0, 0)].0[0].into()
    }
}

/// A face that some frames show.
#[derive(Clone)]
pub struct Actor {
    /// Embeddings are unit vectors at this many degrees, so people 90 apart are strangers.
    pub person: f32,
    pub frames: Range<u8>,
    /// In frame 0, and the step to each next one.
    pub centre: Vec2,
    pub step: Vec2,
    pub width: f32,
    pub on_face: f32,
    pub occluded: f32,
    pub pose: Pose,
    pub is_detectable: bool,
}

/// A plain face, 100 pixels wide.
pub fn actor(person: f32, x: f32, frames: Range<u8>) -> Actor {
    Actor {
        person,
        frames,
        centre: Vec2::new(x, 240.0),
        step: Vec2::ZERO,
        width: 100.0,
        on_face: 10.0,
        occluded: -5.0,
        pose: Pose::default(),
        is_detectable: true,
    }
}

impl Actor {
    pub fn placement(&self, frame: u8) -> Affine2 {
        let centre = self.centre + self.step * f32::from(frame);
        Affine2::from_scale_angle_translation(Vec2::splat(self.width / 2.3), 0.0, centre)
    }

    pub fn fit(&self, frame: u8) -> Fit {
        let direction = Vec2::from_angle(self.person.to_radians());
        Fit {
            shape: REFERENCE.transformed(self.placement(frame)),
            on_face: self.on_face,
            occluded: self.occluded,
            pose: self.pose,
            embedding: Embedding::new(direction.to_array().into(), Vec2::ZERO),
        }
    }
}

/// A model that sees the faces of a script.
pub struct Script(pub Vec<Actor>);

impl Script {
    pub fn alone(&self) -> FaceModels<'_> {
        self.beside(&NoSecondDetector)
    }

    pub fn beside<'a>(&'a self, second: &'a dyn SecondDetector) -> FaceModels<'a> {
        FaceModels {
            fitter: self,
            second,
            checksum: "script",
        }
    }

    fn shown(&self, picture: &Picture) -> impl Iterator<Item = (&Actor, u8)> {
        let frame = picture.luma_at(Vec2::ZERO);
        self.0
            .iter()
            .filter(move |actor| actor.frames.contains(&frame))
            .map(move |actor| (actor, frame))
    }
}

impl FaceFitter for Script {
    fn reference(&self) -> &Shape {
        &REFERENCE
    }

    fn propose(
        &self,
        picture: &Picture,
        basis: Affine2,
        region: Rect,
        _: Sieve,
        out: &mut Vec<Proposal>,
    ) {
        for (actor, frame) in self.shown(picture) {
            let (placement, size) = (
                actor.placement(frame),
                2.3 * basis.x_axis.length() / actor.width,
            );
            if actor.is_detectable
                && (0.88..1.13).contains(&size)
                && region.contains(placement.translation)
            {
                out.push(Proposal {
                    placement,
                    score: actor.on_face,
                });
            }
        }
    }

    fn locate(&self, _: &Picture, placement: Affine2) -> Affine2 {
        placement
    }

    /// The first face within half its width, or else a fit that sits on nothing.
    fn fit(&self, picture: &Picture, placement: Affine2) -> Fit {
        let is_near = |(actor, frame): &(&Actor, u8)| {
            actor
                .placement(*frame)
                .translation
                .distance(placement.translation)
                < actor.width / 2.0
        };
        let nothing = Fit {
            shape: REFERENCE.transformed(placement),
            on_face: -5.0,
            ..actor(45.0, 0.0, 0..0).fit(0)
        };
        self.shown(picture)
            .find(is_near)
            .map_or(nothing, |(actor, frame)| actor.fit(frame))
    }
}

/// As a second detector, it confirms and finds all its faces.
impl SecondDetector for Script {
    fn confirms(&self, picture: &Picture, placement: Affine2) -> bool {
        self.fit(picture, placement).on_face > -5.0
    }

    fn search(&self, picture: &Picture) -> Vec<Affine2> {
        self.shown(picture)
            .map(|(actor, frame)| actor.placement(frame))
            .collect()
    }
}
