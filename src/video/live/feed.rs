//! The frames of one source, through any number of connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::player::Player;
use super::source::Kind;
use super::stream::{Pipeline, Stream};
use super::{Connection, Ending, LiveFrame, Mode, Source};

/// How long [`Feed::wait`] waits at most.
const POLL: Duration = Duration::from_millis(100);
/// The first frame may take this long, since decoding starts at a key frame.
const CONNECTING: Duration = Duration::from_secs(12);
/// The pause before a new attempt doubles from the first of these to the second.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// Cameras lock an account that tries a wrong password too often.
const BACK_OFF_FOR_LOGIN: Duration = Duration::from_secs(30);
/// A connection that lasted this long starts the back-off anew.
const STABLE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct FeedOptions {
    /// The mode that a camera should come nearest to.
    pub mode: Mode,
    /// Decoder threads; 0 leaves the choice to the decoder.
    pub threads: usize,
    /// A source that sends nothing for this long is connected again.
    pub stall: Duration,
    /// Whether a recording comes as fast as it is taken, with no frame dropped.
    pub full_speed: bool,
}

/// What came of waiting.
pub enum Arrival {
    Frame(Arc<LiveFrame>),
    Nothing,
    /// The source stopped or could not be reached, for this reason. It will be tried again.
    Outage(String),
    /// No more comes: a recording has ended, or the source has failed for good.
    End(Result<(), String>),
}

pub struct Feed<'a> {
    source: &'a Source,
    options: FeedOptions,
    dropped: Arc<AtomicU64>,
    attempt: Option<Attempt>,
    retry_at: Instant,
    pause: Duration,
    /// The last frame's time, and when it was taken.
    last: Option<(Duration, Instant)>,
}

struct Attempt {
    connection: Box<dyn Connection>,
    /// The first frame's time in this connection, and on the feed's axis.
    first: Option<(Duration, Duration)>,
    /// The last sign of life, and the count of dropped frames then.
    heard: (Instant, u64),
}

impl<'a> Feed<'a> {
    /// Frames that are dropped get counted in `dropped`.
    pub fn new(source: &'a Source, options: FeedOptions, dropped: Arc<AtomicU64>) -> Self {
        Self {
            source,
            options,
            dropped,
            attempt: None,
            retry_at: Instant::now(),
            pause: BACK_OFF[0],
            last: None,
        }
    }

    /// Waits a moment for the next frame. Times start at 0, and go on by the clock across an outage.
    pub fn wait(&mut self) -> Arrival {
        let ending = match self.receive() {
            Ok(frame) => return frame.map(Arc::new).map_or(Arrival::Nothing, Arrival::Frame),
            Err(ending) => ending,
        };
        let first = self.attempt.take().and_then(|attempt| attempt.first);
        if first
            .zip(self.last)
            .is_some_and(|((_, first), (last, _))| last >= first + STABLE)
        {
            self.pause = BACK_OFF[0];
        }
        let (cause, longest) = match ending {
            Ending::Finished if self.last.is_none() => {
                return Arrival::End(Err("it ended before its first frame".to_owned()));
            }
            Ending::Finished => return Arrival::End(Ok(())),
            Ending::Damaged(cause) => return Arrival::End(Err(cause)),
            // A source that has worked is never given up: the camera may be plugged in again.
            Ending::Mistake(cause) if self.last.is_none() => return Arrival::End(Err(cause)),
            Ending::Mistake(cause) if cause == super::advice::REFUSED_LOGIN => {
                (cause, BACK_OFF_FOR_LOGIN)
            }
            Ending::Mistake(cause) | Ending::Outage(cause) => (cause, BACK_OFF[1]),
        };
        self.pause = self.pause.min(longest);
        self.retry_at = Instant::now() + self.pause;
        self.pause *= 2;
        Arrival::Outage(cause)
    }

    fn receive(&mut self) -> Result<Option<LiveFrame>, Ending> {
        let attempt = match &mut self.attempt {
            Some(attempt) => attempt,
            None if Instant::now() < self.retry_at => {
                std::thread::sleep(POLL.min(self.retry_at - Instant::now()));
                return Ok(None);
            }
            None => {
                let connection = self.connect()?;
                self.attempt.insert(Attempt {
                    connection,
                    first: None,
                    heard: (Instant::now(), self.dropped.load(Ordering::Relaxed)),
                })
            }
        };
        let frame = attempt.connection.receive(POLL)?;
        let dropped = self.dropped.load(Ordering::Relaxed);
        if frame.is_some() || dropped > attempt.heard.1 {
            attempt.heard = (Instant::now(), dropped);
        }
        let Some(mut frame) = frame else {
            let patience = if attempt.first.is_some() {
                self.options.stall
            } else {
                CONNECTING.max(self.options.stall)
            };
            let is_silent = attempt.connection.is_steady() && attempt.heard.0.elapsed() >= patience;
            return if is_silent {
                Err(Ending::Outage(format!("no frame came for {patience:?}")))
            } else {
                Ok(None)
            };
        };
        let (first, resumed_at) = *attempt.first.get_or_insert_with(|| {
            let after_outage = |(time, captured): (Duration, Instant)| {
                time + (frame.captured - captured).max(BACK_OFF[0])
            };
            (frame.time, self.last.map_or(Duration::ZERO, after_outage))
        });
        frame.time = resumed_at + (frame.time - first);
        self.last = Some((frame.time, frame.captured));
        Ok(Some(frame))
    }

    fn connect(&self) -> Result<Box<dyn Connection>, Ending> {
        let (Source { kind, secrets, .. }, dropped) = (self.source, self.dropped.clone());
        let pipeline = match kind {
            Kind::File(path) => {
                return Ok(Box::new(Player::start(path.clone(), self.options, dropped)));
            }
            Kind::Camera(name) => Pipeline::of_camera(name.as_deref(), self.options.mode)?,
            Kind::Rtsp {
                address,
                user,
                password,
            } => Pipeline::of_rtsp(address, user.as_deref(), password.as_deref())?,
            Kind::Description(text) => Pipeline::of_description(text, secrets)?,
        };
        Ok(Box::new(Stream::start(
            pipeline,
            secrets.clone(),
            self.options,
            dropped,
        )?))
    }
}
