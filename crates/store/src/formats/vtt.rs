//! WebVTT: a cue for each event, in the voice of its person.

use std::io::{self, Write};

use quick_xml::escape::partial_escape;

use crate::timeline::Timeline;

pub fn write(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    writeln!(out, "WEBVTT")?;
    for entry in timeline.entries {
        let [onset, offset] = timeline.player_span(entry).map(clock_time);
        let [person, label] = [
            timeline.run.settings.name_of(entry.face),
            timeline.label(entry.label),
        ]
        .map(partial_escape);
        writeln!(out, "\n{onset} --> {offset}\n<v {person}>{label}")?;
    }
    Ok(())
}

fn clock_time(millis: u64) -> String {
    let seconds = millis / 1000;
    format!(
        "{:02}:{:02}:{:02}.{:03}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        millis % 1000
    )
}
