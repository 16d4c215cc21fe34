//! facstream turns video of faces into timelines of FACS action units (AUs) and expressions.
//!
//! [`measure`] goes from pixels to raw scores, through [`face`], [`sift`] and [`jpml`]. [`timeline`]
//! goes from scores to readings and events, through [`network`]. Neither knows of threads or
//! GStreamer: [`video`] decodes, [`export`] writes, and [`pipeline`] and [`live`] wire them together.
//! The interface is not yet stable.
//!
//! # Conventions
//!
//! - Coordinates are pixels of the upright picture, with x to the right and y down. The origin is
//!   the picture's top left corner, so the first pixel's centre is at (0.5, 0.5).
//! - Left and right mean the subject's own.
//! - Time is a frame's presentation time since the first frame, never a count over a rate.
//! - A missing value is an `Option` or an error, never zero.

pub mod cli;
pub mod export;
pub mod face;
pub mod facs;
pub mod jpml;
pub mod learn;
pub mod linear;
pub mod live;
pub mod measure;
pub mod network;
pub mod picture;
pub mod pipeline;
pub mod rules;
pub mod sealed;
pub mod sift;
pub mod simd;
pub mod timeline;
pub mod video;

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
