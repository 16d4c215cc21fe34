//! Plays a file in real time, as if a camera sent it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Sender, bounded};
use facstream_core::image::Frame;

use super::queue::{Queue, queue};
use super::{Connection, Ending, FeedOptions, LiveFrame};
use crate::video::{ReadOptions, Recording};

pub struct Player {
    queue: Queue<LiveFrame>,
    /// Dropping this wakes the playing thread, which then ends.
    _playing: Sender<()>,
}

impl Player {
    pub fn start(path: PathBuf, options: FeedOptions, dropped: Arc<AtomicU64>) -> Self {
        let ((intake, queue), (playing, stopped)) =
            (queue(options.full_speed, dropped), bounded(0));
        std::thread::spawn(move || {
            let play = || -> Result<()> {
                let recording = Recording::open(
                    &path,
                    ReadOptions {
                        threads: options.threads,
                        ..ReadOptions::default()
                    },
                )?;
                let start = Instant::now();
                for frame in recording {
                    let frame = frame?;
                    let (time, captured) = (frame.time(), start + frame.time());
                    let is_wanted = options.full_speed
                        || stopped
                            .recv_deadline(captured)
                            .is_err_and(|error| error.is_timeout());
                    if !(is_wanted
                        && intake.deliver(LiveFrame {
                            frame,
                            time,
                            captured,
                            decoded: Instant::now(),
                        }))
                    {
                        break;
                    }
                }
                Ok(())
            };
            intake.end(play().map_or_else(
                |error| Ending::Damaged(format!("{error:#}")),
                |()| Ending::Finished,
            ));
        });
        Self {
            queue,
            _playing: playing,
        }
    }
}

impl Connection for Player {
    fn receive(&mut self, wait: Duration) -> Result<Option<LiveFrame>, Ending> {
        self.queue.receive(wait)
    }

    fn is_steady(&self) -> bool {
        false
    }
}
