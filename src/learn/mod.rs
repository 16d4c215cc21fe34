//! Training and evaluation on labelled faces.
//!
//! [`data`] reads labels, and [`examples`] turns their pictures into features by the same path as
//! analysis. [`training`] makes a model of them with the [`solver`], and [`evaluation`] measures a
//! model or a method. [`agreement`] compares a finished run with a person's coding.

pub mod agreement;
mod cache;
pub mod calibration;
mod card;
pub mod data;
pub mod evaluation;
pub mod examples;
pub mod folds;
pub mod method;
pub mod metrics;
pub mod plot;
pub mod relations;
pub mod scoreboard;
mod sighting;
pub mod solver;
#[cfg(test)]
mod tests;
pub mod training;
mod tuning;
