//! Readers of times and rates.

use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::rules;

/// Reads a time such as `90`, `1:30` or `200ms`.
pub fn seconds(text: &str) -> Result<f64> {
    rules::duration(text).map(|time| time.as_secs_f64())
}

pub fn signed_seconds(text: &str) -> Result<f64> {
    text.strip_prefix('-')
        .map_or_else(|| seconds(text), |size| Ok(-seconds(size)?))
}

pub fn at_least_a_second(text: &str) -> Result<Duration> {
    Some(rules::duration(text)?)
        .filter(|time| time.as_secs() > 0)
        .context("give at least 1s")
}

/// Reads a frame rate such as `25`, `29.97` or `30000/1001`.
pub fn frame_rate(text: &str) -> Result<f64> {
    let (frames, seconds) = text.split_once('/').unwrap_or((text, "1"));
    let rate = frames
        .trim()
        .parse()
        .ok()
        .zip(seconds.trim().parse().ok())
        .map(|(frames, seconds): (f64, f64)| frames / seconds);
    rate.filter(|rate| (0.001..=10_000.0).contains(rate))
        .context("give a rate from 0.001 to 10000, such as 29.97 or 30000/1001")
}
