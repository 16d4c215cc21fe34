//! Chooses the faces to train on: real photos, and puppets for what photos seldom show.

use std::borrow::Cow;

use facstream_core::face::pose::Pose;

use crate::acting::Act;
use crate::fairface::{Photo, Portrait};
use crate::puppet::{Puppet, Rig};
use crate::rng::SeededRng;
use crate::teacher;

pub struct FacePool<'a> {
    pub photos: &'a [Photo],
    /// Those that can be driven as puppets.
    blanks: Vec<&'a Photo>,
    pub rig: &'a Rig,
    /// Wide-open mouths and shut eyes.
    extremes: Vec<&'a Photo>,
}

/// The photos that can be driven as puppets.
pub fn blanks(photos: &[Photo]) -> Vec<&Photo> {
    photos
        .iter()
        .filter(|photo| teacher::is_blank(photo))
        .collect()
}

/// A small turn of a puppet's head.
pub fn glance(rng: &mut SeededRng) -> Pose {
    Pose {
        yaw: rng.normal(6.0),
        pitch: rng.normal(6.0),
        roll: 0.0,
    }
}

impl<'a> FacePool<'a> {
    pub fn new(photos: &'a [Photo], rig: &'a Rig) -> Self {
        let is_extreme = |photo: &&Photo| {
            let levels = teacher::levels(photo);
            levels[26] > 2.5 || levels[43] > 2.0
        };
        Self {
            photos,
            blanks: blanks(photos),
            rig,
            extremes: photos.iter().filter(is_extreme).collect(),
        }
    }

    pub fn puppet(&self, rng: &mut SeededRng) -> Puppet<'a> {
        let photo: &Photo = self.blanks[rng.below(self.blanks.len())];
        Puppet::new(self.rig, photo, rng)
    }

    /// A face for the tracker to learn from. Puppets and extremes come from few photos, so more of
    /// them would teach it those photos' label noise.
    pub fn portrait(&self, rng: &mut SeededRng) -> Cow<'a, Portrait> {
        if rng.happens(0.08) {
            let mut act = Act::random(rng);
            if rng.happens(0.3) {
                act.levels[27] = rng.between(0.5, 5.0);
            }
            return Cow::Owned(self.puppet(rng).perform(&act, glance(rng)).0);
        }
        let photo = if rng.happens(0.09) {
            *rng.pick(&self.extremes)
        } else {
            rng.pick(self.photos)
        };
        Cow::Borrowed(&photo.portrait)
    }
}
