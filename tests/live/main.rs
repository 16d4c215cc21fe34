//! `facstream live` as a whole. Every server here is one that the test starts on loopback.

mod agreement;
#[path = "../common/mod.rs"]
mod common;
mod dashboard;
mod files;
mod outputs;
mod rtsp;
mod running;
mod sources;
