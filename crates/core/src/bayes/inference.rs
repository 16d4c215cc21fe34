//! From what the image shows to refined AUs and an expression.
//!
//! Evidence is a log likelihood ratio: a calibrated logit minus the logit of the base rate that it
//! was calibrated at. Zero says nothing. Each network gives its expression's posterior, and
//! neutral is the chance that none of them holds. These eight are normalised, and weigh the
//! networks' AU marginals; where a network lacks an AU, and for neutral, the image alone speaks.

use super::ExpressionNetworks;
use super::graph::MAX_BLANKET;
use super::joint::Joint;
use crate::facs::{Au, Expression};

/// Evidence is clamped to this, which keeps the product of a network's ratios within range.
const STRONGEST_EVIDENCE: f32 = 20.0;

/// The networks may raise an AU by at most this share of the size of its own evidence. As it is
/// below 1, evidence against an AU stays against it: a prior never invents an AU.
const MOST_SUPPORT: f32 = 0.5;

const EXPRESSIONS: usize = Expression::ALL.len();
const NEUTRAL: usize = Expression::Neutral as usize;

/// The networks, prepared for one order of AUs. It owns its working memory.
#[derive(Clone, Debug)]
pub struct Inference {
    networks: Vec<Prepared>,
    aus: Vec<AuState>,
}

/// What one network concludes on its own, as in the paper.
pub struct Explanation {
    pub expression: Expression,
    /// The state of each node in the most probable explanation; the expression's is last.
    pub most_probable: Vec<bool>,
    /// The posterior probability of each node, in the same order.
    pub marginals: Vec<f64>,
}

#[derive(Clone, Debug)]
struct Prepared {
    expression: Expression,
    joint: Joint,
    /// Where the evidence on each AU node is found, if that AU is measured.
    sources: Vec<Option<usize>>,
    prior_odds: Vec<f64>,
    context_odds: Vec<f64>,
}

#[derive(Clone, Debug, Default)]
struct AuState {
    /// The AU's odds before any evidence; `None` if it is in no network.
    base_odds: Option<f64>,
    ratio: f64,
    /// The mixture's weight on absent, and on present divided by the image's own odds.
    absent: f64,
    present: f64,
    /// The weight of the networks that have the AU.
    occluded: f64,
}

fn ratio(evidence: f32) -> f64 {
    if evidence.is_nan() {
        return 1.0;
    }
    f64::from(
        evidence
            .clamp(-STRONGEST_EVIDENCE, STRONGEST_EVIDENCE)
            .exp(),
    )
}

impl Inference {
    /// Prepares valid networks for evidence that comes in the order of `aus`.
    ///
    /// A network's AU that is not among them is summed out.
    pub fn new(networks: &ExpressionNetworks, aus: &[Au]) -> Self {
        let mut states = vec![AuState::default(); aus.len()];
        let prepare = |network: &super::Network| {
            let mut joint = Joint::new(network, networks.flip);
            let mut prior_odds = vec![0.0; network.nodes.len()];
            joint.context_odds(&vec![1.0; network.nodes.len()], &mut prior_odds);
            let position = |au| aus.iter().position(|other| other == au);
            let sources: Vec<_> = network.aus.iter().map(position).collect();
            for (source, &odds) in sources.iter().zip(&prior_odds) {
                if let Some(source) = *source {
                    states[source].base_odds.get_or_insert(odds);
                }
            }
            let context_odds = prior_odds.clone();
            Prepared {
                expression: network.expression,
                joint,
                sources,
                prior_odds,
                context_odds,
            }
        };
        let networks = networks.networks.iter().map(prepare).collect();
        Self {
            networks,
            aus: states,
        }
    }

    /// Refines the evidence on each AU in place, and returns the probability of each expression in
    /// the order of [`Expression::ALL`]. It allocates nothing.
    ///
    /// An AU that is in no network keeps its value. With no networks at all, neutral gets 1.
    pub fn refine(
        &mut self,
        aus: &mut [f32],
        expressions: Option<&[f32; EXPRESSIONS]>,
    ) -> [f32; EXPRESSIONS] {
        let expressions = expressions.unwrap_or(&[0.0; EXPRESSIONS]);
        self.observe(aus);
        let mut weights = [0.0; EXPRESSIONS];
        let mut none = 1.0;
        for network in &mut self.networks {
            let odds = network.infer(&self.aus, expressions);
            weights[network.expression as usize] = odds / (1.0 + odds);
            none /= 1.0 + odds;
        }
        let neutral = none * ratio(expressions[NEUTRAL]);
        weights[NEUTRAL] = neutral / (neutral + (1.0 - none));
        let total: f64 = weights.iter().sum();
        let weights = weights.map(|weight| weight / total);

        for network in &self.networks {
            for (node, source) in network.sources.iter().enumerate() {
                if let Some(source) = *source {
                    let support = network.context_odds[node] / network.prior_odds[node];
                    self.aus[source].mix(weights[network.expression as usize], support);
                }
            }
        }
        for (evidence, au) in aus.iter_mut().zip(&mut self.aus) {
            if au.base_odds.is_some() {
                au.mix((1.0 - au.occluded).max(0.0), 1.0);
                let shift = ((au.present / au.absent) as f32).ln();
                *evidence += shift.min(MOST_SUPPORT * evidence.abs());
            }
        }
        weights.map(|weight| weight as f32)
    }

    /// Each network's own marginals and most probable explanation (the paper's equation 6).
    pub fn explain(
        &mut self,
        aus: &[f32],
        expressions: Option<&[f32; EXPRESSIONS]>,
    ) -> Vec<Explanation> {
        let expressions = expressions.unwrap_or(&[0.0; EXPRESSIONS]);
        self.observe(aus);
        let explain = |network: &mut Prepared| {
            network.infer(&self.aus, expressions);
            let ratios = &network.ratios(&self.aus, expressions)[..network.prior_odds.len()];
            let best = network.joint.most_probable(ratios);
            let odds = ratios
                .iter()
                .zip(&network.context_odds)
                .map(|(own, others)| own * others);
            Explanation {
                expression: network.expression,
                most_probable: (0..ratios.len())
                    .map(|node| best >> node & 1 == 1)
                    .collect(),
                marginals: odds.map(|odds| odds / (1.0 + odds)).collect(),
            }
        };
        self.networks.iter_mut().map(explain).collect()
    }

    fn observe(&mut self, evidence: &[f32]) {
        assert_eq!(evidence.len(), self.aus.len(), "one value for each AU");
        for (au, &evidence) in self.aus.iter_mut().zip(evidence) {
            *au = AuState {
                base_odds: au.base_odds,
                ratio: ratio(evidence),
                ..AuState::default()
            };
        }
    }
}

impl Prepared {
    /// The likelihood ratio of each node, at the start of the array.
    fn ratios(&self, aus: &[AuState], expressions: &[f32; EXPRESSIONS]) -> [f64; MAX_BLANKET + 1] {
        let mut ratios = [1.0; MAX_BLANKET + 1];
        for (ratio, source) in ratios.iter_mut().zip(&self.sources) {
            *ratio = source.map_or(1.0, |source| aus[source].ratio);
        }
        ratios[self.sources.len()] = ratio(expressions[self.expression as usize]);
        ratios
    }

    /// Updates `context_odds`, and returns the expression's posterior odds.
    fn infer(&mut self, aus: &[AuState], expressions: &[f32; EXPRESSIONS]) -> f64 {
        let last = self.sources.len();
        let ratios = self.ratios(aus, expressions);
        self.joint
            .context_odds(&ratios[..=last], &mut self.context_odds);
        self.context_odds[last] * ratios[last]
    }
}

impl AuState {
    /// Adds a marginal whose odds are `support` times those from the image alone.
    fn mix(&mut self, weight: f64, support: f64) {
        let image_odds = self.ratio * self.base_odds.unwrap_or(1.0);
        let absent = weight / (1.0 + image_odds * support);
        self.absent += absent;
        self.present += absent * support;
        self.occluded += weight;
    }
}
