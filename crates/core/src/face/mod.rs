//! Finds, aligns and follows faces.
//!
//! # Method
//!
//! About twice a second, [`search`] scans what has changed with the cascade of [`detector`].
//! [`align`] fits 68 landmarks by supervised descent (Xiong and De la Torre, CVPR 2013), and
//! [`validator`] and [`reliability`] judge each fit; a second detector settles doubtful ones.
//! [`tracker`] fits every known face again in every frame, and [`reidentifier`] numbers the people.
//!
//! # Conventions
//!
//! Landmarks are in the Multi-PIE order, in pixels of the upright picture. *Face units* belong to
//! an upright reference face whose eye centres are one unit apart, and a *placement* maps them to
//! pixels. Angles have OpenFace's signs; see [`pose::Pose`].
//!
//! # Limits
//!
//! A face that is too small, turned too far, covered or partly out of the picture gets a
//! [`reliability::Reason`] in place of scores. Beyond [`search::MAX_FACES`], people are missed.
//! Numbering is not face recognition: it holds within one video, and doubt gives a new number.

pub mod align;
mod change;
pub mod detector;
pub mod model;
pub mod pose;
pub mod reidentifier;
pub mod reliability;
pub mod scheduler;
pub mod search;
pub mod select;
pub mod validator;

#[cfg(test)]
mod tests;
pub mod track;
pub mod tracker;

use crate::image::Picture;

/// The chosen faces of a still picture, from left to right.
pub fn find_in_still(
    models: model::FaceModels,
    picture: &Picture,
    selection: &select::Selection,
) -> Vec<track::Observation> {
    let search = search::Search {
        region: crate::shape::Rect::of_size(picture.size()),
        // A small picture is enlarged, since it is likely a crop of one face.
        min_width: selection
            .min_face
            .min((picture.size().min_element() / 4.0).max(24.0)),
        effort: search::Effort::Thorough,
    };
    let observation = |(track, fit)| track::Observation {
        track,
        unreliable: reliability::Reason::against(&fit, picture, None),
        fit,
    };
    let mut observations = (0..)
        .zip(search.run(models, picture, &[]))
        .map(observation)
        .collect();
    selection.apply(&mut observations, &[]);
    observations
}
