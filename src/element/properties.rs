//! The element's properties.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use facstream_core::settings::options::{Interface, OPTIONS, OptionSpec};
use gst::glib;
use gst::prelude::*;
use gstreamer as gst;

use crate::{Mode, Neutral, Settings};

/// What the user has chosen.
pub struct Properties {
    /// Read when the element starts.
    settings: Settings,
    /// By property, the values of options that are given as text. They are read then too.
    texts: BTreeMap<String, String>,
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
            texts: BTreeMap::new(),
            wishes: Wishes {
                overlay: false,
                post_frames: true,
            },
        }
    }
}

/// The options whose properties take the command line's text, with the properties' names.
fn text_options() -> impl Iterator<Item = (&'static str, &'static OptionSpec)> {
    let options = OPTIONS
        .iter()
        .filter(|option| option.applies_to(Interface::Element));
    options.filter_map(|option| match option.name {
        "model" | "min-face" | "max-faces" | "largest" => None,
        // Every element has a name of its own.
        "name" => Some(("names", option)),
        name => Some((name, option)),
    })
}

impl Properties {
    pub fn specifications() -> Vec<glib::ParamSpec> {
        let Self {
            settings, wishes, ..
        } = Self::default();
        let mut typed = vec![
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
                .build(), ];
        let as_text = text_options().map(|(name, option)| {
            let help = option.help.replace("repeatable", "put ; between several");
            glib::ParamSpecString::builder(name)
                .blurb(&help)
                .mutable_ready()
                .build()
        });
        typed.extend(as_text);
        typed
    }

    /// The settings that the properties stand for. Fails, naming the property, if a text is not valid.
    pub fn settings(&self) -> Result<Settings> {
        let mut edits = Vec::new();
        for (name, option) in text_options() {
            let values = self
                .texts
                .get(name)
                .into_iter()
                .flat_map(|text| text.split(|mark| mark == ';' && option.is_repeatable));
            for value in values.map(str::trim).filter(|value| !value.is_empty()) {
                edits.push(
                    option
                        .parse(value)
                        .with_context(|| format!("{name}={value}"))?,
                );
            }
        }
        self.settings.clone().edited(&edits)
    }

    pub fn set(&mut self, name: &str, value: &glib::Value) {
        const CHECKED: &str = "GLib has checked the type";
        let (settings, wishes) = (&mut self.settings, &mut self.wishes);
        let flag = || value.get::<bool>().expect(CHECKED);
        let number = || value.get::<u32>().expect(CHECKED);
        let text = || value.get::<Option<&str>>().expect(CHECKED);
        match name {
            "overlay" => wishes.overlay = flag(),
            "post-frames" => wishes.post_frames = flag(),
            "model" => settings.model = text().map(Into::into),
            "min-face" => settings.min_face = number() as u16,
            "max-faces" => settings.max_faces = Some(number() as usize).filter(|&most| most > 0),
            "largest" => settings.largest = flag(),
            "auto-neutral" => settings.neutral = if flag() { Neutral::Auto } else { Neutral::Off },
            _ => _ = self.texts.insert(name.into(), text().unwrap_or("").into()),
        }
    }

    pub fn get(&self, name: &str) -> glib::Value {
        let Self {
            settings,
            wishes,
            texts,
        } = self;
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
            _ => texts.get(name).filter(|text| !text.is_empty()).to_value(),
        }
    }
}
