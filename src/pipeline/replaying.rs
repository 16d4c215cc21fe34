//! Reads a run's stored scores back.

use std::path::Path;

use anyhow::{Context, Result};
use crossbeam_channel::bounded;
use itertools::Itertools;

use crate::export::scores::{self, ScoreReader};
use crate::measure::FrameRecord;
use crate::video::ReadOptions;

/// Records cross from the reading thread this many at a time.
pub(super) const BATCH: usize = 256;

/// Passes each stored record of a run to `take`, while another thread reads ahead.
pub(super) fn replay(
    folder: &Path,
    reading: ReadOptions,
    mut take: impl FnMut(FrameRecord) -> Result<()>,
) -> Result<()> {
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
        batches.into_iter().flatten().try_for_each(|record| {
            reading.check_stop()?;
            take(record.with_context(|| path.display().to_string())?)
        })
    })
}
