//! Which labels to read, and where to keep the faces' features.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use facstream_core::facs::Au;
use facstream_core::features::Layout;
use facstream_train::data::Dataset;
use facstream_train::examples::Examples;

use crate::cli::progress;
use crate::cli::report::{self, counted, note};

#[derive(Args)]
pub struct AuOptions {
    /// The AUs to use, such as 1,2,12 [default: a table's columns, or a data set's usual benchmark]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    aus: Option<Vec<Au>>,
}

impl AuOptions {
    pub fn chosen(&self) -> Option<&[Au]> {
        self.aus.as_deref()
    }
}

#[derive(Args)]
pub struct DataOptions {
    #[command(flatten)]
    pub aus: AuOptions,
    /// Keep the faces' features in this folder, so that later runs skip the pictures
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Decides folds, sampling and the bootstrap; the same seed and data give the same result
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

impl DataOptions {
    pub fn open(&self, path: &Path) -> Result<Dataset> {
        let dataset = Dataset::open(path, self.aus.chosen())?;
        dataset.notes.iter().for_each(note);
        Ok(dataset)
    }

    /// Extracts the features, and says which pictures were left out.
    pub fn examples(&self, path: &Path, dataset: Dataset, layout: &Layout) -> Result<Examples> {
        let bar = progress::bar("faces", 1);
        let examples =
            crate::pipeline::examples::extract(dataset, layout, self.cache.as_deref(), &bar);
        bar.finish_and_clear();
        let examples = examples.with_context(|| path.display().to_string())?;
        let coverage = &examples.coverage;
        let subjects = counted(examples.subjects_in(&examples.rows()), "subject");
        let cached = if coverage.cached > 0 {
            format!("; {} from the cache", coverage.cached)
        } else {
            String::new()
        };
        report::line(format_args!(
            "{}: a usable face in {} of {}, of {subjects}{cached}",
            path.display(),
            coverage.used,
            counted(coverage.listed, "picture")
        ));
        for reason in coverage.reasons() {
            report::line(format_args!("  left out: {reason}"));
        }
        coverage.failures.iter().for_each(report::failure);
        Ok(examples)
    }
}

/// Failure if a file could not be read, although the rest was used.
pub fn status<'a>(examples: impl IntoIterator<Item = &'a Examples>) -> ExitCode {
    let is_whole = examples
        .into_iter()
        .all(|examples| examples.coverage.failures.is_empty());
    u8::from(!is_whole).into()
}
