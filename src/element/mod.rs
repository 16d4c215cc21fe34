//! The GStreamer element `facstream`: an [`Engine`](crate::Engine) in the causal mode, between two pads.
//!
//! ```text
//! gst-launch-1.0 -m filesrc location=talk.mp4 ! decodebin ! videoconvert ! facstream ! fakesink
//! ```
//!
//! Each frame is analysed in the buffer that it came in, on the streaming thread. Its results are on
//! the bus before the frame goes on.

mod analysis;
mod imp;
mod messages;
mod properties;
mod surface;

use gst::glib;
use gst::prelude::*;
use gstreamer as gst;

glib::wrapper! {
    pub struct Facstream(ObjectSubclass<imp::Facstream>) @extends gst::Element, gst::Object;
}

fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(
        Some(plugin),
        "facstream",
        gst::Rank::NONE,
        Facstream::static_type(),
    )
}

// GStreamer finds the entry point by the file's name, so the plug-in is named like the library.
gst::plugin_define!(
    facstream,
    env!("CARGO_PKG_DESCRIPTION"),
    register,
    env!("CARGO_PKG_VERSION"),
    "MIT/X11",
    env!("CARGO_PKG_NAME"),
    env!("CARGO_PKG_NAME"),
    "Unknown package origin"
);
