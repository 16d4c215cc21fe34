//! What the tiers of an ELAN file code, and for whom.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use facstream_core::Settings;
use facstream_core::facs::Label;
use itertools::Itertools;
use regex::Regex;

use super::{Coding, Span, labels, pattern};
use crate::data::xml::Element;

/// Tiers that refer to one another are never nested this deep, unless they form a ring.
const MOST_ANCESTORS: usize = 64;

static NAMED_AU: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|[^a-z])au[ _-]?([0-9]{1,2})(?:[^0-9]|$)"));
static NAMED_FACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)face[ _-]?([0-9]+)"));
static CODING_TIER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)facs|(?:^|[^a-z])aus?(?:[^a-z]|$)|action|expression|emotion"));

pub fn coding(elements: &[Element], settings: &Settings) -> Result<Coding> {
    ensure!(
        elements
            .first()
            .is_some_and(|root| root.name == "ANNOTATION_DOCUMENT"),
        "not an ELAN file"
    );
    let (times, mut people) = (Times::of(elements), BTreeSet::new());
    let mut coding = Coding {
        in_player_time: true,
        ..Coding::default()
    };
    let tiers = elements.chunk_by(|_, next| next.name != "TIER");
    for elements in tiers.filter(|tier| tier[0].name == "TIER") {
        let tier = Tier::of(&elements[0], settings);
        if settings.rules.iter().any(|rule| rule.name == tier.topic) {
            continue;
        }
        coding.labels.extend(&tier.own);
        for pair in elements.windows(2).filter(|pair| is_annotation(&pair[0])) {
            let at = || {
                format!(
                    "tier \"{}\", annotation {}",
                    tier.name,
                    pair[0].attribute("ANNOTATION_ID")
                )
            };
            let Some(labels) = tier.labels_in(pair[1].text.trim()).with_context(at)? else {
                coding.ignored_tiers.push(tier.name.to_owned());
                continue;
            };
            for label in labels {
                let (onset, offset) = times
                    .of_annotation(&pair[0])
                    .context("it has no times")
                    .with_context(at)?;
                coding.spans.push(Span {
                    label,
                    face: tier.face,
                    onset,
                    offset,
                });
                people.extend(tier.face.map(Ok).or(tier.person.map(Err)));
            }
        }
    }
    // Taken together, they would all pass for the one face that is scored.
    let unknown = people.iter().filter_map(|person| person.err()).join(", ");
    ensure!(
        unknown.is_empty() || people.len() == 1,
        "it codes several people, and the run has no face named {unknown}; `facstream events --name` names them"
    );
    coding.ignored_tiers.dedup();
    Ok(coding)
}

/// A tier with a name such as `AU12@face0`.
struct Tier<'a> {
    name: &'a str,
    /// The name without the person.
    topic: &'a str,
    person: Option<&'a str>,
    face: Option<u32>,
    /// What each of its annotations marks, if the name says so.
    own: Vec<Label>,
}

impl<'a> Tier<'a> {
    fn of(element: &'a Element, settings: &Settings) -> Self {
        let [name, participant] = ["TIER_ID", "PARTICIPANT"].map(|key| element.attribute(key));
        let (topic, suffix) = match name.strip_suffix(&format!("@{participant}")) {
            Some(topic) => (topic, participant),
            None => name.split_once('@').unwrap_or((name, "")),
        };
        let person = [participant, suffix]
            .into_iter()
            .find(|text| !text.is_empty());
        let named = |person: &str| {
            let mut names = settings.names.iter();
            Some(*names.find(|(_, name)| *name == person)?.0)
        };
        let numbered = |text| NAMED_FACE.captures(text)?[1].parse().ok();
        let own = match NAMED_AU.captures(topic) {
            Some(first) => labels(topic)
                .or_else(|_| labels(&first[1]))
                .unwrap_or_default(),
            None => Vec::from_iter(topic.parse().map(Label::Expression)),
        };
        Self {
            name,
            topic,
            person,
            face: person
                .and_then(named)
                .or_else(|| [name, participant].into_iter().find_map(numbered)),
            own,
        }
    }

    /// The labels that an annotation marks, or `None` if it is about something else.
    fn labels_in(&self, value: &str) -> Result<Option<Vec<Label>>> {
        Ok(match value {
            "0" => Some(Vec::new()),
            _ if !self.own.is_empty() => Some(self.own.clone()),
            "" => Some(Vec::new()),
            _ if CODING_TIER.is_match(self.name) => Some(labels(value)?),
            // On a tier of trials or of speech, "12" is no AU.
            _ => labels(value).ok().filter(|_| NAMED_AU.is_match(value)),
        })
    }
}

/// The time slots in seconds of the video, and the annotations, by their identifiers.
struct Times<'a> {
    slots: HashMap<&'a str, f64>,
    annotations: HashMap<&'a str, &'a Element>,
}

impl<'a> Times<'a> {
    fn of(elements: &'a [Element]) -> Self {
        let named =
            |name: &'static str| elements.iter().filter(move |element| element.name == name);
        let seconds = |element: &Element, attribute| {
            let milliseconds = element.attribute(attribute).parse::<f64>().ok();
            Some(milliseconds.filter(|time| time.is_finite())? / 1000.0)
        };
        // ELAN's clock starts at this time of the video.
        let media = named("MEDIA_DESCRIPTOR").next();
        let origin = media
            .and_then(|media| seconds(media, "TIME_ORIGIN"))
            .unwrap_or(0.0);
        let slot = |slot: &'a Element| {
            Some((
                slot.attribute("TIME_SLOT_ID"),
                seconds(slot, "TIME_VALUE")? + origin,
            ))
        };
        let annotations = elements.iter().filter(|element| is_annotation(element));
        Self {
            slots: named("TIME_SLOT").filter_map(slot).collect(),
            annotations: annotations
                .map(|element| (element.attribute("ANNOTATION_ID"), element))
                .collect(),
        }
    }

    /// Its onset and offset, or those of the annotation that it depends on.
    fn of_annotation(&self, annotation: &'a Element) -> Option<(f64, f64)> {
        let parent = |child: &&Element| {
            self.annotations
                .get(child.attribute("ANNOTATION_REF"))
                .copied()
        };
        let mut ancestors = std::iter::successors(Some(annotation), parent).take(MOST_ANCESTORS);
        let aligned = ancestors.find(|element| element.name == "ALIGNABLE_ANNOTATION")?;
        let time = |attribute| self.slots.get(aligned.attribute(attribute)).copied();
        time("TIME_SLOT_REF1").zip(time("TIME_SLOT_REF2"))
    }
}

fn is_annotation(element: &Element) -> bool {
    matches!(&*element.name, "ALIGNABLE_ANNOTATION" | "REF_ANNOTATION")
}
