//! Training and evaluation on labelled faces.
//!
//! [`data`] reads labels, and [`examples`] holds the features of their pictures.
//! [`training`] makes a model of them with the [`solver`], and [`evaluation`] measures a
//! model or a method. [`agreement`] compares a finished run with a person's coding.

pub mod agreement;
pub mod bayes;
pub mod calibration;
mod card;
pub mod data;
pub mod evaluation;
pub mod examples;
pub mod folds;
pub mod method;
pub mod metrics;
pub mod metrics_table;
pub mod plot;
pub mod recipe;
pub mod relations;

pub mod solver;
#[cfg(test)]
mod tests;
pub mod training;
mod tuning;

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
