//! Applies rules to one frame after another.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{Comparison, Condition, Quantity, Rule, Subject};
use crate::face::pose::Pose;
use crate::facs::Au;
use crate::jpml::OutputSpec;
use crate::measure::FrameRecord;
use crate::temporal::{AuReading, Change, Edge, EventState, Pace, Reading, Topic};

/// The strength of a condition that holds but involves no AU's intensity.
const UNGRADED: f32 = f32::INFINITY;

/// Follows the rules through one video or source.
pub struct Watcher {
    rules: Vec<Rule>,
    aus: Vec<Au>,
    pace: Pace,
    /// By rule and face, the events under way.
    open: BTreeMap<(usize, Option<u32>), EventState>,
    /// The usable faces of the last frame; `None` stands for the picture itself.
    seen: Vec<Option<u32>>,
    /// Where the last frame is expected to end.
    ends_at: Duration,
}

impl Watcher {
    /// Fails if two rules share a name, or if one needs what the model does not score.
    pub fn new(rules: &[Rule], spec: &OutputSpec) -> Result<Self> {
        if let Some(name) = rules.iter().map(|rule| &rule.name).duplicates().next() {
            bail!("two rules are named {name}");
        }
        for rule in rules {
            if let Subject::Condition(condition) = &rule.subject {
                check(condition, spec).with_context(|| format!("rule {}", rule.name))?;
            }
        }
        Ok(Self {
            rules: rules.to_vec(),
            aus: spec.aus().map(|(_, au)| au).collect(),
            pace: Pace::default(),
            open: BTreeMap::new(),
            seen: Vec::new(),
            ends_at: Duration::ZERO,
        })
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Takes the next frame, with a reading for each face that has scores.
    pub fn push(
        &mut self,
        record: &FrameRecord,
        readings: &[Option<Reading>],
        changes: &mut Vec<Change>,
    ) {
        if self.rules.is_empty() {
            return;
        }
        let (time, (step, after_gap)) = (record.time, self.pace.step_to(record));
        if after_gap {
            self.interrupt(changes);
        }
        let usable = || {
            (record.faces.iter().zip(readings))
                .filter_map(|(face, reading)| Some((face, reading.as_ref()?)))
        };
        self.seen.retain(|&seen| {
            seen.is_none() || usable().any(|(face, _)| Some(face.number) == seen && face.continued)
        });
        let mut holding = Vec::new();
        for (index, rule) in self.rules.iter().enumerate() {
            let whole = |holds: bool| holds.then_some(((index, None), UNGRADED));
            match &rule.subject {
                Subject::NoFace => holding.extend(whole(record.faces.is_empty())),
                Subject::NoUsableFace => holding.extend(whole(usable().next().is_none())),
                Subject::Condition(condition) => {
                    holding.extend(usable().filter_map(|(face, reading)| {
                        let strength = self.strength(condition, reading, face.pose)?;
                        Some(((index, Some(face.number)), strength))
                    }));
                }
            }
        }
        let ended = self.open.extract_if(.., |key, _| {
            !self.seen.contains(&key.1) || holding.iter().all(|(held, _)| held != key)
        });
        for ((_, face), mut event) in ended {
            event.end(time, !self.seen.contains(&face), changes);
        }
        for ((rule, face), strength) in holding {
            let shown = (
                Topic::Rule(rule),
                if strength == UNGRADED { 1.0 } else { strength },
            );
            let at = Edge {
                time,
                since: time,
                is_first: !self.seen.contains(&face),
            };
            let event = self
                .open
                .entry((rule, face))
                .or_insert_with(|| EventState::lasting(self.rules[rule].least));
            event.advance(face, Some(shown), at, changes);
        }
        self.seen.clear();
        self.seen.push(None);
        (self.seen).extend(usable().map(|(face, _)| Some(face.number)));
        self.ends_at = time + step;
    }

    /// Ends every event as truncated, when the frames stop.
    pub fn interrupt(&mut self, changes: &mut Vec<Change>) {
        for mut event in std::mem::take(&mut self.open).into_values() {
            event.end(self.ends_at, true, changes);
        }
        self.seen.clear();
    }

    /// How strongly the condition holds, if it does.
    fn strength(&self, condition: &Condition, reading: &Reading, pose: Pose) -> Option<f32> {
        let of = |au: Au| -> AuReading {
            let position = self.aus.iter().position(|&known| known == scored_as(au));
            reading.aus[position.expect("the rules were checked")]
        };
        let inner = |condition| self.strength(condition, reading, pose);
        match *condition {
            Condition::Present(Au::BLINK) => reading.blink.then(|| of(Au::BLINK).intensity),
            Condition::Present(au) => of(au).present.then(|| of(au).intensity),
            Condition::Shows(expression) => {
                (reading.expression?.0 == expression).then_some(UNGRADED)
            }
            Condition::Compares(quantity, comparison, limit) => {
                let (value, strength) = match quantity {
                    Quantity::Intensity(au) => (of(au).intensity, of(au).intensity),
                    Quantity::Probability(au) => (of(au).probability, of(au).intensity),
                    Quantity::Yaw => (pose.yaw, UNGRADED),
                    Quantity::Pitch => (pose.pitch, UNGRADED),
                    Quantity::Roll => (pose.roll, UNGRADED),
                };
                match comparison {
                    Comparison::Below => (value < limit).then_some(UNGRADED),
                    Comparison::AtMost => (value <= limit).then_some(UNGRADED),
                    Comparison::AtLeast => (value >= limit).then_some(strength),
                    Comparison::Above => (value > limit).then_some(strength),
                }
            }
            Condition::Not(ref condition) => inner(condition).is_none().then_some(UNGRADED),
            Condition::All(ref parts) => {
                (parts.iter()).try_fold(UNGRADED, |least, part| Some(least.min(inner(part)?)))
            }
            Condition::Any(ref choices) => {
                let graded_first = |strength: f32| (strength != UNGRADED, strength);
                choices.iter().filter_map(inner).reduce(|one, other| {
                    if graded_first(other) > graded_first(one) {
                        other
                    } else {
                        one
                    }
                })
            }
        }
    }
}

/// A blink has the score of closed eyes.
fn scored_as(au: Au) -> Au {
    if au == Au::BLINK { Au::EYES_CLOSED } else { au }
}

fn check(condition: &Condition, spec: &OutputSpec) -> Result<()> {
    match condition {
        &Condition::Present(au)
        | &Condition::Compares(Quantity::Intensity(au) | Quantity::Probability(au), ..) => {
            let known = || spec.aus().map(|(_, au)| au);
            ensure!(
                known().contains(&scored_as(au)),
                "the model does not score {au}; it has {}",
                known().join(", ")
            );
        }
        Condition::Shows(_) => ensure!(
            !spec.networks.is_empty(),
            "the model does not score expressions"
        ),
        Condition::Compares(..) => {}
        Condition::Not(inner) => check(inner, spec)?,
        Condition::All(parts) | Condition::Any(parts) => {
            parts.iter().try_for_each(|part| check(part, spec))?;
        }
    }
    Ok(())
}
