//! What a model's scores mean. Each run stores this, so it can be read after the model has changed.

use std::fmt;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Unmixer;
use crate::bayes::ExpressionNetworks;
use crate::facs::{Au, Expression};
use crate::linear::{MAX_OUTPUT, logit};

/// All that is needed to interpret scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputSpec {
    pub scores: Vec<Calibration>,
    /// Applied after a baseline, so not to stills.
    #[serde(default)]
    pub unmixer: Option<Unmixer>,
    /// With no networks, no expression is reported.
    pub networks: ExpressionNetworks,
    pub smoothing: Smoothing,
}

/// What one score measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// Calibrated log odds that the AU is present.
    Au(Au),
    /// Calibrated log odds of the expression, from the image alone.
    Expression(Expression),
    /// The AU's intensity on the subject's left less that on their right.
    Asymmetry(Au),
}

/// The score's name in every output, such as `AU12`, `happy` or `AU12_lr`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Au(au) => au.fmt(f),
            Self::Expression(expression) => expression.fmt(f),
            Self::Asymmetry(au) => write!(f, "{au}_lr"),
        }
    }
}

/// The calibration of one score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    #[serde(rename = "measures")]
    pub target: Target,
    /// Log odds of the base rate that the score was calibrated at.
    pub prior: f32,
    /// Log odds from which an AU counts as present.
    pub threshold: f32,
    /// How much higher the threshold is on a still, where the person's neutral is not known.
    pub still_margin: f32,
    /// Steps of intensity per unit of log odds above the threshold.
    pub intensity_slope: f32,
    /// Without this, the score gets no baseline.
    pub neutral: Option<Neutral>,
}

/// How a score lies on neutral faces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Neutral {
    /// The score of a typical neutral face. A baseline moves each person's neutral here.
    pub typical: f32,
    /// How far below and above `typical` other people's neutral faces lie, which caps an estimated
    /// baseline.
    pub range: [f32; 2],
}

/// The temporal filter, in seconds and log odds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Smoothing {
    /// Probabilities and intensities are averaged with a triangle that reaches this far each way.
    pub reach: f32,
    /// Evidence further than this from the threshold counts no more.
    pub saturation: f32,
    /// The time that saturated evidence needs to make an event, or a pause in one.
    pub shortest_event: f32,
    /// The same for eye closure.
    pub shortest_blink: f32,
}

impl Default for Smoothing {
    fn default() -> Self {
        Self {
            reach: 0.12,
            saturation: 1.5,
            shortest_event: 0.13,
            shortest_blink: 0.012,
        }
    }
}

impl Calibration {
    /// A score that counts as present from even odds, and has no baseline.
    pub fn new(target: Target, prior: f32) -> Self {
        Self {
            target,
            prior,
            threshold: 0.0,
            still_margin: 0.0,
            intensity_slope: 0.5,
            neutral: None,
        }
    }

    /// Intensity from 0 to 5. It is 1 at the threshold, a line above it and fades smoothly below.
    pub fn intensity(&self, log_odds: f32) -> f32 {
        let steps = self.intensity_slope * (log_odds - self.threshold);
        if steps < 0.0 {
            steps.exp()
        } else {
            (1.0 + steps).min(5.0)
        }
    }
}

fn is_in_range(number: &f32) -> bool {
    number.abs() <= MAX_OUTPUT
}

impl OutputSpec {
    /// The AUs in output order, each with the index of its score.
    pub fn aus(&self) -> impl Iterator<Item = (usize, Au)> {
        self.indices(Target::Au)
    }

    /// The AUs that have a left-right difference, each with the index of that score.
    pub fn asymmetries(&self) -> impl Iterator<Item = (usize, Au)> {
        self.indices(Target::Asymmetry)
    }

    fn indices(&self, kind: impl Fn(Au) -> Target) -> impl Iterator<Item = (usize, Au)> {
        let scores = self.scores.iter().enumerate();
        scores.filter_map(move |(index, score)| match score.target {
            Target::Au(au) | Target::Asymmetry(au) if kind(au) == score.target => Some((index, au)),
            _ => None,
        })
    }

    /// Whether `values`, which came from a file, can be a face's scores or a person's offsets.
    pub fn admits(&self, values: &[f32]) -> bool {
        values.len() == self.scores.len() && values.iter().all(is_in_range)
    }

    /// A checked copy, in which each AU is present from the `probability` given for it, if any.
    pub fn with_thresholds(&self, probability: impl Fn(Au) -> Option<f32>) -> Result<Self> {
        let mut spec = self.clone();
        for score in &mut spec.scores {
            if let Target::Au(au) = score.target {
                score.threshold = probability(au).map_or(score.threshold, logit);
            }
        }
        spec.validate().map(|()| spec)
    }

    /// Checks a spec that came from a file.
    pub fn validate(&self) -> Result<()> {
        ensure!(
            self.scores.iter().map(|score| score.target).all_unique(),
            "it scores something twice"
        );
        ensure!(
            self.aus().all(|(_, au)| au != Au::BLINK),
            "it scores {}, which is told from {} by duration",
            Au::BLINK,
            Au::EYES_CLOSED
        );
        for score in &self.scores {
            let numbers = [
                score.prior,
                score.threshold,
                score.still_margin,
                score.intensity_slope,
            ];
            let neutral = score.neutral.is_none_or(|Neutral { typical, range }| {
                let [below, above] = range;
                [typical, below, above].iter().all(is_in_range)
                    && below <= 0.0
                    && above >= 0.0
                    && below < above
            });
            ensure!(
                numbers.iter().all(is_in_range) && score.intensity_slope > 0.0 && neutral,
                "a calibration is not valid"
            );
        }
        let Smoothing {
            reach,
            saturation,
            shortest_event,
            shortest_blink,
        } = self.smoothing;
        ensure!(
            [reach, saturation, shortest_event, shortest_blink]
                .iter()
                .all(|value| (1e-6..100.0).contains(value)),
            "its smoothing is not valid"
        );
        if let Some(unmixer) = &self.unmixer {
            unmixer.validate(self.aus().count())?;
        }
        self.networks.validate()
    }
}
