//! Tunes thresholds and the temporal filter on scripted videos.

use facstream_core::jpml::{OutputSpec, Scale, Smoothing};
use itertools::{Itertools, iproduct};

use super::trials::{Outcome, RATES, Trials};

/// The thresholds that are tried for each AU.
const STEPS: usize = 9;
/// The reaches of averaging that are tried, in seconds, and the loss of correlation that counts as none.
const REACHES: [f32; 4] = [0.05, 0.08, 0.12, 0.16];
const NEARLY: f64 = 0.002;

fn merit(outcome: Outcome) -> f64 {
    outcome.f1_event - 0.4 * outcome.wrong - 0.15 * outcome.false_events
}

/// The spec with the thresholds and filter that do best in `trials`.
///
/// With a baseline, identity no longer blurs a score, so a threshold can come down from even odds to
/// where the AU has reached some level.
pub fn tune(even: &OutputSpec, scales: &[Scale], jaw_drops_at: f32, trials: &Trials) -> OutputSpec {
    let at_steps = |steps: &[usize]| {
        let mut spec = even.clone();
        for ((index, au), scale, &step) in itertools::izip!(even.aus(), scales, steps) {
            let between = |low: f32, high: f32| {
                scale.rest
                    + scale.per_level * (low + (high - low) * step as f32 / (STEPS - 1) as f32)
            };
            let score = &mut spec.scores[index];
            let on_stills = score.threshold + score.still_margin;
            score.threshold = score.threshold.min(match au.0 {
                // A puppet's lids are half shut at level 1, so lower levels would count every downward glance.
                43 => between(3.0, 4.0),
                // Puppets part their lips without the jaw, which people seldom do, so photos decide this one.
                26 => jaw_drops_at,
                _ => between(0.8, 2.4),
            });
            score.still_margin = (on_stills - score.threshold).max(0.0);
        }
        spec
    };
    // One AU's threshold leaves the others' events alone, so a pass tries a step for all of them.
    let tallies = (0..STEPS)
        .map(|step| trials.tallies(&at_steps(&vec![step; scales.len()]), 1))
        .collect_vec();
    // The last step only picks a tally of the expressions, which are all alike.
    let mut steps = vec![STEPS / 2; scales.len() + 1];
    for (_, au) in iproduct!(0..3, 0..scales.len()) {
        steps[au] = best(0..STEPS, |&step| {
            steps[au] = step;
            merit(
                trials.sum(
                    steps
                        .iter()
                        .enumerate()
                        .map(|(au, &step)| &tallies[step][au]),
                ),
            )
        });
    }
    let spec = at_steps(&steps);
    // A live event must be announced within 150 ms, which bounds how slow the filter may be.
    let filters =
        iproduct!([1.2, 1.5, 2.0], [0.11, 0.13]).map(|(saturation, shortest_event)| OutputSpec {
            smoothing: Smoothing {
                saturation,
                shortest_event,
                ..spec.smoothing
            },
            ..spec.clone()
        });
    let mut spec = best(filters, |spec| {
        (0..RATES.len())
            .map(|rate| merit(trials.outcome(spec, rate)))
            .sum()
    });
    // Averaging changes intensities and leaves events alone. Speech is quicker than any script, so the
    // shortest reach that is nearly the best is taken.
    let fidelities = REACHES.map(|reach| {
        spec.smoothing.reach = reach;
        trials.fidelity(&spec, 1)
    });
    let enough = fidelities.into_iter().fold(0.0, f64::max) - NEARLY;
    let shortest = fidelities.iter().position(|&fidelity| fidelity >= enough);
    spec.smoothing.reach = REACHES[shortest.expect("the best is enough")];
    spec
}

fn best<T>(candidates: impl Iterator<Item = T>, mut merit: impl FnMut(&T) -> f64) -> T {
    candidates
        .map(|candidate| (merit(&candidate), candidate))
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .expect("there are candidates")
        .1
}
