//! Labelled data: manifests, label tables and the folders of known data sets.

mod labels;
mod sheet;

pub use labels::read_label_table;
