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

use anyhow::{Context, Error, ensure};
pub use parse::duration;
use serde::{Deserialize, Serialize};
pub use watch::Watcher;

use crate::facs::{Au, Expression};
use crate::temporal::Topic;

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

    /// Fails if it cannot be judged on causal readings, in which every closure is AU43.
    pub fn check_causal(&self) -> Result<(), Error> {
        ensure!(
            !matches!(&self.subject, Subject::Condition(condition) if condition.needs_blinks()),
            "rule {}: a blink is known only by looking ahead, which live alerts and --causal do not; use eyes_closed",
            self.name
        );
        Ok(())
    }
}

impl Condition {
    /// Whether it tells a blink from a longer closure.
    fn needs_blinks(&self) -> bool {
        let (blink, closure) = (Self::Present(Au::BLINK), Self::Present(Au::EYES_CLOSED));
        match self {
            Self::Not(inner) => inner.needs_blinks(),
            Self::Any(parts) if parts.iter().any(|part| part.is(&closure)) => parts
                .iter()
                .any(|part| !part.is(&blink) && part.needs_blinks()),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::needs_blinks),
            _ => *self == blink,
        }
    }

    /// Whether it is `term`, alone or as the only part of a list.
    fn is(&self, term: &Self) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().all(|part| part.is(term)),
            _ => self == term,
        }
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

impl Topic {
    /// Such as `AU12`, `happy` or the name of one of the `rules`.
    pub fn name(self, rules: &[Rule]) -> String {
        match self {
            Self::Au(au) => au.to_string(),
            Self::Expression(expression) => expression.to_string(),
            Self::Rule(index) => rules[index].name.clone(),
        }
    }
}
