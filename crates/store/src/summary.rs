//! A run's `summary.csv` and `summary_by_span.csv`: a row per person and kind of event.
//!
//! Running totals are noted at each span's edges, so the work does not grow with frames times spans.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use facstream_core::temporal::Interpreted;
use itertools::Itertools;
use serde::Serialize;

use crate::row::Table;
use crate::run::{Run, Span};
use crate::timeline::{EventTrack, Timeline};

/// The files' names, in a run's folder and in a study's.
pub const FILE: &str = "summary.csv";
pub const FILE_BY_SPAN: &str = "summary_by_span.csv";

const SPAN_COLUMNS: [&str; 3] = ["span", "start", "end"];
const COLUMNS: [&str; 10] = [
    "face",
    "name",
    "kind",
    "label",
    "usable_time",
    "events",
    "rate_per_minute",
    "mean_duration",
    "time_share",
    "mean_intensity",
];

/// By face, its usable seconds and then each AU's intensity summed over them. `None` is the picture.
type Totals = BTreeMap<Option<u32>, Vec<f64>>;

/// Adds up frames for the summary.
pub struct Tally {
    totals: Totals,
    /// The spans' edges in the run's own time, in order, and the totals at those that have passed.
    edges: Vec<f64>,
    at_edges: Vec<Totals>,
}

/// The statistics of one track. A mean is missing where there is nothing to average.
#[derive(Serialize)]
pub struct Figures {
    pub usable_time: f64,
    pub events: usize,
    pub rate_per_minute: Option<f64>,
    pub mean_duration: Option<f64>,
    pub time_share: Option<f64>,
    pub mean_intensity: Option<f64>,
}

/// The names of the columns.
pub fn columns(by_span: bool) -> Vec<&'static str> {
    [if by_span { &SPAN_COLUMNS[..] } else { &[] }, &COLUMNS].concat()
}

/// A span's edges in the run's own time, on the microseconds that the tables show.
fn edges_of(span: &Span, run: &Run) -> [f64; 2] {
    [span.start, span.end].map(|edge| ((edge - run.settings.time_offset) * 1e6).round() / 1e6)
}

fn seconds(time: Duration) -> f64 {
    crate::row::microseconds(time) as f64 / 1e6
}

impl Tally {
    pub fn new(run: &Run) -> Self {
        let edges = run.spans.iter().flat_map(|span| edges_of(span, run));
        Self {
            totals: Totals::new(),
            edges: edges.sorted_by(f64::total_cmp).dedup().collect(),
            at_edges: Vec::new(),
        }
    }

    /// Takes the next frame.
    pub fn add(&mut self, frame: &Interpreted) {
        let (mut from, to) = (seconds(frame.record.time), seconds(frame.ends_at));
        while let Some(&edge) = self
            .edges
            .get(self.at_edges.len())
            .filter(|&&edge| edge < to)
        {
            self.add_part(frame, (edge - from).max(0.0));
            from = from.max(edge);
            self.at_edges.push(self.totals.clone());
        }
        self.add_part(frame, to - from);
    }

    /// The figures of a track within `span`, or over the whole run. An event counts where it starts.
    pub fn figures(&self, timeline: &Timeline, track: &EventTrack, span: Option<&Span>) -> Figures {
        let [from, to] = span.map_or([f64::NEG_INFINITY, f64::INFINITY], |span| {
            edges_of(span, timeline.run)
        });
        let total = |index: usize| {
            let at = |edge: f64| {
                let passed = self
                    .at_edges
                    .get(self.edges.partition_point(|&earlier| earlier < edge));
                passed
                    .unwrap_or(&self.totals)
                    .get(&track.face)
                    .map_or(0.0, |totals| totals[index])
            };
            at(to) - span.map_or(0.0, |_| at(from))
        };
        let usable_time = total(0);
        let per_second = |value: f64| (usable_time > 0.0).then(|| value / usable_time);
        let first = track
            .entries
            .partition_point(|entry| seconds(entry.offset) <= from);
        let touching = (track.entries[first..].iter())
            .map(|entry| (seconds(entry.onset), seconds(entry.offset)))
            .take_while(|&(onset, _)| onset < to);
        let (mut events, mut durations, mut inside) = (0, 0.0, 0.0);
        for (onset, offset) in touching {
            inside += offset.min(to) - onset.max(from);
            if onset >= from {
                events += 1;
                durations += offset - onset;
            }
        }
        let position = timeline.position(track.topic);
        Figures {
            usable_time,
            events,
            rate_per_minute: per_second(60.0 * events as f64),
            mean_duration: (events > 0).then(|| durations / events as f64),
            time_share: per_second(inside),
            mean_intensity: position.and_then(|position| per_second(total(1 + position))),
        }
    }

    /// Writes one of the two tables. A run with no face still has a row, so that it is not overlooked.
    pub fn write(&self, out: &mut dyn Write, timeline: &Timeline, by_span: bool) -> io::Result<()> {
        let (mut table, columns, tracks) = (Table::new(out), columns(by_span), timeline.tracks());
        table.header(&columns)?;
        let spans = if by_span {
            timeline.run.spans.iter().map(Some).collect()
        } else {
            vec![None]
        };
        for span in spans {
            let start_row = |table: &mut Table<_>| {
                if let Some(span) = span {
                    table.words(&span.name);
                    table.decimal(span.start, 3);
                    table.decimal(span.end, 3);
                }
            };
            if tracks.is_empty() {
                start_row(&mut table);
                ["", "", "", "", "0.000", "0"]
                    .into_iter()
                    .for_each(|cell| table.text(cell));
                table.end_row()?;
            }
            for track in &tracks {
                let figures = self.figures(timeline, track, span);
                start_row(&mut table);
                table.optional(track.face);
                table.words(timeline.run.settings.given_name(track.face));
                table.text(track.topic.kind());
                table.words(&timeline.label(track.topic));
                table.decimal(figures.usable_time, 3);
                table.integer(figures.events as u64);
                for mean in [
                    figures.rate_per_minute,
                    figures.mean_duration,
                    figures.time_share,
                    figures.mean_intensity,
                ] {
                    match mean {
                        Some(mean) => table.decimal(mean, 4),
                        None => table.text(""),
                    }
                }
                table.end_row()?;
            }
        }
        table.flush()
    }

    fn add_part(&mut self, frame: &Interpreted, seconds: f64) {
        self.totals.entry(None).or_insert_with(|| vec![0.0])[0] += seconds;
        for (face, reading) in frame.record.faces.iter().zip(&frame.readings) {
            let Some(reading) = reading else { continue };
            let totals = self
                .totals
                .entry(Some(face.number))
                .or_insert_with(|| vec![0.0; 1 + reading.aus.len()]);
            totals[0] += seconds;
            for (total, au) in totals[1..].iter_mut().zip(&reading.aus) {
                *total += seconds * f64::from(au.intensity);
            }
        }
    }
}
