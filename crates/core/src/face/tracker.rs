//! Keeps every face of a video in view: follows the known ones and searches for new ones.
//!
//! Frames wait in a short ring. A face that a search finds is followed backwards through the ring,
//! so it is reported from the first frame that shows it. Searches are scheduled by media time
//! alone, so the result does not depend on threads or speed.
//!
//! A causal tracker, for live use, has no ring and leaves searching to its caller.

use std::collections::VecDeque;
use std::time::Duration;

use rayon::prelude::*;

use super::change::Cuts;
use super::model::FaceModels;
use super::scheduler::{DetectionScheduler, Request};
use super::search::SAME_PLACE;
use super::track::{Observation, Track};
use super::validator::Fit;
use crate::image::{Frame, Picture};
use crate::shape::Rect;

const SEARCH_PERIOD: Duration = Duration::from_millis(430);
/// The ring holds at most this much time, this many frames and this many bytes.
const RING_TIME: Duration = Duration::from_millis(600);
const RING_FRAMES: usize = 24;
const RING_BYTES: usize = 192 << 20;
/// With fewer faces than this, waking another thread costs more than it saves.
pub const PARALLEL_FACES: usize = 4;

/// A frame and the faces in it.
pub struct Tracked<F> {
    pub frame: F,
    pub observations: Vec<Observation>,
    starts_scene: bool,
}

/// Finds and follows the faces of one video.
pub struct Tracker<'a, F> {
    model: FaceModels<'a>,
    /// A causal tracker has none.
    scheduler: Option<DetectionScheduler>,
    request: Option<Request>,
    offered: Vec<Fit>,
    ring: VecDeque<Tracked<F>>,
    tracks: Vec<Track>,
    next_track: u64,
    cuts: Cuts,
    searched_at: Duration,
    unsearched: usize,
}

impl<'a, F: Frame> Tracker<'a, F> {
    /// With no `scheduler`, the tracker is causal: see [`Self::take_request`].
    pub fn new(model: FaceModels<'a>, scheduler: Option<DetectionScheduler>) -> Self {
        Self {
            model,
            scheduler,
            request: None,
            offered: Vec::new(),
            ring: VecDeque::new(),
            tracks: Vec::new(),
            next_track: 0,
            cuts: Cuts::default(),
            searched_at: Duration::ZERO,
            unsearched: 0,
        }
    }

    /// Takes the next frame. Call [`Self::pop`] while [`Self::is_full`].
    pub fn push(&mut self, frame: F) {
        let (picture, time) = (frame.picture(), frame.time());
        let starts_scene = self.cuts.observe(&picture);
        if starts_scene {
            // A face that came in just before the cut would otherwise be missed.
            self.search_rest();
            // A cut may concern only a part of the picture, such as another tile of a call.
            self.tracks
                .retain(|track| track.glimpse.goes_on_in(&picture));
        }
        let held = self.held().count();
        self.follow(&picture, time);
        let lost_one = self.held().count() < held;
        let observations = self
            .tracks
            .iter()
            .map(|track| track.latest.clone())
            .collect();
        self.ring.push_back(Tracked {
            frame,
            observations,
            starts_scene,
        });
        self.adopt_offered();
        self.unsearched += 1;
        let whole = starts_scene || lost_one;
        let would_leave_unsearched =
            self.scheduler.is_some() && self.is_full() && self.unsearched >= self.ring.len();
        if whole || time >= self.searched_at + SEARCH_PERIOD || would_leave_unsearched {
            self.search(whole);
        }
    }

    /// The search that a causal tracker wants done on its newest frame, if one is due.
    pub fn take_request(&mut self) -> Option<Request> {
        self.request.take()
    }

    /// Gives a causal tracker the faces that a search found. They are fitted again in the next frame.
    pub fn offer(&mut self, found: Vec<Fit>) {
        self.offered.extend(found);
    }

    /// Searches the frames that came since the last search. Call it at the end of the video.
    pub fn search_rest(&mut self) {
        if self.unsearched > 0 {
            self.search(false);
        }
    }

    /// Whether the oldest frame is due to leave.
    pub fn is_full(&self) -> bool {
        let (Some(oldest), Some(newest)) = (self.ring.front(), self.ring.back()) else {
            return false;
        };
        let frames = RING_FRAMES.min(RING_BYTES / newest.frame.picture().bytes());
        self.scheduler.is_none()
            || self.ring.len() > frames
            || newest.frame.time() - oldest.frame.time() > RING_TIME
    }

    /// The oldest frame. A lost fit stays in it only if its face is soon found again; otherwise
    /// that face has left. A causal tracker cannot know, and keeps it.
    pub fn pop(&mut self) -> Option<Tracked<F>> {
        let mut oldest = self.ring.pop_front()?;
        if self.scheduler.is_some() {
            oldest.observations.retain(|observation| {
                observation.holds() || self.coming(observation.track).any(Observation::holds)
            });
        }
        Some(oldest)
    }

    /// The observations of a track that are still in the ring.
    pub fn coming(&self, track: u64) -> impl Iterator<Item = &Observation> {
        self.ring
            .iter()
            .flat_map(|tracked| &tracked.observations)
            .filter(move |observation| observation.track == track)
    }

    fn held(&self) -> impl Iterator<Item = Rect> {
        self.tracks
            .iter()
            .filter(|track| track.latest.holds())
            .map(|track| track.latest.fit.shape.bounds())
    }

    fn follow(&mut self, picture: &Picture, time: Duration) {
        let model = self.model.fitter;
        self.tracks
            .par_iter_mut()
            .with_min_len(PARALLEL_FACES / 2)
            .for_each(|track| track.follow(model, picture, time));
        // Where one person passes behind another, both fits land on the face in front.
        let claims: Vec<(u64, Rect, f32)> =
            (self.tracks.iter().filter(|track| track.latest.holds()))
                .map(|track| {
                    (
                        track.latest.track,
                        track.latest.fit.shape.bounds(),
                        track.continuity,
                    )
                })
                .collect();
        self.tracks.retain(|track| {
            let (ours, place) = (
                (track.continuity, track.latest.track),
                track.latest.fit.shape.bounds(),
            );
            let outbid = claims.iter().any(|&(id, theirs, continuity)| {
                (continuity, id) > ours && theirs.overlap(&place) > SAME_PLACE
            });
            !outbid && !track.has_expired(time)
        });
    }

    /// Searches the newest frame, or asks for that.
    fn search(&mut self, whole: bool) {
        let whole = whole || self.request.as_ref().is_some_and(|waiting| waiting.whole);
        let request = Request {
            whole,
            known: self.held().collect(),
        };
        let Some(newest) = self.ring.back() else {
            return;
        };
        (self.searched_at, self.unsearched) = (newest.frame.time(), 0);
        match &mut self.scheduler {
            Some(scheduler) => scheduler
                .search(self.model, &newest.frame.picture(), &request)
                .into_iter()
                .for_each(|fit| self.adopt(fit)),
            None => self.request = Some(request),
        }
    }

    fn adopt_offered(&mut self) {
        for found in std::mem::take(&mut self.offered) {
            let picture = self
                .ring
                .back()
                .expect("a frame was just pushed")
                .frame
                .picture();
            let fit = self
                .model
                .fitter
                .fit_afresh(&picture, self.model.fitter.placement(&found.shape));
            if fit.on_face > 0.0
                && self
                    .held()
                    .all(|face| face.overlap(&fit.shape.bounds()) < SAME_PLACE)
            {
                self.adopt(fit);
            }
        }
    }

    /// Starts a track in the newest frame, or resumes a lost one, and follows it back in time.
    fn adopt(&mut self, fit: Fit) {
        let place = fit.shape.bounds();
        let was_near = |track: &Track| track.latest.fit.shape.bounds().overlap(&place) > 0.0;
        let lost = self
            .tracks
            .iter()
            .position(|track| !track.latest.holds() && was_near(track) && track.recognises(&fit));
        let id = lost.map_or(self.next_track, |lost| {
            self.tracks.remove(lost).latest.track
        });
        self.next_track += 1;

        let mut earlier = self.ring.iter_mut().rev();
        let mut tracked = earlier.next().expect("a search needs a frame");
        let mut track = Track::start(id, fit, &tracked.frame.picture(), tracked.frame.time());
        self.tracks.push(track.clone());
        loop {
            tracked
                .observations
                .retain(|observation| observation.track != id);
            tracked.observations.push(track.latest.clone());
            let Some(before) = earlier.next().filter(|_| !tracked.starts_scene) else {
                return;
            };
            tracked = before;
            track.follow(
                self.model.fitter,
                &tracked.frame.picture(),
                tracked.frame.time(),
            );
            let place = track.latest.fit.shape.bounds();
            let is_taken = |other: &Observation| {
                other.holds()
                    && (other.track == id || other.fit.shape.bounds().overlap(&place) > SAME_PLACE)
            };
            if !track.latest.holds() || tracked.observations.iter().any(is_taken) {
                return;
            }
        }
    }
}
