//! Scores events on scripted videos, and tunes the temporal filter on them.

use facstream::facs::{Au, Label};
use facstream::jpml::{Meaning, Model, Scale, Score, Smoothing};
use facstream::learn::metrics::EventOverlaps;
use facstream::timeline::baseline::Baseline;
use facstream::timeline::{Event, Interpreter};
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

use super::scripted::{self, Script, Video};
use crate::acting::Act;
use crate::cast::Cast;
use crate::chance::Chance;

pub const RATES: [u32; 3] = [10, 30, 120];
/// Videos of each AU alone, and minutes of rest at 30 fps.
const TAKES: usize = 10;
const RESTS: usize = 24;

/// Scripted videos, measured.
pub struct Trials {
    /// Each AU that was played, and its video at each of [`RATES`].
    acts: Vec<(Au, [Video; 3])>,
    rests: Vec<Video>,
}

/// How well events match the scripts at one frame rate.
pub struct Outcome {
    pub f1_event: f64,
    /// The median, in seconds, over the acts that were found.
    pub onset_error: f64,
    /// The shares of videos in which the AU was found, and in which another was wrongly flagged.
    pub found: f64,
    pub wrong: f64,
}

impl Trials {
    pub fn film(model: &Model, cast: &Cast) -> Self {
        let played = iproduct!(
            model.meaning.aus().map(|(_, au)| au).collect_vec(),
            0..TAKES
        )
        .collect_vec();
        let acts = played.into_par_iter().map(|(au, take)| {
            let chance = &mut Chance::new(&format!("script {au}"), take);
            (
                au,
                scripted::film(
                    model,
                    cast,
                    Script::Act(Act::single(au.0, chance.between(2.5, 5.0))),
                    RATES,
                    chance,
                ),
            )
        });
        let rests = (0..RESTS).into_par_iter().flat_map_iter(|take| {
            scripted::film(
                model,
                cast,
                Script::Rest,
                [30],
                &mut Chance::new("rest", take),
            )
        });
        Self {
            acts: acts.collect(),
            rests: rests.collect(),
        }
    }

    /// `rate` indexes [`RATES`]. Every AU counts in every video, except where the puppet's marks
    /// for it are ambiguous.
    pub fn outcome(&self, meaning: &Meaning, rate: usize) -> Outcome {
        let (mut overlaps, mut errors, mut wrong) = (EventOverlaps::default(), Vec::new(), 0);
        for (played, videos) in &self.acts {
            let (video, mut any_wrong) = (&videos[rate], false);
            let events = events(meaning, video);
            for (_, au) in meaning
                .aus()
                .filter(|(_, au)| video.truth.iter().all(|levels| !levels[au.0].is_nan()))
            {
                let is_ours = |event: &&Event| {
                    event.label == Label::Au(au)
                        || (au, event.label) == (Au::EYES_CLOSED, Label::Au(Au::BLINK))
                };
                let flagged = |time| {
                    events
                        .iter()
                        .filter(is_ours)
                        .any(|event| (event.onset..event.offset).contains(&time))
                };
                let frames = video
                    .records
                    .iter()
                    .zip(&video.truth)
                    .map(|(record, levels)| (flagged(record.time), levels[au.0] >= 1.0))
                    .collect_vec();
                overlaps = overlaps + &EventOverlaps::of_frames(&frames);
                match [
                    frames.iter().position(|frame| frame.0),
                    frames.iter().position(|frame| frame.1),
                ] {
                    [Some(ours), Some(truth)] if au == *played => errors.push(ours.abs_diff(truth)),
                    [Some(_), None] => any_wrong = true,
                    _ => {}
                }
            }
            wrong += usize::from(any_wrong);
        }
        errors.sort_unstable();
        Outcome {
            f1_event: overlaps.f1().unwrap_or(0.0),
            onset_error: errors
                .get(errors.len() / 2)
                .map_or(f64::NAN, |&frames| frames as f64 / f64::from(RATES[rate])),
            found: errors.len() as f64 / self.acts.len() as f64,
            wrong: wrong as f64 / self.acts.len() as f64,
        }
    }

    /// Events of any kind per minute of rest.
    pub fn false_events(&self, meaning: &Meaning) -> f64 {
        self.rests
            .iter()
            .map(|video| events(meaning, video).len())
            .sum::<usize>() as f64
            / RESTS as f64
    }
}

fn events(meaning: &Meaning, video: &Video) -> Vec<Event> {
    let mut interpreter = Interpreter::new(meaning, Baseline::Estimated);
    for record in &video.records {
        interpreter.push(record.clone());
        while interpreter.pop().is_some() {}
    }
    interpreter.end();
    while interpreter.pop().is_some() {}
    interpreter.take_events()
}

/// The model's meaning with the thresholds and filter that do best on scripted videos of `cast`.
///
/// With a baseline, identity no longer blurs a score, so a threshold can come down from even odds to
/// where the AU has reached some level. Each AU's level is chosen in turn, then the filter.
pub fn tune(model: &Model, scales: &[Scale], cast: &Cast) -> Meaning {
    let trials = Trials::film(model, cast);
    let best = |rates: &[usize], candidates: Vec<Meaning>| {
        let merit = |meaning: &Meaning| {
            let outcomes = rates.iter().map(|&rate| trials.outcome(meaning, rate));
            outcomes
                .map(|outcome| outcome.f1_event - 0.4 * outcome.wrong)
                .sum::<f64>()
                / rates.len() as f64
                - 0.15 * trials.false_events(meaning)
        };
        let merits: Vec<f64> = candidates.par_iter().map(merit).collect();
        candidates
            .into_iter()
            .zip(merits)
            .max_by(|one, other| one.1.total_cmp(&other.1))
            .expect("there are candidates")
            .0
    };
    let mut meaning = model.meaning.clone();
    for ((index, au), scale) in model.meaning.aus().zip(scales) {
        let even = &model.meaning.scores[index];
        let levels: &[f32] = match au.0 {
            // A puppet's lids are half shut at level 1, so lower levels would count every downward glance.
            43 => &[3.0, 3.3, 3.6, 4.0],
            // Puppets part their lips without the jaw, which people seldom do. Tuned to them, AU26 misses speech.
            26 => &[0.9],
            _ => &[1.0, 1.2, 1.4, 1.6, 1.9, 2.3],
        };
        let at_level = |level: &f32| {
            let threshold = (scale.rest + level * scale.per_level).min(even.threshold);
            let mut meaning = meaning.clone();
            meaning.scores[index] = Score {
                threshold,
                still_margin: (even.threshold + even.still_margin - threshold).max(0.0),
                ..*even
            };
            meaning
        };
        meaning = best(&[1], levels.iter().map(at_level).collect());
    }
    // A live event must be announced within 150 ms, which bounds how slow the filter may be.
    let filters =
        iproduct!([1.2, 1.5, 2.0], [0.11, 0.13]).map(|(saturation, shortest_event)| Meaning {
            smoothing: Smoothing {
                saturation,
                shortest_event,
                ..meaning.smoothing
            },
            ..meaning.clone()
        });
    best(&[0, 1, 2], filters.collect())
}
