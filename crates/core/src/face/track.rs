//! Follows one face from frame to frame, in either direction of time.

use std::time::Duration;

use glam::{Affine2, Vec2};

use super::change::Glimpse;
use super::model::FaceFitter;
use super::reliability::Reason;
use super::validator::{Embedding, Fit};
use crate::image::Picture;

/// Below this similarity to the last clear frame, the fit has jumped to another person.
const SAME_PERSON: f32 = 0.4;
/// A face may come out from behind a cover with another expression. It needs only this similarity, if no
/// frame in between was less like the one before it than `SMOOTH`, as a jump to someone else would be.
const REVEALED: f32 = 0.25;
const SMOOTH: f32 = 0.65;
/// How long a lost fit is tried again at its last place.
const PATIENCE: Duration = Duration::from_millis(500);
/// A fit that moved more face units than this, or has lower log odds, is run again from its result.
const SETTLED: f32 = 0.2;
const CONFIDENT: f32 = 2.0;
/// Log odds of being covered, below which a face is surely clear.
const CLEAR: f32 = -2.0;

/// One face in one frame.
#[derive(Clone, Debug)]
pub struct Observation {
    /// Observations of one track are of one person, without a break in between.
    pub track: u64,
    pub fit: Fit,
    pub unreliable: Option<Reason>,
}

impl Observation {
    /// Whether the landmarks sit on a face.
    pub fn holds(&self) -> bool {
        self.unreliable != Some(Reason::LostFit)
    }

    /// Whether surely nothing hides the face, so that its embedding is all its own.
    pub fn is_clear(&self) -> bool {
        self.is_recognisable() && self.fit.occluded < CLEAR
    }

    /// Whether enough of the face shows to tell who it is.
    pub fn is_recognisable(&self) -> bool {
        matches!(
            self.unreliable,
            None | Some(Reason::TooSmall | Reason::TurnedAway)
        )
    }
}

/// The state of one face between frames.
#[derive(Clone)]
pub(super) struct Track {
    pub latest: Observation,
    /// The latest observation's similarity to those before it.
    pub continuity: f32,
    embedding: Embedding,
    /// The face as it last held.
    pub glimpse: Glimpse,

    /// Whether the face was covered and has not been surely clear since. A hand leaves slowly.
    is_occluded: bool,
    /// Whether the face is covered, and has changed smoothly since it last showed.
    is_smoothly_occluded: bool,
    velocity: Vec2,
    held_at: Duration,
}

impl Track {
    pub fn start(id: u64, fit: Fit, picture: &Picture, time: Duration) -> Self {
        let latest = Observation {
            track: id,
            unreliable: Reason::against(&fit, picture, None),
            fit,
        };
        Self {
            embedding: latest.fit.embedding.clone(),
            glimpse: Glimpse::of(picture, latest.fit.shape.bounds()),
            is_occluded: latest.unreliable == Some(Reason::Covered),
            latest,
            continuity: 1.0,
            is_smoothly_occluded: false,
            velocity: Vec2::ZERO,
            held_at: time,
        }
    }

    /// Whether `fit` can be this track's person.
    pub fn recognises(&self, fit: &Fit) -> bool {
        self.embedding.similarity(&fit.embedding) >= SAME_PERSON
    }

    /// Whether the fit has been lost for too long to go on.
    pub fn has_expired(&self, time: Duration) -> bool {
        time.abs_diff(self.held_at) > PATIENCE && !self.latest.holds()
    }

    /// Fits the face in the next picture. A lost fit keeps its last landmarks.
    pub fn follow(&mut self, model: &dyn FaceFitter, picture: &Picture, time: Duration) {
        let before = model.placement(&self.latest.fit.shape);
        let unit = before.matrix2.x_axis.length();
        // Small steps are mostly noise, which a prediction would only pass on.
        let predicted = if self.velocity.length() > 0.1 * unit {
            0.7 * self.velocity
        } else {
            Vec2::ZERO
        };
        let start = Affine2::from_translation(predicted) * before;
        let mut fit = model.fit(picture, start);
        let reached = model.placement(&fit.shape);
        if fit.on_face < CONFIDENT
            || reached.translation.distance(start.translation) > SETTLED * unit
        {
            let again = model.fit(picture, reached);
            fit = if again.on_face > fit.on_face - 1.0 {
                again
            } else {
                fit
            };
        }

        self.continuity = self.embedding.similarity(&fit.embedding);
        let is_still_occluded = self.is_occluded && fit.occluded > CLEAR;
        let unreliable = Reason::against(&fit, picture, self.latest.unreliable)
            .or(is_still_occluded.then_some(Reason::Covered));
        let observation = Observation {
            track: self.latest.track,
            fit,
            unreliable,
        };
        tracing::trace!(
            track = observation.track,
            ?time,
            on_face = observation.fit.on_face,
            occluded = observation.fit.occluded,
            self.continuity,
            "followed"
        );
        // A cover lowers the similarity too, but a face that has nothing in common is someone else's.
        let is_smooth = self
            .latest
            .fit
            .embedding
            .similarity(&observation.fit.embedding)
            >= SMOOTH;
        let least = match (
            observation.is_recognisable(),
            self.is_smoothly_occluded && is_smooth,
        ) {
            (false, _) => SAME_PERSON / 4.0,
            (true, true) => REVEALED,
            (true, false) => SAME_PERSON,
        };
        if !observation.holds() || self.continuity < least {
            self.latest.unreliable = Some(Reason::LostFit);
            self.latest.fit.on_face = observation.fit.on_face.min(0.0);
            (self.velocity, self.is_smoothly_occluded) = (Vec2::ZERO, false);
            return;
        }
        self.is_occluded = is_still_occluded || observation.unreliable == Some(Reason::Covered);
        self.is_smoothly_occluded = is_smooth
            && observation.unreliable == Some(Reason::Covered)
            && (self.is_smoothly_occluded || self.latest.is_recognisable());
        if observation.is_recognisable() {
            self.embedding.blend(&observation.fit.embedding, 0.5);
        }
        self.velocity = model.placement(&observation.fit.shape).translation - before.translation;
        self.glimpse = Glimpse::of(picture, observation.fit.shape.bounds());
        self.latest = observation;
        self.held_at = time;
    }
}
