//! Upright SIFT descriptors at a fixed scale (Lowe, IJCV 2004), from planes that all patches share.
//!
//! # Method
//!
//! Each pixel's gradient is split between the two nearest of eight directions. The eight planes
//! that result are blurred with a triangle that reaches one cell width each way, which is SIFT's
//! bilinear sharing between cells. A descriptor then only reads 4 x 4 cells, weights them with a
//! Gaussian of two cell widths, normalises, clips at 0.2 and normalises again.
//!
//! # Conventions
//!
//! A descriptor holds cells row by row, and in each cell the directions from +x (right) through
//! +y (down). OpenCV's directions run the other way round. Values are 512 times the unit vector,
//! clipped to 255.
//!
//! # Limits
//!
//! It departs from the textbook in three ways: directions are rounded to 1/256 of a turn, the
//! Gaussian is taken at each cell's centre, and the planes are kept at every second pixel and
//! interpolated in between. Cell widths must be even.

mod descriptor;
mod planes;
#[cfg(test)]
mod tests;

pub use descriptor::{Finish, describe, reach};
pub use planes::{Planes, STEP};

/// Gradient directions per cell.
pub const DIRECTIONS: usize = 8;
/// Values per descriptor.
pub const LENGTH: usize = 128;
