//! What a vision model saw in FairFace photos on contact sheets: `checked-faces.csv`.

use std::collections::BTreeMap;

use anyhow::Result;
use facstream_core::facs::{Au, Expression};
use serde::Deserialize;

/// A row. A photo's sheet asked either for its expression and every AU, or for a few AUs alone.
#[derive(Deserialize)]
struct Row {
    file: String,
    expression: Option<String>,
    clear: Option<u8>,
    /// AU numbers, apart by spaces.
    present: String,
    absent: String,
}

/// The model-labelled answers for one photo. The default knows nothing.
#[derive(Default)]
pub struct Seen {
    pub expression: Option<Expression>,
    /// Whether the expression is clear, and not only slight.
    pub is_clear: bool,
    present: Vec<u8>,
    absent: Vec<u8>,
}

impl Seen {
    pub fn shows(&self, Au(au): Au) -> Option<bool> {
        let is_present = self.present.contains(&au);
        // AU27 was not on the list of every AU, but it needs a dropped jaw.
        let was_asked = self.expression.is_some() && (au != 27 || !self.present.contains(&26));
        (is_present || was_asked || self.absent.contains(&au)).then_some(is_present)
    }

    pub fn is_at_rest(&self) -> bool {
        self.expression == Some(Expression::Neutral) && self.present.is_empty()
    }

    /// Whether it shows something other than a neutral face or a smile.
    pub fn is_rare(&self) -> bool {
        !matches!(
            self.expression,
            None | Some(Expression::Neutral | Expression::Happy)
        ) || self.present.iter().any(|au| ![6, 12, 25, 26].contains(au))
    }
}

/// The answers by file.
pub fn load() -> Result<BTreeMap<String, Seen>> {
    let numbers = |list: &str| {
        list.split_whitespace()
            .map(str::parse)
            .collect::<Result<_, _>>()
    };
    let rows =
        csv::Reader::from_reader(&include_bytes!("../checked-faces.csv")[..]).into_deserialize();
    rows.map(|row| {
        let row: Row = row?;
        let seen = Seen {
            expression: row.expression.map(|name| name.parse()).transpose()?,
            is_clear: row.clear == Some(1),
            present: numbers(&row.present)?,
            absent: numbers(&row.absent)?,
        };
        Ok((row.file, seen))
    })
    .collect()
}
