//! Sorts the paths of a call into videos and stills.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Error, anyhow};
use facstream_core::image::is_still;
use facstream_store::run;
use itertools::Itertools;
use walkdir::WalkDir;

use crate::video::Source;

/// Inside a folder, only these are taken for video. A file that is named itself may be called anything.
const VIDEO_EXTENSIONS: [&str; 27] = [
    "264", "265", "3g2", "3gp", "asf", "avi", "dv", "flv", "h264", "h265", "hevc", "m2t", "m2ts",
    "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "mxf", "ogv", "ts", "vob", "webm", "wmv",
    "y4m",
];

/// A video, and its path below the folder that it was found in.
pub struct Video {
    pub source: Source,
    pub relative: PathBuf,
}

/// The inputs of one call, in a fixed order.
#[derive(Default)]
pub struct Inputs {
    pub videos: Vec<Video>,
    pub stills: Vec<PathBuf>,
    /// Paths that could not be listed, and folders with nothing to analyse.
    pub failures: Vec<(PathBuf, Error)>,
    /// By still, its path below the folder that it was found in.
    relative: HashMap<PathBuf, PathBuf>,
}

impl Inputs {
    /// Lists `paths`, folders included, but not the output folder `out`, runs or hidden files within
    /// them. With a `root`, each video is named by its path from there. Numbered stills are
    /// videos if `has_sequences` is set.
    pub fn find(paths: &[PathBuf], out: &Path, root: Option<&Path>, has_sequences: bool) -> Self {
        let (mut inputs, out) = (Self::default(), identity(out));
        for path in paths {
            if path.is_dir() {
                inputs.add_folder(path, &out);
            } else {
                inputs.add(
                    path.clone(),
                    path.file_name().map_or_else(PathBuf::new, PathBuf::from),
                );
            }
        }
        if has_sequences {
            inputs.gather_sequences();
        }
        inputs.videos = inputs
            .videos
            .into_iter()
            .unique_by(|video| identity(&video.source.path))
            .collect();
        if let Some(root) = root {
            inputs.name_from(root);
        }
        inputs
    }

    fn gather_sequences(&mut self) {
        let folders: HashMap<_, _> = (self.relative.iter())
            .map(|(still, relative)| (still.parent(), relative))
            .collect();
        for source in Source::take_sequences(&mut self.stills) {
            let relative = folders[&source.path.parent()].with_file_name(source.name());
            self.videos.push(Video { source, relative });
        }
    }

    fn name_from(&mut self, root: &Path) {
        self.videos.retain_mut(|video| {
            let path = video.source.path.with_file_name(video.source.name());
            let below = std::path::absolute(&path)
                .ok()
                .zip(std::path::absolute(root).ok());
            let below =
                below.and_then(|(path, root)| Some(path.strip_prefix(root).ok()?.to_owned()));
            let below = below.filter(|below| {
                below.file_name().is_some() && !below.iter().any(|part| part == "..")
            });
            let outside = || {
                (
                    video.source.path.clone(),
                    anyhow!("it is not below --root {}", root.display()),
                )
            };
            self.failures.extend(below.is_none().then(outside));
            below.map(|below| video.relative = below).is_some()
        });
    }

    fn add_folder(&mut self, folder: &Path, out: &str) {
        let before = self.videos.len() + self.stills.len();
        let is_wanted = |entry: &walkdir::DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            let is_results = || {
                identity(entry.path()) == out
                    || entry.path().join(run::FILE).exists()
                        && entry.path().join(facstream_store::scores::FILE).exists()
            };
            entry.depth() == 0 || !(is_hidden || entry.file_type().is_dir() && is_results())
        };
        for entry in WalkDir::new(folder)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_wanted)
        {
            match entry {
                Ok(entry)
                    if entry.file_type().is_file()
                        && (is_still(entry.path()) || is_video(entry.path())) =>
                {
                    let relative = entry
                        .path()
                        .strip_prefix(folder)
                        .expect("the walk started there")
                        .to_owned();
                    self.add(entry.into_path(), relative);
                }
                Ok(_) => {}
                Err(error) => self.failures.push((
                    error.path().unwrap_or(folder).to_owned(),
                    std::io::Error::from(error).into(),
                )),
            }
        }
        if self.videos.len() + self.stills.len() == before {
            self.failures.push((
                folder.to_owned(),
                anyhow!("the folder holds no video or picture"),
            ));
        }
    }

    fn add(&mut self, path: PathBuf, relative: PathBuf) {
        if is_still(&path) {
            self.relative.insert(path.clone(), relative);
            self.stills.push(path)
        } else {
            self.videos.push(Video {
                source: Source::file(path),
                relative,
            })
        }
    }
}

fn is_video(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        VIDEO_EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// The one name of a file, however it is reached.
pub fn identity(path: &Path) -> String {
    // A sequence's pattern is no file, but its folder is.
    let beside = || {
        Some(
            std::path::absolute(path)
                .ok()?
                .parent()?
                .canonicalize()
                .ok()?
                .join(path.file_name()?),
        )
    };
    let resolved = path.canonicalize().ok().or_else(beside);
    resolved
        .as_deref()
        .unwrap_or(path)
        .to_string_lossy()
        .into_owned()
}
