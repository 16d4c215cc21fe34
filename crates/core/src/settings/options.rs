//! The options that decide results: their names, help and values, and the interfaces that take them.
//!
//! The command line and the element's properties are built from [`OPTIONS`].

use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::values::{self, seconds};
use super::{Mode, Settings};
use crate::rules::{self, Rule};

/// A way to use facstream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interface {
    /// `analyze`, on videos.
    Video,
    /// `analyze`, on photos.
    Photo,
    Events,
    Live,
    Library,
    Element,
}

/// What one value of an option does to the settings.
pub type Edit = Arc<dyn Fn(&mut Settings) + Send + Sync>;

/// One option.
pub struct OptionSpec {
    /// As on the command line and in a settings file.
    pub name: &'static str,
    /// What its value is called. A switch has none.
    pub value: Option<&'static str>,
    pub is_repeatable: bool,
    pub help: &'static str,
    pub scope: Scope,
    read: fn(&str) -> Result<Edit>,
}

/// The interfaces that take an option, and why the others do not.
pub struct Scope {
    pub heading: &'static str,
    pub interfaces: &'static [Interface],
    pub needs: &'static str,
}

use Interface::{Element, Events, Library, Live, Photo, Video};

const FACES: Scope = Scope {
    heading: "Faces",
    interfaces: &[Video, Photo, Live, Library, Element],
    needs: "the pictures, and a run keeps only scores",
};
const READING: Scope = Scope {
    heading: "Video",
    interfaces: &[Video],
    needs: "a video file that is analysed from its start",
};
const ANYWHERE: Scope = Scope {
    heading: "Events",
    interfaces: &[Video, Photo, Events, Live, Library, Element],
    needs: "",
};
const RULES: Scope = Scope {
    interfaces: &[Video, Events, Live, Library, Element],
    needs: "the events of a video",
    ..ANYWHERE
};
const RUNS: Scope = Scope {
    interfaces: &[Video, Events],
    needs: "the tables of a whole recording",
    ..ANYWHERE
};

const fn option(
    name: &'static str,
    value: &'static str,
    scope: Scope,
    help: &'static str,
    read: fn(&str) -> Result<Edit>,
) -> OptionSpec {
    let value = if value.is_empty() { None } else { Some(value) };
    OptionSpec {
        name,
        value,
        is_repeatable: false,
        help,
        scope,
        read,
    }
}

const fn repeatable(option: OptionSpec) -> OptionSpec {
    OptionSpec {
        is_repeatable: true,
        ..option
    }
}

fn edit<T: Clone + Send + Sync + 'static>(value: T, apply: fn(&mut Settings, T)) -> Result<Edit> {
    Ok(Arc::new(move |settings| apply(settings, value.clone())))
}

/// In the order in which they are applied.
#[rustfmt::skip]
pub static OPTIONS: &[OptionSpec] = &[
    option("fps", "RATE", READING,
        "The frame rate of streams that have no times, such as raw H.264; it also makes numbered pictures a video",
        |text| edit(values::frame_rate(text)?, |it, rate| it.fps = Some(rate))),
    option("from", "TIME", READING,
        "Start at this time, such as 90 or 1:30; frames keep the numbers and times of a full run",
        |text| edit(seconds(text)?, |it, time| it.from = Some(time))),
    option("to", "TIME", READING,
        "Stop before this time",
        |text| edit(seconds(text)?, |it, time| it.to = Some(time))),
    option("causal", "", Scope { interfaces: &[Video, Live, Library], ..READING },
        "Neither look ahead nor track backwards, which gives the results of the GStreamer element",
        |_| edit(Mode::Causal, |it, mode| it.mode = mode)),
    option("model", "FILE", FACES,
        "A model file to use in place of the built-in one",
        |text| edit(text.into(), |it, path| it.model = Some(path))),
    option("min-face", "PIXELS", FACES,
        "The narrowest face to look for, in pixels; smaller values are slower [default: 64]",
        |text| edit(text.parse()?, |it, pixels| it.min_face = pixels)),
    option("largest", "", FACES,
        "Follow only the largest face",
        |_| edit(true, |it, largest| it.largest = largest)),
    option("max-faces", "N", FACES,
        "Follow at most this many faces at once",
        |text| edit(text.parse()?, |it, most| it.max_faces = Some(most))),
    option("region", "X,Y,WIDTH,HEIGHT", FACES,
        "Follow only faces whose centre is in this box, in pixels of the upright picture",
        |text| edit(values::region(text)?, |it, region| it.region = Some(region))),
    option("neutral", "SOURCE", ANYWHERE,
        "Each person's neutral face: auto (the default), off, a span of time such as 0-2.5, a photo or clip, or another run's folder",
        |text| edit(values::neutral(text)?, |it, source| (it.neutral, it.baseline) = source)),
    repeatable(option("threshold", "[AU=]P", ANYWHERE,
        "The probability from which an AU is present: 0.7 for all, or AU12=0.7 for one; repeatable",
        |text| edit(text.split(',').map(values::threshold).try_collect()?, Settings::set_thresholds))),
    option("min-duration", "TIME", Scope { interfaces: &[Video, Events, Library], needs: "to look ahead in a video", ..ANYWHERE },
        "Drop shorter events, except blinks",
        |text| edit(rules::duration(text)?, |it, least| it.min_duration = least)),
    option("time-offset", "TIME", RUNS,
        "Add this to the times in tables, to put them on another recording's clock",
        |text| edit(values::signed_seconds(text)?, |it, offset| it.time_offset = offset)),
    repeatable(option("merge", "N,N", RUNS,
        "Face numbers that are one person, who keeps the first, such as 0,2,5; repeatable",
        |text| edit(values::same_person(text)?, Settings::merge))),
    repeatable(option("name", "N=NAME", ANYWHERE,
        "Name a person, such as 0=mother; repeatable",
        |text| edit(values::name(text)?, |it, (number, name)| _ = it.names.insert(it.person(number), name)))),
    repeatable(option("rules", "FILE", RULES,
        "A text file with a rule on each line",
        |text| edit(values::rule_file(text)?, |it, rules| it.rules.extend(rules)))),
    repeatable(option("rule", "RULE", RULES,
        "An event of your own, such as 'duchenne = AU6 & AU12 for 0.5s'; repeatable",
        |text| edit(text.parse::<Rule>()?, |it, rule| it.rules.push(rule)))),
];

impl OptionSpec {
    /// Reads one value, and fails if it is out of range. A switch ignores the text.
    pub fn parse(&self, text: &str) -> Result<Edit> {
        let (edit, mut alone) = ((self.read)(text)?, Settings::default());
        edit(&mut alone);
        alone.check().map(|()| edit)
    }

    pub fn applies_to(&self, interface: Interface) -> bool {
        self.scope.interfaces.contains(&interface)
    }
}

impl Settings {
    /// These settings after some edits. A new rule replaces an earlier one of its name.
    #[doc(hidden)]
    pub fn edited<'a>(mut self, edits: impl IntoIterator<Item = &'a Edit>) -> Result<Self> {
        let mut rules = std::mem::take(&mut self.rules);
        edits.into_iter().for_each(|edit| edit(&mut self));
        if let Some(name) = self.rules.iter().map(|rule| &rule.name).duplicates().next() {
            bail!("two rules are named {name}");
        }
        for rule in self.rules {
            match rules.iter_mut().find(|known| known.name == rule.name) {
                Some(known) => *known = rule,
                None => rules.push(rule),
            }
        }
        self.rules = rules;
        self.check().map(|()| self)
    }

    fn set_thresholds(&mut self, thresholds: Vec<(Option<crate::Au>, f32)>) {
        for (au, probability) in thresholds {
            match au {
                Some(au) => _ = self.thresholds.insert(au, probability),
                None => self.threshold = Some(probability),
            }
        }
    }

    /// The number that a face's person has after merging.
    fn person(&self, number: u32) -> u32 {
        *self.merged.get(&number).unwrap_or(&number)
    }

    fn merge(&mut self, numbers: Vec<u32>) {
        let joined = numbers
            .iter()
            .map(|&number| self.person(number))
            .collect_vec();
        let kept = joined[0];
        self.merged
            .values_mut()
            .filter(|number| joined.contains(number))
            .for_each(|number| *number = kept);
        self.merged.extend(
            joined
                .into_iter()
                .filter(|&number| number != kept)
                .map(|number| (number, kept)),
        );
    }
}
