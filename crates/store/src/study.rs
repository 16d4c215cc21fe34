//! A study's summaries: those of its finished runs, one after another.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use facstream_core::container::checksum;
use facstream_core::image::is_still;
use facstream_core::{Neutral, Settings};
use itertools::Itertools;

use crate::files::{path_of, path_text};
use crate::folder::{Folder, OnKept};
use crate::row::defused;
use crate::run::Run;
use crate::{settings, summary};

const RECORDING: &str = "recording";
const METHOD: &str = "method";

/// The run folders that the summary in `study` lists, relative to it. This is `None` if the file
/// there is some other table.
fn members(study: &Path) -> Option<BTreeSet<PathBuf>> {
    let path = study.join(summary::FILE);
    if !path.exists() {
        return Some(BTreeSet::new());
    }
    let mut table = csv::Reader::from_path(path).ok()?;
    table
        .headers()
        .ok()
        .filter(|names| names.iter().take(2).eq([RECORDING, "face"]))?;
    table
        .into_records()
        .map(|row| Some(path_below(study, row.ok()?[0].trim_start_matches("./"))))
        .collect()
}

/// The path below `study` that its summary writes so.
fn path_below(study: &Path, text: &str) -> PathBuf {
    if study.join(text).exists() {
        text.into()
    } else {
        path_of(text)
    }
}

/// Fails if the summary would replace some other table, unless that is `allowed`.
pub fn check_ours(study: &Path, allowed: bool) -> Result<()> {
    ensure!(
        allowed || members(study).is_some(),
        "{} is not a study's summary; --force writes one, and keeps that file under another name",
        study.join(summary::FILE).display()
    );
    Ok(())
}

/// What a study's summary holds, and what its reader should know.
#[derive(Default)]
pub struct Summarised {
    pub recordings: usize,
    pub notes: Vec<String>,
}

/// Summarises the runs among `runs` and those that were listed before.
pub fn summarise(
    study: &Path,
    runs: impl IntoIterator<Item = PathBuf>,
    on_kept: OnKept,
) -> Result<Summarised> {
    if !study.exists() {
        return Ok(Summarised::default());
    }
    let folder = Folder::wait_for(study, on_kept)?;
    let listed = members(study).unwrap_or_default();
    let names = runs.into_iter().chain(listed.iter().cloned()).unique();
    let read = |name: PathBuf| {
        Some(Member {
            run: Run::read(&study.join(&name)).ok()?,
            was_listed: listed.contains(&name),
            name,
        })
    };
    // A live part has no end to be reached, so it counts once it has its tables.
    let is_whole = |it: &Member| {
        it.run.complete
            || it.run.live.is_some() && study.join(&it.name).join(summary::FILE).exists()
    };
    let (whole, unfinished): (Vec<_>, Vec<_>) = names.filter_map(read).partition(is_whole);
    let (mut members, mut notes) = without_repeats(whole);
    members.sort_by(|one, other| one.name.cmp(&other.name));
    if let Some(first) = unfinished.first().filter(|_| !members.is_empty()) {
        notes.push(format!(
            "leaves out {} of the runs as not complete, such as {}",
            unfinished.len(),
            first.name.display()
        ));
    }
    notes.extend(mixture(&members));
    for (name, by_span) in [(summary::FILE_BY_SPAN, true), (summary::FILE, false)] {
        let mut parts = members
            .iter()
            .map(|member| (member, study.join(&member.name).join(name)))
            .collect_vec();
        parts.retain(|(_, path)| !by_span || path.exists());
        for (_, path) in parts
            .iter()
            .filter(|(member, _)| folder.inner(&member.name).is_edited(name))
        {
            ensure!(
                has_columns(path, by_span),
                "{} was edited, and no longer has its columns; move it away, and `facstream events` writes it again",
                path.display()
            );
            notes.push(format!(
                "has the rows of {}, which was edited",
                path.display()
            ));
        }
        if parts.is_empty() {
            folder.remove(name)?;
        } else {
            folder.write(name, |out| join(out, &parts, by_span))?;
        }
    }
    folder.settle()?;
    let notes = notes
        .iter()
        .map(|note| format!("{} {note}", folder.join(summary::FILE).display()));
    Ok(Summarised {
        recordings: members.len(),
        notes: notes.collect(),
    })
}

struct Member {
    /// Its folder, relative to the study's.
    name: PathBuf,
    run: Run,
    /// Whether the summary had it before.
    was_listed: bool,
}

impl Member {
    /// The settings that make figures comparable: all but those that belong to one recording.
    fn method(&self) -> Settings {
        let settings = self.run.settings.clone();
        let is_given = settings.baseline.is_some() || matches!(settings.neutral, Neutral::Span(..));
        Settings {
            baseline: is_given.then(PathBuf::new),
            neutral: if is_given {
                Neutral::Auto
            } else {
                settings.neutral
            },
            region: None,
            names: Default::default(),
            merged: Default::default(),
            fps: None,
            from: None,
            to: None,
            time_offset: 0.0,
            ..settings
        }
    }

    /// The same for runs of one model, tracker and method.
    fn method_id(&self) -> String {
        let method = format!(
            "{} {} {}",
            self.run.model,
            self.run.tracker,
            settings::to_json(&self.method())
        );
        // The letter keeps a spreadsheet from reading it as a number.
        format!("m{}", &checksum(method.as_bytes())[..7])
    }
}

/// Leaves out the earlier run of a recording that was renamed, or analysed alike into two folders.
/// The members come with those of this call first.
fn without_repeats(mut members: Vec<Member>) -> (Vec<Member>, Vec<String>) {
    let exists = |member: &Member| {
        member.run.input.file().is_some_and(|file| {
            file.parent().is_some_and(Path::exists) && (file.exists() || is_still(&file))
        })
    };
    members.sort_by_cached_key(|member| (!exists(member), !member.was_listed));
    let (mut kept, mut by_content, mut notes) = (
        Vec::<Member>::new(),
        HashMap::<_, Vec<usize>>::new(),
        Vec::new(),
    );
    for member in members {
        let Run {
            input, settings, ..
        } = &member.run;
        let region = settings.region.map(|region| format!("{region:?}"));
        let twins = by_content
            .entry((
                input.fingerprint.clone(),
                [settings.from, settings.to].map(|time| time.map(f64::to_bits)),
                region,
            ))
            .or_default();
        let repeats = |other: &&Member| {
            let is_alike = other.run.input.path == input.path
                && other.run.check_same(&member.run, &other.name).is_ok();
            // Once the videos have moved, only the summary knows which name came last.
            is_alike
                || !exists(&member) && (exists(other) || other.was_listed && !member.was_listed)
        };
        match twins.iter().map(|&at| &kept[at]).find(repeats) {
            Some(other) => notes.push(format!(
                "leaves out {}, since {} is the same recording",
                member.name.display(),
                other.name.display()
            )),
            None => {
                twins.extend(input.fingerprint.as_ref().map(|_| kept.len()));
                kept.push(member);
            }
        }
    }
    (kept, notes)
}

/// Says how the runs' methods differ, if they do.
fn mixture(members: &[Member]) -> Option<String> {
    let first = members.first()?;
    let other = members
        .iter()
        .find(|other| other.method_id() != first.method_id())?;
    let files = [
        ("model", first.run.model != other.run.model),
        ("tracker", first.run.tracker != other.run.tracker),
    ];
    let files = files
        .into_iter()
        .filter(|(_, differs)| *differs)
        .map(|(name, _)| name.to_owned());
    Some(format!(
        "has runs with different settings or models, which its column \"{METHOD}\" tells apart: {} and {} differ in {}",
        first.name.display(),
        other.name.display(),
        files
            .chain(settings::differences(&first.method(), &other.method()))
            .join(", ")
    ))
}

/// Brings up to date the summary of each study that lists one of the runs in `folders`, but for
/// the studies that are `done`, and returns their notes. A live part joins the other parts of its source.
pub fn refresh_above(
    folders: &[PathBuf],
    done: &[PathBuf],
    on_kept: OnKept,
) -> Result<Vec<String>> {
    let [folders, done]: [BTreeSet<PathBuf>; 2] = [folders, done].map(|paths| {
        paths
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect()
    });
    let above: BTreeSet<&Path> = folders
        .iter()
        .flat_map(|folder| folder.ancestors().skip(1))
        .filter(|&study| !done.contains(study))
        .collect();
    let mut notes = Vec::new();
    for study in above {
        let listed = members(study).unwrap_or_default();
        let belongs = |run: &&Path| {
            let is_part = || Run::read(&study.join(run)).is_ok_and(|run| run.live.is_some());
            listed.contains(*run)
                || listed.iter().any(|other| other.parent() == run.parent()) && is_part()
        };
        let runs = folders
            .iter()
            .filter_map(|run| run.strip_prefix(study).ok())
            .filter(belongs)
            .map(Path::to_owned)
            .collect_vec();
        if !runs.is_empty() {
            notes.extend(summarise(study, runs, on_kept)?.notes);
        }
    }
    Ok(notes)
}

fn has_columns(table: &Path, by_span: bool) -> bool {
    csv::Reader::from_path(table).is_ok_and(|mut table| {
        table
            .headers()
            .is_ok_and(|names| names.iter().eq(summary::columns(by_span)))
            && table.records().all(|row| row.is_ok())
    })
}

fn join(out: &mut dyn Write, parts: &[(&Member, PathBuf)], by_span: bool) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(
        [RECORDING]
            .into_iter()
            .chain(summary::columns(by_span))
            .chain([METHOD]),
    )?;
    for (member, path) in parts {
        let (name, method) = (
            defused(&path_text(&member.name), "./").into_owned(),
            member.method_id(),
        );
        let rows = csv::Reader::from_path(path)
            .and_then(|part| part.into_records().collect::<Result<Vec<_>, _>>());
        for row in rows
            .with_context(|| path.display().to_string())
            .map_err(io::Error::other)?
        {
            table.write_record([&*name].into_iter().chain(&row).chain([&*method]))?;
        }
    }
    table.flush()
}
