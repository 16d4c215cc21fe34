//! Events, and the state machine that makes them of AUs, expressions and rules alike.

use std::time::Duration;

use crate::facs::{Au, Expression, Label};

/// Frame times are rounded, so 15 frames at 30 fps may fall just short of half a second.
const ROUNDING: Duration = Duration::from_millis(1);

/// An event runs from its first active frame to the start of the first inactive one.
#[derive(Clone, Debug, PartialEq)]
pub struct Event<F = u32, L = Label> {
    /// The person's number.
    pub face: F,
    pub label: L,
    pub onset: Duration,
    /// The time of the strongest frame.
    pub apex: Duration,
    pub offset: Duration,
    /// An AU's highest intensity, or an expression's highest probability. For a rule, `&` takes the
    /// weaker side and `|` the stronger; without AUs it is 1.
    pub peak: f32,
    /// Whether the onset or the offset was not seen.
    pub truncated: bool,
}

/// An event of any kind. A rule about the whole picture has no face.
pub type AnyEvent = Event<Option<u32>, Topic>;

/// What an event is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Au(Au),
    Expression(Expression),
    /// By its position in the list of rules.
    Rule(usize),
}

/// Each event that lasts long enough begins once and ends once.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// The event as it stands so far.
    Began(AnyEvent),
    Ended(AnyEvent),
}

/// Where in time a frame lies, for an event that may begin or end with it.
#[derive(Clone, Copy)]
pub struct Edge {
    pub time: Duration,
    /// What a change is dated back to.
    pub since: Duration,
    /// Whether nothing was seen just before `since`.
    pub is_first: bool,
}

/// One face's AU, expression or rule: outside an event, or inside one.
#[derive(Default)]
pub struct EventState {
    /// How long an event must last to count.
    least: Duration,
    open: Option<AnyEvent>,
    has_begun: bool,
}

impl<F, L> Event<F, L> {
    /// The same event, with another face and label.
    pub fn of<G, M>(&self, face: G, label: M) -> Event<G, M> {
        let Self {
            onset,
            apex,
            offset,
            peak,
            truncated,
            ..
        } = *self;
        Event {
            face,
            label,
            onset,
            apex,
            offset,
            peak,
            truncated,
        }
    }
}

impl Topic {
    /// The `kind` in tables and messages.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Au(_) => "au",
            Self::Expression(_) => "expression",
            Self::Rule(_) => "rule",
        }
    }
}

impl Change {
    pub fn ended(self) -> Option<AnyEvent> {
        if let Self::Ended(event) = self {
            Some(event)
        } else {
            None
        }
    }
}

impl EventState {
    /// A state whose events count only once they have lasted this long.
    pub fn lasting(least: Duration) -> Self {
        Self {
            least,
            ..Self::default()
        }
    }

    /// Takes what a frame shows, with its strength.
    pub fn advance(
        &mut self,
        face: Option<u32>,
        shown: Option<(Topic, f32)>,
        at: Edge,
        changes: &mut Vec<Change>,
    ) {
        if self.open.as_ref().map(|event| event.label) != shown.map(|(label, _)| label) {
            self.end(at.since, false, changes);
        }
        let Some((label, peak)) = shown else { return };
        let event = self.open.get_or_insert(Event {
            face,
            label,
            onset: at.since,
            apex: at.time,
            offset: at.time,
            peak,
            truncated: at.is_first,
        });
        event.offset = at.time;
        if peak > event.peak {
            (event.apex, event.peak) = (at.time, peak);
        }
        self.begin_if_due(changes);
    }

    /// Ends any event at `offset`.
    pub fn end(&mut self, offset: Duration, is_unseen: bool, changes: &mut Vec<Change>) {
        let Some(event) = &mut self.open else { return };
        (event.offset, event.apex) = (offset, event.apex.min(offset));
        event.truncated |= is_unseen;
        self.begin_if_due(changes);
        let ended = self
            .open
            .take()
            .filter(|_| std::mem::take(&mut self.has_begun));
        changes.extend(ended.map(Change::Ended));
    }

    fn begin_if_due(&mut self, changes: &mut Vec<Change>) {
        let is_due = |event: &&AnyEvent| {
            !self.has_begun && event.offset + ROUNDING >= event.onset + self.least
        };
        if let Some(event) = self.open.as_ref().filter(is_due) {
            changes.push(Change::Began(event.clone()));
            self.has_begun = true;
        }
    }
}
