//! Trains a perceptron with one hidden layer, by Adam (Kingma and Ba, 2015) on the logistic loss.

use facstream_core::linear::{Linear, Mlp, sigmoid};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2, Axis, Zip};
use rand::seq::SliceRandom;

use crate::ridge::{as_faer, mean};
use crate::rng::SeededRng;

const BATCH: usize = 256;
/// Brings byte features to about unit variance.
const INPUT_SCALE: f32 = 1.0 / 32.0;

/// The size of the network and of the effort.
pub struct Plan {
    pub hidden: usize,
    pub epochs: usize,
    pub rate: f32,
    pub decay: f32,
    /// The share of hidden units that each sample goes without.
    pub dropout: f32,
}

struct Parameter {
    value: Array2<f32>,
    momentum: Array2<f32>,
    power: Array2<f32>,
}

impl Parameter {
    fn new(shape: (usize, usize), deviation: f32, rng: &mut SeededRng) -> Self {
        let value = Array2::from_shape_simple_fn(shape, || rng.normal(deviation));
        Self {
            value,
            momentum: Array2::zeros(shape),
            power: Array2::zeros(shape),
        }
    }

    fn descend(&mut self, gradient: &Array2<f32>, rate: f32, decay: f32) {
        Zip::from(&mut self.value)
            .and(&mut self.momentum)
            .and(&mut self.power)
            .and(gradient)
            .for_each(|value, momentum, power, &gradient| {
                // The tiny terms keep the state of a dead unit from going subnormal, which is slow.
                *momentum += 0.1 * (gradient + 1e-20 - *momentum);
                *power += 0.01 * (gradient * gradient + 1e-16 - *power);
                *value -= rate * (*momentum / power.sqrt() + decay * *value);
            });
    }
}

fn product(left: MatRef<f32>, right: MatRef<f32>) -> Array2<f32> {
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    let view = MatMut::from_row_major_slice_mut(
        out.as_slice_mut().expect("it is new"),
        left.nrows(),
        right.ncols(),
    );
    matmul(view, Accum::Replace, left, right, 1.0, Par::Seq);
    out
}

/// Fits `targets`, which are probabilities, or NaN where unknown.
pub fn train(features: ArrayView2<u8>, targets: ArrayView2<f32>, plan: &Plan) -> Mlp {
    let rng = &mut SeededRng::new("perceptron", 0);
    let (inputs, outputs) = (features.ncols(), targets.ncols());
    let centre = mean(features);
    let mut first = Parameter::new((plan.hidden, inputs), (inputs as f32).powf(-0.5), rng);
    let mut second = Parameter::new((outputs, plan.hidden), (plan.hidden as f32).powf(-0.5), rng);
    let [mut first_bias, mut second_bias] =
        [plan.hidden, outputs].map(|width| Parameter::new((1, width), 0.0, rng));
    let mut order: Vec<usize> = (0..features.nrows()).collect();
    let batches = order.len() / BATCH;
    let mut input = Array2::<f32>::zeros((BATCH, inputs));
    for epoch in 0..plan.epochs {
        order.shuffle(&mut rng.0);
        for (index, batch) in order.chunks_exact(BATCH).enumerate() {
            for (row, &sample) in input.outer_iter_mut().zip(batch) {
                Zip::from(row)
                    .and(features.row(sample))
                    .and(&centre)
                    .for_each(|out, &value, centre| {
                        *out = (f32::from(value) - centre) * INPUT_SCALE
                    });
            }
            let mut hidden =
                product(as_faer(&input), as_faer(&first.value).transpose()) + &first_bias.value;
            let kept = 1.0 / (1.0 - plan.dropout);
            hidden.mapv_inplace(|unit| {
                if rng.happens(plan.dropout) {
                    0.0
                } else {
                    unit.max(0.0) * kept
                }
            });
            let mut error = hidden.dot(&second.value.t()) + &second_bias.value;
            error.zip_mut_with(&targets.select(Axis(0), batch), |score, target| {
                *score = if target.is_nan() {
                    0.0
                } else {
                    (sigmoid(score.clamp(-20.0, 20.0)) - target) / BATCH as f32
                };
            });
            let mut blame = product(as_faer(&error), as_faer(&second.value));
            blame.zip_mut_with(&hidden, |blame, &unit| {
                *blame *= if unit > 0.0 { kept } else { 0.0 }
            });

            let done = (epoch * batches + index) as f32 / (plan.epochs * batches) as f32;
            let rate = plan.rate * (done * 20.0).min(1.0 - done);
            first.descend(
                &product(as_faer(&blame).transpose(), as_faer(&input)),
                rate,
                plan.decay,
            );
            second.descend(&error.t().dot(&hidden), 4.0 * rate, 0.0);
            first_bias.descend(
                &blame.sum_axis(Axis(0)).insert_axis(Axis(0)),
                4.0 * rate,
                0.0,
            );
            second_bias.descend(
                &error.sum_axis(Axis(0)).insert_axis(Axis(0)),
                4.0 * rate,
                0.0,
            );
        }
    }
    let weights = first.value * INPUT_SCALE;
    let biases = &first_bias.value.row(0) - &weights.dot(&centre);
    Mlp {
        hidden: Linear::quantise(weights.view(), biases.view(), centre.view()),
        outputs: second
            .value
            .outer_iter()
            .zip(second_bias.value)
            .map(|(weights, bias)| (weights.to_vec(), bias))
            .collect(),
    }
}
