//! `events.csv`.

use std::io::{self, Write};

use facstream_core::temporal::AnyEvent;

use crate::row::Table;
use crate::run::Run;

/// The file's name in a run's folder.
pub const FILE: &str = "events.csv";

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

/// Writes the events of one run. It has a `name` column only if people were named.
pub struct EventTable<W: Write>(Table<W>);

impl<W: Write> EventTable<W> {
    pub fn start(out: W, run: &Run) -> io::Result<Self> {
        let mut table = run.table(out);
        let name = (!run.settings.names.is_empty()).then_some("name");
        table.header(&[&COLUMNS[..], name.as_slice()].concat())?;
        table.flush()?;
        Ok(Self(table))
    }

    /// Adds events in the order given, and flushes them.
    pub fn append(&mut self, entries: &[AnyEvent], run: &Run) -> io::Result<()> {
        let (table, settings) = (&mut self.0, &run.settings);
        for entry in entries {
            table.optional(entry.face);
            table.text(entry.label.kind());
            table.words(&entry.label.name(&settings.rules));
            [entry.onset, entry.apex, entry.offset]
                .into_iter()
                .for_each(|time| table.time(time));
            table.time_between(entry.onset, entry.offset);
            table.decimal(entry.peak, 3);
            table.flag(entry.truncated);
            if !settings.names.is_empty() {
                table.words(settings.given_name(entry.face));
            }
            table.end_row_at(entry.onset)?;
        }
        table.flush()
    }
}
