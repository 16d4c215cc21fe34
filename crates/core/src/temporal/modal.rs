//! One interface to the interpreter that looks ahead and the causal one.

use std::collections::BTreeMap;
use std::time::Duration;

use super::baseline::{Baseline, Baselines, Learned};
use super::causal::{CausalInterpreter, Change};
use super::{Event, Interpreted, Interpreter};
use crate::facs::Label;
use crate::jpml::OutputSpec;
use crate::measure::FrameRecord;
use crate::mode::Mode;

/// The start of an [`Event`] that has not ended yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Onset {
    /// The person's number.
    pub face: u32,
    /// An eye closure always starts as AU43, and ends as AU45 if it was a blink.
    pub label: Label,
    /// Where the evidence began, which is a few frames before the one that made it enough.
    pub time: Duration,
}

/// Interprets the records of one video in either [`Mode`], with the methods of [`Interpreter`].
pub enum ModalInterpreter<'a> {
    Recording(Interpreter<'a>),
    Causal {
        interpreter: CausalInterpreter<'a>,
        finished: Option<Interpreted>,
        /// Those of the newest record.
        onsets: Vec<Onset>,
        events: Vec<Event>,
    },
}

impl<'a> ModalInterpreter<'a> {
    pub fn new(spec: &'a OutputSpec, baseline: Baseline, mode: Mode) -> Self {
        match mode {
            Mode::Recording => Self::Recording(Interpreter::new(spec, baseline)),
            Mode::Causal => Self::Causal {
                interpreter: CausalInterpreter::new(spec, baseline),
                finished: None,
                onsets: Vec::new(),
                events: Vec::new(),
            },
        }
    }

    pub fn push(&mut self, record: FrameRecord) {
        match self {
            Self::Recording(interpreter) => interpreter.push(record),
            Self::Causal {
                interpreter,
                finished,
                onsets,
                events,
            } => {
                let mut changes = Vec::new();
                let readings = interpreter.push(&record, &mut changes);
                *finished = Some(Interpreted { record, readings });
                *onsets = sort_out(changes, events);
            }
        }
    }

    pub fn end(&mut self) {
        match self {
            Self::Recording(interpreter) => interpreter.end(),
            Self::Causal {
                interpreter,
                onsets,
                events,
                ..
            } => {
                let mut changes = Vec::new();
                interpreter.interrupt(&mut changes);
                *onsets = sort_out(changes, events);
            }
        }
    }

    pub fn pop(&mut self) -> Option<Interpreted> {
        match self {
            Self::Recording(interpreter) => interpreter.pop(),
            Self::Causal { finished, .. } => finished.take(),
        }
    }

    /// The events that the newest record has started. Only the causal mode announces them.
    pub fn take_onsets(&mut self) -> Vec<Onset> {
        match self {
            Self::Recording(_) => Vec::new(),
            Self::Causal { onsets, .. } => std::mem::take(onsets),
        }
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        match self {
            Self::Recording(interpreter) => interpreter.take_events(),
            Self::Causal { events, .. } => std::mem::take(events),
        }
    }

    pub fn set_baseline(&mut self, baseline: Baseline) {
        match self {
            Self::Recording(interpreter) => interpreter.set_baseline(baseline),
            Self::Causal { interpreter, .. } => interpreter.set_baseline(baseline),
        }
    }

    pub fn learned(&self) -> &Learned {
        &self.baselines().histograms
    }

    pub fn offsets(&self) -> BTreeMap<u32, Vec<f32>> {
        self.baselines().all_offsets()
    }

    fn baselines(&self) -> &Baselines<'a> {
        match self {
            Self::Recording(interpreter) => &interpreter.baselines,
            Self::Causal { interpreter, .. } => &interpreter.baselines,
        }
    }
}

/// Adds the events that have ended to `events`, and returns those that have begun.
fn sort_out(changes: Vec<Change>, events: &mut Vec<Event>) -> Vec<Onset> {
    let mut onsets = Vec::new();
    for change in changes {
        match change {
            Change::Onset { face, label, time } => onsets.push(Onset { face, label, time }),
            Change::Offset(event) => events.push(event),
        }
    }
    onsets
}
