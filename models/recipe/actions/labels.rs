//! The label of each example, from whichever source knows best.

use std::collections::BTreeMap;

use anyhow::Result;
use facstream::face::features::Layout;
use facstream::facs::{Au, Expression};
use facstream::jpml::Measures;
use ndarray::Array2;

use super::examples::{Example, Source};
use crate::acting::SIDED;
use crate::fairface::Photo;
use crate::ridge::rows;
use crate::studio::canvas::picture;
use crate::teacher;

/// The level given to an AU that was plain to see on a contact sheet.
const SEEN_LEVEL: f32 = 3.0;

/// The model-labelled photos of `checked-faces.csv`: by file and what was asked, whether it shows.
pub struct Checked(BTreeMap<String, Vec<(Measures, bool)>>);

impl Checked {
    pub fn load() -> Result<Self> {
        let mut photos = BTreeMap::<_, Vec<_>>::new();
        for row in csv::Reader::from_reader(&include_bytes!("../../checked-faces.csv")[..])
            .into_deserialize()
        {
            let (file, label, present): (String, String, u8) = row?;
            let answers = photos.entry(file).or_default();
            match label.parse::<Expression>() {
                Ok(shown) => answers.extend(
                    Expression::ALL
                        .map(|expression| (Measures::Expression(expression), expression == shown)),
                ),
                Err(_) => answers.push((Measures::Au(label.parse()?), present == 1)),
            }
        }
        Ok(Self(photos))
    }

    pub fn contains(&self, photo: &Photo) -> bool {
        self.0.contains_key(&photo.entry.file)
    }

    pub fn answer(&self, photo: &Photo, measures: Measures) -> Option<bool> {
        self.0
            .get(&photo.entry.file)?
            .iter()
            .find(|answer| answer.0 == measures)
            .map(|answer| answer.1)
    }
}

/// Who gave a label.
#[derive(Clone, Copy, PartialEq)]
pub enum Witness {
    Teacher,
    ContactSheet,
    Puppeteer,
}

/// Examples with the photos that they refer to.
pub struct Set<'a> {
    pub examples: &'a [Example],
    pub photos: &'a [Photo],
    pub checked: &'a Checked,
}

impl Set<'_> {
    pub fn features(&self, layout: &Layout) -> Array2<u8> {
        rows(self.examples, |example| {
            layout.describe(&picture(&example.image()), &example.shape)
        })
    }

    /// Per example: an AU's level, a difference in levels, or 1 and 0 for an expression. NaN is unknown.
    pub fn labels(&self, measures: Measures) -> Vec<(f32, Witness)> {
        let label = |example: &Example| {
            let (levels, asymmetries, expression, witness) = match example.source {
                Source::Photo(photo) => {
                    let photo = &self.photos[photo];
                    if let Some(present) = self.checked.answer(photo, measures) {
                        let level = if matches!(measures, Measures::Au(_)) {
                            SEEN_LEVEL
                        } else {
                            1.0
                        };
                        return (level * f32::from(present), Witness::ContactSheet);
                    }
                    (
                        teacher::levels(photo),
                        teacher::asymmetries(photo),
                        teacher::expression(photo),
                        Witness::Teacher,
                    )
                }
                Source::Puppet {
                    levels,
                    asymmetries,
                    expression,
                } => (levels, asymmetries, expression, Witness::Puppeteer),
            };
            let value = match measures {
                // Puppets part their lips widely with the jaw shut, which in people looks like speech.
                Measures::Au(Au(26))
                    if witness == Witness::Puppeteer
                        && levels[26] < 1.0
                        && levels[25] > 1.0
                        && levels[10].max(levels[12]).max(levels[9]) < 1.0 =>
                {
                    f32::NAN
                }
                Measures::Au(au) => levels[au.0],
                Measures::Asymmetry(au) => {
                    asymmetries[SIDED
                        .iter()
                        .position(|&sided| sided == au.0)
                        .expect("it is sided")]
                }
                Measures::Expression(wanted) => {
                    expression.map_or(f32::NAN, |shown| f32::from(shown == wanted))
                }
            };
            (value, witness)
        };
        self.examples.iter().map(label).collect()
    }

    /// Whether the example is a real face at rest.
    pub fn is_resting(&self, example: &Example) -> bool {
        matches!(example.source, Source::Photo(photo) if teacher::is_resting(&self.photos[photo]))
    }
}
