//! The files of a run, and the exports that other programs open.

pub mod baseline;
pub mod events;
mod export;
mod files;
pub mod folder;
mod formats;
pub mod frames;
pub mod staging;
#[cfg(test)]
mod tests;

pub mod merge;
pub mod overlay;
pub mod replaying;
mod report;
mod row;
pub mod run;
pub mod scores;
pub mod settings;
pub mod study;
pub mod summary;
pub mod tables;
pub mod timeline;
pub mod writing;

pub use export::Export;
pub use files::{path_text, replace_file, unwritable};

/// Settings for a property test that tries the same `cases` inputs on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
