//! Events: stretches of time in which one face shows one AU or expression.

use std::time::Duration;

use crate::facs::Label;

/// An event runs from its first active frame to the start of the first inactive one.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The person's number.
    pub face: u32,
    pub label: Label,
    pub onset: Duration,
    /// The time of the strongest frame.
    pub apex: Duration,
    pub offset: Duration,
    /// An AU's highest intensity, or an expression's highest probability.
    pub peak: f32,
    /// Whether the onset or the offset was not seen.
    pub truncated: bool,
}

/// One frame of one face.
pub(super) struct Moment {
    pub time: Duration,
    pub ends_at: Duration,
    /// Whether the frame before, or the frame after, does not show this face.
    pub is_first: bool,
    pub is_last: bool,
}

/// The events that one face is in.
pub(super) struct OpenEvents {
    face: u32,
    events: Vec<Event>,
}

impl OpenEvents {
    pub fn new(face: u32) -> Self {
        Self {
            face,
            events: Vec::new(),
        }
    }

    /// Takes the labels that are `active` in a frame, with their strength, and moves the events
    /// that have ended to `ended`.
    pub fn advance(&mut self, moment: &Moment, active: &[(Label, f32)], ended: &mut Vec<Event>) {
        ended.extend(self.events.extract_if(.., |event| {
            active.iter().all(|(label, _)| *label != event.label)
        }));
        let &Moment {
            time,
            ends_at,
            is_first,
            is_last,
        } = moment;
        for &(label, strength) in active {
            match self.events.iter_mut().find(|event| event.label == label) {
                Some(event) => {
                    event.offset = ends_at;
                    if strength > event.peak {
                        (event.apex, event.peak) = (time, strength);
                    }
                }
                None => self.events.push(Event {
                    face: self.face,
                    label,
                    onset: time,
                    apex: time,
                    offset: ends_at,
                    peak: strength,
                    truncated: is_first,
                }),
            }
        }
        if is_last {
            ended.extend(self.events.drain(..).map(|event| Event {
                truncated: true,
                ..event
            }));
        }
    }
}
