//! A BORIS project with one observation. BORIS imports no table of events, only whole projects.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::timeline::Timeline;

pub fn write(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let (settings, date) = (
        &timeline.run.settings,
        timeline.date().strftime("%Y-%m-%dT%H:%M:%S").to_string(),
    );
    let subjects = (timeline
        .tracks()
        .into_iter()
        .map(|track| track.face)
        .dedup())
    .map(|face| json!({"key": "", "name": settings.name_of(face), "description": ""}));
    let behaviours = timeline.topics().into_iter().map(|topic| {
        json!({
            "type": "State event", "code": timeline.label(topic), "key": "", "description": timeline.description(topic),
            "color": "", "category": "", "modifiers": {}, "excluded": "", "coding map": "",
        })
    });
    // A state is two rows, which BORIS pairs in order; the stable sort keeps an end before the next start.
    let rows = (timeline.entries.iter())
        .flat_map(|entry| timeline.player_span(entry).map(|millis| (millis, entry)))
        .sorted_by_key(|&(millis, _)| millis)
        .map(|(millis, entry)| {
            json!([
                millis as f64 / 1000.0,
                settings.name_of(entry.face),
                timeline.label(entry.label),
                "",
                format!("peak {:.2}", entry.peak)
            ])
        });
    let mut observation = json!({
        "type": "LIVE", "date": date, "description": "", "time offset": 0.0, "independent_variables": {},
        "close_behaviors_between_videos": false, "file": {}, "events": rows.collect_vec(),
    });
    if let Some(video) = timeline
        .video()
        .map(|video| video.to_string_lossy().into_owned())
    {
        let properties = &timeline.run.input.properties;
        let length = properties
            .duration
            .unwrap_or(0.0)
            .max(timeline.player_millis(timeline.end) as f64 / 1000.0);
        observation["type"] = json!("MEDIA");
        observation["file"] = json!({"1": [video]});
        observation["media_info"] = json!({
            "length": {&video: length}, "fps": {&video: properties.assumed_fps.or(properties.fps).unwrap_or(0.0)},
            "hasVideo": {&video: true}, "hasAudio": {&video: properties.has_sound}, "offset": {"1": 0.0},
        });
    }
    let project = json!({
        "project_format_version": "7.0", "project_name": timeline.title(), "project_date": date,
        "project_description": "Facial action units from facstream", "time_format": "hh:mm:ss",
        "subjects_conf": numbered(subjects), "behaviors_conf": numbered(behaviours),
        "observations": {timeline.title(): observation},
        "behavioral_categories": [], "behaviors_coding_map": [], "independent_variables": {}, "coding_map": {}, "converters": {},
    });
    // BORIS opens the file in the platform's encoding, so it must be plain ASCII.
    for unit in project.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => out.write_all(&[byte])?,
            _ => write!(out, "\\u{unit:04x}")?,
        }
    }
    writeln!(out)
}

fn numbered(values: impl Iterator<Item = Value>) -> Map<String, Value> {
    values
        .enumerate()
        .map(|(number, value)| (number.to_string(), value))
        .collect()
}
