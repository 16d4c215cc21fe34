//! Feeds a video's frames through the measuring stages.

use anyhow::{Result, ensure};
use facstream_core::measure::{FrameRecord, Measurer};
use facstream_store::run::Timings;
use facstream_store::timed;
use tracing::trace_span;

use crate::video::{Recording, VideoFrame};

/// Passes each frame and its record to `take`, in order.
///
/// If reading fails midway, the frames before that are all passed on, and then the error returned.
pub fn measure_video(
    mut recording: Recording,
    mut measurer: Measurer<VideoFrame>,
    timings: &mut Timings,
    mut take: impl FnMut(FrameRecord, VideoFrame) -> Result<()>,
) -> Result<()> {
    let first_index = recording.first_index();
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
        while let Some((mut record, frame)) =
            timed(trace_span!("score"), &mut timings.score, || measurer.pop())
        {
            record.index += first_index;
            check_face_count(record.faces.len())?;
            take(record, frame)?;
        }
        if !has_more? {
            return Ok(());
        }
    }
}

/// Refuses a crowd at which the search gives up, since it would leave people out without a word.
pub(super) fn check_face_count(faces: usize) -> Result<()> {
    let most = facstream_core::face::search::MAX_FACES;
    ensure!(
        faces <= most,
        "it shows more than {most} faces at once, which is the limit; choose among them with --max-faces or --region"
    );
    Ok(())
}
