//! Praat's TextGrid in its long text form. Each tier is filled from start to end.

use std::io::{self, Write};

use crate::timeline::Timeline;

pub fn write(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let ends = timeline
        .entries
        .iter()
        .map(|entry| timeline.player_span(entry)[1]);
    let end = ends.fold(timeline.player_millis(timeline.end).max(1), u64::max);
    let mut tiers = Vec::new();
    for track in timeline.tracks() {
        let (label, mut intervals, mut reached) = (timeline.label(track.topic), Vec::new(), 0);
        for [onset, offset] in track
            .entries
            .iter()
            .map(|entry| timeline.player_span(entry))
        {
            intervals.extend([
                (reached, onset, String::new()),
                (onset.max(reached), offset, label.clone()),
            ]);
            reached = offset;
        }
        intervals.push((reached, end, String::new()));
        // After an interval of no length, Praat loses the next one.
        intervals.retain(|(from, to, _)| from < to);
        tiers.push((timeline.track_name(&track), intervals));
    }
    if tiers.is_empty() {
        // Praat cannot work with a grid of no tiers.
        tiers.push(("events".to_owned(), vec![(0, end, String::new())]));
    }

    let seconds = |millis: u64| millis as f64 / 1000.0;
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    writeln!(
        out,
        "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n"
    )?;
    writeln!(
        out,
        "xmin = 0\nxmax = {}\ntiers? <exists>\nsize = {}\nitem []:",
        seconds(end),
        tiers.len()
    )?;
    for (number, (name, intervals)) in (1..).zip(&tiers) {
        writeln!(
            out,
            "    item [{number}]:\n        class = \"IntervalTier\""
        )?;
        writeln!(
            out,
            "        name = {}\n        xmin = 0\n        xmax = {}",
            quoted(name),
            seconds(end)
        )?;
        writeln!(out, "        intervals: size = {}", intervals.len())?;
        for (number, (from, to, text)) in (1..).zip(intervals) {
            writeln!(out, "        intervals [{number}]:")?;
            writeln!(
                out,
                "            xmin = {}\n            xmax = {}",
                seconds(*from),
                seconds(*to)
            )?;
            writeln!(out, "            text = {}", quoted(text))?;
        }
    }
    Ok(())
}
