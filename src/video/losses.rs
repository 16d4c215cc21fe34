//! Compares the frames that come out of the decoder with the packets that the demuxer found.
//!
//! A long step between frames is no fault in itself, since the rate may vary. Frames count as lost
//! where such a step holds packets that gave no picture, or lies near a break in the stream.

use std::collections::BTreeSet;
use std::time::Duration;

/// How far from the frames that it costs a break may be noticed, as packets are reordered.
const NEAR: Duration = Duration::from_millis(500);

/// A packet of the video stream.
pub struct Packet {
    pub stamp: Duration,
    /// Whether the demuxer had to skip something before it.
    pub after_break: bool,
}

#[derive(Default)]
pub struct FrameLossDetector {
    /// The stamps of packets whose frame has not come yet.
    awaited: BTreeSet<Duration>,
    breaks: BTreeSet<Duration>,
    has_packets: bool,
    last: Option<Duration>,
    usual_step: Option<Duration>,
}

impl FrameLossDetector {
    pub fn note(&mut self, packet: Packet) {
        self.awaited.insert(packet.stamp);
        // Every stream starts with a break.
        if std::mem::replace(&mut self.has_packets, true) && packet.after_break {
            self.breaks.insert(packet.stamp);
        }
    }

    /// The stamps of the packets that are later than the last frame, or of all before the first.
    pub fn awaited(&self) -> impl Iterator<Item = Duration> {
        self.awaited.iter().copied()
    }

    /// Takes the next frame's stamp, and returns how many frames were lost just before it.
    pub fn lost_before(&mut self, stamp: Duration) -> u64 {
        let last = self.last.replace(stamp).filter(|&last| last < stamp);
        let lost = match (last, self.usual_step) {
            (Some(last), Some(usual)) if stamp - last > usual * 3 / 2 => {
                if self
                    .breaks
                    .range(last.saturating_sub(NEAR)..stamp + NEAR)
                    .next()
                    .is_some()
                {
                    (stamp - last).div_duration_f64(usual).round() as u64 - 1
                } else {
                    self.awaited
                        .range(last + usual / 2..stamp - usual / 2)
                        .count() as u64
                }
            }
            _ => 0,
        };
        if lost == 0 {
            self.usual_step = last.map(|last| stamp - last);
        }
        while self.awaited.first().is_some_and(|&first| first <= stamp) {
            self.awaited.pop_first();
        }
        while self
            .breaks
            .first()
            .is_some_and(|&first| first + NEAR < stamp)
        {
            self.breaks.pop_first();
        }
        lost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost(packets: &[u64], break_at: u64, frames: &[u64]) -> u64 {
        let mut losses = FrameLossDetector::default();
        for &millis in packets {
            losses.note(Packet {
                stamp: Duration::from_millis(millis),
                after_break: millis == break_at,
            });
        }
        frames
            .iter()
            .map(|&millis| losses.lost_before(Duration::from_millis(millis)))
            .sum()
    }

    #[test]
    fn a_long_step_is_a_loss_only_with_a_sign_of_damage() {
        let frames = [0, 40, 80, 200, 240];
        assert_eq!(lost(&frames, 0, &frames), 0);
        assert_eq!(lost(&frames, 200, &frames), 2);
        assert_eq!(lost(&[0, 40, 80, 160, 120, 200, 240], 0, &frames), 2);
    }
}
