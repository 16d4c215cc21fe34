//! Turns a stream's time stamps into times that start at zero and strictly increase.

use std::time::Duration;

/// The rate of a stream that gives neither times nor a rate. FFmpeg assumes the same.
pub const ASSUMED_RATE: f64 = 25.0;
/// The step given to a frame whose stamp repeats the last one's, where the rate may vary.
const LEAST_STEP: Duration = Duration::from_micros(100);
/// A stamp this far behind starts a new stretch, as in files that were joined.
const RESTART: Duration = Duration::from_secs(1);

/// How far a stream's stamps can be trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stamps {
    /// They are presentation times.
    True,
    /// Frames lie on a grid of the nominal rate, and a repeated stamp belongs to the next place.
    OnGrid,
    /// There are none; frames follow at the nominal rate.
    Absent,
}

pub struct Clock {
    stamps: Stamps,
    rate: f64,
    frames: u64,
    /// A stamp, and the time that it stands for.
    anchor: Option<(Duration, Duration)>,
    last: Option<Duration>,
}

impl Clock {
    /// `rate` is the nominal one, in frames per second.
    pub fn new(stamps: Stamps, rate: f64) -> Self {
        Self {
            stamps,
            rate,
            frames: 0,
            anchor: None,
            last: None,
        }
    }

    /// The time of the next frame.
    pub fn time(&mut self, stamp: Option<Duration>) -> Duration {
        let step = Duration::from_secs_f64(1.0 / self.rate);
        let expected = self.last.map_or(Duration::ZERO, |last| last + step);
        let time = match stamp {
            _ if self.stamps == Stamps::Absent => {
                Duration::from_secs_f64(self.frames as f64 / self.rate)
            }
            None => expected,
            Some(stamp) => {
                let (anchor, anchored_at) = *self.anchor.get_or_insert((stamp, expected));
                match self.last {
                    Some(last) if stamp + anchored_at + RESTART < anchor + last => {
                        self.anchor.insert((stamp, expected)).1
                    }
                    Some(last) => {
                        let stamped = (stamp + anchored_at).saturating_sub(anchor);
                        let repeats = self.stamps == Stamps::OnGrid && stamped < last + step / 2;
                        if repeats {
                            expected
                        } else {
                            stamped.max(last + LEAST_STEP)
                        }
                    }
                    None => expected,
                }
            }
        };
        self.frames += 1;
        *self.last.insert(time)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn times(stamps: Stamps, millis: &[Option<u64>]) -> Vec<u128> {
        let mut clock = Clock::new(stamps, 25.0);
        millis
            .iter()
            .map(|stamp| clock.time(stamp.map(Duration::from_millis)).as_millis())
            .collect()
    }

    #[test]
    fn true_stamps_count_from_the_first() {
        assert_eq!(
            times(Stamps::True, &[Some(900), Some(933), None, Some(2000)]),
            [0, 33, 73, 1100]
        );
    }

    #[test]
    fn a_restart_goes_on_from_the_last_frame() {
        assert_eq!(
            times(Stamps::True, &[Some(5000), Some(5040), Some(0), Some(50)]),
            [0, 40, 80, 130]
        );
    }

    #[test]
    fn a_repeat_on_a_grid_takes_the_next_place() {
        assert_eq!(
            times(Stamps::OnGrid, &[Some(0), Some(0), Some(40), Some(160)]),
            [0, 40, 80, 160]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn times_strictly_increase(kind in 0usize..3, stamps in prop::collection::vec(prop::option::of(0u64..3000), 1..30)) {
            let mut clock = Clock::new([Stamps::True, Stamps::OnGrid, Stamps::Absent][kind], 30.0);
            let times: Vec<_> = stamps.iter().map(|stamp| clock.time(stamp.map(Duration::from_millis))).collect();
            prop_assert!(times[0].is_zero() && times.is_sorted_by(|one, next| one < next));
        }
    }
}
