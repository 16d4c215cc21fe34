//! The manifest: a table that names each picture, its subject and its labels.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use facstream_core::facs::Au;
use facstream_core::image::is_still;

use super::labels::{LabelColumns, read_sheet};
use super::sheet::whole_number;
use super::{Dataset, FrameChoice, Sample};

pub(super) fn read(path: &Path, aus: Option<&[Au]>) -> Result<Dataset> {
    let sheet = read_sheet(path)?;
    let labels = LabelColumns::find(&sheet, aus)?;
    let file_column = sheet.required(&["file", "filename", "path"])?;
    let subject_column = sheet.required(&["subject", "subjectid", "participant"])?;
    let frame_column = sheet.column(&["frame"])?;
    let folder = path.parent().unwrap_or(path);

    let mut subjects: HashMap<String, Arc<str>> = HashMap::new();
    let mut files: HashMap<&str, Arc<Path>> = HashMap::new();
    let (mut samples, mut missing) = (Vec::new(), Vec::new());
    for (row, codes) in sheet.rows.iter().zip(labels.codes(&sheet)?) {
        let (name, subject) = (&row.cells[file_column], &row.cells[subject_column]);
        ensure!(!name.is_empty(), "{}: the file is not given", sheet.at(row));
        ensure!(
            !subject.is_empty(),
            "{}: the subject is not given",
            sheet.at(row)
        );
        let file = files.entry(name).or_insert_with(|| {
            let file = folder.join(name.replace('\\', "/"));
            if !file.is_file() {
                missing.push(format!(
                    "{}: there is no file {}",
                    sheet.at(row),
                    file.display()
                ));
            }
            file.into()
        });
        let frame = frame_column.filter(|&column| !row.cells[column].is_empty());
        let moment = match (
            frame
                .map(|column| sheet.parse(row, column, whole_number))
                .transpose()?,
            is_still(file),
        ) {
            (None, true) => FrameChoice::Still,
            (Some(frame), true) => FrameChoice::Numbered(frame),
            (Some(frame), false) => FrameChoice::Frame(frame),
            (None, false) => bail!(
                "{}: {name} is not a JPEG, PNG, WebP, BMP or TIFF picture; a video needs a frame",
                sheet.at(row)
            ),
        };
        // "s01" and "S01" taken for two people would put one person on both sides of a fold.
        let subject = subjects
            .entry(subject.to_lowercase())
            .or_insert_with(|| subject.into());
        let expression = labels.expression(&sheet, row)?;
        samples.push(Sample {
            file: file.clone(),
            moment,
            subject: subject.clone(),
            codes,
            expression,
        });
    }
    match &missing[..] {
        [] => {}
        [only] => bail!("{only}"),
        [first, ..] => bail!(
            "{first}; {} of the {} files are missing",
            missing.len(),
            files.len()
        ),
    }

    let mut seen = HashSet::new();
    let rows = sheet.rows.iter().zip(&samples);
    let repeats: Vec<_> = rows
        .filter(|(_, sample)| !seen.insert((&sample.file, sample.moment)))
        .collect();
    let repeated = repeats.first().map(|(row, _)| {
        format!("{}: this picture is listed more than once, and so counts more than once (repeats in all: {})", sheet.at(row), repeats.len())
    });
    let notes = repeated.into_iter().collect();
    Ok(Dataset {
        kind: "a manifest",
        aus: labels.aus(),
        samples,
        notes,
        ..Dataset::default()
    })
}
