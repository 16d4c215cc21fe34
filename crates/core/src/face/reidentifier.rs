//! Gives each person of a recording one number.
//!
//! A new track gets an earlier number only if it clearly looks like that person and like no other.
//! A wrong merge spoils two people's data unseen, while a split can be mended by hand, so doubt
//! means a new number. What is remembered lives in memory and ends with the recording.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::track::Observation;
use super::validator::Embedding;
use crate::shape::Rect;

/// The similarity that a returning person needs, and its lead over anyone else's.
const RETURNING: f32 = 0.6;
const LEAD: f32 = 0.1;
/// Someone who was at the same place this recently needs this much less.
const RECENTLY: Duration = Duration::from_secs(3);
const SAME_SEAT: f32 = 0.08;
/// How long a half-hidden face may go without a number.
const BENEFIT_OF_DOUBT: Duration = Duration::from_millis(500);
/// An embedding less similar than this is kept as another view of the person.
const SAME_VIEW: f32 = 0.75;
const MAX_VIEWS: usize = 12;
/// Beyond this many people, the one who has been away longest is forgotten.
const MAX_PEOPLE: usize = 512;

struct Person {
    number: u32,
    track: u64,
    /// The most recently matched view is last.
    views: Vec<Embedding>,
    seen_at: Duration,
    place: Rect,
    /// The numbers of those seen in the same frame, who are surely other people.
    companions: BTreeSet<u32>,
}

/// The people seen so far.
#[derive(Default)]
pub struct Reidentifier {
    people: Vec<Person>,
    count: u32,
    /// Tracks that have no number yet, and since when.
    unsure: BTreeMap<u64, Duration>,
}

impl Reidentifier {
    /// For each observation of a frame, the person's number and whether their track had it before.
    /// `passed_over` has the tracks in view that were not chosen; `coming` gives a track's next observations.
    ///
    /// A lost fit gets no number if its person has just been found elsewhere. Nor does a half-hidden
    /// face that may be someone who has just vanished, until it shows clearly or half a second has passed.
    pub fn number<'a, I>(
        &mut self,
        present: &[Observation],
        passed_over: &[u64],
        time: Duration,
        coming: impl Fn(u64) -> I,
    ) -> Vec<Option<(u32, bool)>>
    where
        I: Iterator<Item = &'a Observation>,
    {
        let mut numbers = vec![None; present.len()];
        let in_view: Vec<u64> = present
            .iter()
            .filter(|observation| observation.holds())
            .map(|observation| observation.track)
            .chain(passed_over.iter().copied())
            .collect();
        let (held, lost): (Vec<_>, Vec<_>) = present
            .iter()
            .zip(&mut numbers)
            .partition(|(observation, _)| observation.holds());
        for (observation, number) in held.into_iter().chain(lost) {
            let known = self
                .people
                .iter()
                .position(|person| person.track == observation.track);
            let identify = || {
                observation.holds().then(|| {
                    self.identify(observation, time, &in_view, coming(observation.track))
                })?
            };
            let Some(index) = known.or_else(identify) else {
                continue;
            };
            let person = &mut self.people[index];
            (person.track, person.seen_at, person.place) =
                (observation.track, time, observation.fit.shape.bounds());
            if observation.is_clear() || person.views.is_empty() && observation.is_recognisable() {
                person.remember(&observation.fit.embedding);
            }
            *number = Some((person.number, known.is_some()));
        }
        self.unsure
            .retain(|&track, _| present.iter().any(|seen| seen.track == track));
        let together: Vec<u32> = numbers
            .iter()
            .flatten()
            .map(|(number, _)| *number)
            .collect();
        if numbers.iter().flatten().any(|(_, continued)| !continued) {
            let known: BTreeSet<u32> = self.people.iter().map(|person| person.number).collect();
            for person in self
                .people
                .iter_mut()
                .filter(|person| together.contains(&person.number))
            {
                person.companions.extend(&together);
                person
                    .companions
                    .retain(|companion| known.contains(companion));
            }
        }
        numbers
    }

    fn identify<'a>(
        &mut self,
        observation: &Observation,
        time: Duration,
        in_view: &[u64],
        coming: impl Iterator<Item = &'a Observation>,
    ) -> Option<usize> {
        let (mut embedding, mut is_clear) =
            (observation.fit.embedding.clone(), observation.is_clear());
        for (count, next) in (1u16..).zip(coming.filter(|next| next.is_clear())) {
            is_clear = true;
            embedding.blend(&next.fit.embedding, 1.0 / f32::from(count));
        }
        let place = observation.fit.shape.bounds();
        let mut ranking: Vec<(f32, usize)> = (self.people.iter().enumerate())
            .filter(|(_, person)| !in_view.contains(&person.track))
            .map(|(index, person)| {
                let same_seat =
                    time - person.seen_at < RECENTLY && person.place.overlap(&place) > 0.3;
                (
                    person.nearest_view(&embedding).map_or(0.0, |view| view.1)
                        + if same_seat { SAME_SEAT } else { 0.0 },
                    index,
                )
            })
            .collect();
        ranking.sort_by(|one, other| other.0.total_cmp(&one.0));
        tracing::debug!(?time, best = ?&ranking[..ranking.len().min(2)], "new track");
        if let Some(&(best, index)) = ranking.first()
            && best >= RETURNING
            && ranking.get(1).is_none_or(|&(second, other)| {
                best - second >= LEAD || self.are_alike(index, other)
            })
        {
            return Some(index);
        }
        if !is_clear
            && ranking
                .iter()
                .any(|&(_, index)| time - self.people[index].seen_at < RECENTLY)
        {
            let since = *self.unsure.entry(observation.track).or_insert(time);
            if time - since < BENEFIT_OF_DOUBT {
                return None;
            }
        }
        if self.people.len() >= MAX_PEOPLE {
            self.people.sort_by_key(|person| person.seen_at);
            self.people.remove(0);
        }
        self.people.push(Person {
            number: self.count,
            track: observation.track,
            views: Vec::new(),
            seen_at: time,
            place,
            companions: BTreeSet::new(),
        });
        self.count += 1;
        Some(self.people.len() - 1)
    }

    /// Whether two numbers are by now plainly one person, who was split earlier. Without this, one
    /// split would make every later return ambiguous.
    fn are_alike(&self, one: usize, other: usize) -> bool {
        let matches = |view| {
            self.people[other]
                .nearest_view(view)
                .is_some_and(|(_, similarity)| similarity >= RETURNING + LEAD)
        };
        !self.people[one]
            .companions
            .contains(&self.people[other].number)
            && self.people[one].views.iter().any(matches)
    }
}

impl Person {
    fn nearest_view(&self, embedding: &Embedding) -> Option<(usize, f32)> {
        self.views
            .iter()
            .map(|view| view.similarity(embedding))
            .enumerate()
            .max_by(|one, other| one.1.total_cmp(&other.1))
    }

    fn remember(&mut self, embedding: &Embedding) {
        let mut view = match self.nearest_view(embedding) {
            Some((index, similarity)) if similarity >= SAME_VIEW => self.views.remove(index),
            _ => embedding.clone(),
        };
        view.blend(embedding, 0.05);
        if self.views.len() == MAX_VIEWS {
            self.views.remove(0);
        }
        self.views.push(view);
    }
}
