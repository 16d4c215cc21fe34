//! Fixed-lag smoothing of a hidden state, by the Viterbi recursion.
//!
//! Each change of state costs 1. The path must end in the state that it starts from, so a change is
//! made only once the frames in view pay for both of its edges: an event needs evidence of 2.

/// The state of the first of `frames`, given the state `before` it and each frame's evidence for
/// each state.
pub fn viterbi<const STATES: usize>(
    before: usize,
    frames: impl DoubleEndedIterator<Item = [f32; STATES]>,
) -> usize {
    let change = |state: usize| if state == before { 0.0 } else { -1.0 };
    let mut worth: [f32; STATES] = std::array::from_fn(change);
    for evidence in frames.rev() {
        let by_changing = worth.into_iter().fold(f32::MIN, f32::max) - 1.0;
        worth = std::array::from_fn(|state| evidence[state] + worth[state].max(by_changing));
    }
    (0..STATES).fold(before, |best, state| {
        if worth[state] + change(state) > worth[best] + change(best) {
            state
        } else {
            best
        }
    })
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn picks_the_first_state_of_a_best_path(before in 0usize..3, frames in prop::collection::vec([-2f32..2.0, -2f32..2.0, -2f32..2.0], 1..6)) {
            let worth = |path: &Vec<usize>| {
                let changes = [before].iter().chain(path).chain(&[before]).tuple_windows().filter(|(one, next)| one != next).count();
                path.iter().zip(&frames).map(|(&state, frame)| frame[state]).sum::<f32>() - changes as f32
            };
            let best_from = |first: Option<usize>| {
                let paths = (0..frames.len()).map(|_| 0..3).multi_cartesian_product();
                paths.filter(|path| first.is_none_or(|first| path[0] == first)).map(|path| worth(&path)).fold(f32::MIN, f32::max)
            };
            prop_assert!(best_from(Some(viterbi(before, frames.iter().copied()))) > best_from(None) - 1e-4);
        }
    }
}
