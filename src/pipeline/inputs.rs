//! Sorts the paths of a call into videos and stills.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Error, anyhow};
use facstream_core::image::is_still;
use facstream_store::{path_text, run};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::video::{Source, is_animated, is_gif};

/// Inside a folder, only these are taken for video. A file that is named itself may be called anything.
const VIDEO_EXTENSIONS: &[&str] = &[
    "264", "265", "3g2", "3gp", "asf", "avi", "divx", "dv", "f4v", "flv", "gif", "h264", "h265",
    "hevc", "m1v", "m2t", "m2ts", "m2v", "m4v", "mkv", "mod", "mov", "mp4", "mpe", "mpeg", "mpg",
    "mts", "mxf", "ogv", "qt", "tod", "ts", "vob", "webm", "wmv", "y4m",
];

/// The kind of the skipped videos and pictures whose names start with a dot.
pub const HIDDEN: &str = ".hidden";

/// A video, and what its run is named after.
pub struct Video {
    pub source: Source,
    /// Its path below the folder that it was found in.
    pub relative: PathBuf,
    /// Whether that name mirrors a folder, and does not depend on what else the call names.
    pub is_mirrored: bool,
}

impl Video {
    /// Its absolute path as the user knows it, so with links unresolved where that leaves no `..`.
    pub fn place(&self) -> PathBuf {
        let path = std::path::absolute(&self.source.path)
            .ok()
            .filter(|path| path.iter().all(|part| part != ".."));
        let path = path.unwrap_or_else(|| identity(&self.source.path).into());
        path.with_file_name(self.source.name())
    }
}

/// The inputs of one call, in a fixed order.
#[derive(Default)]
pub struct Inputs {
    pub videos: Vec<Video>,
    pub stills: Vec<PathBuf>,
    /// Paths that could not be listed, and folders with nothing to analyse.
    pub failures: Vec<(PathBuf, Error)>,
    /// The files in folders that are neither video nor picture, by their extension in lower case.
    pub skipped: BTreeMap<String, Vec<PathBuf>>,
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
                    false,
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
        match root {
            Some(root) => inputs.name_from(root),
            None => inputs.name_apart(),
        }
        inputs
    }

    fn gather_sequences(&mut self) {
        let folders: HashMap<_, _> = (self.relative.iter())
            .map(|(still, relative)| (still.parent(), relative))
            .collect();
        for source in Source::take_sequences(&mut self.stills) {
            let relative = folders[&source.path.parent()].with_file_name(source.name());
            self.videos.push(Video {
                source,
                relative,
                is_mirrored: true,
            });
        }
    }

    /// Where videos of different folders have one name, all are named from the folder that holds them all.
    fn name_apart(&mut self) {
        let place = |video: &Video| {
            (
                video.relative.with_extension(""),
                video.place().with_file_name(""),
            )
        };
        if self
            .videos
            .iter()
            .map(place)
            .unique()
            .map(|(name, _)| name)
            .all_unique()
        {
            return;
        }
        let places = self.videos.iter().map(Video::place).collect_vec();
        let root = places[0]
            .ancestors()
            .find(|root| places.iter().all(|place| place.starts_with(root)));
        for (video, place) in self.videos.iter_mut().zip(&places) {
            video.relative = place
                .iter()
                .skip(root.map_or(1, |root| root.iter().count()))
                .collect();
            video.is_mirrored = false;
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
            below
                .map(|below| (video.relative, video.is_mirrored) = (below, true))
                .is_some()
        });
    }

    fn add_folder(&mut self, folder: &Path, out: &str) {
        let before = self.videos.len() + self.stills.len();
        let starts_with = |entry: &walkdir::DirEntry, start: &str| {
            entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(start.as_bytes())
        };
        let is_wanted = |entry: &walkdir::DirEntry| {
            let is_hidden = starts_with(entry, ".");
            let is_results = || {
                identity(entry.path()) == out
                    || entry.path().join(run::FILE).exists()
                        && entry.path().join(facstream_store::scores::FILE).exists()
            };
            entry.depth() == 0 || !entry.file_type().is_dir() || !(is_hidden || is_results())
        };
        for entry in WalkDir::new(folder)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_wanted)
        {
            match entry {
                Ok(entry) if !entry.file_type().is_dir() && starts_with(&entry, ".") => {
                    // macOS keeps a file's attributes under such a name.
                    if (is_still(entry.path()) || is_video(entry.path()))
                        && !starts_with(&entry, "._")
                    {
                        self.skipped
                            .entry(HIDDEN.to_owned())
                            .or_default()
                            .push(entry.into_path());
                    }
                }
                Ok(entry)
                    if entry.file_type().is_file()
                        && (is_still(entry.path()) || is_video(entry.path())) =>
                {
                    let relative = entry
                        .path()
                        .strip_prefix(folder)
                        .expect("the walk started there")
                        .to_owned();
                    self.add(entry.into_path(), relative, true);
                }
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => {
                    let extension = entry
                        .path()
                        .extension()
                        .unwrap_or_default()
                        .to_string_lossy()
                        .to_lowercase();
                    self.skipped
                        .entry(extension)
                        .or_default()
                        .push(entry.into_path());
                }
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

    fn add(&mut self, path: PathBuf, relative: PathBuf, is_mirrored: bool) {
        if (is_still(&path) || is_gif(&path)) && !is_animated(&path) {
            self.relative.insert(path.clone(), relative);
            self.stills.push(path)
        } else {
            self.videos.push(Video {
                source: Source::file(path),
                relative,
                is_mirrored,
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
    path_text(resolved.as_deref().unwrap_or(path))
}
