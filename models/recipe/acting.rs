//! What a face is doing: an intensity for each AU.

use std::ops::{Index, IndexMut};

use facstream_core::facs::{Au, Expression};
use facstream_train::bayes::LabelTable;
use serde::{Deserialize, Serialize};

use crate::rng::SeededRng;

/// The AUs that are trained.
pub const AUS: [u8; 20] = [
    1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 18, 20, 24, 25, 26, 27, 28, 43,
];
/// The AUs that get a left-right difference.
pub const SIDED: [u8; 3] = [2, 12, 14];

/// Pairs that one face cannot show at once.
const RIVALS: [(u8, &[u8]); 7] = [
    (43, &[5, 7]),
    (5, &[6]),
    (12, &[15, 18, 20, 14]),
    (18, &[14, 20, 15, 24, 28, 10, 27]),
    (28, &[10, 24, 25, 26, 27, 20]),
    (24, &[10, 25, 26, 27]),
    (17, &[26, 27]),
];

/// Intensities from 0 to 5, indexed by AU number; an AU is present from 1. NaN is unknown.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Levels(pub [f32; AUS.len()]);

pub fn position(au: u8) -> usize {
    AUS.iter()
        .position(|&known| known == au)
        .expect("the AU is one that is trained")
}

impl Index<u8> for Levels {
    type Output = f32;

    fn index(&self, au: u8) -> &f32 {
        &self.0[position(au)]
    }
}

impl IndexMut<u8> for Levels {
    fn index_mut(&mut self, au: u8) -> &mut f32 {
        &mut self.0[position(au)]
    }
}

/// A request to the puppeteer.
#[derive(Clone, Copy, Default)]
pub struct Act {
    /// Of the stronger side.
    pub levels: Levels,
    /// From -1 to 1: at 1 only the subject's left side acts, at -1 only their right.
    pub lean: Levels,
}

impl Act {
    /// The level on the subject's left (`side` 1) or right (`side` -1).
    pub fn on_side(&self, au: u8, side: f32) -> f32 {
        self.levels[au] * (1.0 + side * self.lean[au]).min(1.0)
    }

    /// One AU alone.
    pub fn single(au: u8, level: f32) -> Self {
        let mut act = Self::default();
        act.levels[au] = level;
        act
    }

    /// A few AUs with no regard to what usually goes together, so that each is learned for itself.
    pub fn random(rng: &mut SeededRng) -> Self {
        let mut act = Self::default();
        for _ in 0..*rng.pick(&[1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6]) {
            let (au, level) = (*rng.pick(&AUS), rng.between(0.6, 5.0));
            act.add(au, level, rng);
            // These pairs are so common that they must be seen often, too.
            for (first, second) in [(1, 2), (2, 1), (6, 12), (12, 25), (10, 25)] {
                if au == first && rng.happens(0.4) {
                    act.add(second, (level * rng.between(0.6, 1.3)).min(5.0), rng);
                }
            }
        }
        act
    }

    /// The AUs of a random CK+ face that shows `expression`.
    pub fn expressing(expression: Expression, table: &LabelTable, rng: &mut SeededRng) -> Self {
        let rows: Vec<_> = table
            .rows
            .iter()
            .filter(|row| row.expression == Some(expression))
            .collect();
        let (row, strength) = (rng.pick(&rows), rng.between(1.8, 4.6));
        let mut act = Self::default();
        for (&Au(au), &present) in table.aus.iter().zip(&row.aus) {
            if present == Some(true) && AUS.contains(&au) {
                act.add(au, (strength * rng.between(0.65, 1.25)).min(5.0), rng);
            }
        }
        // CK+ was posed in silence, but people speak and shout while they look angry or sad.
        if expression != Expression::Contempt && act.levels[25] == 0.0 && rng.happens(0.35) {
            (act.levels[17], act.levels[24]) = (0.0, 0.0);
            act.speak(rng);
            if expression == Expression::Anger {
                act.add(10, rng.between(0.0, 4.0), rng);
                act.add(27, rng.between(-1.5, 4.0).max(0.0), rng);
            }
        }
        // Without its lopsidedness, contempt is only a faint smile.
        if expression == Expression::Contempt {
            act.levels[14] = act.levels[14].max(strength);
            let side = *rng.pick(&[-1.0, 1.0]);
            (act.lean[12], act.lean[14]) = (side, side);
        }
        act
    }

    /// Opens the mouth as in speech.
    pub fn speak(&mut self, rng: &mut SeededRng) {
        self.add(25, rng.between(0.5, 4.0), rng);
        self.add(26, rng.between(0.0, 3.0), rng);
    }

    fn add(&mut self, au: u8, level: f32, rng: &mut SeededRng) {
        let is_blocked = |&(one, others): &(u8, &[u8])| {
            one == au && others.iter().any(|&other| self.levels[other] > 0.0)
                || others.contains(&au) && self.levels[one] > 0.0
        };
        if !RIVALS.iter().any(is_blocked) {
            let is_lopsided = SIDED.contains(&au) && rng.happens(0.25);
            self.lean[au] = if is_lopsided {
                rng.between(0.5, 1.0) * rng.pick(&[-1.0, 1.0])
            } else {
                rng.normal(0.08)
            };
            self.levels[au] = level;
        }
    }
}

/// The level of a measurement that is `knots[0]` on a resting face, `knots[1]` where the AU starts
/// and `knots[2]` at its strongest.
pub fn level(value: f32, knots: [f32; 3]) -> f32 {
    let [rest, start, most] = knots;
    if value < start {
        (value - rest) / (start - rest)
    } else {
        1.0 + 4.0 * (value - start) / (most - start)
    }
    .clamp(0.0, 5.0)
}

/// FACS codes a stretched mouth as AU27 in place of AU26. Our AU26 goes on rising with the jaw.
pub fn with_implied(mut table: LabelTable) -> LabelTable {
    let column = |au| table.aus.iter().position(|&other| other == Au(au));
    if let (Some(drop), Some(stretch)) = (column(26), column(27)) {
        for row in &mut table.rows {
            row.aus[drop] = row.aus[drop].max(row.aus[stretch]);
        }
    }
    table
}
