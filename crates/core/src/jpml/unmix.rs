//! Takes one AU's echo out of its neighbours' scores.
//!
//! A linear score also rises a little with other AUs that move the same skin. On a still, that is
//! lost among the differences between people. In a video the baseline removes those, thresholds come
//! down, and the echo would make events. A small perceptron sees all AU scores at once, and says
//! what each should have been.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::linear::Mlp;

/// The byte of a score at rest.
const REST: f32 = 64.0;
/// Bytes per level.
const FINENESS: f32 = 16.0;

/// Corrects the AU scores of a face whose baseline has been removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unmixer {
    /// For each AU, in the order of [`OutputSpec::aus`](super::OutputSpec::aus).
    pub scales: Vec<Scale>,
    /// From each AU's [`Unmixer::byte`] to each AU's level.
    pub network: Mlp,
    /// How far a score moves towards the network's level, from 0 to 1.
    pub trust: f32,
}

/// How a score follows its AU's level, which is 0 at rest and 5 at its strongest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub rest: f32,
    pub per_level: f32,
}

impl Unmixer {
    /// The network's input for a level.
    pub fn byte(level: f32) -> u8 {
        (REST + FINENESS * level).round() as u8
    }

    /// Corrects one score for each AU.
    pub fn apply(&self, scores: &mut [f32]) {
        let bytes: Vec<u8> = (scores.iter().zip(&self.scales))
            .map(|(score, scale)| Self::byte((score - scale.rest) / scale.per_level))
            .collect();
        for (score, scale, level) in
            itertools::izip!(scores, &self.scales, self.network.apply(&bytes))
        {
            *score += self.trust * (scale.rest + scale.per_level * level - *score);
        }
    }

    /// Checks one that came from a file, for this many AUs.
    pub fn validate(&self, aus: usize) -> Result<()> {
        let is_sane =
            |scale: &Scale| scale.rest.abs() < 1e3 && (1e-3..1e3).contains(&scale.per_level);
        ensure!(
            self.scales.len() == aus
                && self.scales.iter().all(is_sane)
                && (0.0..=1.0).contains(&self.trust),
            "its unmixing is not valid"
        );
        self.network.validate(aus, aus)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::linear::Linear;

    /// Half of the first AU's level echoes in the second.
    fn unmixer(trust: f32) -> Unmixer {
        let weights = array![[1.0, 0.0], [0.0, 1.0]] / FINENESS;
        let biases = array![-REST, -REST] / FINENESS;
        Unmixer {
            scales: vec![
                Scale {
                    rest: -4.0,
                    per_level: 2.0,
                },
                Scale {
                    rest: -3.0,
                    per_level: 1.0,
                },
            ],
            network: Mlp {
                hidden: Linear::quantise(weights.view(), biases.view(), array![REST, REST].view()),
                outputs: vec![(vec![1.0, 0.0], 0.0), (vec![-0.5, 1.0], 0.0)],
            },
            trust,
        }
    }

    #[test]
    fn an_echo_goes_as_far_as_the_network_is_trusted() {
        for (trust, echo) in [(0.0, -1.0), (0.5, -2.0), (1.0, -3.0)] {
            let mut scores = [4.0, -1.0];
            unmixer(trust).apply(&mut scores);
            assert!(
                (scores[0] - 4.0).abs() < 1e-4 && (scores[1] - echo).abs() < 1e-4,
                "{scores:?}"
            );
        }
    }

    #[test]
    fn one_that_does_not_fit_is_refused() {
        assert!(unmixer(0.5).validate(2).is_ok());
        assert!(unmixer(0.5).validate(3).is_err());
        assert!(unmixer(f32::NAN).validate(2).is_err());
    }
}
