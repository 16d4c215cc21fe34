//! What `analyze` and `events` write beside a run's tables.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use facstream_store::Export;
use facstream_store::run::Span;

use super::spans;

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
    /// A table of named time spans, such as trials, to summarise too: name, start, end and perhaps recording or participant
    #[arg(long, value_name = "FILE")]
    spans: Option<PathBuf>,
    /// Replace results that are already there; a file that was edited is kept under another name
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

    /// The spans of each recording, given its path and its run's. Without the option, each has None.
    pub fn spans_of(&self, recordings: &[(PathBuf, PathBuf)]) -> Result<Vec<Option<Vec<Span>>>> {
        let Some(path) = &self.spans else {
            return Ok(vec![None; recordings.len()]);
        };
        Ok(spans::read(path, recordings)?
            .into_iter()
            .map(Some)
            .collect())
    }
}
