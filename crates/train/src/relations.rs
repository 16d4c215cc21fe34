//! Which AUs go together and which compete (section 3.3 of the JPML paper).
//!
//! Two AUs are correlated from a coefficient of 0.40. They compete when, among the faces that show
//! either, the coefficient is -0.60 or less (the paper drops the sign), and both move the same half
//! of the face. That rule alone passes any two independent rare AUs, so their correlation over all
//! faces must also be significantly negative. The test takes rows to be independent, so on video
//! it is lenient.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use facstream_core::facs::Au;
use itertools::Itertools;
use serde::Serialize;

use crate::bayes::{LabelRow, LabelTable};
use crate::data::sheet::Sheet;

const CORRELATED: f64 = 0.40;
const COMPETING: f64 = -0.60;
/// The normal deviate of a one-sided test at 1%.
const SIGNIFICANT: f64 = -2.326;

/// Pairs of AUs, each with the lower number first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Relations {
    pub positive: Vec<(Au, Au)>,
    pub negative: Vec<(Au, Au)>,
}

/// How two AUs occur together, over the rows where both are known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Association {
    #[serde(skip)]
    pub pair: (Au, Au),
    pub rows: usize,
    /// The correlation coefficient; `None` if either never varies.
    pub correlation: Option<f64>,
    /// The same among rows that show at least one of the two.
    pub correlation_when_either: Option<f64>,
}

/// The association of every pair of AUs.
pub fn associations(table: &LabelTable) -> Vec<Association> {
    let of_pair = |(first, second): (usize, usize)| {
        let mut counts = [0.0; 4];
        let known = |row: &LabelRow| row.aus[first].zip(row.aus[second]);
        for (first, second) in table.rows.iter().filter_map(known) {
            counts[usize::from(first) + 2 * usize::from(second)] += 1.0;
        }
        let [neither, only_first, only_second, both]: [f64; 4] = counts;
        let correlation = |neither: f64| {
            let spread = (both + only_first)
                * (neither + only_second)
                * (both + only_second)
                * (neither + only_first);
            (spread > 0.0).then(|| (both * neither - only_first * only_second) / spread.sqrt())
        };
        Association {
            pair: (table.aus[first], table.aus[second]),
            rows: counts.iter().sum::<f64>() as usize,
            correlation: correlation(neither),
            correlation_when_either: correlation(0.0),
        }
    };
    let columns = table.aus.len();
    (0..columns)
        .flat_map(|first| (first + 1..columns).map(move |second| (first, second)))
        .map(of_pair)
        .collect()
}

impl Association {
    fn is_positive(&self) -> bool {
        self.correlation
            .is_some_and(|correlation| correlation >= CORRELATED)
    }

    fn is_negative(&self) -> bool {
        self.pair.0.is_upper_face() == self.pair.1.is_upper_face()
            && self
                .correlation_when_either
                .is_some_and(|correlation| correlation <= COMPETING)
            && self
                .correlation
                .is_some_and(|correlation| correlation * (self.rows as f64).sqrt() <= SIGNIFICANT)
    }
}

impl Relations {
    /// The pairs that pass the rules.
    pub fn discover(associations: &[Association]) -> Self {
        let pairs = |passes: fn(&&Association) -> bool| {
            (associations.iter().filter(passes))
                .map(|found| found.pair)
                .collect()
        };
        Self {
            positive: pairs(|found| found.is_positive()),
            negative: pairs(|found| found.is_negative()),
        }
    }

    /// Table 1 of the paper, which was found on CK+, GFT and BP4D.
    pub fn paper() -> Self {
        let aus = |&(first, second): &(u8, u8)| (Au(first), Au(second));
        let pairs = |pairs: &[(u8, u8)]| pairs.iter().map(aus).collect();
        Self {
            positive: pairs(&[
                (1, 2),
                (6, 7),
                (6, 10),
                (7, 10),
                (6, 12),
                (7, 12),
                (10, 12),
                (17, 24),
            ]),
            negative: pairs(&[
                (1, 6),
                (1, 7),
                (2, 6),
                (2, 7),
                (10, 17),
                (10, 23),
                (10, 24),
                (12, 15),
                (12, 17),
                (12, 23),
                (12, 24),
                (15, 23),
                (15, 24),
                (23, 24),
            ]),
        }
    }

    /// Reads a table with the columns `first`, `second` and `relation`, which is positive or negative.
    pub fn read(path: &Path) -> Result<Self> {
        let (sheet, [first, second, kind]) =
            Sheet::with_columns(path, ["first", "second", "relation"])?;
        let mut relations = Self::default();
        for row in &sheet.rows {
            let first: Au = sheet.parse(row, first, str::parse)?;
            let second: Au = sheet.parse(row, second, str::parse)?;
            let (pair, at) = ((first.min(second), first.max(second)), sheet.at(row));
            ensure!(first != second, "{at}: {first} is paired with itself");
            let is_known = relations.positive.contains(&pair) || relations.negative.contains(&pair);
            ensure!(!is_known, "{at}: {first} and {second} are paired twice");
            match &*row.cells[kind].to_lowercase() {
                "positive" => relations.positive.push(pair),
                "negative" => relations.negative.push(pair),
                other => bail!("{at}: the relation is \"{other}\", not positive or negative"),
            }
        }
        Ok(relations)
    }

    /// Only the pairs whose AUs are both kept.
    pub fn among(mut self, kept: impl Fn(Au) -> bool) -> Self {
        for pairs in [&mut self.positive, &mut self.negative] {
            pairs.retain(|&(first, second)| kept(first) && kept(second));
        }
        self
    }

    /// Pairs by name, for JSON.
    pub fn names(pairs: &[(Au, Au)]) -> Vec<[String; 2]> {
        pairs
            .iter()
            .map(|(first, second)| [first.to_string(), second.to_string()])
            .collect()
    }

    /// Pairs as text, such as `1+2, 6+12`.
    pub fn list(pairs: &[(Au, Au)]) -> String {
        if pairs.is_empty() {
            return "none".to_owned();
        }
        pairs
            .iter()
            .map(|(first, second)| format!("{}+{}", first.0, second.0))
            .join(", ")
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::bayes::LabelRow;

    #[test]
    fn planted_relations_are_found_and_no_others() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        let row = |_| {
            let smile = rng.random_bool(0.4);
            // AU4 avoids AU12 too, but moves the other half of the face. AU23 and AU24 are only rare.
            let chances = if smile {
                [0.0, 0.8, 1.0, 0.0, 0.1, 0.1]
            } else {
                [0.3, 0.1, 0.0, 0.3, 0.1, 0.1]
            };
            let mut aus = chances.map(|chance| Some(rng.random_bool(chance)));
            aus[1] = aus[1].filter(|_| rng.random());
            LabelRow {
                aus: aus.to_vec(),
                expression: None,
            }
        };
        let table = LabelTable {
            aus: [4, 6, 12, 15, 23, 24].map(Au).to_vec(),
            rows: (0..3000).map(row).collect(),
        };
        let associations = associations(&table);
        assert!(
            associations
                .last()
                .unwrap()
                .correlation_when_either
                .unwrap()
                < COMPETING
        );
        let found = Relations::discover(&associations);
        assert_eq!(
            [
                Relations::list(&found.positive),
                Relations::list(&found.negative)
            ],
            ["6+12", "4+6, 12+15"]
        );
    }

    #[test]
    fn a_file_gives_its_pairs_or_the_faulty_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |text| {
            std::fs::write(&file, text)
                .map(|()| Relations::read(file.path()))
                .unwrap()
        };
        let expected = Relations {
            positive: vec![(Au(1), Au(2))],
            negative: vec![(Au(12), Au(15))],
        };
        assert_eq!(
            read("first,second,relation\nAU02,1,positive\n12,15,Negative\n").unwrap(),
            expected
        );
        assert!(
            read("first,second,relation\n1,2,positive\n2,1,negative\n")
                .unwrap_err()
                .to_string()
                .contains("line 3")
        );
    }
}
