//! What a demuxer has sent of each of its streams.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crossbeam_channel::{Receiver, bounded};
use gst::prelude::*;
use gstreamer as gst;

use super::losses::Packet;

/// Notes of packets that may wait. More than this are not checked for loss.
const PACKETS: usize = 2048;

pub struct TrackLog {
    pad: gst::glib::WeakRef<gst::Pad>,
    pub is_video: bool,
    pub count: AtomicU64,
    /// Where the stream has got to, in nanoseconds.
    pub end: AtomicU64,
    /// Those of a video stream.
    pub packets: Receiver<Packet>,
}

impl TrackLog {
    /// Starts the log of a demuxer's pad. In AVI, only key frames have a presentation stamp.
    /// `has_warned` says whether an element has warned since the last video packet.
    pub fn watch(pad: &gst::Pad, is_avi: bool, has_warned: Arc<AtomicBool>) -> Arc<Self> {
        let kind = pad
            .current_caps()
            .and_then(|caps| Some(caps.structure(0)?.name().to_string()));
        let is_video =
            pad.name().starts_with("video") || kind.is_some_and(|kind| kind.starts_with("video/"));
        let (sender, packets) = bounded(if is_video { PACKETS } else { 0 });
        let log = Arc::new(Self {
            pad: pad.downgrade(),
            is_video,
            count: 0.into(),
            end: 0.into(),
            packets,
        });
        let shared = log.clone();
        pad.add_probe(gst::PadProbeType::BUFFER, move |_, info| {
            shared.count.fetch_add(1, Relaxed);
            if let Some(buffer) = info.buffer()
                && let Some(start) = buffer.pts().or(buffer.dts())
            {
                let end = start.saturating_add(buffer.duration().unwrap_or_default());
                shared.end.fetch_max(end.nseconds(), Relaxed);
                if is_video && (is_avi || buffer.pts().is_some()) {
                    let after_break = has_warned.swap(false, Relaxed)
                        || buffer.flags().contains(gst::BufferFlags::DISCONT);
                    sender
                        .try_send(Packet {
                            stamp: start.into(),
                            after_break: after_break && !is_avi,
                        })
                        .ok();
                }
            }
            gst::PadProbeReturn::Ok
        });
        log
    }

    pub fn stream_id(&self) -> Option<String> {
        self.pad.upgrade()?.stream_id().map(Into::into)
    }
}
