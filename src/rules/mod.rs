//! Rules that combine AUs into events of the user's own, and into live alerts.
//!
//! A rule is `NAME = CONDITION`, perhaps followed by `for DURATION`:
//!
//! ```text
//! duchenne = AU6 & AU12 for 0.5s
//! smirk = AU12 >= 2 & !(AU6 | AU25)
//! drowsy = eyes_closed for 2s
//! absent = no_face for 10s
//! ```
//!
//! A condition is judged on each usable face, except for `no_face` and `no_usable_face`, which
//! are about the picture and stand alone. A [`Watcher`] applies rules frame by frame.

mod parse;
#[cfg(test)]
mod tests;
mod watch;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error};
use serde::{Deserialize, Serialize};

pub use parse::duration;
pub use watch::{Occurrence, Signal, Watcher};

use crate::facs::{Au, Expression};

/// A named condition. It is stored as the text that it was read from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    pub name: String,
    /// How long the condition must hold without a break.
    pub least: Duration,
    subject: Subject,
    text: String,
}

#[derive(Clone, Debug, PartialEq)]
enum Subject {
    NoFace,
    NoUsableFace,
    Condition(Condition),
}

#[derive(Clone, Debug, PartialEq)]
enum Condition {
    Present(Au),
    Shows(Expression),
    Compares(Quantity, Comparison, f32),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quantity {
    Intensity(Au),
    Probability(Au),
    Yaw,
    Pitch,
    Roll,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Comparison {
    Below,
    AtMost,
    AtLeast,
    Above,
}

impl Rule {
    /// Whether it is about each face, and not about the picture.
    pub fn is_about_faces(&self) -> bool {
        matches!(self.subject, Subject::Condition(_))
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse::rule(text.trim())
    }
}

impl TryFrom<String> for Rule {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.text
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Reads a rule from each line that is neither blank nor a `#` comment. An error names the line.
pub fn parse_lines(text: &str) -> Result<Vec<Rule>, Error> {
    (1..)
        .zip(
            text.trim_start_matches('\u{feff}')
                .lines()
                .flat_map(|line| line.split('\r')),
        )
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim().starts_with('#'))
        .map(|(number, line)| line.parse().with_context(|| format!("line {number}")))
        .collect()
}
