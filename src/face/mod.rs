//! Finds, aligns and follows faces.
//!
//! [`search`] finds faces, [`align`] fits 68 landmarks, and [`inspect`] and [`reliability`] judge
//! each fit. [`tracker`] does all that through a video, and [`roster`] numbers the people.

pub mod align;
mod change;
mod confirm;
pub mod features;
pub mod inspect;
pub mod model;
pub mod pose;
pub mod propose;
pub mod reliability;
pub mod roster;
pub mod scout;
pub mod search;
pub mod select;
pub mod shape;
pub mod track;
pub mod tracker;

use crate::picture::Picture;

/// The chosen faces of a still picture, from left to right.
pub fn find_in_still(picture: &Picture, selection: &select::Selection) -> Vec<track::Sighting> {
    let search = search::Search {
        region: shape::Rect::of_size(picture.size()),
        // A small picture is enlarged, since it is likely a crop of one face.
        min_width: selection
            .min_face
            .min((picture.size().min_element() / 4.0).max(24.0)),
        effort: search::Effort::Thorough,
    };
    let sighting = |(track, fit)| track::Sighting {
        track,
        unreliable: reliability::Reason::against(&fit, picture, None),
        fit,
    };
    let mut sightings = (0..)
        .zip(search.run(model::FaceModel::shipped(), picture, &[]))
        .map(sighting)
        .collect();
    selection.apply(&mut sightings, &[]);
    sightings
}
