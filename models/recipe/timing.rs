//! Scores events on scripted videos, and tunes the temporal filter on them.

use facstream::facs::{Au, Label};
use facstream::jpml::{Meaning, Model, Smoothing};
use facstream::learn::metrics::EventOverlaps;
use facstream::timeline::baseline::Baseline;
use facstream::timeline::{Event, Interpreter};
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

use crate::acting::Act;
use crate::cast::Cast;
use crate::chance::Chance;
use crate::scripted::{self, Script, Video};

pub const RATES: [u32; 3] = [10, 30, 120];
/// Videos of each AU alone, and minutes of rest at 30 fps.
const TAKES: usize = 6;
const RESTS: usize = 12;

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

/// The model's meaning with the filter and thresholds that give the best F1-Event over all rates,
/// and keep a resting face quiet. An event must be announced within 150 ms, which bounds the filter.
pub fn tune(model: &Model, cast: &Cast) -> Meaning {
    let trials = Trials::film(model, cast);
    let grid = iproduct!([0.0, 0.1, 0.2, 0.3, 0.4], [0.7, 1.5], [0.09, 0.13]).collect_vec();
    let scored = grid
        .into_par_iter()
        .map(|(lowering, saturation, shortest_event)| {
            let mut meaning = Meaning {
                smoothing: Smoothing {
                    saturation,
                    shortest_event,
                    ..Smoothing::default()
                },
                ..model.meaning.clone()
            };
            // With a baseline, identity no longer blurs a score, so a threshold can move towards rest.
            for score in &mut meaning.scores {
                let drop = score.neutral.map_or(0.0, |neutral| {
                    lowering * (score.threshold - neutral.typical)
                });
                (score.threshold, score.still_margin) =
                    (score.threshold - drop, score.still_margin + drop);
            }
            let f1_event = (0..RATES.len())
                .map(|rate| trials.outcome(&meaning, rate).f1_event)
                .sum::<f64>()
                / RATES.len() as f64;
            (
                f1_event - 0.02 * trials.false_events(&meaning),
                lowering,
                meaning,
            )
        });
    let (_, lowering, meaning) = scored
        .collect::<Vec<_>>()
        .into_iter()
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .expect("the grid is not empty");
    tracing::info!("thresholds lowered by {lowering}; {:?}", meaning.smoothing);
    unsafe_why(&trials, &meaning);
    meaning
}

fn unsafe_why(trials: &Trials, meaning: &Meaning) {
    for shift in [-0.5, 0.0, 0.5] {
        let mut meaning = meaning.clone();
        meaning
            .scores
            .iter_mut()
            .for_each(|score| score.threshold += shift);
        let Outcome {
            f1_event,
            onset_error,
            found,
            wrong,
        } = trials.outcome(&meaning, 1);
        let false_events = trials.false_events(&meaning);
        tracing::info!(
            "{shift}: F1 {f1_event:.3} onset {onset_error:.3} found {found:.2} wrong {wrong:.2} false {false_events:.2}"
        );
    }
    let played = |au: Au| trials.acts.iter().filter(move |act| act.0 == au);
    for (_, au) in meaning.aus() {
        let labels = played(au)
            .flat_map(|act| {
                events(meaning, &act.1[1])
                    .into_iter()
                    .map(|event| event.label)
                    .unique()
            })
            .counts();
        eprint!(
            "{au}:{}; ",
            labels
                .iter()
                .sorted()
                .filter(|l| matches!(l.0, Label::Au(_)))
                .map(|(label, count)| format!("{}x{count}", &label.to_string()[2..]))
                .join(",")
        );
    }
    eprintln!(
        "\nrest {:?}",
        trials
            .rests
            .iter()
            .flat_map(|video| events(meaning, video))
            .map(|event| event.label.to_string())
            .counts()
    );
}
