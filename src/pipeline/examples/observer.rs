//! The features of the largest face in labelled pictures.
//!
//! Videos are tracked from their first frame, exactly as in analysis. So are runs of consecutive
//! numbered stills, which spares the search for the face in each.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use facstream_core::engine::Analyzer;
use facstream_core::face::reliability::Reason;
use facstream_core::features::Layout;
use facstream_core::image::{Frame, Orientation, Picture};
use facstream_core::measure::FaceRecord;
use facstream_train::data::FrameChoice;
use serde::{Deserialize, Serialize};

use crate::video::{ReadOptions, Recording, Still, VideoFrame};

/// Numbered stills carry no times, and are tracked as if this far apart.
const STILL_STEP: Duration = Duration::from_millis(40);

/// One labelled picture.
pub(super) type Shot<'a> = (&'a Path, FrameChoice);

/// What a labelled picture showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Seen {
    Face(#[serde(with = "serde_bytes")] Vec<u8>),
    NoFace,
    Unreliable(Reason),
    /// The video ends before this frame.
    PastTheEnd,
    /// The file cannot be decoded, and why.
    Unreadable(String),
}

/// Whether the second shot is best read in one go with the first.
pub(super) fn continues(first: Shot, second: Shot) -> bool {
    match (first.1, second.1) {
        (FrameChoice::Numbered(frame), FrameChoice::Numbered(next)) => {
            next == frame + 1 && first.0.parent() == second.0.parent() || first == second
        }
        _ => first.0 == second.0,
    }
}

/// Turns shots into features.
pub(super) struct Observer<'a> {
    /// It follows the largest face.
    pub analyzer: Analyzer,
    pub layout: &'a Layout,
    pub may_be_sideways: bool,
}

impl Observer<'_> {
    /// Looks at different shots, of which each [`continues`] the last. `advance` is called about once for each.
    pub fn look(&self, shots: &[Shot], advance: &dyn Fn()) -> Vec<Seen> {
        let outcome = match shots {
            [
                (_, FrameChoice::Numbered(_)),
                (_, FrameChoice::Numbered(_)),
                ..,
            ] => self.follow_stills(shots, advance),
            [(_, FrameChoice::Still | FrameChoice::Numbered(_)), ..] => {
                return shots
                    .iter()
                    .map(|shot| self.still(shot.0))
                    .inspect(|_| advance())
                    .collect();
            }
            _ => self.upright_video(shots, advance),
        };
        outcome.unwrap_or_else(|error| vec![unreadable(&error); shots.len()])
    }

    fn describe(&self, faces: &[FaceRecord], picture: &Picture) -> Seen {
        match faces.first() {
            None => Seen::NoFace,
            Some(&FaceRecord {
                scores: Err(reason),
                ..
            }) => Seen::Unreliable(reason),
            Some(face) => Seen::Face(self.layout.describe(picture, &face.shape)),
        }
    }

    fn still(&self, file: &Path) -> Seen {
        let describe = |still: Still| {
            let picture = still.picture();
            self.describe(&self.analyzer.measure_still(&picture), &picture)
        };
        Still::open(file).map_or_else(|error| unreadable(&error), describe)
    }

    fn follow_stills(&self, shots: &[Shot], advance: &dyn Fn()) -> Result<Vec<Seen>> {
        let mut seen = vec![Seen::NoFace; shots.len()];
        let frames = shots
            .iter()
            .enumerate()
            .filter_map(|(at, shot)| Some(Ok(NumberedStill(Still::open(shot.0).ok()?, at))));
        self.analyzer
            .measurer()
            .run(frames, &mut Default::default(), |record, frame| {
                seen[frame.1] = self.describe(&record.faces, &frame.picture());
                advance();
                Ok(())
            })?;
        // Where tracking failed, the thorough search of a still may not; it also names a file's fault.
        let retry = |(seen, shot): (Seen, &Shot)| {
            if matches!(seen, Seen::Face(_)) {
                seen
            } else {
                self.still(shot.0)
            }
        };
        Ok(seen.into_iter().zip(shots).map(retry).collect())
    }

    fn upright_video(&self, shots: &[Shot], advance: &dyn Fn()) -> Result<Vec<Seen>> {
        let usable = |seen: &[Seen]| {
            seen.iter()
                .filter(|seen| matches!(seen, Seen::Face(_)))
                .count()
        };
        let mut best = self.video(shots, 0, advance)?;
        for quarter_turns in [1, 3] {
            if self.may_be_sideways && 2 * usable(&best) < shots.len() {
                best =
                    std::cmp::max_by_key(self.video(shots, quarter_turns, &|| ())?, best, |seen| {
                        usable(seen)
                    });
            }
        }
        Ok(best)
    }

    fn video(&self, shots: &[Shot], quarter_turns: u8, advance: &dyn Fn()) -> Result<Vec<Seen>> {
        // Files are read in parallel, so one decoder thread each is enough.
        let open = || {
            Recording::open(
                shots[0].0,
                ReadOptions {
                    threads: 1,
                    ..ReadOptions::default()
                },
            )
        };
        let frame_of = |shot: &Shot| match shot.1 {
            FrameChoice::Frame(frame) => Ok(frame),
            _ => open()?
                .try_fold(0, |count, frame| frame.map(|_| count + 1))
                .map(|count| count / 2),
        };
        let frames: Vec<u64> = shots.iter().map(frame_of).collect::<Result<_>>()?;
        let mut seen: BTreeMap<u64, Seen> = frames
            .iter()
            .map(|&frame| (frame, Seen::PastTheEnd))
            .collect();
        let (last, is_done) = (frames.iter().max().copied(), Cell::new(false));
        let needed = open()?.take_while(|_| !is_done.get());
        let turned = needed.map(|frame| Ok(Turned(in_step(frame?)?, quarter_turns)));
        self.analyzer
            .measurer()
            .run(turned, &mut Default::default(), |record, frame| {
                if let Some(seen) = seen.get_mut(&record.index) {
                    *seen = self.describe(&record.faces, &frame.picture());
                    advance();
                }
                is_done.set(Some(record.index) >= last);
                Ok(())
            })?;
        Ok(frames.iter().map(|frame| seen[frame].clone()).collect())
    }
}

/// Fails after lost frames, since each later frame would get the labels of an earlier one.
fn in_step(frame: VideoFrame) -> Result<VideoFrame> {
    ensure!(
        frame.lost_before == 0,
        "frames before {:.2} s are lost to damage, so frame numbers no longer match the labels",
        frame.time().as_secs_f64()
    );
    Ok(frame)
}

fn unreadable(error: &anyhow::Error) -> Seen {
    Seen::Unreadable(format!("{error:#}"))
}

/// A still and its place in a run.
struct NumberedStill(Still, usize);

impl Frame for NumberedStill {
    fn picture(&self) -> Picture<'_> {
        self.0.picture()
    }

    fn time(&self) -> Duration {
        STILL_STEP * self.1 as u32
    }
}

/// A frame, turned if it was stored on its side without saying so.
struct Turned(VideoFrame, u8);

impl Frame for Turned {
    fn picture(&self) -> Picture<'_> {
        match self.1 {
            0 => self.0.picture(),
            quarter_turns => self.0.picture().shown_as(
                Orientation {
                    mirrored: false,
                    quarter_turns,
                },
                1.0,
            ),
        }
    }

    fn time(&self) -> Duration {
        self.0.time()
    }
}
