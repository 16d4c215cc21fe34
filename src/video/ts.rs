//! The true times of an MPEG transport stream.
//!
//! GStreamer's demuxer takes any hole of over half a second for a jump of the sender's clock, and
//! closes it. Its statistics have the stamps as they are stored, so the steps are taken from those.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use gst::prelude::*;
use gstreamer as gst;

/// Stamps count at this rate, and wrap around after this many bits.
const TICKS_PER_SECOND: i64 = 90_000;
const BITS: u32 = 33;

/// By packet id, the stored stamp of the buffer that the demuxer sends next.
#[derive(Clone, Default)]
pub struct StoredStamps(Arc<Mutex<HashMap<u32, u64>>>);

/// The corrected times of one stream, in nanoseconds.
#[derive(Default)]
struct Correction {
    /// The last stored stamp, the time at which its stretch began, and the ticks since.
    anchor: Option<(u64, i64, i64)>,
    shift: i64,
}

impl StoredStamps {
    /// Takes any message of the pipeline, as it is posted.
    pub fn note(&self, message: &gst::Message) {
        if let Some(fields) = message.structure().filter(|it| it.has_name("tsdemux"))
            && let (Ok(id), Ok(stamp)) = (fields.get("pid"), fields.get("pts"))
        {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(id, stamp);
        }
    }

    /// Corrects the buffers of a demuxer's pad, whose name ends in the packet id.
    pub fn correct(&self, pad: &gst::Pad) {
        let name = pad.name();
        let Some(Ok(id)) = name
            .rsplit('_')
            .next()
            .map(|id| u32::from_str_radix(id, 16))
        else {
            return;
        };
        let (stamps, correction) = (self.0.clone(), Mutex::<Correction>::default());
        pad.add_probe(gst::PadProbeType::BUFFER, move |_, info| {
            let stored = stamps
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .remove(&id);
            if let Some(buffer) = info.buffer_mut()
                && let Some(given) = buffer.pts()
            {
                let mut correction = correction.lock().unwrap_or_else(PoisonError::into_inner);
                let shift = correction.shift(stored, given.nseconds() as i64);
                let shifted = |time: gst::ClockTime| {
                    gst::ClockTime::from_nseconds(time.nseconds().saturating_add_signed(shift))
                };
                let (decoded_at, buffer) = (buffer.dts().map(shifted), buffer.make_mut());
                buffer.set_pts(shifted(given));
                buffer.set_dts(decoded_at);
            }
            gst::PadProbeReturn::Ok
        });
    }
}

impl Correction {
    /// What to add to the time that the demuxer has `given` a buffer. A step back of over a second
    /// is where files were joined, and there the demuxer is right.
    fn shift(&mut self, stored: Option<u64>, given: i64) -> i64 {
        let signed = |ticks: u64| (ticks << (64 - BITS)) as i64 >> (64 - BITS);
        self.anchor = stored.map(|stored| {
            let step = |last: u64| signed(stored.wrapping_sub(last));
            match self
                .anchor
                .filter(|&(last, ..)| step(last) > -TICKS_PER_SECOND)
            {
                Some((last, start, ticks)) => {
                    let ticks = ticks + step(last);
                    let since = i128::from(ticks) * 1_000_000_000 / i128::from(TICKS_PER_SECOND);
                    self.shift =
                        start.saturating_add(since.clamp(-1 << 60, 1 << 60) as i64) - given;
                    (stored, start, ticks)
                }
                None => (stored, given + self.shift, 0),
            }
        });
        self.shift
    }
}
