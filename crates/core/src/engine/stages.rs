//! Joins the two halves of analysis on one thread.

use std::time::Duration;

use itertools::Itertools;

use super::{Error, Neutral, Settings};
use crate::face::model::{FaceModel, FaceModels, SecondDetector};
use crate::face::select::Selection;
use crate::image::{Frame, Picture};
use crate::jpml::{OutputSpec, StoredModel};
use crate::measure::Measurer;
use crate::mode::Mode;
use crate::temporal::baseline::Baseline;
use crate::temporal::modal::{ModalInterpreter, Onset};
use crate::temporal::{Event, Interpreted};

/// A frame that the tracker may keep.
pub type Held = Box<dyn Frame + Send>;

impl Frame for Held {
    fn picture(&self) -> Picture<'_> {
        self.as_ref().picture()
    }

    fn time(&self) -> Duration {
        self.as_ref().time()
    }
}

/// All that stays the same from video to video.
pub struct Setup {
    model: StoredModel,
    second: Box<dyn SecondDetector + Send>,
    spec: OutputSpec,
    selection: Selection,
    baseline: Baseline,
    mode: Mode,
}

impl Setup {
    pub fn new(settings: &Settings, second: Box<dyn SecondDetector + Send>) -> Result<Self, Error> {
        let model = StoredModel::open(settings.model.as_deref())
            .map_err(|error| Error::Model(format!("{error:#}")))?;
        settings.check(&model.model.spec.aus().map(|(_, au)| au).collect_vec())?;
        let spec = (model.model.spec)
            .with_thresholds(|au| settings.thresholds.get(&au).copied())
            .map_err(|error| Error::Settings(format!("{error:#}")))?;
        Ok(Self {
            spec,
            model,
            second,
            selection: settings.selection(),
            baseline: match settings.neutral {
                Neutral::Auto => Baseline::Estimated,
                Neutral::Off => Baseline::Off,
            },
            mode: settings.mode,
        })
    }

    /// The model's, with the settings' thresholds.
    pub fn spec(&self) -> &OutputSpec {
        &self.spec
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }
}

/// What one step has finished, in the stages' own terms.
#[derive(Default)]
pub struct Finished {
    pub frames: Vec<Interpreted>,
    pub onsets: Vec<Onset>,
    pub events: Vec<Event>,
}

/// The state of one video.
pub struct Stages<'a> {
    measurer: Measurer<'a, Held>,
    interpreter: ModalInterpreter<'a>,
}

impl<'a> Stages<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        Self {
            measurer: Measurer::in_mode(
                FaceModels {
                    fitter: FaceModel::shipped(),
                    second: &*setup.second,
                },
                &setup.model.model,
                setup.selection.clone(),
                setup.mode,
            ),
            interpreter: ModalInterpreter::new(setup.spec(), setup.baseline.clone(), setup.mode),
        }
    }

    pub fn push(&mut self, frame: Held) -> Finished {
        self.measurer.push(frame);
        self.interpret_measured()
    }

    pub fn finish(mut self) -> Finished {
        self.measurer.end();
        let mut finished = self.interpret_measured();
        self.interpreter.end();
        self.collect(&mut finished);
        finished
    }

    fn interpret_measured(&mut self) -> Finished {
        let mut finished = Finished::default();
        while let Some((record, _)) = self.measurer.pop() {
            self.interpreter.push(record);
            self.collect(&mut finished);
        }
        finished
    }

    fn collect(&mut self, finished: &mut Finished) {
        finished
            .frames
            .extend(std::iter::from_fn(|| self.interpreter.pop()));
        finished.onsets.extend(self.interpreter.take_onsets());
        finished.events.extend(self.interpreter.take_events());
    }
}
