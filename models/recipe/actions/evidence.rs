//! What the model does on the real faces of FairFace `val`, before the networks and after them.

use facstream::dlib::face_models;
use facstream_core::face::select::Selection;
use facstream_core::facs::{Au, Expression};
use facstream_core::jpml::Model;
use facstream_core::measure::measure_still;
use facstream_core::temporal::Refiner;
use facstream_train::metrics::auc;
use rayon::prelude::*;

use crate::augment::canvas::picture;
use crate::fairface::Photo;
use crate::teacher;

/// The scores of each photo in which a usable face was found.
pub struct Evidence<'a> {
    model: &'a Model,
    photos: &'a [Photo],
    scores: Vec<Option<[Vec<f32>; 2]>>,
    expressions: Vec<Option<Expression>>,
}

impl<'a> Evidence<'a> {
    pub fn gather(model: &'a Model, photos: &'a [Photo]) -> Self {
        let score = |refiner: &mut Refiner, photo: &Photo| {
            let (models, picture) = (face_models(), picture(&photo.portrait.image));
            let face = measure_still(models, model, &picture, &Selection::only_largest()).pop()?;
            let raw = face.scores.ok()?;
            let refined = refiner.refine(&raw).scores;
            let expression = refiner.read_still(&raw).expression?.0;
            Some(([raw, refined], expression))
        };
        let (scores, expressions) = photos
            .par_iter()
            .map_init(|| Refiner::new(&model.spec), score)
            .map(Option::unzip)
            .unzip();
        Self {
            model,
            photos,
            scores,
            expressions,
        }
    }

    /// What the model calls each usable photo in which a contact sheet saw `seen`.
    pub fn expressions_for(&self, seen: Expression) -> Vec<Expression> {
        let photos = self.photos.iter().zip(&self.expressions);
        photos
            .filter(|(photo, _)| photo.seen.expression == Some(seen))
            .filter_map(|(_, &called)| called)
            .collect()
    }

    /// The share of these photos that have a usable face.
    pub fn coverage(&self, members: &[usize]) -> f64 {
        let usable = members.iter().flat_map(|&member| &self.scores[member]);
        usable.count() as f64 / members.len() as f64
    }

    /// The AUC against the teacher on these photos, before and after the networks.
    pub fn against_teacher(&self, au: Au, members: &[usize]) -> [Option<f64>; 2] {
        self.aucs(au, members, |photo| {
            let level = teacher::levels(photo)[au.0];
            (!level.is_nan()).then_some(level >= 1.0)
        })
    }

    /// The same against the contact sheets, and how many of the checked faces showed the AU and did not.
    pub fn against_sheets(&self, au: Au) -> ([Option<f64>; 2], [usize; 2]) {
        let answer = |photo: &Photo| photo.seen.shows(au);
        let answers = self.photos.iter().filter_map(answer);
        let counts = [true, false].map(|shown| answers.clone().filter(|&one| one == shown).count());
        let all = Vec::from_iter(0..self.photos.len());
        (self.aucs(au, &all, answer), counts)
    }

    /// The correlation of two AUs' scores on these photos, before and after the networks.
    pub fn correlation(&self, aus: [Au; 2], members: &[usize]) -> [f64; 2] {
        [0, 1].map(|stage| {
            correlation(aus.map(|au| {
                (members.iter())
                    .filter_map(|&member| self.score(member, au, stage))
                    .collect()
            }))
        })
    }

    fn score(&self, photo: usize, au: Au, stage: usize) -> Option<f32> {
        let (index, _) = self.model.spec.aus().find(|scored| scored.1 == au)?;
        Some(self.scores[photo].as_ref()?[stage][index])
    }

    fn aucs(
        &self,
        au: Au,
        members: &[usize],
        truth: impl Fn(&Photo) -> Option<bool>,
    ) -> [Option<f64>; 2] {
        [0, 1].map(|stage| {
            auc(members.iter().filter_map(|&member| {
                self.score(member, au, stage)
                    .zip(truth(&self.photos[member]))
            }))
        })
    }
}

/// Pearson's correlation of two series of one length.
pub fn correlation(series: [Vec<f32>; 2]) -> f64 {
    let [one, other] = series.map(|values| {
        let values = ndarray::Array1::from(values).mapv(f64::from);
        (&values - values.mean().unwrap_or(0.0)) / values.std(0.0)
    });
    one.dot(&other) / one.len() as f64
}
