//! `report.html`: one page with the timelines, the summary and the video, which works offline.
//!
//! All of the run goes into the page as one JSON value, and the script puts users' words on the
//! page only as text.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use facstream_core::temporal::Interpreted;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::summary::Tally;
use crate::timeline::{EventTrack, Timeline};

/// Steps of a stored trace per step of intensity, so that 5 fits in a byte.
const STEPS: f32 = 50.0;

/// Each person's intensities, a byte per AU and usable frame.
#[derive(Default)]
pub struct Traces {
    people: BTreeMap<u32, Person>,
    start: Option<Duration>,
}

struct Person {
    /// When each frame starts and ends.
    times: Vec<[Duration; 2]>,
    aus: Vec<Vec<u8>>,
}

impl Traces {
    pub fn add(&mut self, frame: &Interpreted) {
        self.start.get_or_insert(frame.record.time);
        for (face, reading) in frame.record.faces.iter().zip(&frame.readings) {
            let Some(reading) = reading else { continue };
            let person = self.people.entry(face.number).or_insert_with(|| Person {
                times: Vec::new(),
                aus: vec![Vec::new(); reading.aus.len()],
            });
            person.times.push([frame.record.time, frame.ends_at]);
            for (trace, au) in person.aus.iter_mut().zip(&reading.aus) {
                trace.push((au.intensity * STEPS) as u8);
            }
        }
    }
}

pub fn write(
    out: &mut dyn Write,
    timeline: &Timeline,
    tally: &Tally,
    traces: &Traces,
) -> io::Result<()> {
    let (run, tracks, start) = (
        timeline.run,
        timeline.tracks(),
        traces.start.unwrap_or_default(),
    );
    // The page counts milliseconds from the first analysed frame, so a long live run cannot overflow.
    let millis =
        |time: Duration| (time.saturating_sub(start).as_secs_f64() * 1000.0).round() as u32;
    let person = |tracks: &[EventTrack]| {
        let face = tracks[0].face;
        let person = face.and_then(|face| traces.people.get(&face));
        let lane = |track: &EventTrack| {
            let position = timeline.position(track.topic);
            let events = track.entries.iter().map(|entry| {
                json!([
                    millis(entry.onset),
                    millis(entry.offset),
                    (entry.peak * 100.0).round() as i32
                ])
            });
            json!({
                "label": timeline.label(track.topic), "kind": track.topic.kind(), "description": timeline.description(track.topic),
                "trace": person.zip(position).map(|(person, position)| STANDARD.encode(&person.aus[position])),
                "events": events.collect_vec(), "figures": tally.figures(timeline, track, None),
            })
        };
        let times = person
            .map_or(&[][..], |person| &person.times)
            .as_flattened();
        json!({
            "face": face, "name": run.settings.given_name(face), "lanes": tracks.iter().map(lane).collect_vec(),
            "times": STANDARD.encode(times.iter().flat_map(|&time| millis(time).to_le_bytes()).collect_vec()),
        })
    };
    let data: Value = json!({
        "title": timeline.title(), "version": run.version, "frames": run.frames.total, "usableShare": run.usable_share,
        "length": millis(timeline.end), "steps": STEPS, "spans": run.spans, "video": timeline.video_links(),
        "clockStart": start.as_secs_f64() + run.settings.time_offset,
        "playerStart": start.as_secs_f64() + run.input.properties.first_frame_time,
        "people": tracks.chunk_by(|one, next| one.face == next.face).map(person).collect_vec(),
    });
    write!(
        out,
        include_str!("page.html"),
        style = include_str!("page.css"),
        // With no "<" left, no name can end the element.
        data = data.to_string().replace('<', "\\u003c"),
        lanes = include_str!("lanes.js"),
        script = include_str!("page.js"),
    )
}
