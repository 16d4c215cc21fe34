//! Trains the face tracker, and measures its landmarks.

pub mod aligner;
pub mod decoys;
pub mod identity;
pub mod inspector;
pub mod landmark_report;
pub mod proposer;
