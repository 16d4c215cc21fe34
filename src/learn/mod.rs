//! Training and evaluation on labelled faces.

pub mod calibration;
pub mod data;
pub mod metrics;
pub mod solver;
