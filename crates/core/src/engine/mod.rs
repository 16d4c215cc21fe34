//! Drives the stages: [`Analyzer`] for the program's interfaces, and [`Engine`] around it for the library.

mod analyzer;
mod error;
mod frame;
mod interpreter;
mod output;
#[cfg(test)]
mod tests;

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

pub use analyzer::{Analyzer, Driver};
pub use error::Error;
use frame::Copied;
pub use frame::{Frame, PixelFormat};
pub use interpreter::{Finished, Interpreter};
pub use output::{Actions, Face, FrameResult, Onset, Output, RuleEvent, RuleOnset};

use crate::face::model::{FaceModels, SecondDetector};
use crate::facs::Au;
use crate::image::Frame as _;
use crate::measure::FrameRecord;
use crate::settings::{Neutral, Settings};
use crate::temporal::baseline::{offsets_of_neutral, usable};
use crate::temporal::saved;

/// Analyses one video at a time.
///
/// The same frames and settings always give the same results, and memory does not grow with the
/// video's length. An engine can move between threads; give each video that runs at the same time
/// its own. From four faces on, it spreads them over `rayon`'s pool.
pub struct Engine<D> {
    analyzer: Analyzer,
    driver: Driver<Copied>,
    /// Made for the first still, so that a video's baselines never reach one.
    stills: Option<Interpreter>,
    last_time: Option<Duration>,
    second_detector: PhantomData<fn() -> D>,
}

impl<D: SecondDetector + Default + 'static> Engine<D> {
    /// Loads the model. Fails with [`Error::Model`] or [`Error::Settings`].
    pub fn new(settings: Settings) -> Result<Self, Error> {
        const {
            assert!(
                size_of::<D>() == 0,
                "only a detector of no size is leaked for free"
            )
        };
        let for_files = [
            ("fps", settings.fps.is_some()),
            ("from", settings.from.is_some()),
            ("to", settings.to.is_some()),
            ("time_offset", settings.time_offset != 0.0),
            ("merged", !settings.merged.is_empty()),
        ];
        refuse(
            for_files,
            "an engine, whose caller chooses the frames and keeps the results",
        )?;
        let mut analyzer = Analyzer::new(
            settings,
            FaceModels::shipped(Box::leak(Box::<D>::default())),
        )?;
        if let Some(path) = &analyzer.settings.baseline {
            analyzer.neutral = saved::read(path, &analyzer.checksum, &analyzer.model.spec)
                .and_then(usable)
                .map_err(|error| {
                    Error::Settings(format!("baseline {}: {error:#}", path.display()))
                })?;
        }
        Ok(Self {
            driver: analyzer.start(),
            analyzer,
            stills: None,
            last_time: None,
            second_detector: PhantomData,
        })
    }

    /// The AUs that the model scores, in the order of [`Actions::aus`].
    pub fn aus(&self) -> Vec<Au> {
        self.analyzer.model.spec.aus().map(|(_, au)| au).collect()
    }

    /// Takes the video's next frame, and returns what is finished by now: in the causal
    /// [`Mode`](crate::Mode) this frame, and otherwise any number of earlier ones.
    ///
    /// Size and format may change from frame to frame. A new size, a scene cut or a hole in time
    /// ends every event as truncated.
    ///
    /// Fails with [`Error::Frame`] or [`Error::Time`]. The frame is then left out, and the engine
    /// goes on as if it had never come.
    pub fn push(&mut self, frame: Frame<'_>) -> Result<Output, Error> {
        let frame = frame.copied()?;
        let time = frame.time();
        if let Some(last) = self.last_time.filter(|&last| time <= last) {
            return Err(Error::Time { time, last });
        }
        self.last_time = Some(time);
        let finished = self.driver.push(frame);
        Ok(Output::new(finished, &self.analyzer))
    }

    /// Analyses a photo as `facstream analyze` does: the search is more thorough than in a video,
    /// and faces are numbered from left to right. A video that is under way is not affected.
    ///
    /// Fails with [`Error::Frame`], or with [`Error::Settings`] if a setting needs a video.
    pub fn still(&mut self, photo: Frame<'_>) -> Result<FrameResult, Error> {
        let settings = &self.analyzer.settings;
        let for_videos = [
            ("rules", !settings.rules.is_empty()),
            ("min_duration", !settings.min_duration.is_zero()),
            (
                "a neutral span",
                matches!(settings.neutral, Neutral::Span(..)),
            ),
        ];
        refuse(for_videos, "a still")?;
        let photo = photo.copied()?;
        let faces = self.analyzer.measure_still(&photo.picture());
        let stills = self
            .stills
            .get_or_insert_with(|| self.analyzer.interpreter(settings.mode));
        let readings = stills.read_still(&faces);
        let record = FrameRecord {
            index: 0,
            time: photo.time(),
            faces,
        };
        Ok(FrameResult::new(record, readings, &self.analyzer, false))
    }

    /// Takes the faces of a photo as the neutral faces of people 0, 1 and so on, from left to
    /// right, and returns their count. They hold for all stills and videos from now on.
    ///
    /// Fails with [`Error::Frame`], also if the photo shows no usable face.
    pub fn set_neutral(&mut self, photo: Frame<'_>) -> Result<usize, Error> {
        let faces = self
            .analyzer
            .for_neutral_faces()
            .measure_still(&photo.copied()?.picture());
        let people = usable(offsets_of_neutral(&self.analyzer.model.spec, faces))
            .map_err(|error| Error::Frame(error.to_string()))?;
        self.driver.interpreter.set_neutral(people.clone());
        self.analyzer.neutral.extend(people.clone());
        self.stills = None;
        Ok(people.len())
    }

    /// Ends the video, and returns all that was still held back. Open events end as truncated.
    ///
    /// The next frame starts a new video: people, their neutral faces and the count of frames are
    /// forgotten, and time may start anew. Call this at a seek too.
    pub fn finish(&mut self) -> Output {
        self.last_time = None;
        let driver = std::mem::replace(&mut self.driver, self.analyzer.start());
        Output::new(driver.finish(), &self.analyzer)
    }
}

/// Fails, naming the first of these settings that is set.
fn refuse<const N: usize>(settings: [(&str, bool); N], place: &str) -> Result<(), Error> {
    let set = settings.into_iter().find(|(_, is_set)| *is_set);
    set.map_or(Ok(()), |(name, _)| {
        Err(Error::Settings(format!("{name} does not apply to {place}")))
    })
}

impl<D> fmt::Debug for Engine<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("last_time", &self.last_time)
            .finish_non_exhaustive()
    }
}
