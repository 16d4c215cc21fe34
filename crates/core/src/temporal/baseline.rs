//! A person's neutral face, as an offset on each score.
//!
//! The estimate is a low quantile of the person's recent scores, since an AU is mostly absent. It
//! is capped by how much neutral faces differ, so a low brow is not an AU, while an expression
//! that is held for minutes does not become the new neutral.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use super::refine::{Refined, Refiner};
use crate::facs::Au;
use crate::jpml::{Calibration, Neutral, OutputSpec, Target};
use crate::linear::logit;
use crate::measure::{FaceRecord, FrameRecord};

const BINS: usize = 24;
/// The share of the time in which a score is taken to be below its neutral value.
const QUANTILE: f32 = 0.3;
/// A fit with lower log odds than this is unsteady. Its scores lose `DOUBT` for each unit that it lacks.
const SURE_FIT: f32 = 9.0;
const DOUBT: f32 = 0.5;
/// Older frames fade with this time constant, in seconds.
const MEMORY: f32 = 120.0;
/// What a frame counts for while a neighbouring AU is plainly present. An open mouth drives the score
/// for pressed lips far below rest, and must not pass for that score's neutral.
const BUSY_WEIGHT: f32 = 0.03;
/// Beyond this many people, the one seen most briefly is forgotten.
const MAX_PEOPLE: usize = 512;

/// Where the neutral face comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Baseline {
    /// Each person's is estimated as the video runs.
    #[default]
    Estimated,
    /// Scores are taken as they are.
    Off,
    /// An offset per score, by person's number. Anyone else's baseline is estimated.
    ByPerson(Offsets),
    /// Like `ByPerson`, but estimates go on from what was `learned` and do not look ahead.
    Running { fixed: Offsets, learned: Learned },
}

/// By person, an offset for each score.
pub type Offsets = BTreeMap<u32, Vec<f32>>;

/// Per person and score, the seconds spent in each bin of the neutral range.
pub type Learned = BTreeMap<u32, Vec<[f32; BINS]>>;

/// The offsets that make each person's `faces` neutral: from the median of each score, with no cap.
pub fn offsets_of_neutral(
    spec: &OutputSpec,
    faces: impl IntoIterator<Item = FaceRecord>,
) -> Offsets {
    let by_person = faces
        .into_iter()
        .filter_map(|face| Some((face.number, face.scores.ok()?)))
        .into_group_map();
    let offsets = |faces: Vec<Vec<f32>>| {
        let offset = |(index, score): (usize, &Calibration)| {
            let mut values: Vec<f32> = faces.iter().map(|scores| scores[index]).collect();
            let median = *values
                .select_nth_unstable_by(faces.len() / 2, f32::total_cmp)
                .1;
            score
                .neutral
                .map_or(0.0, |neutral| median - neutral.typical)
        };
        spec.scores.iter().enumerate().map(offset).collect()
    };
    by_person
        .into_iter()
        .map(|(person, faces)| (person, offsets(faces)))
        .collect()
}

/// The baselines of the people in one video.
pub(crate) struct Baselines {
    spec: Arc<OutputSpec>,
    source: Baseline,
    pub histograms: Learned,
}

impl Baselines {
    pub fn new(spec: Arc<OutputSpec>, source: Baseline) -> Self {
        let mut histograms = if let Baseline::Running { learned, .. } = &source {
            learned.clone()
        } else {
            Learned::new()
        };
        histograms.retain(|_, person| person.len() == spec.scores.len());
        Self {
            spec,
            source,
            histograms,
        }
    }

    /// Gives these people a neutral face that no longer changes.
    pub fn fix(&mut self, people: Offsets) {
        match &mut self.source {
            _ if people.is_empty() => {}
            Baseline::ByPerson(fixed) | Baseline::Running { fixed, .. } => fixed.extend(people),
            Baseline::Estimated => self.source = Baseline::ByPerson(people),
            Baseline::Off => {
                self.source = Baseline::Running {
                    fixed: people,
                    learned: Learned::new(),
                }
            }
        }
    }

    pub fn is_fixed(&self, person: u32) -> bool {
        matches!(&self.source, Baseline::ByPerson(fixed) | Baseline::Running { fixed, .. } if fixed.contains_key(&person))
    }

    pub fn look_ahead(&self) -> bool {
        matches!(self.source, Baseline::Estimated | Baseline::ByPerson(_))
    }

    pub fn observe(&mut self, record: &FrameRecord, step: Duration) {
        let step = step.as_secs_f32();
        let kept = (-step / MEMORY).exp();
        while self.histograms.len() > MAX_PEOPLE.max(record.faces.len()) {
            let away = self
                .histograms
                .iter()
                .filter(|(person, _)| record.faces.iter().all(|face| face.number != **person));
            let briefest = away.min_by_key(|(_, histograms)| {
                (1000.0 * histograms.as_flattened().iter().sum::<f32>()) as u64
            });
            let person = *briefest.expect("there are more people than faces").0;
            self.histograms.remove(&person);
        }
        for face in &record.faces {
            let Ok(scores) = &face.scores else { continue };
            let is_plain = |&(index, _): &(usize, Au)| {
                let score = &self.spec.scores[index];
                scores[index] > score.threshold + score.still_margin
            };
            let plain: Vec<Au> = self.spec.aus().filter(is_plain).map(|(_, au)| au).collect();
            let histograms = self
                .histograms
                .entry(face.number)
                .or_insert_with(|| vec![[0.0; BINS]; scores.len()]);
            for (histogram, score, value) in izip!(histograms, &self.spec.scores, scores) {
                let Some(Neutral {
                    typical,
                    range: [below, above],
                }) = score.neutral
                else {
                    continue;
                };
                // The small term keeps an unused bin from going subnormal, which is slow.
                histogram
                    .iter_mut()
                    .for_each(|seconds| *seconds = *seconds * kept + 1e-12);
                // Someone who talks all the time never shows how their jaw rests.
                let is_hidden = plain.contains(&Au::LIPS_PART)
                    && matches!(score.target, Target::Au(au) if au.opens_jaw());
                let departure = if is_hidden { 0.0 } else { value - typical };
                let place = ((departure - below) / (above - below)).clamp(0.0, 1.0);
                let is_busy = plain.iter().any(|&other| match score.target {
                    Target::Au(au) | Target::Asymmetry(au) => {
                        other != au && other.is_upper_face() == au.is_upper_face()
                    }
                    Target::Expression(_) => true,
                });
                histogram[(place * (BINS - 1) as f32).round() as usize] +=
                    if is_busy { BUSY_WEIGHT * step } else { step };
            }
        }
    }

    /// Refines the `scores` of a face that has been observed, less its person's baseline.
    pub fn refine(&self, refiner: &mut Refiner, scores: &[f32], face: &FaceRecord) -> Refined {
        // Unmixing would take a person's own features for echoes.
        if self.source == Baseline::Off {
            return refiner.refine(scores);
        }
        let doubt = DOUBT * (SURE_FIT - logit(face.confidence)).clamp(0.0, SURE_FIT);
        let centred = izip!(&self.spec.scores, scores, self.offsets(face.number)).map(
            |(score, value, offset)| match score.target {
                Target::Asymmetry(_) => value - offset,
                _ => value - offset - doubt,
            },
        );
        refiner.unmix_and_refine(centred.collect())
    }

    fn offsets(&self, person: u32) -> Vec<f32> {
        match (&self.source, self.histograms.get(&person)) {
            (Baseline::ByPerson(fixed) | Baseline::Running { fixed, .. }, _)
                if fixed.contains_key(&person) =>
            {
                fixed[&person].clone()
            }
            (Baseline::Off, _) | (_, None) => vec![0.0; self.spec.scores.len()],
            (_, Some(histograms)) => self
                .spec
                .scores
                .iter()
                .zip(histograms)
                .map(|(score, histogram)| estimate(score, histogram))
                .collect(),
        }
    }

    pub fn all_offsets(&self) -> Offsets {
        self.histograms
            .keys()
            .map(|&person| (person, self.offsets(person)))
            .collect()
    }
}

fn estimate(score: &Calibration, histogram: &[f32; BINS]) -> f32 {
    let Some(Neutral {
        range: [below, above],
        ..
    }) = score.neutral
    else {
        return 0.0;
    };
    // A left-right difference departs from neutral both ways.
    let quantile = if matches!(score.target, Target::Asymmetry(_)) {
        0.5
    } else {
        QUANTILE
    };
    let mut wanted = quantile * histogram.iter().sum::<f32>();
    let mut bins = -0.5;
    for &seconds in histogram {
        bins += (wanted / seconds).clamp(0.0, 1.0);
        wanted -= seconds;
        if wanted <= 0.0 {
            break;
        }
    }
    (below + (above - below) * bins / (BINS - 1) as f32).clamp(below, above)
}

/// Fails if the neutral faces that were asked for are nobody's.
pub fn usable(people: Offsets) -> anyhow::Result<Offsets> {
    anyhow::ensure!(!people.is_empty(), "it shows no usable face");
    Ok(people)
}
