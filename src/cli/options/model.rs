//! Which model analyses the faces.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use facstream_core::jpml::StoredModel;

#[derive(Args)]
pub struct ModelOptions {
    /// A model file to use in place of the built-in one
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
}

impl ModelOptions {
    pub fn open(&self) -> Result<StoredModel> {
        StoredModel::open(self.model.as_deref())
    }
}
