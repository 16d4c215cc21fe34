//! Turns rules into alerts, also while a source sends nothing.

use std::time::Duration;

use facstream_core::jpml::OutputSpec;
use facstream_core::measure::FrameRecord;
use facstream_core::rules::{Rule, Watcher};
use facstream_core::temporal::{Change, Reading};

use super::message::{Body, Moment};

/// An outage is passed to the rules as frames with no face, this far apart.
const EMPTY_STEP: Duration = Duration::from_millis(100);

pub struct Alerts<'a> {
    source: &'a str,
    watcher: Watcher,
    changes: Vec<Change>,
    /// The time of the last frame that the rules saw.
    reached: Duration,
}

impl<'a> Alerts<'a> {
    /// The rules must have been checked against the meaning.
    pub fn new(source: &'a str, rules: &[Rule], spec: &OutputSpec) -> Self {
        Self {
            source,
            watcher: Watcher::new(rules, spec).expect("the rules were checked"),
            changes: Vec::new(),
            reached: Duration::ZERO,
        }
    }

    pub fn see(&mut self, record: &FrameRecord, readings: &[Option<Reading>]) {
        self.reached = record.time;
        self.watcher.push(record, readings, &mut self.changes);
    }

    /// A dead camera shows no face, and someone who asked to hear of that must hear of this too.
    pub fn see_nothing_until(&mut self, time: Duration) {
        while self.reached + EMPTY_STEP < time {
            self.see(
                &FrameRecord {
                    index: 0,
                    time: self.reached + EMPTY_STEP,
                    faces: Vec::new(),
                },
                &[],
            );
        }
    }

    /// Ends every alert.
    pub fn interrupt(&mut self) {
        self.watcher.interrupt(&mut self.changes);
    }

    /// The alerts that were raised or have ended since the last call. `now` is any recent moment.
    pub fn take(&mut self, now: Moment) -> Vec<(Moment, Body)> {
        let alert = |change: Change| {
            let active = matches!(change, Change::Began(_));
            let (Change::Began(occurrence) | Change::Ended(occurrence)) = change;
            let name = occurrence.label.name(self.watcher.rules());
            let who = occurrence
                .face
                .map_or(String::new(), |face| format!(" (face {face})"));
            let state = if active { "raised" } else { "ended" };
            let lasted = occurrence
                .offset
                .saturating_sub(occurrence.onset)
                .as_secs_f64();
            let text = format!(
                "{}: alert {name}{who} {state} after {lasted:.1} s",
                self.source
            );
            (
                now.at(occurrence.offset),
                Body::Alert {
                    name,
                    active,
                    face: occurrence.face,
                    since: occurrence.onset,
                    text,
                },
            )
        };
        self.changes.drain(..).map(alert).collect()
    }
}
