//! Labelled data: manifests, label tables, the folders of known data sets, and coded events.
//!
//! The layouts of CK+, DISFA, BP4D and MMI are taken from their public descriptions and were tried
//! on imitations only, so the importers check what they find and name any mismatch.

mod bp4d;
mod ckplus;
mod coding;
mod disfa;
mod folders;
mod labels;
mod manifest;
mod mmi;
pub mod owners;
pub mod sheet;
#[cfg(test)]
mod tests;
mod xml;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
pub use coding::{Coding, Span};
use facstream_core::facs::{Au, Expression};
use itertools::Itertools;
pub use labels::{read_label_table, read_labels};
use serde::Serialize;

use crate::bayes::{LabelRow, LabelTable};

/// Labelled pictures of faces.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dataset {
    /// "a manifest", or the data set's name.
    pub kind: &'static str,
    /// In rising order.
    pub aus: Vec<Au>,
    pub samples: Vec<Sample>,
    /// The subjects of each fold of the data set's usual protocol; empty if it has none.
    pub standard_folds: Vec<Vec<String>>,
    /// Whether a video without an upright face should be tried turned on its side.
    pub may_be_sideways: bool,
    /// What was odd but did not stop the reading.
    pub notes: Vec<String>,
}

/// One labelled picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub file: Arc<Path>,
    pub moment: FrameChoice,
    pub subject: Arc<str>,
    /// One for each of [`Dataset::aus`].
    pub codes: Vec<Code>,
    pub expression: Option<Expression>,
}

/// Which picture of a file is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum FrameChoice {
    /// A still picture that stands alone.
    Still,
    /// A still picture that is this frame of the recording in its folder.
    Numbered(u64),
    /// A frame of a video, from 0.
    Frame(u64),
    /// The frame halfway through a video.
    Middle,
}

/// What a coder said of one AU in one picture.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Code {
    #[default]
    Unknown,
    Absent,
    /// With an intensity from 1 to 5, if one was given.
    Present(Option<f32>),
}

impl Code {
    /// Whether the AU is present, if that is known.
    pub fn presence(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self != Self::Absent)
    }

    pub fn intensity(self) -> Option<f32> {
        if let Self::Present(intensity) = self {
            intensity
        } else {
            None
        }
    }
}

impl Sample {
    /// The recording that the picture belongs to and its frame there, if it has neighbours.
    pub fn place(&self) -> Option<(&Path, u64)> {
        match self.moment {
            FrameChoice::Numbered(frame) => Some((self.file.parent()?, frame)),
            FrameChoice::Frame(frame) => Some((&self.file, frame)),
            FrameChoice::Still | FrameChoice::Middle => None,
        }
    }

    pub fn labels(&self) -> LabelRow {
        LabelRow {
            aus: self.codes.iter().map(|code| code.presence()).collect(),
            expression: self.expression,
        }
    }
}

impl Dataset {
    /// Reads a manifest or the folder of a known data set.
    ///
    /// It keeps `aus`, or else a manifest's own or those of the data set's usual benchmark.
    pub fn open(path: &Path, aus: Option<&[Au]>) -> Result<Self> {
        if !path.is_dir() {
            return manifest::read(path, aus);
        }
        type Importer = fn(&Path, Option<&[Au]>) -> Result<Dataset>;
        let importers: [(&str, &str, Importer); 4] = [
            ("CK+", ckplus::MARK, ckplus::read),
            ("DISFA", disfa::MARK, disfa::read),
            ("BP4D", bp4d::MARK, bp4d::read),
            ("MMI", mmi::MARK, mmi::read),
        ];
        let Some(&(kind, _, read)) = importers
            .iter()
            .find(|(_, mark, _)| path.join(mark).is_dir())
        else {
            let marks = importers
                .iter()
                .map(|(kind, mark, _)| format!("{mark}/ ({kind})"))
                .join(", ");
            bail!(
                "{}: not a known data set, since it has none of {marks}; give a manifest for other data",
                path.display()
            );
        };
        let dataset =
            read(path, aus).with_context(|| format!("reading {} as {kind}", path.display()))?;
        ensure!(
            !dataset.samples.is_empty(),
            "{}: it looks like {kind}, but has no labelled picture",
            path.display()
        );
        Ok(Self { kind, ..dataset })
    }

    /// Each sample's subject, numbered from 0 in the order of their names.
    pub fn subject_numbers(&self) -> Vec<usize> {
        let names = self.samples.iter().map(|sample| &*sample.subject);
        let numbers: HashMap<&str, usize> = names.clone().sorted().dedup().zip(0..).collect();
        names.map(|name| numbers[name]).collect()
    }

    /// The labels alone.
    pub fn label_table(&self) -> LabelTable {
        LabelTable {
            aus: self.aus.clone(),
            rows: self.samples.iter().map(Sample::labels).collect(),
        }
    }
}

/// The AUs that were asked for, or else the usual ones, in rising order.
fn chosen(asked: Option<&[Au]>, usual: impl IntoIterator<Item = Au>) -> Vec<Au> {
    let aus = asked.map_or_else(|| usual.into_iter().collect(), <[Au]>::to_vec);
    aus.into_iter().sorted().dedup().collect()
}

/// Folds from lists of subjects with spaces between them.
fn named_folds(folds: &[&str]) -> Vec<Vec<String>> {
    folds
        .iter()
        .map(|fold| fold.split(' ').map(str::to_owned).collect())
        .collect()
}
