//! CK+ (Lucey et al., 2010). As in the JPML paper, each sequence gives its first frame, which is
//! neutral, and its last, which is coded.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use facstream_core::facs::{Au, Expression};
use facstream_core::image::is_still;
use itertools::Itertools;

use super::folders::{entries, find, name, number_lines};
use super::{Code, Dataset, FrameChoice, Sample, chosen};

pub(super) const MARK: &str = "cohn-kanade-images";

/// An AU in fewer of the sequences is left out unless it is asked for, as in the paper.
const LEAST_SHARE: f64 = 0.03;

/// The coding of a last frame.
type Peak = BTreeMap<Au, Code>;

pub(super) fn read(root: &Path, asked: Option<&[Au]>) -> Result<Dataset> {
    let (mut sequences, mut uncoded) = (Vec::new(), Vec::new());
    for subject in entries(&root.join(MARK), Path::is_dir)? {
        for sequence in entries(&subject, Path::is_dir)? {
            let label_file = |folder: &str, ending: &str| {
                find(
                    &root.join(folder).join(name(&subject)).join(name(&sequence)),
                    |name| name.ends_with(ending),
                )
            };
            let (Some(coding), [first, .., last]) = (
                label_file("FACS", "_facs.txt")?,
                &entries(&sequence, is_still)?[..],
            ) else {
                uncoded.push(sequence);
                continue;
            };
            let expression = label_file("Emotion", "_emotion.txt")?
                .map(|path| expression(&path))
                .transpose()?;
            let frames = [first, last].map(|path| Arc::<Path>::from(path.as_path()));
            sequences.push((
                Arc::<str>::from(name(&subject)),
                frames,
                peak(&coding)?,
                expression.flatten(),
            ));
        }
    }
    if sequences.is_empty() {
        bail!("no sequence has both pictures in {MARK}/ and a coding in FACS/");
    }
    let counts = sequences
        .iter()
        .flat_map(|(_, _, peak, _)| peak.keys().copied())
        .counts();
    let common = counts
        .into_iter()
        .filter(|&(_, count)| count as f64 >= LEAST_SHARE * sequences.len() as f64);
    let aus = chosen(asked, common.map(|(au, _)| au));
    let mut samples = Vec::new();
    for (subject, [first, last], peak, expression) in sequences {
        for (file, coded, expression) in [
            (first, Peak::new(), Some(Expression::Neutral)),
            (last, peak, expression),
        ] {
            let codes = aus
                .iter()
                .map(|au| coded.get(au).copied().unwrap_or(Code::Absent))
                .collect();
            samples.push(Sample {
                file,
                moment: FrameChoice::Still,
                subject: subject.clone(),
                codes,
                expression,
            });
        }
    }
    let skipped = uncoded.first().map(|first| {
        format!(
            "sequences left out for lack of a FACS file or of two pictures: {}, such as {}",
            uncoded.len(),
            first.display()
        )
    });
    // The owners' protocol leaves one subject out at a time.
    let standard_folds = samples
        .iter()
        .map(|sample| vec![sample.subject.to_string()])
        .dedup()
        .collect();
    Ok(Dataset {
        aus,
        samples,
        standard_folds,
        notes: skipped.into_iter().collect(),
        ..Dataset::default()
    })
}

fn peak(path: &Path) -> Result<Peak> {
    let line = |numbers: &[f64]| match *numbers {
        // Intensity 0 means that none was given, not that the AU is absent.
        [au @ 1.0..=99.0, intensity] => Ok((
            Au(au as u8),
            Code::Present((1.0..=5.0).contains(&intensity).then_some(intensity as f32)),
        )),
        _ => bail!("expected an AU's number and its intensity"),
    };
    Ok(number_lines(path, line)?.into_iter().collect())
}

fn expression(path: &Path) -> Result<Option<Expression>> {
    let line = |numbers: &[f64]| match *numbers {
        [0.0] => Ok(Expression::Neutral),
        [code @ 1.0..=7.0] => Ok(Expression::ALL[code as usize - 1]),
        _ => bail!("expected one number from 0 to 7"),
    };
    Ok(number_lines(path, line)?.pop())
}
