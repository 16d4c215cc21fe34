//! Where the learning commands' pictures go, and whether files may be replaced.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use facstream_core::bayes::Network;
use facstream_core::facs::Expression;
use facstream_store::replace_file;
use facstream_train::plot;

use crate::cli::folder::make_writable;

#[derive(Args)]
pub struct PlotOptions {
    /// Write pictures as SVG into this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

impl PlotOptions {
    pub fn are_wanted(&self) -> bool {
        self.plots.is_some()
    }

    /// Refuses to replace a file unasked, and makes sure that its folder can be written to.
    pub fn claim(&self, path: &Path) -> Result<()> {
        ensure!(
            !path.is_dir(),
            "{} is a folder, and a file was to be written there",
            path.display()
        );
        ensure!(
            self.force || !path.exists(),
            "{} exists; --force replaces it",
            path.display()
        );
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        make_writable(folder)
    }

    /// Claims the pictures that may be written, before any long work.
    pub fn prepare(&self, names: impl IntoIterator<Item = impl Display>) -> Result<()> {
        let Some(folder) = &self.plots else {
            return Ok(());
        };
        names
            .into_iter()
            .try_for_each(|name| self.claim(&folder.join(format!("{name}.svg"))))
    }

    /// Draws a picture that was prepared, if pictures are wanted.
    pub fn write(&self, name: &str, draw: impl FnOnce() -> String) -> Result<()> {
        self.plots.as_ref().map_or(Ok(()), |folder| {
            replace_file(&folder.join(format!("{name}.svg")), draw().as_bytes())
        })
    }

    /// Like [`Self::prepare`], for these pictures and those of networks.
    pub fn prepare_with_networks(&self, names: &[&str]) -> Result<()> {
        self.prepare(names)?;
        self.prepare(Expression::ALL.map(|expression| format!("network-{expression}")))
    }

    pub fn write_networks<'a>(
        &self,
        networks: impl IntoIterator<Item = &'a Network>,
    ) -> Result<()> {
        networks.into_iter().try_for_each(|network| {
            self.write(&format!("network-{}", network.expression), || {
                plot::network(network)
            })
        })
    }
}
