//! Learns the expression networks of [`facstream_core::bayes`], which describes the method.
//!
//! The search is exact up to [`EXACT_NODES`] nodes, and gives a bound beyond. Rows without an
//! expression teach nothing.

mod candidates;
mod learning;
mod samples;
mod search;
mod table;
#[cfg(test)]
mod tests;

use facstream_core::bayes::ExpressionNetworks;
pub use learning::{Discovery, Softening, discover, discover_watched};
pub use search::EXACT_NODES;
pub use table::{LabelRow, LabelTable};

/// Learns the networks of a table. A table without expressions gives none.
pub fn learn_networks(
    table: &LabelTable,
    softening: &Softening,
) -> anyhow::Result<ExpressionNetworks> {
    let found = discover(table, softening)?;
    Ok(ExpressionNetworks {
        networks: found.into_iter().map(|found| found.network).collect(),
        flip: softening.flip,
    })
}
