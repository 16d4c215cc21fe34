//! What facstream needs of GStreamer's plug-ins, and which Debian package has each.

use std::path::PathBuf;

use anyhow::{Context, Result};
use gst::prelude::*;
use gstreamer as gst;
use itertools::Itertools;
use serde::Serialize;

/// How every message about a missing plug-in ends.
pub const ASK_DOCTOR: &str = "`facstream doctor` names the packages that are missing";

const CORE: &str = "libgstreamer1.0-0";
const BASE: &str = "gstreamer1.0-plugins-base";
const GOOD: &str = "gstreamer1.0-plugins-good";
const BAD: &str = "gstreamer1.0-plugins-bad";
const UGLY: &str = "gstreamer1.0-plugins-ugly";
const LIBAV: &str = "gstreamer1.0-libav";

/// A package, and the elements of it that a feature uses.
type Need = (&'static str, &'static str);

#[rustfmt::skip]
const FEATURES: &[(&str, &[Need])] = &[
    ("Any video", &[(CORE, "filesrc queue fakesink"), (BASE, "decodebin videoconvert appsink")]),
    ("MP4, MOV", &[(GOOD, "qtdemux")]),
    ("MKV, WebM, AVI, FLV", &[(GOOD, "matroskademux avidemux flvdemux")]),
    ("MPEG-TS, MPEG-PS", &[(BAD, "tsdemux mpegpsdemux")]),
    ("WMV", &[(UGLY, "asfdemux"), (LIBAV, "avdec_wmv2 avdec_wmv3")]),
    ("H.264", &[(BAD, "h264parse"), (LIBAV, "avdec_h264")]),
    ("H.265", &[(BAD, "h265parse"), (LIBAV, "avdec_h265")]),
    ("MPEG-2, MPEG-4", &[(BAD, "mpegvideoparse mpeg4videoparse"), (LIBAV, "avdec_mpeg2video avdec_mpeg4")]),
    ("VP8, VP9", &[(GOOD, "vp8dec vp9dec")]),
    ("AV1", &[(BAD, "av1dec")]),
    ("ProRes, DNxHD, DNxHR", &[(LIBAV, "avdec_prores avdec_dnxhd")]),
    ("Motion JPEG", &[(GOOD, "jpegdec")]),
    ("Local cameras", &[(GOOD, "v4l2src")]),
    ("RTSP cameras", &[(GOOD, "rtspsrc rtph264depay rtph265depay")]),
    ("HTTP cameras", &[(GOOD, "souphttpsrc multipartdemux")]),
    ("Overlay export", &[(BASE, "appsrc audioconvert audioresample audiorate"), (GOOD, "mp4mux"), (UGLY, "x264enc"), (LIBAV, "avenc_aac")]),
];

/// What the installed GStreamer can do.
pub struct Survey {
    pub version: String,
    pub features: Vec<Feature>,
    /// The plug-in with the `facstream` element, if GStreamer finds one.
    pub element: Option<PathBuf>,
}

/// A format, source or export, and what it lacks.
#[derive(Serialize)]
pub struct Feature {
    pub name: &'static str,
    /// GStreamer's names of elements.
    pub missing: Vec<&'static str>,
    /// The packages that have those.
    pub install: Vec<&'static str>,
}

impl Survey {
    pub fn take() -> Result<Self> {
        gst::init().context("GStreamer does not start")?;
        let feature = |&(name, needs): &(_, &[Need])| {
            let (install, missing): (Vec<_>, _) = needs
                .iter()
                .flat_map(|&(package, elements)| elements.split(' ').map(move |of| (package, of)))
                .filter(|(_, element)| load(element).is_none())
                .unzip();
            Feature {
                name,
                missing,
                install: install.into_iter().unique().collect(),
            }
        };
        let (major, minor, micro, _) = gst::version();
        Ok(Self {
            version: format!("{major}.{minor}.{micro}"),
            features: FEATURES.iter().map(feature).collect(),
            element: load("facstream").and_then(|factory| factory.plugin()?.filename()),
        })
    }

    /// The packages that mend every feature.
    pub fn packages_to_install(&self) -> Vec<&'static str> {
        let packages = self.features.iter().flat_map(|feature| &feature.install);
        packages.copied().sorted().dedup().collect()
    }
}

/// GStreamer's cache still lists a plug-in that has lost one of its libraries, so it is loaded too.
fn load(element: &str) -> Option<gst::ElementFactory> {
    gst::ElementFactory::find(element)?.load().ok()
}
