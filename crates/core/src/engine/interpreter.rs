//! The second half of analysis, with a user's settings: from records to readings and events.
//!
//! The stages of [`temporal`](crate::temporal) run, events that are too short
//! are taken out, and the rules are applied to what is left.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::facs::{Au, Expression};
use crate::jpml::OutputSpec;
use crate::measure::{FaceRecord, FrameRecord};
use crate::rules::Watcher;
use crate::settings::{Mode, Settings};
use crate::temporal::baseline::{Baseline, Baselines, Learned, Offsets, offsets_of_neutral};
use crate::temporal::{
    AnyEvent, BELOW_ONE, CausalFilter, Change, Interpreted, LookAheadFilter, Pace, Paced, Reading,
    Refiner, TemporalFilter, Topic,
};

/// How far the estimate of a baseline looks ahead.
const BASELINE_LAG: Duration = Duration::from_secs(3);
/// Bounds the memory that a long neutral span takes.
const MOST_SAMPLED_FACES: usize = 10_000;

/// What one step has finished.
#[derive(Default)]
pub struct Finished {
    pub frames: Vec<Interpreted>,
    /// Only the causal mode announces the events that have begun.
    pub changes: Vec<Change>,
    /// The neutral faces of a span that has just ended.
    pub neutral: Option<Offsets>,
}

/// Interprets the records of one video.
pub struct Interpreter {
    spec: Arc<OutputSpec>,
    settings: Settings,
    pace: Pace,
    baselines: Baselines,
    /// A neutral span that has not ended, and its faces so far.
    sampling: Option<(Range<Duration>, Vec<FaceRecord>)>,
    for_baseline: VecDeque<Paced>,
    refiner: Refiner,
    filter: Box<dyn TemporalFilter>,
    /// Frames that an event which proves too short may yet be taken out of.
    held: VecDeque<Interpreted>,
    watcher: Watcher,
}

impl Finished {
    pub(super) fn append(&mut self, later: Self) {
        self.frames.extend(later.frames);
        self.changes.extend(later.changes);
        self.neutral = later.neutral.or(self.neutral.take());
    }
}

impl Interpreter {
    /// An interpreter for the scores of `spec`. Fails if the settings do not fit it.
    pub fn new(spec: &OutputSpec, settings: &Settings, baseline: Baseline) -> Result<Self> {
        let spec = Arc::new(settings.applied_to(spec)?);
        Ok(Self {
            settings: settings.clone(),
            pace: Pace::default(),
            baselines: Baselines::new(spec.clone(), baseline),
            sampling: None,
            for_baseline: VecDeque::new(),
            refiner: Refiner::new(&spec),
            filter: match settings.mode {
                Mode::Recording => Box::new(LookAheadFilter::default()),
                Mode::Causal => Box::new(CausalFilter::new(false)),
            },
            held: VecDeque::new(),
            watcher: Watcher::new(&settings.rules, &spec)?,
            spec,
        })
    }

    /// The same, but even a causal frame waits for the next, so that tables know how long it lasts.
    pub fn with_true_ends(mut self) -> Self {
        if self.settings.mode == Mode::Causal {
            self.filter = Box::new(CausalFilter::new(true));
        }
        self
    }

    /// Takes the faces within a span of the records to come as neutral, from its end on.
    pub fn sample_neutral(&mut self, span: Range<Duration>) {
        self.sampling = Some((span, Vec::new()));
    }

    /// Gives these people a neutral face, from the records on that are not yet refined.
    pub fn set_neutral(&mut self, people: Offsets) {
        self.baselines.fix(people);
    }

    /// Takes the next record.
    pub fn push(&mut self, record: FrameRecord) -> Finished {
        let (time, (step, after_gap)) = (record.time, self.pace.step_to(&record));
        self.baselines.observe(&record, step);
        if let Some((span, faces)) = &mut self.sampling
            && (span.start..=span.end).contains(&time)
            && faces.len() < MOST_SAMPLED_FACES
        {
            faces.extend_from_slice(&record.faces);
        }
        self.for_baseline.push_back(Paced {
            record,
            step,
            after_gap,
        });
        let looks_ahead = self.settings.mode == Mode::Recording && self.baselines.look_ahead();
        let due = time.checked_sub(if looks_ahead {
            BASELINE_LAG
        } else {
            Duration::ZERO
        });
        let mut finished = self.advance(due, false);
        if let Some((_, faces)) = self.sampling.take_if(|(span, _)| time >= span.end) {
            let people = finished
                .neutral
                .insert(offsets_of_neutral(&self.spec, faces));
            self.baselines.fix(people.clone());
        }
        finished
    }

    /// Gives all the rest, and ends every event. Baselines carry over to any later records.
    pub fn end(&mut self) -> Finished {
        self.advance(Some(Duration::MAX), true)
    }

    /// Interprets the records of a whole video.
    pub fn run(&mut self, records: impl IntoIterator<Item = FrameRecord>) -> Finished {
        let mut all = Finished::default();
        records
            .into_iter()
            .for_each(|record| all.append(self.push(record)));
        all.append(self.end());
        all
    }

    /// Reads the faces of a still picture. One that has no given neutral face gets the model's
    /// stricter thresholds for stills, where the settings give none.
    pub fn read_still(&mut self, faces: &[FaceRecord]) -> Vec<Option<Reading>> {
        let read = |face: &FaceRecord| {
            let (scores, has_neutral) = (
                face.scores.as_ref().ok()?,
                self.baselines.is_fixed(face.number),
            );
            let refined = if has_neutral {
                self.baselines.refine(&mut self.refiner, scores, face)
            } else {
                self.refiner.refine(scores)
            };
            Some(refined.still_reading(&self.spec, |au| {
                !has_neutral && self.settings.threshold_of(au).is_none()
            }))
        };
        faces.iter().map(read).collect()
    }

    /// What the estimates rest on, for [`Baseline::Running`].
    pub fn learned(&self) -> &Learned {
        &self.baselines.histograms
    }

    /// Each person's baseline as it stands.
    pub fn offsets(&self) -> Offsets {
        self.baselines.all_offsets()
    }

    /// Moves on the records up to the time `due`.
    fn advance(&mut self, due: Option<Duration>, has_ended: bool) -> Finished {
        while let Some(frame) = self
            .for_baseline
            .pop_front_if(|frame| Some(frame.record.time) <= due)
        {
            let refine = |face: &FaceRecord| {
                Some(
                    self.baselines
                        .refine(&mut self.refiner, face.scores.as_ref().ok()?, face),
                )
            };
            let refined = frame.record.faces.iter().map(refine).collect();
            self.filter.push(&self.spec, frame, refined);
        }
        let (mut frames, mut changes) = (Vec::new(), Vec::new());
        self.held
            .extend(self.filter.drain(&self.spec, has_ended, &mut changes));
        changes
            .retain(|change| !matches!(change, Change::Ended(event) if self.erase_if_short(event)));
        let (least, newest) = (
            self.settings.min_duration,
            self.held.back().map(|frame| frame.record.time),
        );
        let is_due = |frame: &mut Interpreted| {
            has_ended || least.is_zero() || newest > Some(frame.record.time + least)
        };
        while let Some(frame) = self.held.pop_front_if(is_due) {
            self.watcher
                .push(&frame.record, &frame.readings, &mut changes);
            frames.push(frame);
        }
        if has_ended {
            self.watcher.interrupt(&mut changes);
        }
        changes.retain(|change| {
            self.settings.mode == Mode::Causal || matches!(change, Change::Ended(_))
        });
        Finished {
            frames,
            changes,
            neutral: None,
        }
    }

    /// Takes an event that is too short out of its frames too, so that the two tables agree.
    fn erase_if_short(&mut self, event: &AnyEvent) -> bool {
        let lasts =
            Duration::from_micros(((event.offset - event.onset).as_nanos() as u64 + 500) / 1000);
        if lasts >= self.settings.min_duration || event.label == Topic::Au(Au::BLINK) {
            return false;
        }
        let position = self
            .spec
            .aus()
            .position(|(_, au)| Topic::Au(au) == event.label);
        let frames = (self.held.iter_mut().rev())
            .skip_while(|frame| frame.record.time >= event.offset)
            .take_while(|frame| frame.record.time >= event.onset);
        let readings = frames
            .flat_map(|frame| frame.record.faces.iter().zip(&mut frame.readings))
            .filter_map(|(face, reading)| {
                reading.as_mut().filter(|_| Some(face.number) == event.face)
            });
        for reading in readings {
            if let Some(au) = position.map(|position| &mut reading.aus[position]) {
                au.present = false;
                if event.label != Topic::Au(Au::EYES_CLOSED) {
                    au.intensity = au.intensity.min(BELOW_ONE);
                }
            } else if let Some((expression, _)) = &mut reading.expression {
                *expression = Expression::Neutral;
            }
        }
        true
    }
}
