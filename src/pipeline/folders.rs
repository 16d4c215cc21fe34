//! Gives each video of a call its run folder.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use facstream_store::run::Run;
use facstream_store::{path_text, run};
use itertools::{Itertools, izip};

use super::inputs::{Video, identity};

/// Each video's folder, relative to `out`. A video keeps the folder that its run has. A new one gets
/// its name without the extension, or with it if another input has that folder, or with a number as well.
///
/// This is settled before any work starts, so that it depends neither on which thread is quicker
/// nor on where an earlier call was killed.
pub fn assign(videos: &[Video], out: &Path) -> Vec<PathBuf> {
    let names = videos.iter().map(names_of).collect_vec();
    let present = present_beside(names.iter().flatten(), out);
    // Hundreds of videos may have one name, so each name's folders are gone through only once.
    let mut earlier: HashMap<&Path, Earlier> = names
        .iter()
        .flatten()
        .unique()
        .map(|name| (&**name, Earlier::read(name, out, &present)))
        .collect();
    let mut find = |names: &[PathBuf], take: &dyn Fn(&mut Earlier) -> Option<PathBuf>| {
        names
            .iter()
            .find_map(|name| take(earlier.get_mut(&**name)?))
    };
    let own = |(video, names): (&Video, &Vec<PathBuf>)| {
        let path = identity(&video.source.path);
        find(names, &|runs| runs.by_path.remove(&path))
            .or_else(|| find(names, &|runs| runs.moved_here(video)))
    };
    let folders = videos.iter().zip(&names).map(own).collect_vec();
    let parents = names.iter().flat_map(|names| names[0].ancestors().skip(1));
    let mut taken: HashSet<PathBuf> = parents
        .map(Path::to_owned)
        .chain(folders.iter().flatten().cloned())
        .collect();
    let new = |video: &Video, names: &[PathBuf], taken: &mut HashSet<PathBuf>| {
        // A namesake from another folder is told apart by that folder.
        let is_apart = |name: &&PathBuf| {
            name.iter().count() >= names[0].iter().count()
                && !is_run_from_elsewhere(&out.join(name.with_extension("")), video)
        };
        let name = names.iter().find(is_apart).unwrap_or(&names[0]);
        candidates(name)
            .find(|name| is_free(&out.join(name)) && taken.insert(name.clone()))
            .expect("there is no end of numbers")
    };
    izip!(videos, &names, folders)
        .map(|(video, names, own)| own.unwrap_or_else(|| new(video, names, &mut taken)))
        .collect()
}

/// A video's name in this call, and then those that other calls may have given it: each end of its path.
fn names_of(video: &Video) -> Vec<PathBuf> {
    let place = video.place();
    let ends = (1..place.iter().count())
        .rev()
        .map(|skipped| place.iter().skip(skipped).collect());
    let names = [video.relative.clone()]
        .into_iter()
        .chain(ends.filter(|_| !video.is_mirrored));
    names
        .map(|name: PathBuf| path_text(&name).into())
        .unique()
        .collect()
}

fn is_run_from_elsewhere(folder: &Path, video: &Video) -> bool {
    let here = identity(&video.source.path);
    Run::read(folder)
        .is_ok_and(|run| Path::new(&run.input.path).parent() != Path::new(&here).parent())
}

/// What `out` already holds in the folders that runs of these names go into.
fn present_beside<'a>(names: impl Iterator<Item = &'a PathBuf>, out: &Path) -> BTreeSet<PathBuf> {
    let parents = names.filter_map(|name| name.parent());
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

    /// The folder of a run whose video is gone, and has this one's content.
    fn moved_here(&mut self, video: &Video) -> Option<PathBuf> {
        if self.moved.is_empty() {
            return None;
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
