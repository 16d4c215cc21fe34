//! Reads a run's stored scores back.

use std::path::Path;

use anyhow::{Context, Result};
use crossbeam_channel::bounded;
use facstream_core::measure::FrameRecord;
use itertools::Itertools;

use crate::scores;
use crate::scores::ScoreReader;

/// Records cross from the reading thread this many at a time.
pub const BATCH: usize = 256;

/// Passes each stored record of a run to `take`, while another thread reads ahead.
pub fn replay(folder: &Path, mut take: impl FnMut(FrameRecord) -> Result<()>) -> Result<()> {
    let path = folder.join(scores::FILE);
    let (mut reader, (sender, batches)) = (ScoreReader::open(&path)?, bounded(2));
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let next = || {
                Some(reader.by_ref().take(BATCH).collect_vec()).filter(|batch| !batch.is_empty())
            };
            std::iter::from_fn(next)
                .try_for_each(|batch| sender.send(batch))
                .ok();
        });
        batches
            .into_iter()
            .flatten()
            .try_for_each(|record| take(record.with_context(|| path.display().to_string())?))
    })
}
