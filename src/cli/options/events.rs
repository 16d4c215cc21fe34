//! The options of `analyze` and `events` that say how scores become events.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use facstream_core::facs::Au;
use facstream_core::rules;
use facstream_core::rules::Rule;
use facstream_core::text::read_text;
use facstream_store::run::Run;
use facstream_store::settings::{EVERY_AU, NeutralSource, Settings};
use itertools::Itertools;

use super::times::{seconds, signed_seconds};
use crate::cli::report;

/// Frames wait in memory for this long at most, to see whether their events last.
const LONGEST_MIN_DURATION: f64 = 60.0;

#[derive(Args)]
#[command(next_help_heading = "Events")]
pub struct EventOptions {
    #[arg(long, value_name = "SOURCE", help = super::NEUTRAL_HELP, value_parser = super::neutral)]
    pub neutral: Option<NeutralSource>,
    /// The probability from which an AU is present: 0.7 for all, or AU12=0.7 for one; repeatable
    #[arg(long, value_name = "[AU=]P", value_delimiter = ',', value_parser = threshold)]
    threshold: Vec<(String, f32)>,
    /// Drop shorter events, except blinks
    #[arg(long, value_name = "TIME", value_parser = min_duration)]
    min_duration: Option<f64>,
    /// Add this to the times in tables, to put them on another recording's clock
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = signed_seconds)]
    time_offset: Option<f64>,
    /// Face numbers that are one person, who keeps the first, such as 0,2,5; repeatable
    #[arg(long, value_name = "N,N", value_parser = same_person)]
    merge: Vec<Vec<u32>>,
    /// Name a person, such as 0=mother; repeatable
    #[arg(long, value_name = "N=NAME", value_parser = name)]
    name: Vec<(u32, String)>,
    /// An event of your own, such as 'duchenne = AU6 & AU12 for 0.5s'; repeatable
    #[arg(long, value_name = "RULE", allow_hyphen_values = true)]
    rule: Vec<Rule>,
    /// A text file with a rule on each line
    #[arg(long, value_name = "FILE", value_parser = rule_file)]
    rules: Vec<Vec<Rule>>,
}

impl EventOptions {
    /// `settings` with the changes that these options ask for.
    pub fn applied_to(&self, mut settings: Settings) -> Result<Settings> {
        settings.neutral = self.neutral.clone().unwrap_or(settings.neutral);
        settings.min_duration = self.min_duration.unwrap_or(settings.min_duration);
        settings.time_offset = self.time_offset.unwrap_or(settings.time_offset);
        settings.thresholds.extend(self.threshold.iter().cloned());
        for numbers in &self.merge {
            let person = |number: &u32| *settings.merged.get(number).unwrap_or(number);
            let (kept, joined) = (
                person(&numbers[0]),
                numbers.iter().map(person).collect_vec(),
            );
            settings
                .merged
                .values_mut()
                .filter(|number| joined.contains(number))
                .for_each(|number| *number = kept);
            settings.merged.extend(
                joined
                    .into_iter()
                    .filter(|&number| number != kept)
                    .map(|number| (number, kept)),
            );
        }
        for (number, name) in &self.name {
            settings
                .names
                .insert(*settings.merged.get(number).unwrap_or(number), name.clone());
        }
        if let Some(name) = settings.names.values().duplicates().next() {
            bail!("two people are named {name}; --merge makes them one");
        }
        let rules = self.rules.iter().flatten().chain(&self.rule).collect_vec();
        if let Some(name) = rules.iter().map(|rule| &rule.name).duplicates().next() {
            bail!("two rules are named {name}");
        }
        for rule in rules {
            match settings
                .rules
                .iter_mut()
                .find(|known| known.name == rule.name)
            {
                Some(known) => *known = rule.clone(),
                None => settings.rules.push(rule.clone()),
            }
        }
        Ok(settings)
    }

    /// Tells of face numbers in these options that a run does not have, as they may be mistyped.
    pub fn report_absent(&self, folder: &Path, run: &Run) {
        let named = self.name.iter().map(|(number, _)| number);
        let absent = (named.chain(self.merge.iter().flatten()).unique())
            .filter(|number| {
                !run.faces.contains(number) && !run.settings.merged.contains_key(number)
            })
            .join(", ");
        if !absent.is_empty() {
            report::note(format_args!("{} has no face {absent}", folder.display()));
        }
    }
}

fn min_duration(text: &str) -> Result<f64> {
    let seconds = seconds(text)?;
    ensure!(
        seconds <= LONGEST_MIN_DURATION,
        "the limit is {LONGEST_MIN_DURATION} s; a rule with \"for\" has none"
    );
    Ok(seconds)
}

fn threshold(text: &str) -> Result<(String, f32)> {
    let (au, probability) = match text.split_once('=') {
        Some((au, probability)) => (au.parse::<Au>()?.to_string(), probability),
        None => (EVERY_AU.to_owned(), text),
    };
    let probability = probability
        .trim()
        .parse()
        .ok()
        .filter(|&value: &f32| 0.0 < value && value < 1.0);
    Ok((
        au,
        probability.context("give a probability above 0 and below 1, such as 0.7 or AU12=0.7")?,
    ))
}

fn same_person(text: &str) -> Result<Vec<u32>> {
    let numbers: Option<Vec<u32>> = text
        .split(',')
        .map(|number| number.trim().parse().ok())
        .collect();
    numbers
        .filter(|numbers| numbers.len() > 1)
        .context("give two or more face numbers, such as 0,2")
}

fn name(text: &str) -> Result<(u32, String)> {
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

fn rule_file(path: &str) -> Result<Vec<Rule>> {
    // The argument parser shows only the outermost cause.
    (read_text(path.as_ref()).and_then(|text| rules::parse_lines(&text)))
        .map_err(|error| anyhow::anyhow!("{error:#}"))
}
