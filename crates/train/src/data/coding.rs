//! A person's coding of one video, from ELAN or from a table in the form of `events.csv`.

mod elan;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use facstream_core::Settings;
use facstream_core::facs::Label;
use regex::Regex;

use super::owners::{Names, Owners, is_participant};
use super::sheet::{Row, Sheet, number, whole_number};
use super::xml::elements;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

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
    /// Reads an `.eaf` file, or else a table with `label`, `onset` and `offset`. The `settings` of
    /// the run that it is about say what its people and rules are called. Of a table about several
    /// recordings, only the rows for the one of these `names` are read.
    pub fn read(path: &Path, settings: &Settings, names: &Names) -> Result<Self> {
        let is_elan = path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("eaf"));
        let mut coding = if is_elan {
            elan::coding(&elements(path)?, settings).with_context(|| path.display().to_string())?
        } else {
            table(path, settings, names)?
        };
        coding
            .labels
            .extend(coding.spans.iter().map(|span| span.label));
        for face in coding
            .spans
            .iter_mut()
            .filter_map(|span| span.face.as_mut())
        {
            *face = *settings.merged.get(face).unwrap_or(face);
        }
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

fn table(path: &Path, settings: &Settings, names: &Names) -> Result<Coding> {
    let (sheet, [label, onset, offset]) = Sheet::with_columns(path, ["label", "onset", "offset"])?;
    let (face, kind) = (sheet.column(&["face"])?, sheet.column(&["kind"])?);
    let person = |name: &str| {
        settings
            .names
            .iter()
            .find(|(_, given)| *given == name)
            .map(|(face, _)| *face)
    };
    let owners = Owners::of(&sheet, |cell| person(cell).is_some())?;
    let own = owners.rows_of(std::slice::from_ref(names))?.concat();
    if own.is_empty() && !sheet.rows.is_empty() {
        return Err(owners.nobody(names));
    }
    let people = sheet.header.cells.iter().position(is_participant);
    let is_coded = |row: &&Row| kind.is_none_or(|kind| &row.cells[kind] != "rule");
    let spans = |row: &Row| {
        let face = face.filter(|&column| !row.cells[column].is_empty());
        let face = face
            .map(|column| sheet.parse(row, column, |cell| Ok(u32::try_from(whole_number(cell)?)?)))
            .transpose()?
            .or_else(|| person(&row.cells[people?]));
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
    let spans: Vec<Vec<Span>> = own
        .iter()
        .map(|&at| &sheet.rows[at])
        .filter(is_coded)
        .map(spans)
        .collect::<Result<_>>()?;
    Ok(Coding {
        spans: spans.concat(),
        ..Coding::default()
    })
}

/// Seconds, or minutes and hours before them as in `1:02:03.5`.
fn seconds(text: &str) -> Result<f64> {
    let seconds = text.split(':').try_fold(0.0, |larger, part| {
        anyhow::Ok(60.0 * larger + number(part)?)
    })?;
    ensure!(seconds.is_finite(), "\"{text}\" is not a time");
    Ok(seconds)
}
