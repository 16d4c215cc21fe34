//! Gives each video of a call its run folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::inputs::{Video, identity};
use crate::export::run::{self, Run};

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
    let mut folders = vec![None; videos.len()];
    for (video, folder) in videos.iter().zip(&mut folders) {
        let mut existing = candidates(video)
            .enumerate()
            .take_while(|(rank, name)| *rank < 2 || out.join(name).exists());
        *folder = existing
            .find(|(_, name)| belongs_to(&out.join(name), video))
            .map(|(_, name)| name);
        taken.extend(folder.clone());
    }
    let assigned = videos.iter().zip(folders).map(|(video, own)| {
        own.or_else(|| {
            candidates(video).find(|name| is_free(&out.join(name)) && taken.insert(name.clone()))
        })
    });
    assigned
        .map(|folder| folder.expect("there is no end of numbers"))
        .collect()
}

fn candidates(video: &Video) -> impl Iterator<Item = PathBuf> {
    let named = &video.relative;
    let numbered = (2u64..).map(|number| named.with_added_extension(number.to_string()));
    // Without its extension, a name such as "...mp4" would lead out of the output folder.
    let plain = Some(named.with_extension(""))
        .filter(|plain| plain.file_name().is_some() && plain.parent() == named.parent());
    plain.into_iter().chain([named.clone()]).chain(numbered)
}

/// Whether the run is of this video, also if the video has been moved since.
fn belongs_to(folder: &Path, video: &Video) -> bool {
    Run::read(folder).is_ok_and(|Run { input, .. }| {
        let was_moved = || {
            input.file().is_some_and(|old| !old.exists())
                && video
                    .source
                    .fingerprint()
                    .is_ok_and(|(_, found)| Some(found) == input.fingerprint)
        };
        input.path == identity(&video.source.path) || was_moved()
    })
}

/// Whether there is nothing, or only what a run leaves when it is killed at its very start.
fn is_free(folder: &Path) -> bool {
    let leftover = Path::new(run::FILE).with_added_extension("partial");
    !folder.exists()
        || folder
            .read_dir()
            .is_ok_and(|entries| entries.flatten().all(|entry| entry.file_name() == leftover))
}
