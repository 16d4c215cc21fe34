//! Sorts the paths of a call into videos and stills, and gives each video a folder.

use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail};
use walkdir::WalkDir;

use crate::export::run::Run;
use crate::video::is_still;

/// Inside a folder, only these are taken for video. A file that is named itself may be called anything.
const VIDEO_EXTENSIONS: [&str; 27] = [
    "264", "265", "3g2", "3gp", "asf", "avi", "dv", "flv", "h264", "h265", "hevc", "m2t", "m2ts",
    "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "mxf", "ogv", "ts", "vob", "webm", "wmv",
    "y4m",
];

/// A video, and its path below the folder that it was found in.
pub struct Video {
    pub path: PathBuf,
    relative: PathBuf,
}

/// The inputs of one call, in a fixed order.
#[derive(Default)]
pub struct Inputs {
    pub videos: Vec<Video>,
    pub stills: Vec<PathBuf>,
    /// Paths that could not be listed, and folders with nothing to analyse.
    pub failures: Vec<(PathBuf, Error)>,
}

impl Inputs {
    /// Lists `paths`, folders included, but not the output folder `out` or hidden files within them.
    pub fn find(paths: &[PathBuf], out: &Path) -> Self {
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
        inputs
    }

    fn add_folder(&mut self, folder: &Path, out: &str) {
        let before = self.videos.len() + self.stills.len();
        let is_wanted = |entry: &walkdir::DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0
                || !(is_hidden || entry.file_type().is_dir() && identity(entry.path()) == out)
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
            self.stills.push(path)
        } else {
            self.videos.push(Video { path, relative })
        }
    }
}

impl Video {
    /// The video's run folder under `out`: its name without the extension, or with it if another
    /// input has that folder, or with a number as well.
    pub fn folder(&self, out: &Path) -> Result<PathBuf> {
        const MOST_NAMESAKES: usize = 10_000;
        let (named, identity) = (out.join(&self.relative), identity(&self.path));
        let numbered =
            (2..MOST_NAMESAKES).map(|number| named.with_added_extension(number.to_string()));
        for folder in [named.with_extension(""), named.clone()]
            .into_iter()
            .chain(numbered)
        {
            let is_free = !folder.exists()
                || folder
                    .read_dir()
                    .is_ok_and(|mut entries| entries.next().is_none());
            if is_free || Run::read(&folder).is_ok_and(|run| run.input.path == identity) {
                return Ok(folder);
            }
        }
        bail!("{MOST_NAMESAKES} other inputs have this name")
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
    path.canonicalize()
        .as_deref()
        .unwrap_or(path)
        .to_string_lossy()
        .into_owned()
}
