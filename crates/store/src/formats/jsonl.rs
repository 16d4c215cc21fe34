//! JSON lines: `frames.jsonl` has a line per frame, and `events.jsonl` a line per event.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use facstream_core::measure::FaceRecord;
use facstream_core::schema::{Column, Group, Schema, Value};
use facstream_core::temporal::{Interpreted, Reading};
use serde_json::json;

use crate::folder::Growing;
use crate::row::{microseconds, push_decimal, push_scaled};
use crate::run::Run;
use crate::timeline::Timeline;

pub const FRAMES: &str = "frames.jsonl";

/// Writes frames. They are put together directly, which is several times as fast as a serialiser.
pub struct Frames {
    out: BufWriter<Growing>,
    schema: Schema,
    line: Vec<u8>,
}

impl Frames {
    pub fn new(file: Growing, schema: Schema) -> Self {
        Self {
            out: BufWriter::with_capacity(1 << 16, file),
            schema,
            line: Vec::new(),
        }
    }

    pub fn add(&mut self, frame: &Interpreted, run: &Run) -> io::Result<()> {
        let (line, record) = (&mut self.line, &frame.record);
        line.clear();
        write!(
            line,
            "{{\"type\":\"frame\",\"frame\":{},\"time\":",
            record.index
        )?;
        push_scaled(line, shifted(record.time, run), 6);
        line.extend(b",\"faces\":[");
        for (face, reading) in record.faces.iter().zip(&frame.readings) {
            push_face(line, &self.schema, face, reading.as_ref())?;
        }
        line.extend(b"]}\n");
        self.out.write_all(line)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// The AUs are nested, and of the expressions' probabilities only that of the one shown is given.
fn push_face(
    line: &mut Vec<u8>,
    schema: &Schema,
    face: &FaceRecord,
    reading: Option<&Reading>,
) -> io::Result<()> {
    let shown = reading.and_then(|reading| Some(reading.expression?.0 as usize));
    line.extend(if line.ends_with(b"[") {
        &b"{"[..]
    } else {
        b",{"
    });
    let mut open_au = None;
    for (column, value) in schema.cells(face, reading) {
        let (
            Some(value),
            Column {
                field, position, ..
            },
        ) = (value, column)
        else {
            continue;
        };
        let au = (field.group == Group::Au).then_some(position);
        let last_au = std::mem::replace(&mut open_au, au);
        if last_au != au {
            match last_au {
                None => push_key(line, "aus").push(b'{'),
                Some(_) => line.push(b'}'),
            }
            match au {
                Some(_) => push_key(line, &column.subject).push(b'{'),
                None => line.push(b'}'),
            }
        }
        let key = match field.group {
            Group::Au => column.key,
            Group::Blink => "blink",
            Group::Expressions if shown == Some(*position) => "p_expression",
            Group::Expressions => continue,
            _ => &column.name,
        };
        push_key(line, key);
        match value {
            Value::Number { value, places } => push_decimal(line, value.into(), places),
            Value::Flag(flag) if au.is_some() => line.push(b'0' + u8::from(flag)),
            Value::Flag(flag) => write!(line, "{flag}")?,
            Value::Count(count) => write!(line, "{count}")?,
            Value::Text(text) => serde_json::to_writer(&mut *line, text)?,
        }
    }
    line.extend(if open_au.is_some() { &b"}}}"[..] } else { b"}" });
    Ok(())
}

fn push_key<'a>(line: &'a mut Vec<u8>, key: &str) -> &'a mut Vec<u8> {
    line.extend(if line.ends_with(b"{") {
        &b"\""[..]
    } else {
        b",\""
    });
    line.extend_from_slice(key.as_bytes());
    line.extend_from_slice(b"\":");
    line
}

pub fn write_events(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    for entry in timeline.entries {
        let [onset, apex, offset] =
            [entry.onset, entry.apex, entry.offset].map(|time| shifted(time, timeline.run));
        let seconds = |microseconds: i64| microseconds as f64 / 1e6;
        let event = json!({
            "type": "event", "face": entry.face, "name": timeline.run.settings.name_of(entry.face),
            "kind": entry.label.kind(), "label": timeline.label(entry.label),
            "onset": seconds(onset), "apex": seconds(apex), "offset": seconds(offset), "duration": seconds(offset - onset),
            "peak": (f64::from(entry.peak) * 1000.0).round() / 1000.0, "truncated": entry.truncated,
        });
        serde_json::to_writer(&mut *out, &event)?;
        writeln!(out)?;
    }
    Ok(())
}

fn shifted(time: Duration, run: &Run) -> i64 {
    microseconds(time).saturating_add(crate::row::offset_microseconds(&run.settings))
}
