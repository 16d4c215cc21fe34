//! `events.csv`.

use std::io::{self, Write};

use super::row::Table;
use crate::facs::Label;
use crate::timeline::Event;

const COLUMNS: [&str; 9] = [
    "face",
    "kind",
    "label",
    "onset",
    "apex",
    "offset",
    "duration",
    "peak",
    "truncated",
];

/// Writes the events in the order given.
pub fn write(out: impl Write, events: &[Event]) -> io::Result<()> {
    let mut table = Table::new(out);
    COLUMNS.into_iter().for_each(|name| table.text(name));
    table.end_row(COLUMNS.len())?;
    for event in events {
        table.integer(event.face.into());
        table.text(match event.label {
            Label::Au(_) => "au",
            Label::Expression(_) => "expression",
        });
        table.text(&event.label.to_string());
        [event.onset, event.apex, event.offset]
            .into_iter()
            .for_each(|time| table.time(time));
        table.time_between(event.onset, event.offset);
        table.decimal(event.peak, 3);
        table.flag(event.truncated);
        table.end_row(COLUMNS.len())?;
    }
    table.flush()
}
