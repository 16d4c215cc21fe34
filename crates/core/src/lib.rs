//! The analysis of [facstream](https://docs.rs/facstream), in pure Rust: frames in memory go in, and
//! FACS action units (AUs), expressions and events come out.
//!
//! The [`Engine`] is that of the `facstream` crate, without dlib's second opinion on doubtful faces.
//!
//! # Conventions
//!
//! - Coordinates are pixels of the upright picture, with x to the right and y down. The origin is
//!   the picture's top left corner, so the first pixel's centre is at (0.5, 0.5).
//! - Left and right mean the subject's own.
//! - Time is a frame's presentation time, never a count over a rate.
//! - A missing value is an `Option` or an error, never zero.
//!
//! # What is stable
//!
//! Semantic versioning covers the types at the crate's root, and nothing in its modules. Results
//! change with the built-in model.
//!
//! The modules listed here are the stages, documented for those who want to know the method.
//! [`measure`] goes from a [`image`](mod@image) to raw scores, through [`face`], [`features`] and [`jpml`].
//! [`temporal`] goes from scores to readings and events, through [`bayes`].

pub mod bayes;
pub mod container;
pub mod engine;
pub mod face;
pub mod facs;
pub mod features;
pub mod image;
pub mod jpml;
pub mod linear;
pub mod measure;
pub mod rules;
pub mod schema;
pub mod settings;
pub mod shape;
pub mod simd;
pub mod temporal;
pub mod text;

pub use engine::{
    Actions, Error, Face, Frame, FrameResult, Onset, Output, PixelFormat, RuleEvent, RuleOnset,
};
#[doc(inline)]
pub use face::pose::Pose;
#[doc(inline)]
pub use face::reliability::Reason;
#[doc(inline)]
pub use facs::{Au, Expression, Label};
#[doc(inline)]
pub use rules::Rule;
pub use settings::{Mode, Neutral, Rect, Settings};
#[doc(inline)]
pub use temporal::{AuReading, Event};

/// An engine with no second detector.
pub type Engine = engine::Engine<face::model::NoSecondDetector>;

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
