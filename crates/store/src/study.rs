//! A study's summaries: those of its complete runs, one after another.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::row::defused;
use crate::run::Run;
use crate::{remove, replace_with, summary};

const RECORDING: &str = "recording";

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
        .map(|row| Some(PathBuf::from(row.ok()?[0].trim_start_matches("./"))))
        .collect()
}

/// Fails if the summary would replace some other table, unless that is `allowed`.
pub fn check_ours(study: &Path, allowed: bool) -> Result<()> {
    ensure!(
        allowed || members(study).is_some(),
        "{} is not a study's summary; --force replaces it",
        study.join(summary::FILE).display()
    );
    Ok(())
}

/// Summarises the complete runs among `runs` and those that were listed before, and counts them.
pub fn summarise(study: &Path, runs: impl IntoIterator<Item = PathBuf>) -> Result<usize> {
    // Jobs that share a study take turns, where the file system has locks.
    let _turn = File::open(study).inspect(|folder| _ = folder.lock());
    let mut members = members(study).unwrap_or_default();
    members.extend(runs);
    members.retain(|member| Run::read(&study.join(member)).is_ok_and(|run| run.complete));
    for (name, by_span) in [(summary::FILE_BY_SPAN, true), (summary::FILE, false)] {
        let parts: Vec<_> = (members
            .iter()
            .map(|member| (member, study.join(member).join(name))))
        .filter(|(_, path)| !by_span || path.exists())
        .collect();
        if parts.is_empty() {
            remove(&study.join(name))?;
        } else {
            replace_with(&study.join(name), |out| join(out, &parts, by_span))?;
        }
    }
    Ok(members.len())
}

/// Brings up to date the summary of each study that lists one of the runs in `folders`, but for
/// the studies that are `done`.
pub fn refresh_above(folders: &[PathBuf], done: &[PathBuf]) -> Result<()> {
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
    for study in above {
        let listed = members(study).unwrap_or_default();
        if listed.iter().any(|run| folders.contains(&study.join(run))) {
            summarise(study, [])?;
        }
    }
    Ok(())
}

fn join(out: &mut dyn Write, parts: &[(&PathBuf, PathBuf)], by_span: bool) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record([RECORDING].into_iter().chain(summary::columns(by_span)))?;
    for (member, path) in parts {
        let name = defused(&member.to_string_lossy(), "./").into_owned();
        let rows = csv::Reader::from_path(path)
            .and_then(|part| part.into_records().collect::<Result<Vec<_>, _>>());
        for row in rows
            .with_context(|| path.display().to_string())
            .map_err(io::Error::other)?
        {
            table.write_record([&*name].into_iter().chain(&row))?;
        }
    }
    table.flush()
}
