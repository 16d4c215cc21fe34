//! Finds cameras, and chooses the mode to run one in.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use gst::prelude::*;
use gstreamer as gst;

use crate::video::graph::make;

/// A `capsfilter` of this name is set to the best mode that the element before it offers.
pub const MODE_FILTER: &str = "camera-mode";
/// From the cheapest to read to the dearest.
const ENCODINGS: [(&str, &str); 3] = [
    ("video/x-raw", "raw"),
    ("image/jpeg", "MJPEG"),
    ("video/x-h264", "H.264"),
];

/// A picture size and a frame rate. It prints as `1280x720@30`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mode {
    width: i32,
    height: i32,
    fps: i32,
}

/// A camera that is plugged in.
pub struct Camera {
    pub name: String,
    pub path: Option<String>,
    /// The mode that it would be run in, if it has one that can be read.
    pub mode: Option<String>,
    device: gst::Device,
}

/// The cameras of this machine; the first is the default.
pub fn cameras(wanted: Mode) -> Result<Vec<Camera>> {
    gst::init().context("GStreamer does not start")?;
    let monitor = gst::DeviceMonitor::new();
    monitor.add_filter(Some("Video/Source"), None);
    // It does not start where no plug-in can look for cameras.
    if monitor.start().is_err() {
        return Ok(Vec::new());
    }
    let devices = monitor.devices();
    monitor.stop();
    let camera = |device: gst::Device| Camera {
        name: device.display_name().replace(char::is_control, " "),
        path: device.properties().and_then(|properties| {
            ["device.path", "api.v4l2.path"]
                .iter()
                .find_map(|key| properties.get(*key).ok())
        }),
        mode: device
            .caps()
            .and_then(|caps| best_offer(&caps, wanted))
            .map(|offer| format!("{} {}", offer.mode, ENCODINGS[offer.encoding].1)),
        device,
    };
    let mut cameras: Vec<Camera> = devices.into_iter().map(camera).collect();
    cameras.sort_by_key(|camera| {
        (
            camera.mode.is_none(),
            camera.path.as_ref().map(|path| (path.len(), path.clone())),
        )
    });
    Ok(cameras)
}

/// The element that reads the camera with this path or part of a name, or else the first camera.
pub fn element(name: Option<&str>, wanted: Mode) -> Result<gst::Element> {
    const OTHERS: &str = "`facstream live --list` shows the cameras, and an rtsp:// address or a video file also serves as a source";
    if let Some(path) = name.filter(|name| name.starts_with('/')) {
        ensure!(
            Path::new(path).exists(),
            "there is no camera at {path}; plug it in. {OTHERS}"
        );
        let element = make("v4l2src")?;
        element.set_property("device", path);
        return Ok(element);
    }
    let part = name.unwrap_or_default().to_lowercase();
    let camera = cameras(wanted)?
        .into_iter()
        .find(|camera| camera.name.to_lowercase().contains(&part));
    let called = name.map_or(String::new(), |name| format!(" called \"{name}\""));
    Ok(camera
        .with_context(|| format!("no camera{called} was found; plug one in. {OTHERS}"))?
        .device
        .create_element(None)?)
}

/// Sets the filter that follows an opened camera.
pub fn choose_mode(filter: &gst::Element, wanted: Mode) -> Result<()> {
    let input = filter
        .static_pad("sink")
        .filter(|_| filter.has_property("caps"))
        .with_context(|| format!("the element named {MODE_FILTER} must be a capsfilter"))?;
    let offer = best_offer(&input.peer_query_caps(None), wanted).context("the camera offers no raw, MJPEG or H.264 video; choose another from `facstream live --list`")?;
    tracing::info!("camera mode: {}", offer.caps);
    filter.set_property("caps", offer.caps);
    Ok(())
}

struct Offer {
    mode: Mode,
    encoding: usize,
    caps: gst::Caps,
}

/// Speed comes before size, since a blink lasts a tenth of a second. So MJPEG wins where USB can
/// carry raw pictures only slowly.
fn best_offer(caps: &gst::Caps, wanted: Mode) -> Option<Offer> {
    let offer = |kind: &gst::StructureRef| {
        let encoding = ENCODINGS.iter().position(|(name, _)| kind.has_name(name))?;
        let mut kind = kind.to_owned();
        kind.fixate_field_nearest_int("width", wanted.width);
        kind.fixate_field_nearest_int("height", wanted.height);
        kind.fixate_field_nearest_fraction("framerate", (wanted.fps, 1));
        let rate = kind.get::<gst::Fraction>("framerate").ok()?;
        let fps = (f64::from(rate.numer()) / f64::from(rate.denom())).round() as i32;
        Some(Offer {
            mode: Mode {
                width: kind.get("width").ok()?,
                height: kind.get("height").ok()?,
                fps,
            },
            encoding,
            caps: kind.into(),
        })
    };
    let in_plain_memory = caps.iter_with_features().filter(|(_, features)| {
        features.is_empty() || features.contains(gst::CAPS_FEATURE_MEMORY_SYSTEM_MEMORY)
    });
    in_plain_memory
        .filter_map(|(kind, _)| offer(kind))
        .min_by_key(|Offer { mode, encoding, .. }| {
            let too_slow = (wanted.fps * 4 / 5 - mode.fps).max(0);
            let size_error = mode
                .width
                .abs_diff(wanted.width)
                .saturating_add(mode.height.abs_diff(wanted.height));
            (
                too_slow,
                size_error,
                mode.fps.abs_diff(wanted.fps),
                *encoding,
            )
        })
}

impl Default for Mode {
    fn default() -> Self {
        Self {
            width: 1280,
            height: 720,
            fps: 30,
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}@{}", self.width, self.height, self.fps)
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Option<Vec<i32>> = text
            .split(['x', '@'])
            .map(|number| {
                number
                    .parse()
                    .ok()
                    .filter(|number| (1..=16_384).contains(number))
            })
            .collect();
        match numbers.as_deref() {
            Some(&[width, height]) => Ok(Self {
                width,
                height,
                ..Self::default()
            }),
            Some(&[width, height, fps]) => Ok(Self { width, height, fps }),
            _ => anyhow::bail!("give a size and perhaps a rate, such as 640x480 or 1280x720@60"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mode_is_fast_first_then_near_in_size_then_cheap() {
        gst::init().unwrap();
        let usb = "video/x-raw,format=YUY2,width=1280,height=720,framerate={10/1,5/1}; video/x-raw,format=YUY2,width=640,height=480,framerate={30/1,15/1}";
        let with_mjpeg = format!(
            "image/jpeg,width=1920,height=1080,framerate=30/1; image/jpeg,width=1280,height=720,framerate={{60/1,30/1}}; image/jpeg,width=640,height=480,framerate=30/1; {usb}"
        );
        let cases = [
            (&*with_mjpeg, "1280x720", Some("1280x720@30 MJPEG")),
            (&with_mjpeg, "640x480", Some("640x480@30 raw")),
            (&with_mjpeg, "640x480@60", Some("1280x720@60 MJPEG")),
            (usb, "1280x720", Some("640x480@30 raw")),
            (
                "video/x-raw,width=[32,4096],height=[32,4096],framerate=[1/1,90/1]",
                "1280x720",
                Some("1280x720@30 raw"),
            ),
            (
                "video/x-h264,width=1920,height=1080,framerate=30000/1001",
                "1280x720",
                Some("1920x1080@30 H.264"),
            ),
            (
                "video/x-bayer,width=1280,height=720,framerate=30/1; video/x-raw(memory:DMABuf),width=1280,height=720,framerate=30/1",
                "1280x720",
                None,
            ),
        ];
        for (caps, wanted, expected) in cases {
            let offer = best_offer(&caps.parse().unwrap(), wanted.parse().unwrap());
            assert_eq!(
                offer
                    .map(|offer| format!("{} {}", offer.mode, ENCODINGS[offer.encoding].1))
                    .as_deref(),
                expected,
                "{wanted} of {caps}"
            );
        }
    }
}
