//! Turns an aligned face into features: SIFT at patches tied to its landmarks, and its shape.
//!
//! Alignment, fit checks, AU scoring and all training get their features here.

pub mod sift;

use std::cell::RefCell;

use anyhow::{Result, ensure};
use glam::{Affine2, Vec2};
use serde::{Deserialize, Serialize};

use crate::features::sift::Planes;
use crate::image::{Cropper, Picture};
use crate::shape::{LANDMARKS, Rect, Shape};

/// No patch of a sane fit lies further than this from the face's centre, in face units.
const MAX_REACH: f32 = 3.0;
/// Leaving four jaw points out makes the shape as long as a descriptor.
const NOT_IN_SHAPE: [usize; 4] = [1, 3, 13, 15];

thread_local! {
    // One set per thread, not per face, so that it stays in the cache.
    static BUFFERS: RefCell<(Cropper, Planes)> = RefCell::default();
}

/// Runs `read` on the planes of a crop that has `nodes` nodes across and down.
pub(crate) fn with_planes<T>(
    picture: &Picture,
    to_picture: Affine2,
    nodes: [usize; 2],
    cell: usize,
    read: impl FnOnce(&Planes) -> T,
) -> T {
    BUFFERS.with_borrow_mut(|(cropper, planes)| {
        let size = nodes.map(|nodes| Planes::crop_side(nodes, cell));
        planes.build(cropper.crop(picture, to_picture, size), cell);
        read(planes)
    })
}

/// Where a descriptor is taken: midway between two landmarks, plus an offset in face units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    pub between: [usize; 2],
    pub offset: Vec2,
}

impl Patch {
    /// The patch on a landmark.
    pub fn on(landmark: usize) -> Self {
        Self {
            between: [landmark; 2],
            offset: Vec2::ZERO,
        }
    }

    /// The patch's centre on a shape in face units.
    pub fn centre(&self, shape: &Shape) -> Vec2 {
        (shape[self.between[0]] + shape[self.between[1]]) / 2.0 + self.offset
    }
}

/// Everything that decides a feature vector. A model stores the layout that it was trained with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The face that others are registered to, in face units.
    pub reference: Shape,
    /// Pixels per face unit in the registered crop.
    pub resolution: f32,
    /// The width of a SIFT cell in that crop's pixels.
    pub cell: usize,
    pub finish: sift::Finish,
    pub patches: Vec<Patch>,
    /// If set, the last group is the registered shape less the reference, times this, plus 128.
    pub shape_gain: Option<f32>,
}

impl Layout {
    /// The number of groups of 128 features.
    pub fn groups(&self) -> usize {
        self.patches.len() + usize::from(self.shape_gain.is_some())
    }

    /// The number of features.
    pub fn length(&self) -> usize {
        self.groups() * sift::LENGTH
    }

    /// Checks a layout that came from a file.
    pub fn validate(&self) -> Result<()> {
        ensure!(
            (4.0..=256.0).contains(&self.resolution),
            "its face size is out of range"
        );
        ensure!(
            (4..=32).contains(&self.cell) && self.cell.is_multiple_of(sift::STEP),
            "its cell width is not an even number from 4 to 32"
        );
        let is_near = |point: &Vec2| point.abs().cmple(Vec2::splat(MAX_REACH)).all();
        ensure!(
            self.reference.iter().all(is_near)
                && (0.5..2.0).contains(&self.reference.eye_distance()),
            "its reference face is not valid"
        );
        ensure!(
            self.patches.iter().all(|patch| is_near(&patch.offset)),
            "a patch lies off the face"
        );
        ensure!(
            self.shape_gain
                .iter()
                .chain([&self.finish.floor])
                .all(|factor| (0.0..1e6).contains(factor)),
            "a factor of its features is out of range"
        );
        ensure!(!self.patches.is_empty(), "it has no patches");
        ensure!(
            self.patches
                .iter()
                .flat_map(|patch| patch.between)
                .all(|landmark| landmark < LANDMARKS),
            "a patch names no landmark"
        );
        Ok(())
    }

    /// The features of the face whose landmarks are `shape`.
    pub fn describe(&self, picture: &Picture, shape: &Shape) -> Vec<u8> {
        let to_picture = self.reference.similarity_to(shape);
        let registered = shape.transformed(to_picture.inverse());
        let mut centres: Vec<Vec2> = (self.patches.iter())
            .map(|patch| {
                patch
                    .centre(&registered)
                    .clamp(Vec2::splat(-MAX_REACH), Vec2::splat(MAX_REACH))
                    * self.resolution
            })
            .collect();
        // Nodes lie on a grid fixed to the face, so that one landmark's move leaves other patches alone.
        let step = sift::STEP as f32;
        let cells = Rect::around(centres.iter().copied()).grown(sift::reach(self.cell));
        let first_node = (cells.min / step).floor() * step;
        let nodes = ((cells.max - first_node) / step)
            .to_array()
            .map(|span| span as usize + 2);
        let corner = first_node - Planes::first_node(self.cell);
        centres.iter_mut().for_each(|centre| *centre -= corner);
        let from_crop = Affine2::from_scale(Vec2::splat(1.0 / self.resolution))
            * Affine2::from_translation(corner);

        let mut features = Vec::with_capacity(self.length());
        let nodes = nodes.map(|nodes| nodes.max(3 * self.cell / sift::STEP + 2));
        with_planes(
            picture,
            to_picture * from_crop,
            nodes,
            self.cell,
            |planes| {
                sift::describe(planes, &centres, self.finish, &mut features);
            },
        );
        if let Some(gain) = self.shape_gain {
            let kept = (0..LANDMARKS).filter(|landmark| !NOT_IN_SHAPE.contains(landmark));
            let moves = kept
                .flat_map(|landmark| (registered[landmark] - self.reference[landmark]).to_array());
            features.extend(moves.map(|moved| (128.5 + gain * moved) as u8));
        }
        features
    }
}
