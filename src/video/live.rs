//! Live sources: cameras, RTSP, GStreamer descriptions, and files played in real time.
//!
//! A [`Feed`] gives the frames of one [`Source`] on one time axis, and connects again when the
//! source fails. Frames wait in a short queue that drops its oldest, so delay never builds up.

mod advice;
mod backlog;
mod camera;
mod capture;
mod description;
mod feed;
mod player;
mod queue;
mod rtsp;
mod secrets;
mod source;
mod stream;

use std::time::{Duration, Instant};

pub use camera::{Camera, Mode, cameras};
use facstream_core::image::{Frame, Picture};
use facstream_store::run::Properties;
pub use feed::{Arrival, Feed, FeedOptions};
pub use source::{Source, name_apart};

use super::VideoFrame;

/// One frame of a live source.
pub struct LiveFrame {
    frame: VideoFrame,
    time: Duration,
    /// When the picture was taken, as nearly as the source lets us know.
    pub captured: Instant,
    /// When it left the decoder.
    pub decoded: Instant,
}

impl LiveFrame {
    pub fn properties(&self) -> Properties {
        self.frame.properties()
    }

    /// The upright picture in colour, no larger than `longest` on a side.
    pub fn to_rgb(&self, longest: u32) -> anyhow::Result<image::RgbImage> {
        self.frame.to_rgb(longest)
    }
}

impl Frame for LiveFrame {
    fn picture(&self) -> Picture<'_> {
        self.frame.picture()
    }

    fn time(&self) -> Duration {
        self.time
    }
}

/// Why a connection gives no more frames.
#[derive(Clone, Debug, PartialEq)]
enum Ending {
    /// A recording has played to its end.
    Finished,
    /// A recording is damaged. Playing it again would only repeat its start.
    Damaged(String),
    /// Only the user can mend this, such as a wrong password.
    Mistake(String),
    /// This may pass, such as a server that is down.
    Outage(String),
}

/// One attempt at reading a source. It stops when dropped.
trait Connection {
    /// The next frame, timed from this connection's first, or nothing after `wait`.
    fn receive(&mut self, wait: Duration) -> Result<Option<LiveFrame>, Ending>;

    /// Whether a pause between frames means that something is wrong.
    fn is_steady(&self) -> bool;
}
