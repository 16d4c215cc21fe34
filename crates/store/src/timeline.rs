//! A run's events, in the form that every export starts from.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use facstream_core::facs::{Au, Expression};
use facstream_core::jpml::OutputSpec;
use facstream_core::temporal::{AnyEvent, Topic};
use itertools::Itertools;
use jiff::Timestamp;
use url::Url;

use crate::run::Run;

/// One person's events of one topic. They are in order and do not overlap.
pub struct EventTrack<'a> {
    pub face: Option<u32>,
    pub topic: Topic,
    pub entries: Vec<&'a AnyEvent>,
}

/// A run whose frames have all been interpreted.
pub struct Timeline<'a> {
    pub run: &'a Run,
    pub spec: &'a OutputSpec,
    /// The run's folder, which links to the video start from.
    pub home: &'a Path,
    /// Sorted by onset.
    pub entries: &'a [AnyEvent],
    /// Where the last frame ends.
    pub end: Duration,
}

impl Timeline<'_> {
    pub fn label(&self, topic: Topic) -> String {
        topic.name(&self.run.settings.rules)
    }

    /// The topic in words, such as `lip corner puller`.
    pub fn description(&self, topic: Topic) -> String {
        match topic {
            Topic::Au(au) => au.name().unwrap_or("action unit").to_owned(),
            Topic::Expression(_) => "expression".to_owned(),
            Topic::Rule(index) => self.run.settings.rules[index].to_string(),
        }
    }

    /// Where a reading has the topic's intensity, if it is an AU with a score of its own.
    pub fn position(&self, topic: Topic) -> Option<usize> {
        self.spec.aus().position(|(_, au)| Topic::Au(au) == topic)
    }

    /// Every topic that the run could have an event of.
    pub fn topics(&self) -> Vec<Topic> {
        let aus = || self.spec.aus().map(|(_, au)| au);
        let blink = aus().contains(&Au::EYES_CLOSED).then_some(Au::BLINK);
        let expressions = (Expression::ALL.into_iter()).filter(|&expression| {
            expression != Expression::Neutral && !self.spec.networks.is_empty()
        });
        (aus().chain(blink).unique().map(Topic::Au))
            .chain(expressions.map(Topic::Expression))
            .chain((0..self.run.settings.rules.len()).map(Topic::Rule))
            .collect()
    }

    /// A track for each person and topic, with or without events.
    pub fn tracks(&self) -> Vec<EventTrack<'_>> {
        let mut tracks: BTreeMap<_, Vec<&AnyEvent>> = BTreeMap::new();
        for topic in self.topics() {
            if matches!(topic, Topic::Rule(index) if !self.run.settings.rules[index].is_about_faces())
            {
                tracks.insert((None, topic), Vec::new());
            } else {
                tracks.extend(
                    self.run
                        .faces
                        .iter()
                        .map(|&face| ((Some(face), topic), Vec::new())),
                );
            }
        }
        for entry in self.entries {
            tracks
                .entry((entry.face, entry.label))
                .or_default()
                .push(entry);
        }
        tracks
            .into_iter()
            .map(|((face, topic), entries)| EventTrack {
                face,
                topic,
                entries,
            })
            .collect()
    }

    /// Such as `AU12@face0`.
    pub fn track_name(&self, track: &EventTrack) -> String {
        format!(
            "{}@{}",
            self.label(track.topic),
            self.run.settings.name_of(track.face)
        )
    }

    /// What the run is called: the name of its folder.
    pub fn title(&self) -> String {
        self.home
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// The millisecond at which a player shows this time of the run.
    pub fn player_millis(&self, time: Duration) -> u64 {
        ((time.as_secs_f64() + self.run.input.properties.first_frame_time) * 1000.0).round() as u64
    }

    /// An entry's onset and offset in a player. Rounding never leaves it without a length.
    pub fn player_span(&self, entry: &AnyEvent) -> [u64; 2] {
        let onset = self.player_millis(entry.onset);
        [onset, self.player_millis(entry.offset).max(onset + 1)]
    }

    /// The video, if a player can open it.
    pub fn video(&self) -> Option<std::path::PathBuf> {
        self.run
            .input
            .file()
            .filter(|path| !facstream_core::image::is_still(path))
    }

    /// The video's URL relative to the run's folder, which holds when both are moved together, and
    /// its absolute one.
    pub fn video_links(&self) -> Option<[String; 2]> {
        let video = Url::from_file_path(self.video()?).ok()?;
        let relative = Url::from_directory_path(self.home)
            .ok()?
            .make_relative(&video)?;
        let start = if relative.starts_with("../") {
            ""
        } else {
            "./"
        };
        Some([format!("{start}{relative}"), video.into()])
    }

    /// The date for formats that demand one. A recording's is fixed, so that exports are repeatable.
    pub fn date(&self) -> Timestamp {
        self.run
            .live
            .as_ref()
            .map_or(Timestamp::UNIX_EPOCH, |live| live.wall_time_of_zero)
    }
}
