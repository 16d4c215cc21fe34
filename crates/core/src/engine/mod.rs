//! The library's interface: frames in, results and events out, on the caller's thread.

mod error;
mod frame;
mod output;
mod settings;
mod stages;

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

pub use error::Error;
pub use frame::{Frame, PixelFormat};
pub use output::{Actions, Face, FrameResult, Output, Rect};
pub use settings::{Neutral, Settings};
#[doc(hidden)]
pub use stages::{Finished, Held};
use stages::{Setup, Stages};

use crate::face::model::SecondDetector;
use crate::facs::Au;
use crate::jpml::OutputSpec;

self_cell::self_cell!(
    /// The stages, with the model that they borrow.
    struct Running {
        owner: Setup,
        #[not_covariant]
        dependent: Stages,
    }
);

/// Analyses one video at a time.
///
/// The same frames and settings always give the same results, and memory does not grow with the
/// video's length. An engine can move between threads; give each video that runs at the same time
/// its own. From four faces on, it spreads them over `rayon`'s pool.
pub struct Engine<D> {
    detector: PhantomData<fn() -> D>,
    running: Running,
    last_time: Option<Duration>,
}

impl<D: SecondDetector + Default + Send + 'static> Engine<D> {
    /// Loads the model. Fails with [`Error::Model`] or [`Error::Settings`].
    pub fn new(settings: Settings) -> Result<Self, Error> {
        Ok(Self {
            detector: PhantomData,
            running: Running::new(Setup::new(&settings, Box::new(D::default()))?, |setup| {
                Stages::new(setup)
            }),
            last_time: None,
        })
    }

    /// The AUs that the model scores, in the order of [`Actions::aus`].
    pub fn aus(&self) -> Vec<Au> {
        self.spec().aus().map(|(_, au)| au).collect()
    }

    /// Takes the video's next frame, and returns what is finished by now: in the causal
    /// [`Mode`](facstream::Mode) this frame, and otherwise any number of earlier ones.
    ///
    /// Size and format may change from frame to frame. A new size, a scene cut or a hole in time
    /// ends every event as truncated.
    ///
    /// Fails with [`Error::Frame`] or [`Error::Time`]. The frame is then left out, and the engine
    /// goes on as if it had never come.
    pub fn push(&mut self, frame: Frame<'_>) -> Result<Output, Error> {
        let finished = self.advance(Box::new(frame.copied()?))?;
        Ok(self.describe(finished))
    }

    /// Ends the video, and returns all that was still held back. Open events end as truncated.
    ///
    /// The next frame starts a new video: people, their neutral faces and the count of frames are
    /// forgotten, and time may start anew. Call this at a seek too.
    pub fn finish(&mut self) -> Output {
        self.last_time = None;
        let finished = self.running.with_dependent_mut(|setup, stages| {
            std::mem::replace(stages, Stages::new(setup)).finish()
        });
        self.describe(finished)
    }

    /// [`Self::push`] for a frame that can be kept without a copy.
    #[doc(hidden)]
    pub fn advance(&mut self, frame: Held) -> Result<Finished, Error> {
        let time = frame.time();
        if let Some(last) = self.last_time.filter(|&last| time <= last) {
            return Err(Error::Time { time, last });
        }
        self.last_time = Some(time);
        Ok(self
            .running
            .with_dependent_mut(|_, stages| stages.push(frame)))
    }

    #[doc(hidden)]
    pub fn describe(&self, finished: Finished) -> Output {
        Output::new(finished, self.spec(), self.running.borrow_owner().mode())
    }

    #[doc(hidden)]
    pub fn spec(&self) -> &OutputSpec {
        self.running.borrow_owner().spec()
    }
}

impl<D> fmt::Debug for Engine<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("last_time", &self.last_time)
            .finish_non_exhaustive()
    }
}
