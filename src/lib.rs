//! facstream turns video of faces into timelines of FACS action units (AUs) and expressions.
//!
//! Build an [`Engine`] from [`Settings`], push each [`Frame`] of a video into it, and read the
//! [`Output`]:
//!
//! ```
//! use std::time::Duration;
//!
//! use facstream::{Au, Engine, Frame, Mode, PixelFormat, Settings};
//!
//! let mut engine = Engine::new(Settings { mode: Mode::Causal, ..Settings::default() })?;
//! let photo = image::open("tests/media/face.png")?.into_rgb8();
//! let (width, height) = photo.dimensions();
//! let output = engine.push(Frame::new(&photo, PixelFormat::Rgb, width, height, Duration::ZERO))?;
//!
//! let face = &output.frames[0].faces[0];
//! let smile = face.actions.as_ref().ok().and_then(|actions| actions.au(Au(12)));
//! assert!(smile.is_some_and(|smile| (0.0..=5.0).contains(&smile.intensity)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Expression labels describe the face, not what a person feels.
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
//! The analysis itself is in [`facstream_core`], which needs no system library and documents each
//! stage's method.

pub use facstream_core::{
    Actions, Au, AuReading, Error, Event, Expression, Face, Frame, FrameResult, Label, Mode,
    Neutral, Onset, Output, PixelFormat, Pose, Reason, Rect, Settings,
};

/// Analyses one video at a time. dlib's detector settles doubtful faces, as in the program.
pub type Engine = facstream_core::engine::Engine<dlib::Dlib>;

// These are public only for the program, the models' recipe, the benchmarks and the tests.
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod dlib;
#[doc(hidden)]
pub mod element;
#[doc(hidden)]
pub mod live;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod video;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryManual;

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
