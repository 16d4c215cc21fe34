//! Trains the face tracker, and measures its landmarks.

pub mod aligner;
pub mod decoys;
pub mod detector;
pub mod identity;
pub mod landmark_report;
pub mod validator;
