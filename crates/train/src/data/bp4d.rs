//! BP4D: numbered pictures per subject and task, with occurrence codes and some intensities.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use facstream_core::facs::Au;
use facstream_core::image::is_still;

use super::folders::{entries, find, name, number_lines};
use super::{Code, Dataset, FrameChoice, Sample, chosen, named_folds};

pub(super) const MARK: &str = "AUCoding";

const PICTURES: &str = "BP4D-training";
/// Copies differ in the dashes and spaces of its name, and in its version.
const INTENSITIES: &str = "auintensitycodes";
/// The heading of the last column, which marks occluded frames.
const OCCLUSION: f64 = 99.0;
const BENCHMARK: [u8; 12] = [1, 2, 4, 6, 7, 10, 12, 14, 15, 17, 23, 24];
const FOLDS: [&str; 3] = [
    "F001 F002 F008 F009 F010 F016 F018 F023 M001 M004 M007 M008 M012 M014",
    "F003 F005 F011 F013 F020 F022 M002 M005 M010 M011 M013 M016 M017 M018",
    "F004 F006 F007 F012 F014 F015 F017 F019 F021 M003 M006 M009 M015",
];

pub(super) fn read(root: &Path, asked: Option<&[Au]>) -> Result<Dataset> {
    let aus = chosen(asked, BENCHMARK.map(Au));
    let (mut samples, mut unpictured) = (Vec::new(), Vec::new());
    let (nested, graded) = (root.join(MARK).join("AU_OCC"), intensity_folder(root)?);
    let codings = if nested.is_dir() {
        nested
    } else {
        root.join(MARK)
    };
    for coding in entries(&codings, |path| name(path).ends_with(".csv"))? {
        let session = name(&coding).trim_end_matches(".csv");
        let (subject, task) = session.split_once('_').with_context(|| {
            format!("{}: expected a name such as F001_T1.csv", coding.display())
        })?;
        let pictures = numbered_pictures(&root.join(PICTURES).join(subject).join(task))?;
        let intensities: Vec<_> = aus
            .iter()
            .map(|&au| intensities(graded.as_deref(), session, au))
            .collect::<Result<_>>()?;
        let subject: Arc<str> = subject.into();
        for (frame, mut codes) in occurrences(&coding, &aus)? {
            let Some(picture) = pictures.get(&frame) else {
                unpictured.push(format!("frame {frame} of {session}"));
                continue;
            };
            for (code, intensities) in codes.iter_mut().zip(&intensities) {
                if let Code::Present(intensity) = code {
                    *intensity = intensities.get(&frame).copied();
                }
            }
            let (file, moment) = (picture.as_path().into(), FrameChoice::Numbered(frame));
            samples.push(Sample {
                file,
                moment,
                subject: subject.clone(),
                codes,
                expression: None,
            });
        }
    }
    let note = unpictured.first().map(|first| {
        format!(
            "coded frames left out for lack of a picture: {}, such as {first}",
            unpictured.len()
        )
    });
    let is_graded = |sample: &Sample| sample.codes.iter().any(|code| code.intensity().is_some());
    let ungraded = (!samples.iter().any(is_graded)).then(|| "no intensities were found for these AUs; they belong in AU-Intensity-Codes3.0/AU06 and so on".to_owned());
    Ok(Dataset {
        aus,
        samples,
        standard_folds: named_folds(&FOLDS),
        notes: note.into_iter().chain(ungraded).collect(),
        ..Dataset::default()
    })
}

/// Names are padded with more zeros in some folders than in others.
fn numbered_pictures(folder: &Path) -> Result<HashMap<u64, PathBuf>> {
    let numbered = |path: PathBuf| Some((path.file_stem()?.to_str()?.parse().ok()?, path));
    Ok(entries(folder, is_still)?
        .into_iter()
        .filter_map(numbered)
        .collect())
}

/// Each frame that is not occluded, with its codes.
fn occurrences(path: &Path, aus: &[Au]) -> Result<Vec<(u64, Vec<Code>)>> {
    let mut header: Vec<f64> = Vec::new();
    let rows = number_lines(path, |numbers| {
        if header.is_empty() {
            ensure!(
                numbers.first() == Some(&0.0),
                "expected a header of 0 and then the AUs' numbers"
            );
            header = numbers.to_vec();
            return Ok(None);
        }
        ensure!(
            numbers.len() == header.len(),
            "the header has {} cells and this row has {}",
            header.len(),
            numbers.len()
        );
        let under = |heading: f64| {
            header
                .iter()
                .position(|&other| other == heading)
                .map(|column| numbers[column])
        };
        let code = |au: &Au| match under(au.0.into()) {
            Some(0.0) => Ok(Code::Absent),
            Some(1.0) => Ok(Code::Present(None)),
            Some(9.0) | None => Ok(Code::Unknown),
            Some(other) => bail!("{au} is {other}, not 0, 1 or 9"),
        };
        let codes = aus.iter().map(code).collect::<Result<_>>()?;
        Ok((under(OCCLUSION) != Some(1.0)).then_some((numbers[0] as u64, codes)))
    })?;
    Ok(rows.into_iter().flatten().collect())
}

fn intensity_folder(root: &Path) -> Result<Option<PathBuf>> {
    let is_named = |name: &str| {
        name.replace(['-', '_', ' '], "")
            .to_lowercase()
            .starts_with(INTENSITIES)
    };
    let within = |parent: &Path| {
        entries(parent, |path| path.is_dir() && is_named(name(path))).map(|mut found| found.pop())
    };
    Ok(within(root)?.or(within(&root.join(MARK))?))
}

fn intensities(folder: Option<&Path>, session: &str, au: Au) -> Result<HashMap<u64, f32>> {
    let file = folder.map(|folder| {
        find(&folder.join(au.to_string()), |name| {
            name.starts_with(session)
        })
    });
    let Some(file) = file.transpose()?.flatten() else {
        return Ok(HashMap::new());
    };
    let rows = number_lines(&file, |numbers| match *numbers {
        [frame, intensity] => Ok((1.0..=5.0)
            .contains(&intensity)
            .then_some((frame as u64, intensity as f32))),
        _ => bail!("expected a frame and an intensity"),
    })?;
    Ok(rows.into_iter().flatten().collect())
}
