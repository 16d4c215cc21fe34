//! Interprets records with a run's settings: merged people, thresholds, shortest events and rules.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use facstream_core::facs::{Au, Expression, Label};
use facstream_core::jpml::OutputSpec;
use facstream_core::measure::FrameRecord;
use facstream_core::rules::{Rule, Signal, Watcher};
use facstream_core::temporal::baseline::Baseline;
use facstream_core::temporal::modal::ModalInterpreter;
use facstream_core::temporal::{BELOW_ONE, Event, Interpreted, Pace};
use itertools::Itertools;

use crate::scores::Header;
use crate::settings::{EVERY_AU, Settings};
use crate::timeline::Entry;

/// A model's scores, and what they mean under a run's settings.
pub struct Basis {
    pub header: Header,
    pub spec: OutputSpec,
}

impl Basis {
    /// Fails if a threshold or a rule names something that the model does not score.
    pub fn new(header: Header, settings: &Settings) -> Result<Self> {
        ensure!(
            !settings.causal || settings.min_duration == 0.0,
            "--min-duration has to look ahead, which a --causal run does not"
        );
        if settings.causal {
            settings.rules.iter().try_for_each(Rule::check_causal)?;
        }
        let known = header
            .spec
            .aus()
            .map(|(_, au)| au.to_string())
            .collect_vec();
        if let Some(au) = settings
            .thresholds
            .keys()
            .find(|&au| au != EVERY_AU && !known.contains(au))
        {
            bail!(
                "--threshold: the model does not score {au}; it has {}",
                known.join(", ")
            );
        }
        let given = |key: &str| settings.thresholds.get(key).copied();
        let spec = header
            .spec
            .with_thresholds(|au| given(&au.to_string()).or(given(EVERY_AU)))?;
        Watcher::new(&settings.rules, &spec)?;
        Ok(Self { header, spec })
    }
}

/// Turns records into finished frames, which come out a few seconds late, and into events.
pub struct Interpretation<'a> {
    spec: &'a OutputSpec,
    interpreter: ModalInterpreter<'a>,
    watcher: Watcher,
    merged: BTreeMap<u32, u32>,
    min_duration: Duration,
    /// Frames that an event which proves too short may yet be taken out of.
    held: VecDeque<Interpreted>,
    pace: Pace,
    /// The step before each held frame, and whether it is a gap.
    steps: VecDeque<(Duration, bool)>,
    has_ended: bool,
    entries: Vec<Entry>,
}

impl<'a> Interpretation<'a> {
    pub fn new(spec: &'a OutputSpec, settings: &Settings, baseline: Baseline) -> Result<Self> {
        Ok(Self {
            spec,
            interpreter: ModalInterpreter::new(spec, baseline, settings.mode()),
            watcher: Watcher::new(&settings.rules, spec)?,
            merged: settings.merged.clone(),
            min_duration: Duration::try_from_secs_f64(settings.min_duration)?,
            held: VecDeque::new(),
            pace: Pace::default(),
            steps: VecDeque::new(),
            has_ended: false,
            entries: Vec::new(),
        })
    }

    pub fn interpreter(&mut self) -> &mut ModalInterpreter<'a> {
        &mut self.interpreter
    }

    /// Takes the next record. Call [`Self::pop`] until it gives nothing before the one after.
    pub fn push(&mut self, mut record: FrameRecord) -> Result<()> {
        merge_people(&mut record, &self.merged)?;
        self.has_ended = false;
        self.interpreter.push(record);
        Ok(())
    }

    /// Says that no more records come for now, so that [`Self::pop`] gives all the rest.
    pub fn end(&mut self) {
        self.interpreter.end();
        self.has_ended = true;
    }

    /// The next finished frame, and the time that it lasts until.
    pub fn pop(&mut self) -> Option<(Interpreted, Duration)> {
        while let Some(frame) = self.interpreter.pop() {
            self.steps.push_back(self.pace.step_to(&frame.record));
            self.held.push_back(frame);
        }
        for event in self.interpreter.take_events() {
            self.keep_or_erase(event);
        }
        let newest = self.held.back()?.record.time;
        let frame = self.held.pop_front_if(|frame| {
            self.has_ended || newest - frame.record.time > self.min_duration
        })?;
        let (step, _) = self.steps.pop_front()?;
        let next = self.held.front().filter(|_| !self.steps[0].1);
        let ends_at = next.map_or(frame.record.time + step, |next| next.record.time);

        let mut signals = Vec::new();
        self.watcher
            .push(&frame.record, &frame.readings, &mut signals);
        if self.held.is_empty() {
            self.watcher.interrupt(&mut signals);
        }
        self.entries
            .extend(signals.into_iter().filter_map(|signal| match signal {
                Signal::Ended(occurrence) => Some(Entry::from(occurrence)),
                Signal::Raised(_) => None,
            }));
        Some((frame, ends_at))
    }

    /// The events that have ended since the last call.
    pub fn take_entries(&mut self) -> Vec<Entry> {
        std::mem::take(&mut self.entries)
    }

    /// Takes an event that is too short out of its frames too, so that the two tables agree.
    fn keep_or_erase(&mut self, event: Event) {
        let lasts =
            Duration::from_micros(((event.offset - event.onset).as_nanos() as u64 + 500) / 1000);
        if lasts >= self.min_duration || event.label == Label::Au(Au::BLINK) {
            return self.entries.push(event.into());
        }
        let position = self
            .spec
            .aus()
            .position(|(_, au)| Label::Au(au) == event.label);
        let frames = (self.held.iter_mut().rev())
            .skip_while(|frame| frame.record.time >= event.offset)
            .take_while(|frame| frame.record.time >= event.onset);
        let readings = frames
            .flat_map(|frame| frame.record.faces.iter().zip(&mut frame.readings))
            .filter_map(|(face, reading)| reading.as_mut().filter(|_| face.number == event.face));
        for reading in readings {
            if let Some(au) = position.map(|position| &mut reading.aus[position]) {
                au.present = false;
                if event.label != Label::Au(Au::EYES_CLOSED) {
                    au.intensity = au.intensity.min(BELOW_ONE);
                }
            } else if let Some((expression, _)) = &mut reading.expression {
                *expression = Expression::Neutral;
            }
        }
    }
}

/// Renumbers the faces of people who were merged. Fails if two of them are usable in one frame.
pub fn merge_people(record: &mut FrameRecord, merged: &BTreeMap<u32, u32>) -> Result<()> {
    if merged.is_empty() {
        return Ok(());
    }
    let person = |number: u32| merged.get(&number).copied().unwrap_or(number);
    record
        .faces
        .sort_by_key(|face| (person(face.number), face.scores.is_err()));
    for (one, other) in record.faces.iter().tuple_windows() {
        ensure!(
            person(one.number) != person(other.number) || other.scores.is_err(),
            "faces {} and {} cannot be one person: both are seen at {:.2} s",
            one.number,
            other.number,
            record.time.as_secs_f64()
        );
    }
    record
        .faces
        .iter_mut()
        .for_each(|face| face.number = person(face.number));
    record.faces.dedup_by_key(|face| face.number);
    Ok(())
}
