//! The columns that say which recording a table's row is about.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::{Itertools, iproduct};

use super::sheet::{Row, Sheet, is_one_of};

/// It holds the end of a video's path, or of its run's.
pub const RECORDING: &[&str] = &["recording", "file", "filename", "video"];
/// The headings of the columns that hold a part of that path start with one of these words,
const PARTICIPANT: &[&str] = &[
    "participant",
    "subject",
    "subj",
    "sub",
    "patient",
    "person",
    "dyad",
    "pid",
    "pp",
];
const SESSION: &[&str] = &["session", "ses"];
/// and end with one of these.
const ENDINGS: &[&str] = &["", "id", "nr", "no", "num", "number", "code", "name"];
/// Stands for every recording.
const ALL: &str = "*";
/// A participant is looked for in this many of a path's last parts.
const NEAR: usize = 4;

pub fn is_participant(heading: &str) -> bool {
    is_heading(heading, PARTICIPANT)
}

fn is_heading(heading: &str, words: &[&str]) -> bool {
    iproduct!(words, ENDINGS)
        .any(|(word, ending)| is_one_of(heading, &[&format!("{word}{ending}")]))
}

/// The names that a table may call a recording by.
#[derive(Default)]
pub struct Names {
    shown: String,
    ends: HashSet<String>,
    /// Of its participant and of its session, in lower case.
    parts: [HashSet<String>; 2],
}

impl Names {
    /// `run` is the name of its run within the study.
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
        let lower = |part: &OsStr| part.to_string_lossy().to_lowercase();
        let near = run.iter().count().max(2);
        let close = paths[1]
            .iter()
            .rev()
            .take(near)
            .chain(run)
            .map(lower)
            .collect_vec();
        // Folders further up may be about the whole study, such as `p01_pilot` or `2`.
        let further = paths[1]
            .iter()
            .rev()
            .take(NEAR)
            .map(lower)
            .filter(|part| !is_number(part));
        let plain: HashSet<String> = close
            .iter()
            .flat_map(|part| words(part))
            .map(String::from)
            .chain(further)
            .collect();
        let keyed = |key: &str| {
            let pairs = paths[1].iter().rev().take(NEAR).map(lower).collect_vec();
            let pair = pairs
                .iter()
                .flat_map(|part| part.split('_'))
                .find(|pair| pair.starts_with(key));
            pair.map_or_else(
                || plain.clone(),
                |pair| [pair, &pair[key.len()..]].map(String::from).into(),
            )
        };
        Self {
            shown: video.display().to_string(),
            ends: ends.collect(),
            parts: ["sub-", "ses-"].map(keyed),
        }
    }
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// A name, and its words. Beside other numbers, a number may be a date's or a session's, and is left out.
fn words(name: &str) -> Vec<&str> {
    let split = |marks: &[char]| {
        let has_one_number = name.split(marks).filter(|word| is_number(word)).count() == 1;
        name.split(marks)
            .filter(|word| has_one_number || !is_number(word))
            .collect_vec()
    };
    [vec![name], split(&['_', ' ']), split(&['_', ' ', '-', '.'])].concat()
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
            // An `id` that only counts the rows is nobody's.
            let counts_rows = || cells(column).all(is_number) && cells(column).all_unique();
            is_participant(heading)
                || is_one_of(heading, &["id"]) && !counts_rows()
                || is_heading(heading, SESSION) && !cells(column).all_equal()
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

    pub fn columns(&self) -> impl Iterator<Item = usize> {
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
            let parts = |column: usize| {
                &names.parts[usize::from(is_heading(&self.sheet.header.cells[column], SESSION))]
            };
            let is_about = |(recording, others): &(String, Vec<String>)| {
                (recording == ALL || names.ends.contains(recording))
                    && others
                        .iter()
                        .zip(&self.others)
                        .all(|(cell, &column)| cell == ALL || parts(column).contains(cell))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_participant_is_not_taken_from_a_date_a_session_or_a_folder_far_above() {
        for (video, run, own, other) in [
            ("/d/01_2026-03-02.mp4", "01_2026-03-02", "01", "02"),
            ("/d/P01_pilot/P02/talk.mp4", "P02/talk", "p02", "p01"),
            ("/2/st/1/talk.mp4", "1/talk", "1", "2"),
            ("/d/sub-01_ses-02.mp4", "sub-01_ses-02", "01", "02"),
            ("/d/sub-01/ses-02/talk.mp4", "talk", "sub-01", "talk"),
            ("/d/p01/day/talk-p02b.mp4", "talk-p02b", "p01", "p02"),
        ] {
            let [people, _] = Names::of(video.as_ref(), run.as_ref()).parts;
            assert!(
                people.contains(own) && !people.contains(other),
                "{video}: {people:?}"
            );
        }
        let [_, sessions] = Names::of("sub-01_ses-02.mp4".as_ref(), "".as_ref()).parts;
        assert!(sessions.contains("02") && !sessions.contains("01"));
    }
}
