//! Decides each frame at once, for live use.
//!
//! It adds up the same evidence as the filter that looks ahead, forwards: a change is announced as
//! soon as the evidence is enough, and dated from the frame where that evidence began. Any eye
//! closure reads and begins as AU43, and ends as AU45 if it was a blink.

use std::collections::BTreeMap;
use std::time::Duration;

use super::evidence::{ENOUGH, Evidence};
use super::{
    Change, Edge, EventState, Interpreted, LONGEST_BLINK, Paced, Reading, Refined, TemporalFilter,
    Topic,
};
use crate::facs::{Au, Expression};
use crate::jpml::OutputSpec;
use crate::measure::FaceRecord;

/// The filter that does not look ahead.
#[derive(Default)]
pub struct CausalFilter {
    /// Whether the newest frame waits for the next, to learn where it ends.
    waits: bool,
    faces: BTreeMap<u32, Face>,
    frames: Vec<Interpreted>,
    changes: Vec<Change>,
    /// Where the newest frame is expected to end.
    ends_at: Duration,
}

struct Face {
    aus: Vec<Cusum<2>>,
    expression: Cusum<8>,
    /// For each AU, and then the expression.
    events: Vec<EventState>,
    first_seen: Duration,
}

/// Page's cumulative sums, for one AU or the expression of one face.
struct Cusum<const STATES: usize> {
    state: usize,
    since: Duration,
    /// Per state, its evidence over the present one, and when that began.
    leads: [(f32, Duration); STATES],
}

impl CausalFilter {
    /// A filter whose frames come out one frame late if it `waits`, with their true ends.
    pub fn new(waits: bool) -> Self {
        Self {
            waits,
            ..Self::default()
        }
    }

    fn end_faces(&mut self, time: Duration, goes_on: impl Fn(u32) -> bool) {
        for (_, face) in self.faces.extract_if(.., |&number, _| !goes_on(number)) {
            for mut event in face.events {
                event.end(time, true, &mut self.changes);
            }
        }
    }

    fn read(
        &mut self,
        spec: &OutputSpec,
        number: u32,
        frame: &Paced,
        refined: &Refined,
    ) -> Reading {
        let (time, evidence) = (frame.record.time, Evidence::of(spec, refined, frame.step));
        let face = self.faces.entry(number).or_insert_with(|| Face {
            aus: spec.aus().map(|_| Cusum::new(0, time)).collect(),
            expression: Cusum::new(Expression::Neutral as usize, time),
            events: (0..=spec.aus().count())
                .map(|_| EventState::default())
                .collect(),
            first_seen: time,
        });
        for (au, for_au) in face.aus.iter_mut().zip(evidence.for_aus) {
            au.advance(time, [0.0, for_au]);
        }
        face.expression.advance(time, evidence.for_expressions);
        let present = face.aus.iter().map(|au| au.state == 1);
        let reading = refined.reading(spec, present, Expression::ALL[face.expression.state]);
        let dates = face
            .aus
            .iter()
            .map(|au| au.since)
            .chain([face.expression.since]);
        for (event, shown, since) in itertools::izip!(&mut face.events, reading.shown(spec), dates)
        {
            let at = Edge {
                time,
                since,
                is_first: since == face.first_seen,
            };
            event.advance(Some(number), shown, at, &mut self.changes);
        }
        reading
    }
}

impl TemporalFilter for CausalFilter {
    fn push(&mut self, spec: &OutputSpec, frame: Paced, refined: Vec<Option<Refined>>) {
        let (time, faces) = (frame.record.time, &frame.record.faces);
        let last_end = if frame.after_gap { self.ends_at } else { time };
        self.end_faces(last_end, |number| {
            let goes_on =
                |face: &FaceRecord| face.number == number && face.continued && face.scores.is_ok();
            !frame.after_gap && faces.iter().any(goes_on)
        });
        self.frames
            .last_mut()
            .into_iter()
            .for_each(|last| last.ends_at = last_end);
        self.ends_at = time + frame.step;
        let readings = (faces.iter().zip(refined))
            .map(|(face, refined)| Some(self.read(spec, face.number, &frame, &refined?)))
            .collect();
        self.frames.push(Interpreted {
            record: frame.record,
            readings,
            ends_at: self.ends_at,
        });
    }

    fn drain(
        &mut self,
        _: &OutputSpec,
        has_ended: bool,
        changes: &mut Vec<Change>,
    ) -> Vec<Interpreted> {
        self.end_faces(self.ends_at, |_| !has_ended);
        for mut change in self.changes.drain(..) {
            if let Change::Ended(event) = &mut change
                && event.label == Topic::Au(Au::EYES_CLOSED)
                && event.offset < event.onset + LONGEST_BLINK
            {
                event.label = Topic::Au(Au::BLINK);
            }
            changes.push(change);
        }
        let due = self
            .frames
            .len()
            .saturating_sub((self.waits && !has_ended).into());
        self.frames.drain(..due).collect()
    }
}

impl<const STATES: usize> Cusum<STATES> {
    fn new(state: usize, since: Duration) -> Self {
        Self {
            state,
            since,
            leads: [(0.0, since); STATES],
        }
    }

    fn advance(&mut self, time: Duration, evidence: [f32; STATES]) {
        for ((lead, since), for_state) in self.leads.iter_mut().zip(evidence) {
            *since = if *lead > 0.0 { *since } else { time };
            *lead = (*lead + for_state - evidence[self.state]).max(0.0);
        }
        let leader = (0..STATES)
            .max_by(|&one, &other| self.leads[one].0.total_cmp(&self.leads[other].0))
            .expect("there are states");
        if let (ENOUGH.., since) = self.leads[leader] {
            *self = Self::new(leader, since);
        }
    }
}
