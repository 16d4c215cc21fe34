//! The labels that networks and relations are learned from.

use facstream_core::facs::{Au, Expression};

/// AU and expression labels, one row per face.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LabelTable {
    pub aus: Vec<Au>,
    pub rows: Vec<LabelRow>,
}

/// The labels of one face. `None` is unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelRow {
    /// Whether each AU is present, in the order of [`LabelTable::aus`].
    pub aus: Vec<Option<bool>>,
    pub expression: Option<Expression>,
}
