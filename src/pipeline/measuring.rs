//! Feeds a video's frames through the measuring stages.

use anyhow::Result;
use tracing::trace_span;

use super::timed;
use crate::export::run::Timings;
use crate::face::select::Selection;
use crate::jpml::Model;
use crate::measure::{FrameRecord, Measurer};
use crate::video::{Recording, VideoFrame};

/// Passes each frame and its record to `take`, in order.
///
/// If reading fails midway, the frames before that are all passed on, and then the error returned.
pub fn measure_video(
    mut recording: Recording,
    model: &Model,
    selection: &Selection,
    timings: &mut Timings,
    mut take: impl FnMut(FrameRecord, VideoFrame) -> Result<()>,
) -> Result<()> {
    let mut measurer = Measurer::new(model, selection.clone());
    loop {
        let next = timed(trace_span!("decode"), &mut timings.decode_wait, || {
            recording.next().transpose()
        });
        let has_more = timed(trace_span!("track"), &mut timings.track, || match next {
            Ok(Some(frame)) => {
                measurer.push(frame);
                Ok(true)
            }
            end => {
                measurer.end();
                end.map(|_| false)
            }
        });
        while let Some((record, frame)) =
            timed(trace_span!("score"), &mut timings.score, || measurer.pop())
        {
            take(record, frame)?;
        }
        if !has_more? {
            return Ok(());
        }
    }
}
