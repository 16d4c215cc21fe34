//! Scores events on scripted videos.

use facstream_core::engine::Interpreter;
use facstream_core::facs::Au;
use facstream_core::jpml::{Model, OutputSpec};
use facstream_core::temporal::baseline::Baseline;
use facstream_core::temporal::{AnyEvent, Change, Interpreted, Topic};
use facstream_train::metrics::EventOverlaps;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

use super::evidence::correlation;
use super::scripted::{self, Script, Video};
use crate::acting::{Act, position};
use crate::face_pool::FacePool;
use crate::rng::SeededRng;

pub const RATES: [u32; 3] = [10, 30, 120];
/// Videos of each AU alone, and minutes of rest at 30 fps.
const TAKES: usize = 20;
const RESTS: usize = 48;

/// Scripted videos, measured.
pub struct Trials {
    /// Each AU that was played, and its video at each of [`RATES`].
    acts: Vec<(Au, [Video; 3])>,
    rests: Vec<Video>,
}

/// How one AU's events, or those of all expressions, match the scripts.
#[derive(Default)]
pub struct Tally {
    overlaps: EventOverlaps,
    /// In seconds, for each of its own acts that was found.
    onset_errors: Vec<f64>,
    /// The acts in which it was wrongly flagged.
    wrong_in: Vec<usize>,
    at_rest: usize,
}

/// How well all events match the scripts at one frame rate.
pub struct Outcome {
    pub f1_event: f64,
    /// The median, in seconds, over the acts that were found.
    pub onset_error: f64,
    /// The shares of videos in which the AU was found, and in which another was wrongly flagged.
    pub found: f64,
    pub wrong: f64,
    /// Events of any kind per minute of rest.
    pub false_events: f64,
}

impl Trials {
    pub fn film(model: &Model, pool: &FacePool) -> Self {
        let played =
            iproduct!(model.spec.aus().map(|(_, au)| au).collect_vec(), 0..TAKES).collect_vec();
        let acts = played.into_par_iter().map(|(au, take)| {
            let rng = &mut SeededRng::new(&format!("script {au}"), take);
            let script = Script::Act(Act::single(au.0, rng.between(2.5, 5.0)));
            (au, scripted::film(model, pool, script, RATES, rng))
        });
        let rests = (0..RESTS).into_par_iter().flat_map_iter(|take| {
            let rng = &mut SeededRng::new("rest", take);
            scripted::film(model, pool, Script::Rest, [30], rng)
        });
        Self {
            acts: acts.collect(),
            rests: rests.collect(),
        }
    }

    /// A tally for each AU, and then one for the expressions. `rate` indexes [`RATES`]. Every AU counts
    /// in every video, except where the puppet's marks for it are ambiguous.
    pub fn tallies(&self, spec: &OutputSpec, rate: usize) -> Vec<Tally> {
        let acts: Vec<Vec<AnyEvent>> = (self.acts.par_iter())
            .map(|(_, videos)| interpret(spec, &videos[rate]).1)
            .collect();
        let at_rest: Vec<AnyEvent> = (self.rests.par_iter())
            .flat_map_iter(|video| interpret(spec, video).1)
            .collect();
        let tally = |au: Option<Au>| {
            let mut tally = Tally {
                at_rest: at_rest.iter().filter(|event| au_of(event) == au).count(),
                ..Tally::default()
            };
            let Some(au) = au else { return tally };
            for (act, ((played, videos), events)) in self.acts.iter().zip(&acts).enumerate() {
                let Video { records, truth } = &videos[rate];
                if truth.iter().any(|levels| levels[au.0].is_nan()) {
                    continue;
                }
                let flagged = |time| {
                    events.iter().any(|event| {
                        au_of(event) == Some(au) && (event.onset..event.offset).contains(&time)
                    })
                };
                let frames = (records.iter().zip(truth))
                    .map(|(record, levels)| (flagged(record.time), levels[au.0] >= 1.0))
                    .collect_vec();
                let overlaps = EventOverlaps::of_frames(&frames);
                tally.overlaps.add_times(&overlaps, 1.0);
                let first_flagged = frames.iter().position(|frame| frame.0);
                match [first_flagged, frames.iter().position(|frame| frame.1)] {
                    [Some(ours), Some(truth)] if au == *played => tally
                        .onset_errors
                        .push(ours.abs_diff(truth) as f64 / f64::from(RATES[rate])),
                    [Some(_), None] => tally.wrong_in.push(act),
                    _ => {}
                }
            }
            tally
        };
        spec.aus()
            .map(|(_, au)| Some(au))
            .chain([None])
            .map(tally)
            .collect()
    }

    /// The mean correlation of the played AU's intensity with its script.
    pub fn fidelity(&self, spec: &OutputSpec, rate: usize) -> f64 {
        let of_act = |(played, videos): &(Au, [Video; 3])| {
            let (video, position) = (&videos[rate], position(played.0));
            let frames = interpret(spec, video).0.into_iter().zip(&video.truth);
            let pairs = frames.filter_map(|(frame, levels)| {
                let reading = frame.readings.first()?.as_ref()?;
                Some((reading.aus[position].intensity, levels.0[position]))
            });
            let (ours, truth): (Vec<f32>, Vec<f32>) = pairs.unzip();
            (ours.len() > 1)
                .then(|| correlation([ours, truth]))
                .filter(|value| value.is_finite())
        };
        let values: Vec<f64> = self.acts.par_iter().filter_map(of_act).collect();
        values.iter().sum::<f64>() / self.acts.len() as f64
    }

    pub fn outcome(&self, spec: &OutputSpec, rate: usize) -> Outcome {
        self.sum(self.tallies(spec, rate).iter())
    }

    /// The outcome of one tally for each AU and the expressions, which may be of different meanings.
    pub fn sum<'a>(&self, tallies: impl Iterator<Item = &'a Tally> + Clone) -> Outcome {
        let (mut overlaps, mut errors) = (EventOverlaps::default(), Vec::new());
        for tally in tallies.clone() {
            overlaps.add_times(&tally.overlaps, 1.0);
            errors.extend_from_slice(&tally.onset_errors);
        }
        errors.sort_by(f64::total_cmp);
        let wrong = tallies.clone().flat_map(|tally| &tally.wrong_in).unique();
        Outcome {
            f1_event: overlaps.f1().unwrap_or(0.0),
            onset_error: errors.get(errors.len() / 2).copied().unwrap_or(f64::NAN),
            found: errors.len() as f64 / self.acts.len() as f64,
            wrong: wrong.count() as f64 / self.acts.len() as f64,
            false_events: tallies.map(|tally| tally.at_rest).sum::<usize>() as f64
                / self.rests.len() as f64,
        }
    }
}

/// The AU whose score made the event.
fn au_of(event: &AnyEvent) -> Option<Au> {
    match event.label {
        Topic::Au(Au::BLINK) => Some(Au::EYES_CLOSED),
        Topic::Au(au) => Some(au),
        _ => None,
    }
}

fn interpret(spec: &OutputSpec, video: &Video) -> (Vec<Interpreted>, Vec<AnyEvent>) {
    let interpreter = Interpreter::new(spec, &Default::default(), Baseline::Estimated);
    let finished = interpreter
        .expect("the defaults fit any model")
        .run(video.records.iter().cloned());
    let events = finished.changes.into_iter().filter_map(Change::ended);
    (finished.frames, events.collect())
}
