//! The one driver of the stages. Every interface starts its videos and stills here.

use std::sync::Arc;

use anyhow::Result;

use super::error::Error;
use super::interpreter::{Finished, Interpreter};
use crate::face::model::FaceModels;
use crate::image::{Frame, Picture};
use crate::jpml::{Model, StoredModel};
use crate::measure::{Detection, FaceRecord, Measurer, measure_still};
use crate::settings::{Mode, Neutral, Settings};
use crate::temporal::baseline::{Baseline, Offsets};

/// The models, and settings that fit them. Threads share it.
#[derive(Clone)]
pub struct Analyzer {
    pub faces: FaceModels<'static>,
    pub model: Arc<Model>,
    /// The SHA-256 of the model's file.
    pub checksum: String,
    pub settings: Settings,
    /// The neutral faces that [`Settings::baseline`] stands for, once the caller has read them.
    pub neutral: Offsets,
}

/// Both halves of analysis on the caller's thread, for one video.
pub struct Driver<F> {
    pub measurer: Measurer<F>,
    pub interpreter: Interpreter,
    is_interrupted: bool,
}

impl Analyzer {
    /// Loads the model. Fails with [`Error::Model`] or [`Error::Settings`].
    pub fn new(settings: Settings, faces: FaceModels<'static>) -> Result<Self, Error> {
        let StoredModel { model, checksum } = StoredModel::open(settings.model.as_deref())
            .map_err(|error| Error::Model(format!("{error:#}")))?;
        settings.applied_to(&model.spec).map_err(Error::settings)?;
        Ok(Self {
            faces,
            model: model.into(),
            checksum,
            settings,
            neutral: Offsets::new(),
        })
    }

    /// The same for a photo or clip of neutral faces. A region is in the pixels of the video, not of that.
    pub fn for_neutral_faces(&self) -> Self {
        let settings = Settings {
            region: None,
            mode: Mode::Recording,
            ..self.settings.clone()
        };
        Self {
            settings,
            ..self.clone()
        }
    }

    /// The first half alone, for a caller that interprets on another thread or not at all.
    pub fn measurer<F: Frame>(&self) -> Measurer<F> {
        self.measurer_with(match self.settings.mode {
            Mode::Recording => Detection::Backtracked,
            Mode::Causal => Detection::Awaited,
        })
    }

    /// The faces of a still picture, numbered from left to right.
    pub fn measure_still(&self, picture: &Picture) -> Vec<FaceRecord> {
        measure_still(self.faces, &self.model, picture, &self.settings.selection())
    }

    /// Starts a video.
    pub fn start<F: Frame>(&self) -> Driver<F> {
        Driver {
            measurer: self.measurer(),
            interpreter: self.interpreter(self.settings.mode),
            is_interrupted: false,
        }
    }

    /// Starts a video that is judged causally, and whose face searches the caller runs.
    pub fn start_live<F: Frame>(&self) -> Driver<F> {
        Driver {
            measurer: self.measurer_with(Detection::Deferred),
            interpreter: self.interpreter(Mode::Causal),
            is_interrupted: false,
        }
    }

    fn measurer_with<F: Frame>(&self, detection: Detection) -> Measurer<F> {
        Measurer::new(
            self.faces,
            self.model.clone(),
            self.settings.selection(),
            detection,
        )
    }

    /// The second half alone. In the causal mode, the rules must need no look-ahead.
    pub fn interpreter(&self, mode: Mode) -> Interpreter {
        let settings = &Settings {
            mode,
            ..self.settings.clone()
        };
        let baseline = if settings.neutral == Neutral::Off {
            Baseline::Off
        } else {
            Baseline::Estimated
        };
        let mut interpreter = Interpreter::new(&self.model.spec, settings, baseline)
            .expect("the settings were checked");
        interpreter.set_neutral(self.neutral.clone());
        if let Neutral::Span(from, to) = settings.neutral {
            interpreter.sample_neutral(from..to);
        }
        interpreter
    }
}

impl<F: Frame> Driver<F> {
    /// Takes the next frame, which must be later than the last.
    pub fn push(&mut self, frame: F) -> Finished {
        self.measurer.push(frame);
        self.interpret_measured()
    }

    /// Ends every event, when a causal source stops for now. People keep their numbers and baselines.
    pub fn interrupt(&mut self) -> Finished {
        self.is_interrupted = true;
        self.interpreter.end()
    }

    /// Ends the video, and gives all that was held back.
    pub fn finish(mut self) -> Finished {
        self.measurer.end();
        let mut finished = self.interpret_measured();
        finished.append(self.interpreter.end());
        finished
    }

    fn interpret_measured(&mut self) -> Finished {
        let mut finished = Finished::default();
        while let Some((mut record, _)) = self.measurer.pop() {
            if std::mem::take(&mut self.is_interrupted) {
                record
                    .faces
                    .iter_mut()
                    .for_each(|face| face.continued = false);
            }
            finished.append(self.interpreter.push(record));
        }
        finished
    }
}
