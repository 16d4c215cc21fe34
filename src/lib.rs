//! facstream turns video of faces into timelines of FACS action units (AUs) and expressions.

pub mod facs;
pub mod learn;
pub mod network;
pub mod simd;
