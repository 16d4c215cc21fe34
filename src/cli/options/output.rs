//! What `analyze` and `events` write beside a run's tables.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use facstream_store::Export;

use super::spans::SpanTable;

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// Also write these formats
    #[arg(
        long,
        value_name = "FORMAT,...",
        value_delimiter = ',',
        ignore_case = true, value_parser = super::choice::<Export>()
    )]
    export: Vec<Export>,
    /// A table of named time spans, such as trials, to summarise too: name, start, end and perhaps recording
    #[arg(long, value_name = "FILE")]
    spans: Option<PathBuf>,
    /// Replace results that are already there
    #[arg(long)]
    pub force: bool,
}

impl OutputOptions {
    /// The names of the options for a run's files that were given.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        let export = (!self.export.is_empty()).then_some("export");
        export
            .into_iter()
            .chain(self.spans.as_ref().map(|_| "spans"))
    }

    pub fn exports(&self) -> BTreeSet<Export> {
        self.export.iter().copied().collect()
    }

    pub fn spans(&self) -> Result<Option<SpanTable>> {
        self.spans.as_deref().map(SpanTable::read).transpose()
    }
}
