//! Gives each video of a call its run folder.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use facstream_store::run;
use facstream_store::run::Run;
use itertools::Itertools;

use super::inputs::{Video, identity};

/// Each video's folder, relative to `out`: its name without the extension, or with it if another
/// input has that folder, or with a number as well.
///
/// This is settled before any work starts, so that it depends neither on which thread is quicker
/// nor on where an earlier call was killed.
pub fn assign(videos: &[Video], out: &Path) -> Vec<PathBuf> {
    let parents = videos
        .iter()
        .flat_map(|video| video.relative.ancestors().skip(1));
    let mut taken: HashSet<PathBuf> = parents.map(Path::to_owned).collect();
    let present = present_beside(videos, out);
    // Hundreds of videos may have one name, so each name's folders are gone through only once.
    let (mut earlier, mut untried) = (HashMap::new(), HashMap::new());
    let own = |video: &Video| {
        let runs = earlier
            .entry(video.relative.clone())
            .or_insert_with(|| Earlier::read(&video.relative, out, &present));
        runs.folder_of(video)
    };
    let folders: Vec<Option<PathBuf>> = videos.iter().map(own).collect();
    taken.extend(folders.iter().flatten().cloned());
    let assigned = videos.iter().zip(folders).map(|(video, own)| {
        own.or_else(|| {
            let names = untried
                .entry(&video.relative)
                .or_insert_with(|| candidates(&video.relative));
            names.find(|name| is_free(&out.join(name)) && taken.insert(name.clone()))
        })
    });
    assigned
        .map(|folder| folder.expect("there is no end of numbers"))
        .collect()
}

/// What `out` already holds in the folders that these videos' runs go into.
fn present_beside(videos: &[Video], out: &Path) -> BTreeSet<PathBuf> {
    let parents = videos.iter().filter_map(|video| video.relative.parent());
    let list = |parent: &Path| {
        let entries = out.join(parent).read_dir().into_iter().flatten().flatten();
        entries
            .map(|entry| parent.join(entry.file_name()))
            .collect_vec()
    };
    parents.unique().flat_map(list).collect()
}

fn candidates(named: &Path) -> impl Iterator<Item = PathBuf> {
    let numbered = (2u64..).map(|number| named.with_added_extension(number.to_string()));
    // Without its extension, a name such as "...mp4" would lead out of the output folder.
    let plain = Some(named.with_extension(""))
        .filter(|plain| plain.file_name().is_some() && plain.parent() == named.parent());
    plain.into_iter().chain([named.to_owned()]).chain(numbered)
}

/// The folders that runs of one name already have.
#[derive(Default)]
struct Earlier {
    by_path: HashMap<String, PathBuf>,
    /// By fingerprint, those whose video is no longer where it was.
    moved: HashMap<String, VecDeque<PathBuf>>,
}

impl Earlier {
    /// `present` has the paths below `out` that exist, in order.
    fn read(named: &Path, out: &Path, present: &BTreeSet<PathBuf>) -> Self {
        let mut earlier = Self::default();
        // A video that failed or was never begun leaves a hole among the numbers.
        let digits = named.with_added_extension("0")..named.with_added_extension(":"); // ":" follows "9".
        let numbered = present
            .range(digits)
            .filter(|name| name.with_extension("") == named);
        for name in candidates(named).take(2).chain(numbered.cloned()) {
            let Ok(Run { input, .. }) = Run::read(&out.join(&name)) else {
                continue;
            };
            let is_gone = input.file().is_some_and(|old| !old.exists());
            if let Some(fingerprint) = input.fingerprint.filter(|_| is_gone) {
                earlier
                    .moved
                    .entry(fingerprint)
                    .or_default()
                    .push_back(name.clone());
            }
            earlier.by_path.entry(input.path).or_insert(name);
        }
        earlier
    }

    /// The folder of this video's run, also if the video has been moved since.
    fn folder_of(&mut self, video: &Video) -> Option<PathBuf> {
        let own = self.by_path.remove(&identity(&video.source.path));
        if own.is_some() || self.moved.is_empty() {
            return own;
        }
        let (_, fingerprint) = video.source.fingerprint().ok()?;
        self.moved.get_mut(&fingerprint)?.pop_front()
    }
}

/// Whether there is nothing, or only what a run leaves when it is killed at its very start.
fn is_free(folder: &Path) -> bool {
    let leftover = Path::new(run::FILE).with_added_extension("partial");
    !folder.exists()
        || folder
            .read_dir()
            .is_ok_and(|entries| entries.flatten().all(|entry| entry.file_name() == leftover))
}
