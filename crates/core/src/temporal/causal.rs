//! Interprets each record at once, for live use.
//!
//! It adds up the same evidence as [`Interpreter`](super::Interpreter), forwards: a change is
//! announced as soon as the evidence is enough, and dated from the frame where that evidence began.

use std::collections::BTreeMap;
use std::time::Duration;

use super::baseline::{Baseline, Baselines};
use super::evidence::{ENOUGH, Evidence};
use super::{Event, LONGEST_BLINK, Pace, Reading, Refiner};
use crate::facs::{Au, Expression, Label};
use crate::jpml::OutputSpec;
use crate::measure::{FaceRecord, FrameRecord};

/// The start or end of an event.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// An eye closure always starts as AU43.
    Onset {
        face: u32,
        label: Label,
        time: Duration,
    },
    /// A closure that turned out short ends as AU45.
    Offset(Event),
}

/// Interprets the records of one source without looking ahead.
pub struct CausalInterpreter<'a> {
    spec: &'a OutputSpec,
    refiner: Refiner<'a>,
    pub(super) baselines: Baselines<'a>,
    pace: Pace,
    faces: BTreeMap<u32, Face>,
    /// Where the newest frame is expected to end.
    ends_at: Duration,
}

struct Face {
    aus: Vec<Channel<2>>,
    expression: Channel<8>,
}

/// One AU or the expression of one face.
struct Channel<const STATES: usize> {
    state: usize,
    /// Per state, its evidence over the present one, and when that began.
    leads: [(f32, Duration); STATES],
    first_seen: Duration,
    event: Option<Event>,
}

impl<'a> CausalInterpreter<'a> {
    pub fn new(spec: &'a OutputSpec, baseline: Baseline) -> Self {
        let (refiner, baselines) = (Refiner::new(spec), Baselines::new(spec, baseline));
        Self {
            spec,
            refiner,
            baselines,
            pace: Pace::default(),
            faces: BTreeMap::new(),
            ends_at: Duration::ZERO,
        }
    }

    /// Changes where the neutral face comes from.
    pub fn set_baseline(&mut self, baseline: Baseline) {
        self.baselines.source = baseline;
    }

    /// A reading for each face that has scores. Any closure reads as AU43, never as a blink.
    pub fn push(
        &mut self,
        record: &FrameRecord,
        changes: &mut Vec<Change>,
    ) -> Vec<Option<Reading>> {
        let (spec, time, (step, after_gap)) = (self.spec, record.time, self.pace.step_to(record));
        let goes_on = |number| {
            !after_gap
                && record
                    .faces
                    .iter()
                    .any(|face| face.number == number && face.continued && face.scores.is_ok())
        };
        for (_, face) in self.faces.extract_if(.., |&number, _| !goes_on(number)) {
            face.interrupt(if after_gap { self.ends_at } else { time }, changes);
        }
        self.ends_at = time + step;
        self.baselines.observe(record, step);
        let mut read = |measured: &FaceRecord, scores: &[f32]| {
            let number = measured.number;
            let refined = self.baselines.refine(&mut self.refiner, scores, measured);
            let evidence = Evidence::of(spec, &refined, step);
            let face = self.faces.entry(number).or_insert_with(|| Face {
                aus: spec.aus().map(|_| Channel::new(0, time)).collect(),
                expression: Channel::new(Expression::Neutral as usize, time),
            });
            for ((channel, (index, au)), &for_au) in
                face.aus.iter_mut().zip(spec.aus()).zip(&evidence.for_aus)
            {
                let intensity = spec.scores[index].intensity(refined.scores[index]).max(1.0);
                channel.advance(
                    number,
                    time,
                    [0.0, for_au],
                    |state| (state == 1).then_some((Label::Au(au), intensity)),
                    changes,
                );
            }
            let shown = |state: usize| {
                (state != Expression::Neutral as usize).then(|| {
                    (
                        Label::Expression(Expression::ALL[state]),
                        refined.expressions[state],
                    )
                })
            };
            face.expression
                .advance(number, time, evidence.for_expressions, shown, changes);
            refined.reading(
                spec,
                face.aus.iter().map(|channel| channel.state == 1),
                Expression::ALL[face.expression.state],
            )
        };
        record
            .faces
            .iter()
            .map(|face| Some(read(face, face.scores.as_ref().ok()?)))
            .collect()
    }

    /// Ends every event as truncated, when the source has stopped. Baselines carry over.
    pub fn interrupt(&mut self, changes: &mut Vec<Change>) {
        std::mem::take(&mut self.faces)
            .into_values()
            .for_each(|face| face.interrupt(self.ends_at, changes));
    }
}

impl Face {
    fn interrupt(self, time: Duration, changes: &mut Vec<Change>) {
        let events = self
            .aus
            .into_iter()
            .map(|channel| channel.event)
            .chain([self.expression.event])
            .flatten();
        changes.extend(events.map(|event| {
            ended(
                Event {
                    truncated: true,
                    ..event
                },
                time,
            )
        }));
    }
}

impl<const STATES: usize> Channel<STATES> {
    fn new(state: usize, time: Duration) -> Self {
        Self {
            state,
            leads: [(0.0, time); STATES],
            first_seen: time,
            event: None,
        }
    }

    /// `shown` gives the label and strength of a state that is an event.
    fn advance(
        &mut self,
        face: u32,
        time: Duration,
        evidence: [f32; STATES],
        shown: impl Fn(usize) -> Option<(Label, f32)>,
        changes: &mut Vec<Change>,
    ) {
        for ((lead, since), for_state) in self.leads.iter_mut().zip(evidence) {
            *since = if *lead > 0.0 { *since } else { time };
            *lead = (*lead + for_state - evidence[self.state]).max(0.0);
        }
        let leader = (0..STATES)
            .max_by(|&one, &other| self.leads[one].0.total_cmp(&self.leads[other].0))
            .expect("there are states");
        if let (ENOUGH.., since) = self.leads[leader] {
            changes.extend(self.event.take().map(|event| ended(event, since)));
            (self.state, self.leads) = (leader, [(0.0, time); STATES]);
            if let Some((label, peak)) = shown(leader) {
                changes.push(Change::Onset {
                    face,
                    label,
                    time: since,
                });
                self.event = Some(Event {
                    face,
                    label,
                    onset: since,
                    apex: time,
                    offset: time,
                    peak,
                    truncated: since == self.first_seen,
                });
            }
        }
        if let Some((event, (_, strength))) = self
            .event
            .as_mut()
            .zip(shown(self.state))
            .filter(|(event, (_, strength))| *strength > event.peak)
        {
            (event.apex, event.peak) = (time, strength);
        }
    }
}

fn ended(event: Event, offset: Duration) -> Change {
    let is_blink =
        event.label == Label::Au(Au::EYES_CLOSED) && offset < event.onset + LONGEST_BLINK;
    let label = if is_blink {
        Label::Au(Au::BLINK)
    } else {
        event.label
    };
    Change::Offset(Event {
        label,
        offset,
        apex: event.apex.min(offset),
        ..event
    })
}
