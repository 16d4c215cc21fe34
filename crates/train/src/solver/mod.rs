//! Joint patch and multi-label learning (Zhao, Chu, De la Torre, Cohn and Zhang, CVPR 2015).
//!
//! With centred features `x`, in units where a SIFT descriptor has length 1, and the scores
//! `s = w·x` of each output, [`fit`] minimises
//!
//! ```text
//!   sum over outputs of   weighted mean of loss(s + bias, target)
//!                         + alpha * sum over patches of |w in the patch|  +  ridge/2 * |w|²
//! + correlation/2 * sum over correlated pairs of   mean (s_i - s_j)²
//! + competition   * sum over competing pairs of    mean (|s_i| + |s_j|)²
//! ```
//!
//! | Module | Part |
//! |---|---|
//! | `descent` | Algorithm 1: accelerated proximal gradient, all outputs in one pass over the data |
//! | `metric`, `step` | Its preconditioner, and the proximal step under it |
//! | `coupling` | Algorithm 2 and ADMM: the relation terms, with Nesterov's smoothing |
//! | `design`, `features`, `kernel` | The features as bytes, and products with them |
//!
//! # Departures from the paper
//!
//! The loss runs over all labelled samples, not the positive ones alone, and there is an
//! unpenalised bias. The shrinkage is the step size times alpha, and the gradient is taken at the
//! extrapolated point. Sums are means, and step sizes come from the measured curvature. The
//! relation terms see centred scores without the bias, so that they neither punish two absent AUs
//! nor force equal base rates.
//!
//! The result has the same bits for any number of threads.

mod coupling;
mod dense;
mod descent;
mod design;
mod features;
mod kernel;
mod loss;
mod metric;
mod step;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, ensure};
use coupling::Admm;
pub use coupling::{Coupling, SMOOTHING};
use descent::Descent;
pub use design::Design;
use facstream_core::linear::Linear;
use facstream_core::simd::vectorised;
pub use features::UNIT;
pub use kernel::GROUP;
pub use loss::Loss;
use ndarray::{Array1, Array2, ArrayView2, Zip};
pub use step::Sparsity;

use crate::calibration::Platt;

/// Passes of patch learning between two updates of ADMM.
const PASSES_PER_ROUND: usize = 3;

/// One thing to predict.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// A value in 0..=1 for each row of the design.
    pub targets: Vec<f32>,
    /// How much each row counts; 0 where the label is unknown. Only their ratios matter.
    pub weights: Vec<f32>,
    /// The weight of the sparsity term; see [`strongest_alphas`] for its scale.
    pub alpha: f64,
    pub ridge: f64,
    /// Which groups may be used; `None` allows all.
    pub groups: Option<Vec<bool>>,
}

/// What all outputs of a fit share.
#[derive(Clone, Debug)]
pub struct FitOptions {
    pub loss: Loss,
    pub sparsity: Sparsity,
    pub coupling: Coupling,
    /// An output is done when five steps lower its objective by less than this share.
    pub tolerance: f64,
    /// The most passes over the data.
    pub max_passes: usize,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self {
            loss: Loss::Logistic,
            sparsity: Sparsity::Patches,
            coupling: Coupling::default(),
            tolerance: 1e-4,
            max_passes: 500,
        }
    }
}

/// Linear classifiers on raw bytes: `score = weights · features + bias`.
#[derive(Clone, Debug, PartialEq)]
pub struct Classifiers {
    /// A row per output, exactly zero in dropped groups.
    pub weights: Array2<f32>,
    pub biases: Array1<f32>,
}

/// The state after a pass over the data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pass {
    pub objective: f64,
    /// The root mean square difference between ADMM's two copies of the scores.
    pub disagreement: f64,
    /// The number of outputs that are not done.
    pub unfinished: usize,
}

/// The result of [`fit`].
pub struct Fit {
    pub classifiers: Classifiers,
    /// The start, then every pass.
    pub history: Vec<Pass>,
    /// False if `max_passes` ended the fit.
    pub converged: bool,
}

impl Fit {
    /// The objective at the result.
    pub fn objective(&self) -> f64 {
        self.history.last().map_or(0.0, |pass| pass.objective)
    }
}

/// Fits all outputs, from `start` if there is one, and calls `progress` after each pass.
///
/// An output whose labels are all present, all absent or all unknown gets a constant score.
pub fn fit(
    design: &Design,
    outputs: &[Output],
    settings: &FitOptions,
    start: Option<&Classifiers>,
    mut progress: impl FnMut(&Pass),
) -> Result<Fit> {
    settings.coupling.validate(outputs.len())?;
    let mut descents = descents(design, outputs, settings)?;
    if let Some(start) = start {
        let fits = start.weights.dim() == (outputs.len(), design.width());
        ensure!(
            fits && start.biases.len() == outputs.len(),
            "the start has another shape than the problem"
        );
        descent::resume(design, &mut descents, start);
    }
    let mut admm = Admm::new(&settings.coupling, &mut descents);
    let state = |descents: &[Descent], admm: &Admm| Pass {
        objective: descents.iter().map(Descent::own_objective).sum::<f64>()
            + admm.penalty(descents),
        disagreement: admm.disagreement(descents),
        unfinished: descents.iter().filter(|descent| !descent.done).count(),
    };
    let mut last = state(&descents, &admm);
    let mut history = vec![last];
    while last.unfinished > 0 && history.len() <= settings.max_passes {
        descent::pass(design, &mut descents, settings.tolerance);
        if history.len() % PASSES_PER_ROUND == 0 {
            admm.update(&mut descents, settings.tolerance);
        }
        last = state(&descents, &admm);
        history.push(last);
        progress(&last);
    }
    let classifiers = descent::classifiers(design, &descents);
    Ok(Fit {
        classifiers,
        history,
        converged: last.unfinished == 0,
    })
}

/// For each output, the least alpha at which it uses no feature. Useful ones are 0.003 to 0.3 of it.
pub fn strongest_alphas(
    design: &Design,
    outputs: &[Output],
    settings: &FitOptions,
) -> Result<Vec<f64>> {
    let descents = descents(design, outputs, settings)?;
    Ok(descent::strongest_alphas(design, &descents))
}

fn descents<'a>(
    design: &Design,
    outputs: &'a [Output],
    settings: &FitOptions,
) -> Result<Vec<Descent<'a>>> {
    let start = |(index, output): (usize, &'a Output)| {
        output
            .validate(design)
            .with_context(|| format!("output {index} cannot be fitted"))?;
        Ok(Descent::new(design, output, settings))
    };
    outputs.iter().enumerate().map(start).collect()
}

impl Output {
    fn validate(&self, design: &Design) -> Result<()> {
        let rows = design.rows();
        ensure!(
            self.targets.len() == rows && self.weights.len() == rows,
            "it does not have {rows} labels"
        );
        ensure!(
            self.targets
                .iter()
                .all(|target| (0.0..=1.0).contains(target)),
            "a target is not in 0..=1"
        );
        let weights = self.weights.iter().map(|&weight| f64::from(weight));
        ensure!(
            weights
                .chain([self.alpha, self.ridge])
                .all(|value| (0.0..f64::INFINITY).contains(&value)),
            "a weight or a penalty is negative or not a number"
        );
        let groups = design.width() / GROUP;
        ensure!(
            self.groups
                .as_ref()
                .is_none_or(|allowed| allowed.len() == groups),
            "its mask does not have {groups} groups"
        );
        Ok(())
    }
}

impl Classifiers {
    /// The score of every output (columns) for every row of `features`.
    pub fn scores(&self, features: ArrayView2<u8>) -> Array2<f32> {
        assert_eq!(
            features.ncols(),
            self.weights.ncols(),
            "as many features as weights"
        );
        let weights = self.weights.as_standard_layout();
        let weights = weights.as_slice().expect("the layout is standard");
        let mut scores = Array2::zeros((features.nrows(), self.biases.len()));
        Zip::from(scores.rows_mut())
            .and(features.rows())
            .par_for_each(|mut scores, row| {
                let row = row.mapv(f32::from).to_vec();
                let weights = weights.chunks(row.len());
                for (score, weights, bias) in itertools::izip!(&mut scores, weights, &self.biases) {
                    *score = bias + vectorised!(dense::dot(weights, &row));
                }
            });
        scores
    }

    /// Makes an output's scores those that `line` gives for them.
    pub fn calibrate(&mut self, output: usize, line: &Platt) {
        let mut weights = self.weights.row_mut(output);
        weights *= line.slope;
        self.biases[output] = line.log_odds(self.biases[output]);
    }

    /// As a model stores them. `mean` is that of the features in training.
    pub fn quantised(&self, mean: &Array1<f32>) -> Linear {
        Linear::quantise(self.weights.view(), self.biases.view(), mean.view())
    }

    /// The paper's patch importance: the length of an output's weights on each group.
    pub fn importance(&self, output: usize) -> Vec<f32> {
        let weights = self.weights.row(output);
        weights
            .exact_chunks(GROUP)
            .into_iter()
            .map(|group| group.dot(&group).sqrt())
            .collect()
    }
}
