//! MMI: a folder per clip, with an expression for some and frame-level AU phases for some.
//!
//! A clip with phases gives every frame up to its last marker. There an AU is present from onset
//! through offset, and the expression holds while some AU is at its apex. Any other clip with an
//! expression or a list of AUs gives its middle frame.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use facstream_core::facs::{Au, Expression};

use super::folders::{entries, find, name};
use super::xml::{Element, elements};
use super::{Code, Dataset, FrameChoice, Sample, chosen};

pub(super) const MARK: &str = "Sessions";

const NEUTRAL: u8 = 0;
const APEX: u8 = 2;
/// No clip is this long; a later marker is a slip.
const LAST_FRAME: u64 = 1_000_000;

/// For each AU, the phase that starts at each frame, counted from 1.
type Phases = BTreeMap<Au, BTreeMap<u64, u8>>;

struct Clip {
    file: Arc<Path>,
    subject: Arc<str>,
    expression: Option<Expression>,
    /// The AUs that occur somewhere in the clip.
    listed: BTreeSet<Au>,
    phases: Phases,
}

pub(super) fn read(root: &Path, asked: Option<&[Au]>) -> Result<Dataset> {
    let (mut clips, mut unused) = (Vec::new(), Vec::new());
    for session in entries(&root.join(MARK), Path::is_dir)? {
        match Clip::read(&session)? {
            Some(clip) => clips.push(clip),
            None => unused.push(session),
        }
    }
    let aus = chosen(
        asked,
        clips
            .iter()
            .flat_map(|clip| clip.listed.iter().chain(clip.phases.keys()))
            .copied(),
    );
    let samples = clips.iter().flat_map(|clip| clip.samples(&aus)).collect();
    let note = unused.first().map(|first| {
        format!(
            "sessions left out for lack of a video or of labels: {}, such as {}",
            unused.len(),
            first.display()
        )
    });
    Ok(Dataset {
        aus,
        samples,
        may_be_sideways: true,
        notes: note.into_iter().collect(),
        ..Dataset::default()
    })
}

impl Clip {
    fn read(session: &Path) -> Result<Option<Self>> {
        let Some(video) = find(session, |name| name.ends_with(".avi"))? else {
            return Ok(None);
        };
        let stem = name(&video).trim_end_matches(".avi");
        let optional = |name: &str| {
            Some(session.join(name))
                .filter(|path| path.is_file())
                .map_or(Ok(Vec::new()), |path| elements(&path))
        };
        let (about, tags) = (optional("session.xml")?, optional(&format!("{stem}.xml"))?);
        let phases_name = format!("{stem}-oao_aucs.xml");
        let phases = phases(&optional(&phases_name)?)
            .with_context(|| session.join(&phases_name).display().to_string())?;
        let emotion = tags
            .iter()
            .find(|tag| tag.name == "Metatag" && tag.attribute("Name") == "Emotion");
        let expression = emotion.and_then(|tag| expression(tag.attribute("Value")));
        let listed: BTreeSet<Au> = tags
            .iter()
            .filter(|tag| tag.name == "ActionUnit")
            .filter_map(au)
            .collect();
        if expression.is_none() && listed.is_empty() && phases.is_empty() {
            return Ok(None);
        }
        // Clips are named by subject and take, as in S001-012.
        let subject = about
            .iter()
            .find(|element| element.name == "subject")
            .map(|subject| subject.attribute("id"));
        let subject = subject
            .filter(|id| !id.is_empty())
            .or(stem.split_once('-').map(|(subject, _)| subject));
        let subject = subject.with_context(|| {
            format!(
                "{}: neither session.xml nor the clip's name gives the subject",
                session.display()
            )
        })?;
        Ok(Some(Self {
            subject: subject.into(),
            file: video.as_path().into(),
            expression,
            listed,
            phases,
        }))
    }

    fn samples(&self, aus: &[Au]) -> Vec<Sample> {
        let sample = |moment, code: &dyn Fn(&Au) -> Code, expression| Sample {
            file: self.file.clone(),
            moment,
            subject: self.subject.clone(),
            codes: aus.iter().map(code).collect(),
            expression,
        };
        let code = |present| {
            if present {
                Code::Present(None)
            } else {
                Code::Absent
            }
        };
        let Some(&last) = self.phases.values().flat_map(BTreeMap::keys).max() else {
            let listed = |au: &Au| {
                if self.listed.is_empty() {
                    Code::Unknown
                } else {
                    code(self.listed.contains(au))
                }
            };
            return vec![sample(FrameChoice::Middle, &listed, self.expression)];
        };
        let of_frame = |frame: u64| {
            let phase = |au: &Au| {
                self.phases
                    .get(au)
                    .and_then(|marks| marks.range(..=frame).next_back())
                    .map_or(NEUTRAL, |mark| *mark.1)
            };
            let at_rest = self
                .phases
                .keys()
                .all(|au| phase(au) == NEUTRAL)
                .then_some(Expression::Neutral);
            let at_apex = self.phases.keys().any(|au| phase(au) == APEX);
            sample(
                FrameChoice::Frame(frame - 1),
                &|au| code(phase(au) != NEUTRAL),
                self.expression.filter(|_| at_apex).or(at_rest),
            )
        };
        (1..=last).map(of_frame).collect()
    }
}

/// The AU of an element, without any mark of its side, as in `12L`.
fn au(element: &Element) -> Option<Au> {
    element
        .attribute("Number")
        .trim_matches(|mark: char| !mark.is_ascii_digit())
        .parse()
        .ok()
}

fn phases(elements: &[Element]) -> Result<Phases> {
    let (mut phases, mut current) = (Phases::new(), None);
    for element in elements {
        match (&*element.name, current) {
            ("ActionUnit", _) => current = au(element),
            ("Marker", Some(au)) => {
                let (frame, phase) = (element.attribute("Frame"), element.attribute("Type"));
                let marker = frame.parse().ok().zip(phase.parse().ok());
                let (frame, phase) = marker.with_context(|| {
                    format!("a marker of {au} has Frame \"{frame}\" and Type \"{phase}\"")
                })?;
                ensure!(
                    frame <= LAST_FRAME && phase <= 3,
                    "a marker of {au} has frame {frame} and type {phase}"
                );
                phases.entry(au).or_default().insert(frame, phase);
            }
            _ => {}
        }
    }
    Ok(phases)
}

/// Codes above 6 are other states, such as boredom.
fn expression(value: &str) -> Option<Expression> {
    use Expression::*;
    match value.parse::<usize>() {
        Ok(code) => [Anger, Disgust, Fear, Happy, Sadness, Surprise]
            .get(code.checked_sub(1)?)
            .copied(),
        Err(_) => value.parse().ok(),
    }
}
