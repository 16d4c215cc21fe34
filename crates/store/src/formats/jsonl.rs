//! JSON lines: `frames.jsonl` has a line per frame, and `events.jsonl` a line per event.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use facstream_core::jpml::{OutputSpec, Target};
use facstream_core::measure::FaceRecord;
use facstream_core::mode::Mode;
use facstream_core::temporal::{Interpreted, Reading};
use serde_json::json;

use crate::frames::{PLACEMENT, placement, status};
use crate::row::{microseconds, push_decimal, push_scaled};
use crate::run::Run;
use crate::timeline::Timeline;

pub const FRAMES: &str = "frames.jsonl";

/// Writes frames. They hold only numbers and our own words, so they are put together directly,
/// which is several times as fast as a serialiser.
pub struct Frames<'a> {
    out: BufWriter<File>,
    spec: &'a OutputSpec,
    /// The text before each AU's probability.
    au_starts: Vec<String>,
    knows_blinks: bool,
    line: Vec<u8>,
}

impl<'a> Frames<'a> {
    pub fn create(folder: &Path, spec: &'a OutputSpec, mode: Mode) -> io::Result<Self> {
        let start = |(position, (_, au))| {
            format!("{}\"{au}\":{{\"p\":", if position == 0 { "" } else { "," })
        };
        Ok(Self {
            out: BufWriter::with_capacity(1 << 16, File::create(folder.join(FRAMES))?),
            spec,
            au_starts: spec.aus().enumerate().map(start).collect(),
            knows_blinks: mode.marks_blinks(spec),
            line: Vec::new(),
        })
    }

    pub fn add(&mut self, frame: &Interpreted, run: &Run) -> io::Result<()> {
        self.line.clear();
        write!(
            self.line,
            "{{\"type\":\"frame\",\"frame\":{},\"time\":",
            frame.record.index
        )?;
        push_scaled(&mut self.line, shifted(frame.record.time, run), 6);
        self.text(",\"faces\":[");
        for (position, (face, reading)) in
            frame.record.faces.iter().zip(&frame.readings).enumerate()
        {
            self.text(if position == 0 { "{" } else { ",{" });
            self.face(face)?;
            if let Some(reading) = reading {
                self.reading(reading)?;
            }
            self.text("}");
        }
        self.text("]}\n");
        self.out.write_all(&self.line)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn face(&mut self, face: &FaceRecord) -> io::Result<()> {
        let (status, reason) = status(&face.scores);
        write!(
            self.line,
            "\"face\":{},\"status\":\"{status}\"",
            face.number
        )?;
        if let Some(reason) = reason {
            write!(self.line, ",\"reason\":\"{reason}\"")?;
        }
        self.number(",\"confidence\":", face.confidence, 3);
        for (name, value) in PLACEMENT.into_iter().zip(placement(face)) {
            self.text(",\"");
            self.text(name);
            self.number("\":", value, 1);
        }
        Ok(())
    }

    fn reading(&mut self, reading: &Reading) -> io::Result<()> {
        self.text(",\"aus\":{");
        for (position, au) in reading.aus.iter().enumerate() {
            self.line.extend(self.au_starts[position].as_bytes());
            self.number("", au.probability, 4);
            self.number(",\"r\":", au.intensity, 3);
            self.text(if au.present { ",\"c\":1}" } else { ",\"c\":0}" });
        }
        self.text("}");
        if self.knows_blinks {
            write!(self.line, ",\"blink\":{}", reading.blink)?;
        }
        for ((_, au), &difference) in self.spec.asymmetries().zip(&reading.asymmetries) {
            write!(self.line, ",\"{}\":", Target::Asymmetry(au))?;
            self.number("", difference, 2);
        }
        if let Some((expression, probabilities)) = reading.expression {
            write!(self.line, ",\"expression\":\"{expression}\"")?;
            self.number(",\"p_expression\":", probabilities[expression as usize], 4);
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        self.line.extend_from_slice(text.as_bytes());
    }

    fn number(&mut self, before: &str, value: f32, places: u32) {
        self.text(before);
        push_decimal(&mut self.line, value.into(), places);
    }
}

pub fn write_events(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    for entry in timeline.entries {
        let [onset, apex, offset] =
            [entry.onset, entry.apex, entry.offset].map(|time| shifted(time, timeline.run));
        let seconds = |microseconds: i64| microseconds as f64 / 1e6;
        let event = json!({
            "type": "event", "face": entry.face, "name": timeline.run.settings.name_of(entry.face),
            "kind": entry.topic.kind(), "label": timeline.label(entry.topic),
            "onset": seconds(onset), "apex": seconds(apex), "offset": seconds(offset), "duration": seconds(offset - onset),
            "peak": (f64::from(entry.peak) * 1000.0).round() / 1000.0, "truncated": entry.truncated,
        });
        serde_json::to_writer(&mut *out, &event)?;
        writeln!(out)?;
    }
    Ok(())
}

fn shifted(time: Duration, run: &Run) -> i64 {
    microseconds(time).saturating_add(run.settings.offset_microseconds())
}
