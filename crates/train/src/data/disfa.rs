//! DISFA: the left camera's videos, with an AU present from intensity 2 as in the usual benchmark.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use facstream_core::facs::Au;

use super::folders::{entries, find, name, number_lines};
use super::{Code, Dataset, FrameChoice, Sample, chosen, named_folds};

pub(super) const MARK: &str = "ActionUnit_Labels";

const VIDEO_FOLDERS: [&str; 4] = [
    "Videos_LeftCamera",
    "Video_LeftCamera",
    "Videos_RightCamera",
    "Video_RightCamera",
];
const BENCHMARK: [u8; 8] = [1, 2, 4, 6, 9, 12, 25, 26];
const FOLDS: [&str; 3] = [
    "SN001 SN002 SN009 SN010 SN016 SN026 SN027 SN030 SN032",
    "SN006 SN011 SN012 SN013 SN018 SN021 SN024 SN028 SN031",
    "SN003 SN004 SN005 SN007 SN008 SN017 SN023 SN025 SN029",
];

pub(super) fn read(root: &Path, asked: Option<&[Au]>) -> Result<Dataset> {
    let aus = chosen(asked, BENCHMARK.map(Au));
    let (mut samples, mut notes) = (Vec::new(), Vec::new());
    for folder in entries(&root.join(MARK), Path::is_dir)? {
        let subject: Arc<str> = name(&folder).into();
        let mut videos = VIDEO_FOLDERS
            .iter()
            .map(|videos| find(&root.join(videos), |name| name.contains(&*subject)));
        let video = videos
            .find_map(Result::transpose)
            .with_context(|| format!("{}/ has no video of {subject}", VIDEO_FOLDERS[0]));
        let file: Arc<Path> = video??.into();
        let mut tracks = Vec::new();
        for au in &aus {
            let path = folder.join(format!("{subject}_au{}.txt", au.0));
            if path.is_file() {
                tracks.push(track(&path)?);
            } else {
                notes.push(format!(
                    "{} is missing, so {au} is unknown for {subject}",
                    path.display()
                ));
                tracks.push(Vec::new());
            }
        }
        for frame in 0..tracks.iter().map(Vec::len).max().unwrap_or(0) {
            let codes = tracks
                .iter()
                .map(|track| track.get(frame).copied().unwrap_or_default())
                .collect();
            let moment = FrameChoice::Frame(frame as u64);
            samples.push(Sample {
                file: file.clone(),
                moment,
                subject: subject.clone(),
                codes,
                expression: None,
            });
        }
    }
    Ok(Dataset {
        aus,
        samples,
        standard_folds: named_folds(&FOLDS),
        notes,
        ..Dataset::default()
    })
}

/// One AU's code in each frame. The first row is the first frame, whatever its number.
fn track(path: &Path) -> Result<Vec<Code>> {
    let mut last = None;
    number_lines(path, |numbers| {
        let &[frame, intensity @ 0.0..=5.0] = numbers else {
            bail!("expected a frame and an intensity from 0 to 5")
        };
        ensure!(
            last.replace(frame).is_none_or(|last| frame == last + 1.0),
            "frame {frame} does not follow the one before"
        );
        Ok(if intensity >= 2.0 {
            Code::Present(Some(intensity as f32))
        } else {
            Code::Absent
        })
    })
}
