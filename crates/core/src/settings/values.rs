//! Reads the options' values from text.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Neutral, Rect, Settings};
use crate::facs::Au;
use crate::rules::{self, Rule};
use crate::text::read_text;

/// Reads a time such as `90`, `1:30` or `200ms`.
pub fn seconds(text: &str) -> Result<f64> {
    rules::duration(text).map(|time| time.as_secs_f64())
}

pub fn signed_seconds(text: &str) -> Result<f64> {
    text.strip_prefix('-')
        .map_or_else(|| seconds(text), |size| Ok(-seconds(size)?))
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

pub fn same_person(text: &str) -> Result<Vec<u32>> {
    let numbers: Option<Vec<u32>> = text
        .split(',')
        .map(|number| number.trim().parse().ok())
        .collect();
    numbers
        .filter(|numbers| numbers.len() > 1)
        .context("give two or more face numbers, such as 0,2")
}

pub fn name(text: &str) -> Result<(u32, String)> {
    let parts = text
        .split_once('=')
        .and_then(|(number, name)| Some((number.trim().parse().ok()?, name.trim())));
    let (number, name) = parts
        .filter(|(_, name)| !name.is_empty())
        .context("give a face number and a name, such as 0=mother")?;
    ensure!(
        !name.contains(char::is_control),
        "the name holds a control character"
    );
    let unnamed = Settings::default();
    let is_taken = name == unnamed.name_of(None)
        || name
            .strip_prefix("face")
            .is_some_and(|rest| rest.parse::<u32>().is_ok());
    ensure!(
        !is_taken,
        "{name} is what exports call those who have no name"
    );
    Ok((number, name.to_owned()))
}

pub fn rule_file(path: &str) -> Result<Vec<Rule>> {
    rules::parse_lines(&read_text(path.as_ref())?)
}

pub fn threshold(text: &str) -> Result<(Option<Au>, f32)> {
    let (au, probability) = match text.split_once('=') {
        Some((au, probability)) => (Some(au.parse()?), probability),
        None => (None, text),
    };
    let probability = probability.trim().parse().ok();
    Ok((
        au,
        probability.context("give a probability above 0 and below 1, such as 0.7 or AU12=0.7")?,
    ))
}

pub fn region(text: &str) -> Result<Rect> {
    let numbers: Option<Vec<f32>> = text
        .split(',')
        .map(|number| number.trim().parse().ok())
        .collect();
    let [x, y, width, height] = numbers
        .and_then(|numbers| numbers.try_into().ok())
        .context("give four numbers, such as 0,0,640,720")?;
    Ok(Rect {
        x,
        y,
        width,
        height,
    })
}

/// The values of [`Settings::neutral`] and [`Settings::baseline`].
pub fn neutral(text: &str) -> Result<(Neutral, Option<PathBuf>)> {
    let span = ["..", "-"].iter().find_map(|mark| {
        let (from, to) = text.split_once(mark)?;
        rules::duration(from).ok().zip(rules::duration(to).ok())
    });
    Ok(match (text, span) {
        ("auto", _) => (Neutral::Auto, None),
        ("off", _) => (Neutral::Off, None),
        (_, Some((from, to))) => (Neutral::Span(from, to), None),
        (path, None) => {
            ensure!(
                Path::new(path).exists(),
                "it is not auto, off, a span of time such as 0-2.5, or a file that exists"
            );
            (Neutral::Auto, Some(path.into()))
        }
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_span_takes_times_as_other_options_do() {
        let span = |from, to| Neutral::Span(Duration::from_millis(from), Duration::from_millis(to));
        assert_eq!(neutral("1:30-1:35").unwrap().0, span(90_000, 95_000));
        assert_eq!(neutral("500ms..2s").unwrap().0, span(500, 2000));
        assert!(neutral("1:30").is_err());
    }
}
