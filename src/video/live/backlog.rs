//! Keeps encoded frames from piling up in front of a decoder that is too slow.
//!
//! One encoded frame cannot be dropped without spoiling those after it, so once too many wait,
//! all are dropped up to a key frame.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use gst::prelude::*;
use gstreamer as gst;

/// A `queue` of this name is guarded.
pub const NAME: &str = "backlog";
const MOST_WAITING: u32 = 15;

pub fn guard(queue: &gst::Element, dropped: Arc<AtomicU64>) {
    const LEVEL: &str = "current-level-buffers";
    let Some(output) = queue
        .static_pad("src")
        .filter(|_| queue.has_property(LEVEL))
    else {
        return;
    };
    let is_skipping = AtomicBool::new(false);
    output.add_probe(gst::PadProbeType::BUFFER, move |pad, info| {
        let waiting = pad.parent().map_or(0, |queue| queue.property::<u32>(LEVEL));
        let is_delta = info
            .buffer()
            .is_some_and(|buffer| buffer.flags().contains(gst::BufferFlags::DELTA_UNIT));
        let skips = waiting > MOST_WAITING || is_delta && is_skipping.load(Ordering::Relaxed);
        is_skipping.store(skips, Ordering::Relaxed);
        dropped.fetch_add(skips.into(), Ordering::Relaxed);
        if skips {
            gst::PadProbeReturn::Drop
        } else {
            gst::PadProbeReturn::Ok
        }
    });
}

#[cfg(test)]
mod tests {
    use gstreamer_app::{AppSink, AppSrc};

    use super::*;

    #[test]
    fn a_backlog_is_skipped_up_to_a_key_frame() {
        gst::init().unwrap();
        let pipeline =
            gst::parse::launch("appsrc name=in ! queue name=backlog ! appsink name=out sync=false")
                .unwrap()
                .downcast::<gst::Bin>()
                .unwrap();
        let [input, queue, output] =
            ["in", NAME, "out"].map(|name| pipeline.by_name(name).unwrap());
        let (input, output) = (
            input.downcast::<AppSrc>().unwrap(),
            output.downcast::<AppSink>().unwrap(),
        );
        let dropped = Arc::<AtomicU64>::default();
        guard(&queue, dropped.clone());
        // A paused sink holds the first frame, as a busy decoder would.
        pipeline.set_state(gst::State::Paused).unwrap();
        for index in 0..50u8 {
            let mut frame = gst::Buffer::from_slice([index]);
            if index % 20 != 0 {
                frame.make_mut().set_flags(gst::BufferFlags::DELTA_UNIT);
            }
            input.push_buffer(frame).unwrap();
            pipeline.state(gst::ClockTime::NONE).0.unwrap();
        }
        input.end_of_stream().unwrap();
        while queue.property::<u32>("current-level-buffers") < 49 {
            std::thread::yield_now();
        }
        pipeline.set_state(gst::State::Playing).unwrap();
        let passed: Vec<u8> = std::iter::from_fn(|| {
            Some(output.pull_sample().ok()?.buffer()?.map_readable().ok()?[0])
        })
        .collect();
        pipeline.set_state(gst::State::Null).unwrap();
        assert_eq!(passed, Vec::from_iter([0].into_iter().chain(40..50)));
        assert_eq!(dropped.load(Ordering::Relaxed), 39);
    }
}
