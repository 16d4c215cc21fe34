//! A person's coding of one video, from ELAN or from a table in the form of `events.csv`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::sheet::{Row, Sheet, is_one_of, number, whole_number};
use super::xml::{Element, elements};
use crate::facs::{Au, Label};

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static NAMED_AU: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|[^a-z])au[ _-]?([0-9]{1,2})(?:[^0-9]|$)"));
static NAMED_FACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)face[ _-]?([0-9]+)"));
static CODING_TIER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)facs|(?:^|[^a-z])aus?(?:[^a-z]|$)|action|expression|emotion"));
/// One AU as coders write it: perhaps `AU`, a side, the number, and an intensity.
static CODED_AU: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:au[ _]?)?[lrutb]?([0-9]{1,2})[a-e]?\b"));

/// When each label holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coding {
    pub spans: Vec<Span>,
    /// The labels that occur or that have a tier.
    pub labels: BTreeSet<Label>,
    /// Whether times are a player's, and not counted from the first frame.
    pub in_player_time: bool,
    /// ELAN tiers with annotations but no labels.
    pub ignored_tiers: Vec<String>,
}

/// From `onset` up to but not including `offset`, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub label: Label,
    pub face: Option<u32>,
    pub onset: f64,
    pub offset: f64,
}

impl Coding {
    /// Reads an `.eaf` file, or else a table with `label`, `onset` and `offset`.
    pub fn read(path: &Path) -> Result<Self> {
        let is_elan = path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("eaf"));
        let mut coding = if is_elan {
            elan(&elements(path)?).with_context(|| path.display().to_string())?
        } else {
            table(path)?
        };
        coding
            .labels
            .extend(coding.spans.iter().map(|span| span.label));
        Ok(coding)
    }
}

/// The labels in a text such as `AU12`, `1+2+5B` or `happy`.
fn labels(text: &str) -> Result<Vec<Label>> {
    if let Ok(expression) = text.parse() {
        return Ok(vec![Label::Expression(expression)]);
    }
    let rest = CODED_AU.replace_all(text, "");
    ensure!(
        rest != text
            && rest
                .chars()
                .all(|mark| mark.is_whitespace() || "+,;".contains(mark)),
        "\"{text}\" is neither AUs, such as AU12 or 1+2+5B, nor an expression"
    );
    CODED_AU
        .captures_iter(text)
        .map(|found| Ok(Label::Au(found[1].parse()?)))
        .collect()
}

fn table(path: &Path) -> Result<Coding> {
    const COLUMNS: [&str; 3] = ["label", "onset", "offset"];
    let sheet = Sheet::read(
        path,
        |cell| is_one_of(cell, &COLUMNS),
        "the columns label, onset and offset",
    )?;
    let [label, onset, offset] = COLUMNS.map(|name| sheet.required(&[name]));
    let (label, onset, offset, face) = (label?, onset?, offset?, sheet.column(&["face"])?);
    let spans = |row: &Row| {
        let face = face.filter(|&column| !row.cells[column].is_empty());
        let face = face
            .map(|column| sheet.parse(row, column, |cell| Ok(u32::try_from(whole_number(cell)?)?)))
            .transpose()?;
        let (onset, offset) = (
            sheet.parse(row, onset, seconds)?,
            sheet.parse(row, offset, seconds)?,
        );
        ensure!(
            onset < offset,
            "{}: the offset is not after the onset",
            sheet.at(row)
        );
        let labels = sheet.parse(row, label, labels)?;
        Ok(labels
            .into_iter()
            .map(|label| Span {
                label,
                face,
                onset,
                offset,
            })
            .collect::<Vec<_>>())
    };
    let spans: Vec<Vec<Span>> = sheet.rows.iter().map(spans).collect::<Result<_>>()?;
    Ok(Coding {
        spans: spans.concat(),
        ..Coding::default()
    })
}

/// Seconds, or minutes and hours before them as in `1:02:03.5`.
fn seconds(text: &str) -> Result<f64> {
    text.split(':')
        .try_fold(0.0, |larger, part| Ok(60.0 * larger + number(part)?))
}

fn elan(elements: &[Element]) -> Result<Coding> {
    ensure!(
        elements
            .first()
            .is_some_and(|root| root.name == "ANNOTATION_DOCUMENT"),
        "not an ELAN file"
    );
    let named = |name: &'static str| elements.iter().filter(move |element| element.name == name);
    let milliseconds =
        |element: &Element, attribute| element.attribute(attribute).parse::<f64>().ok();
    // ELAN's clock starts at this time of the video.
    let origin = named("MEDIA_DESCRIPTOR")
        .next()
        .and_then(|media| milliseconds(media, "TIME_ORIGIN"))
        .unwrap_or(0.0);
    let slots: HashMap<&str, f64> = named("TIME_SLOT")
        .filter_map(|slot| {
            Some((
                slot.attribute("TIME_SLOT_ID"),
                (milliseconds(slot, "TIME_VALUE")? + origin) / 1000.0,
            ))
        })
        .collect();
    let annotations: HashMap<&str, &Element> = elements
        .iter()
        .filter(|element| is_annotation(element))
        .map(|element| (element.attribute("ANNOTATION_ID"), element))
        .collect();
    let times = |annotation| {
        let parent = |child: &&Element| annotations.get(child.attribute("ANNOTATION_REF")).copied();
        let mut ancestors = std::iter::successors(Some(annotation), parent).take(annotations.len());
        let aligned = ancestors.find(|element| element.name == "ALIGNABLE_ANNOTATION")?;
        let time = |attribute| slots.get(aligned.attribute(attribute)).copied();
        time("TIME_SLOT_REF1").zip(time("TIME_SLOT_REF2"))
    };

    let mut coding = Coding {
        in_player_time: true,
        ..Coding::default()
    };
    for tier in elements
        .chunk_by(|_, next| next.name != "TIER")
        .filter(|tier| tier[0].name == "TIER")
    {
        let name = tier[0].attribute("TIER_ID");
        let own = NAMED_AU
            .captures(name)
            .and_then(|found| found[1].parse::<Au>().ok())
            .map(Label::Au);
        let face = [name, tier[0].attribute("PARTICIPANT")]
            .iter()
            .find_map(|text| NAMED_FACE.captures(text)?[1].parse().ok());
        coding.labels.extend(own);
        for pair in tier.windows(2).filter(|pair| is_annotation(&pair[0])) {
            let (value, id) = (pair[1].text.trim(), pair[0].attribute("ANNOTATION_ID"));
            let labels = match own {
                _ if value == "0" => continue,
                Some(label) => vec![label],
                None if value.is_empty() => continue,
                // On a tier of trials or of speech, "12" is no AU.
                None if CODING_TIER.is_match(name) => {
                    labels(value).with_context(|| format!("tier \"{name}\", annotation {id}"))?
                }
                None => match labels(value) {
                    Ok(labels) if NAMED_AU.is_match(value) => labels,
                    _ => {
                        coding.ignored_tiers.push(name.to_owned());
                        continue;
                    }
                },
            };
            let Some((onset, offset)) = times(&pair[0]) else {
                bail!("tier \"{name}\", annotation {id}: it has no times")
            };
            coding.spans.extend(labels.into_iter().map(|label| Span {
                label,
                face,
                onset,
                offset,
            }));
        }
    }
    coding.ignored_tiers.dedup();
    Ok(coding)
}

fn is_annotation(element: &Element) -> bool {
    matches!(&*element.name, "ALIGNABLE_ANNOTATION" | "REF_ANNOTATION")
}
