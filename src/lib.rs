//! facstream turns video of faces into timelines of FACS action units (AUs) and expressions.
//!
//! Build an [`Engine`] from [`Settings`]. Give it a photo, or push each [`Frame`]
//! of a video into it:
//!
//! ```
//! use std::time::Duration;
//!
//! use facstream::{Au, Engine, Expression, Frame, PixelFormat, Settings};
//!
//! let mut engine = Engine::new(Settings::default())?;
//! for (file, smiles) in [("tests/media/smile.jpg", true), ("tests/media/neutral.jpg", false)] {
//!     let photo = image::open(file)?.into_rgb8();
//!     let (width, height) = photo.dimensions();
//!     let result = engine.still(Frame::new(&photo, PixelFormat::Rgb, width, height, Duration::ZERO))?;
//!
//!     let actions = result.faces[0].actions.as_ref().expect("the face is in plain view");
//!     let lip_corners = actions.au(Au(12)).expect("the built-in model scores AU12");
//!     assert_eq!(lip_corners.present, smiles);
//!     assert_eq!(actions.expression == Some(Expression::Happy), smiles);
//! }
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
    Neutral, Onset, Output, PixelFormat, Pose, Reason, Rect, Rule, RuleEvent, RuleOnset, Settings,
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
