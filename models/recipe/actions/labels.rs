//! The label of each example, from whichever source knows best.

use facstream_core::facs::{Au, Expression};
use facstream_core::features::Layout;
use facstream_core::jpml::Target;
use itertools::Itertools;
use ndarray::Array2;

use super::examples::{Example, Source};
use crate::acting::{Levels, SIDED};
use crate::augment::canvas::picture;
use crate::fairface::Photo;
use crate::ridge::rows;
use crate::teacher;

/// An AU that was seen on a contact sheet has at least the first level, and one that was not has at
/// most the second. Within that, the teacher's level stands.
const SEEN_LEVEL: f32 = 2.8;
const UNSEEN_LEVEL: f32 = 0.6;
/// Where the teacher is good, a sheet moves its level only this share of the way.
const DOUBT: f32 = 0.4;

/// Who gave a label.
#[derive(Clone, Copy, PartialEq)]
pub enum LabelSource {
    Teacher,
    ContactSheet,
    Puppeteer,
}

/// The indices of two examples of one puppet under one camera, and what it does in the second.
pub struct Change {
    pub rest: usize,
    pub act: usize,
    pub levels: Levels,
}

/// Examples with the photos that they refer to.
pub struct Set<'a> {
    pub examples: &'a [Example],
    pub photos: &'a [Photo],
}

impl Set<'_> {
    pub fn features(&self, layout: &Layout) -> Array2<u8> {
        rows(self.examples, |example| {
            layout.describe(&picture(&example.image()), &example.shape)
        })
    }

    /// Per example: an AU's level, a difference in levels, or 1 and 0 for an expression. NaN is unknown.
    pub fn labels(&self, target: Target) -> Vec<(f32, LabelSource)> {
        let side = |Au(au)| SIDED.iter().position(|&sided| sided == au);
        let label = |example: &Example| {
            let shows = |wanted| {
                self.expression(example)
                    .map_or(f32::NAN, |shown| f32::from(shown == wanted))
            };
            match example.source {
                Source::Photo(photo) => {
                    let photo = &self.photos[photo];
                    match target {
                        Target::Au(au) => level(photo, au),
                        Target::Asymmetry(_) => (teacher::asymmetry(photo), LabelSource::Teacher),
                        Target::Expression(wanted) => (shows(wanted), LabelSource::Teacher),
                    }
                }
                Source::Puppet {
                    levels,
                    asymmetries,
                    ..
                } => {
                    let value = match target {
                        // Puppets part their lips widely with the jaw shut, which in people looks like speech.
                        Target::Au(Au(26))
                            if levels[26] < 1.0
                                && levels[25] > 1.0
                                && levels[10].max(levels[12]).max(levels[9]) < 1.0 =>
                        {
                            f32::NAN
                        }
                        Target::Au(au) => levels[au.0],
                        Target::Asymmetry(au) => asymmetries[side(au).expect("it is sided")],
                        Target::Expression(wanted) => shows(wanted),
                    };
                    (value, LabelSource::Puppeteer)
                }
            }
        };
        self.examples.iter().map(label).collect()
    }

    /// A weight per example, about 1, with which the photos of each race count alike.
    pub fn race_weights(&self) -> Vec<f32> {
        let races = self.examples.iter().map(|example| match example.source {
            Source::Photo(photo) => Some(&self.photos[photo].entry.race),
            Source::Puppet { .. } => None,
        });
        let counts = races.clone().flatten().counts();
        let usual = counts.values().sum::<usize>() as f32 / counts.len() as f32;
        races
            .map(|race| race.map_or(1.0, |race| usual / counts[race] as f32))
            .collect()
    }

    pub fn expression(&self, example: &Example) -> Option<Expression> {
        match example.source {
            Source::Photo(photo) => {
                (self.photos[photo].seen.expression).or(teacher::expression(&self.photos[photo]))
            }
            Source::Puppet { expression, .. } => expression,
        }
    }

    /// Every act of a puppet whose rest is among the examples.
    pub fn changes(&self) -> Vec<Change> {
        let act = |(index, example): (usize, &Example)| match example.source {
            Source::Puppet { puppet, levels, .. } => Some((puppet, index, levels)),
            Source::Photo(_) => None,
        };
        let acts: Vec<_> = self.examples.iter().enumerate().filter_map(act).collect();
        let puppets = acts
            .chunk_by(|one, next| one.0 == next.0)
            .filter(|acts| acts[0].2.0.iter().all(|&level| level < 0.01));
        puppets
            .flat_map(|acts| {
                acts[1..].iter().map(|&(_, act, levels)| Change {
                    rest: acts[0].1,
                    act,
                    levels,
                })
            })
            .collect()
    }

    /// Whether the example is a real face at rest.
    pub fn is_resting(&self, example: &Example) -> bool {
        matches!(example.source, Source::Photo(photo) if teacher::is_resting(&self.photos[photo]))
    }
}

/// An AU's level in a photo, from whichever source knows best. NaN is unknown.
fn level(photo: &Photo, au: Au) -> (f32, LabelSource) {
    seen(photo, au).map_or_else(
        || (teacher::levels(photo)[au.0], LabelSource::Teacher),
        |level| (level, LabelSource::ContactSheet),
    )
}

/// An AU's level as a contact sheet corrects the teacher's, if one asked.
fn seen(photo: &Photo, au: Au) -> Option<f32> {
    let (taught, is_shown) = (teacher::levels(photo)[au.0].max(0.0), photo.seen.shows(au)?);
    let corrected = if is_shown {
        taught.max(SEEN_LEVEL)
    } else {
        taught.min(UNSEEN_LEVEL)
    };
    let partly = taught + DOUBT * (corrected - taught);
    match (au.0, is_shown) {
        // A sheet gives these no mention where they are part of a smile.
        (7 | 10 | 20, false) if photo.seen.shows(Au(12)) == Some(true) => None,
        // A raised chin is hard to see below parted lips.
        (17, false) if photo.seen.shows(Au(25)) == Some(true) => None,
        // Jaw and lids move by degrees, and a sheet sees only the last.
        (26 | 43, false) => None,
        // The teacher sees these well, and may be the one that is right.
        (1 | 2 | 4, false) | (25, _) | (26, true) => Some(partly),
        _ => Some(corrected),
    }
}
