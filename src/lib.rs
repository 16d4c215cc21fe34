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
//! The modules listed here are the stages, documented for those who want to know the method.
//! [`measure`] goes from a [`picture`] to raw scores, through [`face`], [`sift`] and [`jpml`].
//! [`timeline`] goes from scores to readings and events, through [`network`].

mod engine;
mod mode;
mod text;

pub use engine::{
    Actions, Engine, Error, Face, Frame, FrameResult, Neutral, Output, PixelFormat, Rect, Settings,
};
#[doc(inline)]
pub use face::pose::Pose;
#[doc(inline)]
pub use face::reliability::Reason;
#[doc(inline)]
pub use facs::{Au, Expression, Label};
pub use mode::Mode;
#[doc(inline)]
pub use timeline::modal::Onset;
#[doc(inline)]
pub use timeline::{AuReading, Event};

pub mod face;
pub mod jpml;
pub mod measure;
pub mod network;
pub mod picture;
pub mod sift;
pub mod timeline;

// These are public only for the program, the models' recipe, the benchmarks and the tests.
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod element;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod facs;
#[doc(hidden)]
pub mod learn;
#[doc(hidden)]
pub mod linear;
#[doc(hidden)]
pub mod live;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod sealed;
#[doc(hidden)]
pub mod simd;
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
