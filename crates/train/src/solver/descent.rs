//! Patch learning: accelerated proximal gradient descent (the paper's Algorithm 1).
//!
//! Each output has its own step size and momentum, and all share the two products with the
//! features that a step needs. Scores are linear in the weights, so those of the extrapolated
//! point come free. A step that raises the objective is undone, and either shortens the next one
//! or stops the momentum.

use std::collections::VecDeque;

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::dense::dot;
use super::design::Design;
use super::features::UNIT;
use super::kernel::GROUP;
use super::loss::{Anchor, Risk};
use super::step::{Penalty, Step};
use super::{Classifiers, FitOptions, Output};

/// The steps over which progress is judged.
const WINDOW: usize = 5;

/// The assumed curvature falls by this factor per step until the measured one stops it.
const RELAXATION: f64 = 0.8;

/// A share of positives this close to 0 or 1 leaves nothing to learn.
const LEAST_SHARE: f64 = 1e-7;

#[derive(Clone)]
struct Point {
    weights: Vec<f64>,
    bias: f64,
    /// Centred, and without the bias.
    scores: Vec<f32>,
}

/// The point that a step starts from.
struct Ahead {
    point: Point,
    /// The smooth part of the objective, and its derivative by the bias.
    value: f64,
    bias_slope: f64,
}

/// A step whose scores are yet to be computed.
struct Proposal {
    weights: Vec<f64>,
    bias: f64,
    /// The smooth part of the objective if it had no curvature.
    linear_value: f64,
    squared_length: f64,
}

/// The descent of one output.
pub(super) struct Descent<'a> {
    risk: Risk<'a>,
    penalty: Penalty<'a>,
    anchor: Option<Anchor>,
    current: Point,
    previous: Point,
    /// The loss and the penalty at `current`.
    own_objective: f64,
    /// Nesterov's `t`; 1 means no momentum.
    momentum: f64,
    /// The curvature of the smooth part, relative to the metric.
    curvature: f64,
    /// How much each of the last steps lowered the objective.
    gains: VecDeque<f64>,
    /// Whether the labels leave nothing to learn.
    pub constant: bool,
    pub done: bool,
}

impl<'a> Descent<'a> {
    /// Starts at the best constant score.
    pub fn new(design: &Design, output: &'a Output, settings: &FitOptions) -> Self {
        let risk = Risk::new(settings.loss, output);
        let share = risk.positive_share();
        let clamped = share.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE);
        let (bias, curvature) = settings.loss.constant(clamped);
        let current = Point {
            weights: vec![0.0; design.width()],
            bias,
            scores: vec![0.0; design.rows()],
        };
        Self {
            own_objective: risk.evaluate(&current.scores, bias, |_, _| ()),
            risk,
            penalty: Penalty {
                output,
                sparsity: settings.sparsity,
            },
            anchor: None,
            previous: current.clone(),
            current,
            momentum: 1.0,
            curvature,
            gains: VecDeque::new(),
            constant: share != clamped,
            done: share != clamped,
        }
    }

    pub fn own_objective(&self) -> f64 {
        self.own_objective
    }

    pub fn scores(&self) -> &[f32] {
        &self.current.scores
    }

    /// Sets ADMM's pull. From now on ADMM decides when this output is done.
    pub fn pull(&mut self, anchor: Anchor) {
        if self.anchor.is_none() {
            self.curvature += anchor.strength;
        }
        self.anchor = Some(anchor);
    }

    /// Whether the last steps gained less than the share `tolerance` of the objective.
    pub fn has_settled(&self, tolerance: f64) -> bool {
        self.gains.len() == WINDOW
            && self.gains.iter().sum::<f64>() <= tolerance * self.own_objective
    }

    fn pull_on(&self, scores: &[f32]) -> f64 {
        self.anchor
            .as_ref()
            .map_or(0.0, |anchor| anchor.value(scores))
    }

    fn next_momentum(&self) -> f64 {
        (1.0 + (1.0 + 4.0 * self.momentum.powi(2)).sqrt()) / 2.0
    }

    /// The extrapolated point, and the derivative of the smooth part by each of its scores.
    fn look_ahead(&self) -> (Ahead, Vec<f32>) {
        let (now, before) = (&self.current, &self.previous);
        let carry = (self.momentum - 1.0) / self.next_momentum();
        let point = Point {
            weights: extrapolate(&now.weights, &before.weights, carry),
            bias: now.bias + carry * (now.bias - before.bias),
            scores: extrapolate(&now.scores, &before.scores, carry as f32),
        };
        let (mut slopes, mut bias_slope) = (vec![0.0; point.scores.len()], 0.0);
        let loss = self.risk.evaluate(&point.scores, point.bias, |row, slope| {
            slopes[row] = slope;
            bias_slope += f64::from(slope);
        });
        if let Some(anchor) = &self.anchor {
            anchor.add_slopes(&point.scores, &mut slopes);
        }
        (
            Ahead {
                value: loss + self.pull_on(&point.scores),
                point,
                bias_slope,
            },
            slopes,
        )
    }

    fn propose(&self, design: &Design, ahead: &Ahead, gradient: &[f64]) -> Proposal {
        let (metric, from) = (&design.metric, &ahead.point.weights);
        let stiffness = self.curvature * metric.variance;
        let step = Step {
            metric,
            penalty: self.penalty,
            from,
            gradient,
            stiffness,
        }
        .take();
        let bias_step = -ahead.bias_slope / self.curvature;
        let moved = step.weights.iter().zip(from).map(|(to, from)| to - from);
        Proposal {
            linear_value: ahead.value
                + dot(&moved.collect::<Vec<_>>(), gradient)
                + bias_step * ahead.bias_slope,
            squared_length: metric.variance * step.squared_length + bias_step.powi(2),
            weights: step.weights,
            bias: ahead.point.bias + bias_step,
        }
    }

    /// Takes the step if it lowers the objective, and learns the curvature from it.
    fn judge(&mut self, proposal: Proposal, scores: Vec<f32>, tolerance: f64) {
        let loss = self.risk.evaluate(&scores, proposal.bias, |_, _| ());
        let (pull, own_objective) = (
            self.pull_on(&scores),
            loss + self.penalty.value(&proposal.weights),
        );
        let gain = self.own_objective + self.pull_on(&self.current.scores) - own_objective - pull;
        let bend = loss + pull - proposal.linear_value;
        // A bend within the rounding of the scores says nothing about the curvature.
        let measurable = bend > 1e-8 * own_objective && proposal.squared_length > 0.0;
        let measured = if measurable {
            2.0 * bend / proposal.squared_length
        } else {
            0.0
        };
        let too_long = measured > self.curvature;
        if gain > 0.0 {
            let point = Point {
                weights: proposal.weights,
                bias: proposal.bias,
                scores,
            };
            self.previous = std::mem::replace(&mut self.current, point);
            self.own_objective = own_objective;
            self.momentum = self.next_momentum();
            self.record(gain);
        } else if !too_long {
            if self.momentum == 1.0 {
                self.record(0.0);
            }
            self.momentum = 1.0;
        }
        if too_long {
            self.curvature = (1.5 * measured).min(10.0 * self.curvature);
        } else if measurable {
            self.curvature = measured.max(RELAXATION * self.curvature);
        }
        self.done = self.anchor.is_none() && self.has_settled(tolerance);
    }

    fn record(&mut self, gain: f64) {
        self.gains.push_front(gain);
        self.gains.truncate(WINDOW);
    }
}

fn extrapolate<T: ndarray::NdFloat>(now: &[T], before: &[T], carry: T) -> Vec<T> {
    now.iter()
        .zip(before)
        .map(|(&now, &before)| now + carry * (now - before))
        .collect()
}

/// One step for every output that is not done.
pub(super) fn pass(design: &Design, descents: &mut [Descent], tolerance: f64) {
    let active: Vec<&mut Descent> = descents
        .iter_mut()
        .filter(|descent| !descent.done)
        .collect();
    let (aheads, slopes): (Vec<_>, Vec<_>) = active
        .par_iter()
        .map(|descent| descent.look_ahead())
        .unzip();
    let gradients = design.features.transposed_times(&slopes);
    let proposals: Vec<Proposal> = (&active, aheads, gradients)
        .into_par_iter()
        .map(|(descent, ahead, gradient)| descent.propose(design, &ahead, &gradient))
        .collect();
    let weights: Vec<&[f64]> = proposals
        .iter()
        .map(|proposal| &proposal.weights[..])
        .collect();
    let scores = design.features.times(&weights);
    (active, proposals, scores)
        .into_par_iter()
        .for_each(|(descent, proposal, scores)| descent.judge(proposal, scores, tolerance));
}

/// Moves each output to the classifier in `start`, unless that is worse than where it stands.
pub(super) fn resume(design: &Design, descents: &mut [Descent], start: &Classifiers) {
    let mean = design.mean().mapv(f64::from);
    let allowed = |(descent, raw): (&Descent, ndarray::ArrayView1<f32>)| {
        let weight = |(at, &raw): (usize, &f32)| {
            if descent.penalty.allows(at / GROUP) {
                f64::from(raw) * UNIT
            } else {
                0.0
            }
        };
        raw.iter().enumerate().map(weight).collect()
    };
    let weights: Vec<Vec<f64>> = descents
        .iter()
        .zip(start.weights.rows())
        .map(allowed)
        .collect();
    let scores = design
        .features
        .times(&weights.iter().map(Vec::as_slice).collect::<Vec<_>>());
    for (output, (weights, scores)) in weights.into_iter().zip(scores).enumerate() {
        let descent = &mut descents[output];
        let bias =
            f64::from(start.biases[output]) + start.weights.row(output).mapv(f64::from).dot(&mean);
        let objective =
            descent.risk.evaluate(&scores, bias, |_, _| ()) + descent.penalty.value(&weights);
        if !descent.constant && objective < descent.own_objective {
            descent.current = Point {
                weights,
                bias,
                scores,
            };
            descent.own_objective = objective;
        }
    }
}

/// The current classifiers, for raw bytes.
pub(super) fn classifiers(design: &Design, descents: &[Descent]) -> Classifiers {
    let shape = (descents.len(), design.width());
    let weights = Array2::from_shape_fn(shape, |(output, at)| {
        (descents[output].current.weights[at] / UNIT) as f32
    });
    let mean = design.mean().mapv(f64::from);
    let bias = |output: usize| {
        descents[output].current.bias - weights.row(output).mapv(f64::from).dot(&mean)
    };
    let biases = Array1::from_shape_fn(descents.len(), |output| bias(output) as f32);
    Classifiers { weights, biases }
}

/// The least alpha that keeps each output at its constant start.
pub(super) fn strongest_alphas(design: &Design, descents: &[Descent]) -> Vec<f64> {
    let slopes: Vec<Vec<f32>> = descents
        .par_iter()
        .map(|descent| descent.look_ahead().1)
        .collect();
    let gradients = design.features.transposed_times(&slopes);
    descents
        .iter()
        .zip(gradients)
        .map(|(descent, gradient)| descent.penalty.resistance(&gradient))
        .collect()
}
