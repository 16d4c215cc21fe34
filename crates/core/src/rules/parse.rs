//! Reads a rule by recursive descent. `!` binds tightest, then `&`, then `|`.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{Comparison, Condition, Quantity, Rule, Subject};
use crate::facs::{Au, Expression};

/// This also bounds the depth of recursion.
const MAX_TOKENS: usize = 500;
/// Enough for a Unix time.
const MAX_SECONDS: f64 = u32::MAX as f64;

pub fn rule(text: &str) -> Result<Rule> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"au ?[0-9]+(_[a-z]+)?|[a-z_]+|-?[0-9.]+|[<>]=?|&&?|\|\|?|[^ ]";
        Regex::new(pattern).expect("the pattern is valid")
    });
    // The name ends at the last "=" that is not part of a comparison, so it may hold any sign.
    let (name, body) = (text.rmatch_indices('='))
        .map(|(at, _)| (&text[..at], &text[at + 1..]))
        .find(|(name, _)| !name.ends_with(['<', '>']))
        .filter(|(name, _)| !name.trim().is_empty())
        .context("give a name and a condition, such as \"duchenne = AU6 & AU12 for 0.5s\"")?;
    let name = name.trim();
    ensure!(
        !name.contains(char::is_control),
        "the name holds a control character"
    );
    let is_au = name.to_ascii_lowercase().starts_with("au") && name.parse::<Au>().is_ok();
    ensure!(
        !is_au && Expression::ALL.iter().all(|known| known.name() != name),
        "the name {name} is taken by a built-in event"
    );
    let body = body.to_lowercase().replace(char::is_whitespace, " ");
    let (condition, least) = match body.split_once(" for ") {
        Some((condition, least)) => (condition, duration(least)?),
        None => (&*body, Duration::ZERO),
    };
    let tokens: Vec<&str> = TOKEN.find_iter(condition).map(|it| it.as_str()).collect();
    ensure!(
        tokens.len() <= MAX_TOKENS,
        "the condition has more than {MAX_TOKENS} parts"
    );
    let subject = match &*tokens.join("_") {
        "no_face" => Subject::NoFace,
        "no_usable_face" => Subject::NoUsableFace,
        _ => {
            let mut parser = Parser(&tokens);
            let condition = parser.any()?;
            if let Some(extra) = parser.0.first() {
                bail!("expected &, | or \"for 0.5s\" before \"{extra}\"");
            }
            Subject::Condition(condition)
        }
    };
    Ok(Rule {
        name: name.to_owned(),
        least,
        subject,
        text: text.to_owned(),
    })
}

/// Reads a length of time such as `0.5`, `0.5s`, `200 ms`, `2min` or `1:30.5`.
pub fn duration(text: &str) -> Result<Duration> {
    let text = text.trim();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match &*text[digits.len()..].to_ascii_lowercase() {
        "ms" => Some(0.001),
        "" | "s" | "sec" | "second" | "seconds" => Some(1.0),
        "min" | "minute" | "minutes" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    };
    // Whoever writes "1:30min" does not mean 90 minutes.
    let unit = unit.filter(|&unit| unit == 1.0 || !digits.contains(':'));
    let count = digits.trim().splitn(3, ':').try_fold(0.0, |sum, part| {
        let part = part.parse::<f64>().ok().filter(|part| *part >= 0.0)?;
        Some(sum * 60.0 + part)
    });
    (count.zip(unit).map(|(count, unit)| count * unit))
        .filter(|seconds| *seconds < MAX_SECONDS)
        .map(Duration::from_secs_f64)
        .with_context(|| format!("\"{text}\" is not a time such as 0.5s, 200ms or 1:30"))
}

/// The tokens that are left.
struct Parser<'a>(&'a [&'a str]);

impl<'a> Parser<'a> {
    fn next(&mut self) -> Result<&'a str> {
        let token = self.0.split_off_first();
        token.copied().context("the condition ends too soon")
    }

    fn takes(&mut self, tokens: &[&str]) -> bool {
        self.0.first().is_some_and(|next| tokens.contains(next)) && self.next().is_ok()
    }

    fn any(&mut self) -> Result<Condition> {
        let mut choices = vec![self.all()?];
        while self.takes(&["|", "||", "or"]) {
            choices.push(self.all()?);
        }
        Ok(Condition::Any(choices))
    }

    fn all(&mut self) -> Result<Condition> {
        let mut parts = vec![self.term()?];
        // FACS coders write combinations with a plus.
        while self.takes(&["&", "&&", "and", "+"]) {
            parts.push(self.term()?);
        }
        Ok(Condition::All(parts))
    }

    fn term(&mut self) -> Result<Condition> {
        match self.next()? {
            "!" | "not" => Ok(Condition::Not(Box::new(self.term()?))),
            "(" => {
                let inner = self.any()?;
                ensure!(self.takes(&[")"]), "a ) is missing");
                Ok(inner)
            }
            word if word == "eyes_closed" || word == "eyes" && self.takes(&["closed"]) => {
                let closures = [Au::EYES_CLOSED, Au::BLINK].map(Condition::Present);
                Ok(Condition::Any(closures.into()))
            }
            "blink" => Ok(Condition::Present(Au::BLINK)),
            "yaw" => self.comparison(Quantity::Yaw, "yaw"),
            "pitch" => self.comparison(Quantity::Pitch, "pitch"),
            "roll" => self.comparison(Quantity::Roll, "roll"),
            word @ ("no_face" | "no_usable_face") => bail!("{word} must be the whole condition"),
            word if word.starts_with("au") => {
                let (au, column) = word.split_once('_').unwrap_or((word, ""));
                let au = au.parse()?;
                let compares = self.0.first().is_some_and(|it| it.starts_with(['<', '>']));
                match column {
                    "" | "c" if !compares => Ok(Condition::Present(au)),
                    "" | "r" => self.comparison(Quantity::Intensity(au), word),
                    "p" => self.comparison(Quantity::Probability(au), word),
                    _ => bail!("compare {au}_r, the intensity, or {au}_p, the probability"),
                }
            }
            word => word.parse().map(Condition::Shows).ok().with_context(|| {
                format!("\"{word}\" is not an AU, an expression, eyes_closed, yaw, pitch or roll")
            }),
        }
    }

    fn comparison(&mut self, quantity: Quantity, word: &str) -> Result<Condition> {
        let comparison = match self.next() {
            Ok("<") => Comparison::Below,
            Ok("<=") => Comparison::AtMost,
            Ok(">=") => Comparison::AtLeast,
            Ok(">") => Comparison::Above,
            _ => bail!("{word} needs <, <=, >= or > and a number"),
        };
        let range = match quantity {
            Quantity::Intensity(_) => 0.0..=5.0,
            Quantity::Probability(_) => 0.0..=1.0,
            _ => -180.0..=180.0,
        };
        let limit = self.next()?.parse().ok().filter(|it| range.contains(it));
        let limit = limit.with_context(|| {
            let (least, most) = range.into_inner();
            format!("{word} must be compared with a number from {least} to {most}")
        })?;
        Ok(Condition::Compares(quantity, comparison, limit))
    }
}
