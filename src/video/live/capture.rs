//! Estimates when a frame that came over a network was taken.
//!
//! The sender's clock is unknown and drifts against ours. The frames that arrive soonest after
//! their stamps show where it stands; what any other frame is later than those is delay.

use std::time::{Duration, Instant};

/// The estimate follows a sender whose clock is slower than ours by up to this share.
const MOST_DRIFT: f64 = 0.001;
/// A frame that seems older than this has a wrong stamp.
pub const OLDEST: Duration = Duration::from_secs(2);

/// The last frame's time, and when it was taken.
#[derive(Default)]
pub struct SenderClock(Option<(Duration, Instant)>);

impl SenderClock {
    /// Times must not decrease.
    pub fn captured(&mut self, time: Duration, arrived: Instant) -> Instant {
        let expected = self.0.map_or(arrived, |(last, captured)| {
            captured + (time - last).mul_f64(1.0 + MOST_DRIFT)
        });
        let captured = arrived - arrived.saturating_duration_since(expected).min(OLDEST);
        self.0.insert((time, captured)).1
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(50))]

        #[test]
        fn it_sees_through_jitter_and_drift(drift in -5e-4f64..5e-4, delays in prop::collection::vec(0u64..300, 1..20)) {
            let (start, mut clock) = (Instant::now(), SenderClock::default());
            let delays = [0].into_iter().chain(delays).cycle();
            for (frame, delay) in (0..30_000).zip(delays) {
                let time = Duration::from_millis(40) * frame;
                let taken = start + time.mul_f64(1.0 + drift);
                let captured = clock.captured(time, taken + Duration::from_millis(delay));
                prop_assert!(captured.max(taken) - captured.min(taken) < Duration::from_millis(2));
            }
        }
    }
}
