//! Options that several commands share, and the readers of their values.

mod analysis;
mod choice;
mod data;
mod output;
mod plots;
mod spans;
mod threads;
mod training;

pub use analysis::{AnalysisOptions, ForAnalyze, ForEvents, ForLive};
use anyhow::Context;
pub use choice::choice;
pub use data::{AuOptions, DataOptions, status};
pub use output::OutputOptions;
pub use plots::PlotOptions;
pub use threads::ThreadOptions;
pub use training::TrainingOptions;

pub fn at_least_a_second(text: &str) -> anyhow::Result<std::time::Duration> {
    Some(facstream_core::rules::duration(text)?)
        .filter(|time| time.as_secs() > 0)
        .context("give at least 1s")
}
