//! What one frame says for each AU and expression.
//!
//! Evidence is in proportion to the frame's duration, so it adds up alike at any frame rate. It
//! saturates, so that one wild frame cannot make an event.

use std::time::Duration;

use super::Refined;
use crate::facs::Au;
use crate::jpml::OutputSpec;

/// The evidence that makes an event, or a pause in one.
pub const ENOUGH: f32 = 2.0;
/// The most that one frame can say. Passing from one expression to another takes only half of
/// [`ENOUGH`], so there the cap is lower.
const MOST_FOR_AU: f32 = 1.3;
const MOST_FOR_EXPRESSION: f32 = 0.95;

pub struct Evidence {
    /// For presence over absence, in the order of [`OutputSpec::aus`].
    pub for_aus: Vec<f32>,
    /// Zero for the likeliest expression, and less for the others.
    pub for_expressions: [f32; 8],
}

impl Evidence {
    pub fn of(spec: &OutputSpec, refined: &Refined, step: Duration) -> Self {
        let smoothing = spec.smoothing;
        let weight = |shortest: f32| ENOUGH * step.as_secs_f32() / shortest;
        let saturated = |log_odds: f32| (log_odds / smoothing.saturation).clamp(-1.0, 1.0);
        let for_au = |(index, au): (usize, Au)| {
            let weight = if au == Au::EYES_CLOSED {
                weight(smoothing.shortest_blink)
            } else {
                weight(smoothing.shortest_event).min(MOST_FOR_AU)
            };
            weight * saturated(refined.scores[index] - spec.scores[index].threshold)
        };
        let likeliest = refined.expressions.into_iter().fold(0.0, f32::max);
        let for_expression = |probability: f32| {
            weight(2.0 * smoothing.shortest_event).min(MOST_FOR_EXPRESSION)
                * saturated((probability / likeliest).ln())
        };
        Self {
            for_aus: spec.aus().map(for_au).collect(),
            for_expressions: refined.expressions.map(for_expression),
        }
    }
}
