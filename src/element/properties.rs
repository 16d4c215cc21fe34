//! The element's properties.

use gst::glib;
use gst::prelude::*;
use gstreamer as gst;

use crate::{Mode, Neutral, Settings};

/// What the user has chosen.
#[derive(Clone)]
pub struct Properties {
    /// Read when the element starts.
    pub settings: Settings,
    pub wishes: Wishes,
}

/// The properties that are read at every frame.
#[derive(Clone, Copy)]
pub struct Wishes {
    pub overlay: bool,
    pub post_frames: bool,
}

impl Default for Properties {
    fn default() -> Self {
        Self {
            settings: Settings {
                mode: Mode::Causal,
                ..Settings::default()
            },
            wishes: Wishes {
                overlay: false,
                post_frames: true,
            },
        }
    }
}

impl Properties {
    pub fn specifications() -> Vec<glib::ParamSpec> {
        let Self { settings, wishes } = Self::default();
        vec![
            glib::ParamSpecBoolean::builder("overlay")
                .nick("Overlay")
                .blurb("Draw landmarks, each person's number and AU bars onto the video")
                .default_value(wishes.overlay)
                .mutable_playing()
                .build(),
            glib::ParamSpecBoolean::builder("post-frames")
                .nick("Post frames")
                .blurb("Post a facstream-frame message for each face of each frame; facstream-onset and facstream-offset are always posted")
                .default_value(wishes.post_frames)
                .mutable_playing()
                .build(),
            glib::ParamSpecString::builder("model")
                .nick("Model")
                .blurb("A model file to use in place of the built-in one")
                .mutable_ready()
                .build(),
            glib::ParamSpecUInt::builder("min-face")
                .nick("Narrowest face")
                .blurb("The narrowest face to look for, in pixels; smaller values are slower")
                .minimum(Settings::LEAST_MIN_FACE.into())
                .maximum(u16::MAX.into())
                .default_value(settings.min_face.into())
                .mutable_ready()
                .build(),
            glib::ParamSpecUInt::builder("max-faces")
                .nick("Most faces")
                .blurb("Follow at most this many faces at once (0 = all)")
                .maximum(Settings::MOST_FACES as u32)
                .mutable_ready()
                .build(),
            glib::ParamSpecBoolean::builder("largest")
                .nick("Largest face")
                .blurb("Follow only the largest face, whatever max-faces says")
                .default_value(settings.largest)
                .mutable_ready()
                .build(),
            glib::ParamSpecBoolean::builder("auto-neutral")
                .nick("Estimate the neutral face")
                .blurb("Estimate each person's neutral face, and take it off their scores")
                .default_value(settings.neutral == Neutral::Auto)
                .mutable_ready()
                .build(),
        ]
    }

    pub fn set(&mut self, name: &str, value: &glib::Value) {
        const CHECKED: &str = "GLib has checked the type";
        let Self { settings, wishes } = self;
        let flag = || value.get::<bool>().expect(CHECKED);
        let number = || value.get::<u32>().expect(CHECKED);
        match name {
            "overlay" => wishes.overlay = flag(),
            "post-frames" => wishes.post_frames = flag(),
            "model" => settings.model = value.get::<Option<&str>>().expect(CHECKED).map(Into::into),
            "min-face" => settings.min_face = number() as u16,
            "max-faces" => settings.max_faces = Some(number() as usize).filter(|&most| most > 0),
            "largest" => settings.largest = flag(),
            "auto-neutral" => settings.neutral = if flag() { Neutral::Auto } else { Neutral::Off },
            _ => unreachable!("GLib has checked the name"),
        }
    }

    pub fn get(&self, name: &str) -> glib::Value {
        let Self { settings, wishes } = self;
        match name {
            "overlay" => wishes.overlay.into(),
            "post-frames" => wishes.post_frames.into(),
            "model" => (settings.model.as_ref())
                .and_then(|path| path.to_str())
                .to_value(),
            "min-face" => u32::from(settings.min_face).into(),
            "max-faces" => (settings.max_faces.unwrap_or(0) as u32).into(),
            "largest" => settings.largest.into(),
            "auto-neutral" => (settings.neutral == Neutral::Auto).into(),
            _ => unreachable!("GLib has checked the name"),
        }
    }
}
