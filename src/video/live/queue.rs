//! The queue between a decoder's thread and analysis.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded, select_biased};

use super::Ending;

/// Enough to ride out a scheduling hiccup, and too few for a delay that anyone would notice.
const LENGTH: usize = 4;

/// The decoder's end.
pub struct Intake<T> {
    frames: Sender<T>,
    /// Without this, a full queue blocks.
    oldest: Option<Receiver<T>>,
    endings: Sender<Ending>,
    dropped: Arc<AtomicU64>,
}

/// The end that analysis reads.
pub struct Queue<T> {
    frames: Receiver<T>,
    endings: Receiver<Ending>,
    /// Keeps both channels open, so that only an ending ends the queue.
    _senders: (Sender<T>, Sender<Ending>),
}

/// A queue that blocks when full, or else drops its oldest frame and counts that in `dropped`.
pub fn queue<T>(blocks: bool, dropped: Arc<AtomicU64>) -> (Arc<Intake<T>>, Queue<T>) {
    let ((frame_sender, frames), (ending_sender, endings)) = (bounded(LENGTH), bounded(1));
    let intake = Intake {
        frames: frame_sender.clone(),
        oldest: (!blocks).then(|| frames.clone()),
        endings: ending_sender.clone(),
        dropped,
    };
    (
        Arc::new(intake),
        Queue {
            frames,
            endings,
            _senders: (frame_sender, ending_sender),
        },
    )
}

impl<T> Intake<T> {
    /// False if the queue blocks and nobody reads it any more.
    pub fn deliver(&self, mut frame: T) -> bool {
        let Some(oldest) = &self.oldest else {
            return self.frames.send(frame).is_ok();
        };
        while let Err(TrySendError::Full(refused)) = self.frames.try_send(frame) {
            frame = refused;
            if oldest.try_recv().is_ok() {
                self.dropped.fetch_add(1, Ordering::Relaxed);
            }
        }
        true
    }

    /// Only the first ending counts: it is the cause, and the rest follow from it.
    pub fn end(&self, ending: Ending) {
        self.endings.try_send(ending).ok();
    }
}

impl<T> Queue<T> {
    /// The oldest frame, or nothing after `wait`. The ending comes after the last frame.
    pub fn receive(&self, wait: Duration) -> Result<Option<T>, Ending> {
        select_biased! {
            recv(self.frames) -> frame => Ok(frame.ok()),
            recv(self.endings) -> ending => ending.map_or(Ok(None), Err),
            default(wait) => Ok(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn each_burst_keeps_its_newest_frames_and_counts_the_rest(bursts in prop::collection::vec(0usize..12, 1..6)) {
            let dropped = Arc::<AtomicU64>::default();
            let (intake, queue) = queue(false, dropped.clone());
            for burst in bursts {
                prop_assert!((0..burst).all(|frame| intake.deliver(frame)));
                intake.end(Ending::Finished);
                let read: Vec<usize> = std::iter::from_fn(|| queue.receive(Duration::ZERO).ok()?).collect();
                let lost = burst.saturating_sub(LENGTH);
                prop_assert_eq!(read, Vec::from_iter(lost..burst));
                prop_assert_eq!(dropped.swap(0, Ordering::Relaxed), lost as u64);
            }
        }
    }
}
