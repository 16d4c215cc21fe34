//! The columns that say which recording a table's row is about.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::sheet::{Row, Sheet, is_one_of};

/// It holds the end of a video's path, or of its run's.
pub const RECORDING: &[&str] = &["recording", "file", "filename", "video"];
/// These hold a part of that path.
pub const PARTICIPANT: &[&str] = &[
    "participant",
    "participantid",
    "subject",
    "subjectid",
    "sub",
    "subj",
    "pid",
    "dyad",
];
const SESSION: &[&str] = &["session", "sessionid", "ses"];
/// Stands for every recording.
const ALL: &str = "*";
/// A participant is looked for in this many of a path's last parts.
const NEAR: usize = 4;

/// The names that a table may call a recording by.
#[derive(Default)]
pub struct Names {
    shown: String,
    ends: HashSet<String>,
    /// In lower case.
    parts: HashSet<String>,
}

impl Names {
    pub fn of(video: &Path, run: &Path) -> Self {
        let paths = [video.to_owned(), video.with_extension(""), run.to_owned()];
        let end = |path: &PathBuf, skipped| {
            path.iter()
                .skip(skipped)
                .collect::<PathBuf>()
                .to_string_lossy()
                .into_owned()
        };
        let ends = paths
            .iter()
            .flat_map(|path| (0..path.iter().count()).map(move |skipped| end(path, skipped)));
        let mut parts = HashSet::new();
        for part in paths[1..]
            .iter()
            .flat_map(|path| path.iter().rev().take(NEAR))
        {
            // Such as `p01` in `sub-p01_talk`.
            let part = part.to_string_lossy().to_lowercase();
            parts.extend(
                part.split(['_', ' '])
                    .chain(part.split(['_', ' ', '-', '.']))
                    .map(String::from),
            );
            parts.insert(part);
        }
        Self {
            shown: run.display().to_string(),
            ends: ends.collect(),
            parts,
        }
    }
}

/// Those columns of one table.
pub struct Owners<'a> {
    sheet: &'a Sheet,
    recording: Option<usize>,
    others: Vec<usize>,
}

impl<'a> Owners<'a> {
    /// Columns of participants are left out where the recording alone tells the rows apart, and
    /// where `is_person` takes all their cells for people within a recording.
    pub fn of(sheet: &'a Sheet, is_person: impl Fn(&str) -> bool) -> Result<Self> {
        let recording = sheet.column(RECORDING)?;
        let cells = |column: usize| sheet.rows.iter().map(move |row| &row.cells[column]);
        let says_more = |column: usize| {
            let is_implied = recording.is_some_and(|recording| {
                let pairs = cells(recording).zip(cells(column)).unique();
                cells(recording).all(|name| name != ALL) && pairs.map(|(name, _)| name).all_unique()
            });
            !is_implied && !cells(column).all(&is_person)
        };
        let headings = sheet.header.cells.iter().enumerate();
        let others = headings.filter(|&(column, heading)| {
            is_one_of(heading, PARTICIPANT)
                || is_one_of(heading, SESSION) && !cells(column).all_equal()
        });
        let owners = Self {
            sheet,
            recording,
            others: others
                .map(|(column, _)| column)
                .filter(|&column| says_more(column))
                .collect(),
        };
        for (row, column) in sheet
            .rows
            .iter()
            .cartesian_product(owners.columns().collect_vec())
        {
            // A merged cell leaves the rows below it empty, which must not come to mean every recording.
            ensure!(
                !row.cells[column].is_empty(),
                "{}: the {} is empty; write * for all",
                sheet.at(row),
                sheet.header.cells[column].to_lowercase()
            );
        }
        Ok(owners)
    }

    fn columns(&self) -> impl Iterator<Item = usize> {
        self.recording
            .into_iter()
            .chain(self.others.iter().copied())
    }

    /// What a row says of its recording, such as `participant "p01"`. Nothing if it is about all.
    pub fn describe(&self, row: &Row) -> String {
        let named = self.columns().filter(|&column| &row.cells[column] != ALL);
        named
            .map(|column| {
                format!(
                    "{} \"{}\"",
                    &self.sheet.header.cells[column], &row.cells[column]
                )
            })
            .join(", ")
    }

    /// For each recording, the positions of its rows. Fails if one fits two participants.
    pub fn rows_of(&self, recordings: &[Names]) -> Result<Vec<Vec<usize>>> {
        let key = |row: &Row| {
            let recording = self
                .recording
                .map_or(ALL, |column| &row.cells[column])
                .replace('\\', "/");
            (
                recording.trim_start_matches("./").to_owned(),
                self.others
                    .iter()
                    .map(|&column| row.cells[column].to_lowercase())
                    .collect_vec(),
            )
        };
        let groups = self.sheet.rows.iter().map(key).zip(0..).into_group_map();
        let rows = |names: &Names| {
            let is_about = |(recording, others): &(String, Vec<String>)| {
                (recording == ALL || names.ends.contains(recording))
                    && others
                        .iter()
                        .all(|cell| cell == ALL || names.parts.contains(cell))
            };
            let own = groups.iter().filter(|(key, _)| is_about(key)).collect_vec();
            for (at, &column) in self.others.iter().enumerate() {
                let mut values = own
                    .iter()
                    .map(|((_, others), _)| &others[at])
                    .filter(|cell| *cell != ALL)
                    .sorted()
                    .dedup();
                if let Some((one, other)) = values.next_tuple() {
                    bail!(
                        "{}: by the column \"{}\", {} fits both {one} and {other}; name each video in a column \"recording\"",
                        self.sheet.at(&self.sheet.header),
                        &self.sheet.header.cells[column],
                        names.shown
                    );
                }
            }
            Ok(own
                .into_iter()
                .flat_map(|(_, rows)| rows)
                .copied()
                .sorted()
                .collect())
        };
        recordings.iter().map(rows).collect()
    }

    /// The error for a table none of whose rows is about any of the recordings.
    pub fn nobody(&self, example: &Names) -> anyhow::Error {
        let row = &self.sheet.rows[0];
        anyhow::anyhow!(
            "{}: {} fits no path such as {}, and nor does any other row; write the names of the videos or their folders, or take that column out",
            self.sheet.at(row),
            self.describe(row),
            example.shown
        )
    }

    pub fn has_participants(&self) -> bool {
        !self.others.is_empty()
    }
}
