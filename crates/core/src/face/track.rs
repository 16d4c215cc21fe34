//! Follows one face from frame to frame, in either direction of time.

use std::time::Duration;

use glam::{Affine2, Vec2};

use super::model::FaceFitter;
use super::reliability::Reason;
use super::validator::{Fit, Looks};
use crate::image::Picture;

/// Below this likeness to the last clear frame, the fit has jumped to another person.
const SAME_PERSON: f32 = 0.4;
/// A face may come out from behind a cover with another expression. It needs only this likeness, if no
/// frame in between was less like the one before it than `SMOOTH`, as a jump to someone else would be.
const UNCOVERED: f32 = 0.25;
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
pub struct Sighting {
    /// Sightings of one track are of one person, without a break in between.
    pub track: u64,
    pub fit: Fit,
    pub unreliable: Option<Reason>,
}

impl Sighting {
    /// Whether the landmarks sit on a face.
    pub fn holds(&self) -> bool {
        self.unreliable != Some(Reason::LostFit)
    }

    /// Whether surely nothing hides the face, so that its looks are all its own.
    pub fn is_clear(&self) -> bool {
        self.is_recognisable() && self.fit.covered < CLEAR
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
    pub latest: Sighting,
    /// The latest sighting's likeness to those before it.
    pub continuity: f32,
    looks: Looks,
    /// Whether the face was covered and has not been surely clear since. A hand leaves slowly.
    is_covered: bool,
    /// Whether the face is covered, and has changed smoothly since it last showed.
    is_smoothly_covered: bool,
    velocity: Vec2,
    held_at: Duration,
}

impl Track {
    pub fn start(id: u64, fit: Fit, picture: &Picture, time: Duration) -> Self {
        let latest = Sighting {
            track: id,
            unreliable: Reason::against(&fit, picture, None),
            fit,
        };
        Self {
            looks: latest.fit.looks.clone(),
            is_covered: latest.unreliable == Some(Reason::Covered),
            latest,
            continuity: 1.0,
            is_smoothly_covered: false,
            velocity: Vec2::ZERO,
            held_at: time,
        }
    }

    /// Whether `fit` can be this track's person.
    pub fn recognises(&self, fit: &Fit) -> bool {
        self.looks.likeness(&fit.looks) >= SAME_PERSON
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

        self.continuity = self.looks.likeness(&fit.looks);
        let is_still_covered = self.is_covered && fit.covered > CLEAR;
        let unreliable = Reason::against(&fit, picture, self.latest.unreliable)
            .or(is_still_covered.then_some(Reason::Covered));
        let sighting = Sighting {
            track: self.latest.track,
            fit,
            unreliable,
        };
        tracing::trace!(
            track = sighting.track,
            ?time,
            on_face = sighting.fit.on_face,
            covered = sighting.fit.covered,
            self.continuity,
            "followed"
        );
        // A cover lowers the likeness too, but a face that has nothing in common is someone else's.
        let is_smooth = self.latest.fit.looks.likeness(&sighting.fit.looks) >= SMOOTH;
        let least = match (
            sighting.is_recognisable(),
            self.is_smoothly_covered && is_smooth,
        ) {
            (false, _) => SAME_PERSON / 4.0,
            (true, true) => UNCOVERED,
            (true, false) => SAME_PERSON,
        };
        if !sighting.holds() || self.continuity < least {
            self.latest.unreliable = Some(Reason::LostFit);
            self.latest.fit.on_face = sighting.fit.on_face.min(0.0);
            (self.velocity, self.is_smoothly_covered) = (Vec2::ZERO, false);
            return;
        }
        self.is_covered = is_still_covered || sighting.unreliable == Some(Reason::Covered);
        self.is_smoothly_covered = is_smooth
            && sighting.unreliable == Some(Reason::Covered)
            && (self.is_smoothly_covered || self.latest.is_recognisable());
        if sighting.is_recognisable() {
            self.looks.blend(&sighting.fit.looks, 0.5);
        }
        self.velocity = model.placement(&sighting.fit.shape).translation - before.translation;
        self.latest = sighting;
        self.held_at = time;
    }
}
