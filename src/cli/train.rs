//! `facstream train`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Args;
use facstream_store::replace_file;
use facstream_train::method::Method;
use facstream_train::plot;
use facstream_train::relations::associations;
use facstream_train::training::train;

use super::options::{DataOptions, PlotOptions, ThreadOptions, TrainingOptions, status};
use super::progress::TaskBar;
use super::{print, report};

/// Train a model on FACS-coded pictures or videos
#[derive(Args)]
#[command(after_help = "Examples:
  facstream train coded/manifest.csv -o lab.model
  facstream train DISFA -o disfa.model --cache features --plots pictures")]
pub struct Train {
    /// A manifest CSV, or the folder of CK+, DISFA, BP4D or MMI
    data: PathBuf,
    /// The model file to write
    #[arg(short, long = "output", value_name = "MODEL", group = "trains")]
    out: PathBuf,
    /// How to fit the classifiers
    #[arg(long, default_value = "jpml", value_parser = super::options::choice::<Method>())]
    method: Method,
    #[command(flatten)]
    input: DataOptions,
    #[command(flatten)]
    plots: PlotOptions,
    #[command(flatten)]
    threads: ThreadOptions,
    #[command(flatten)]
    training: TrainingOptions,
}

impl Train {
    pub fn run(self) -> Result<ExitCode> {
        let started = Instant::now();
        self.threads.apply()?;
        let recipe = self.training.recipe(self.method, self.input.seed)?;
        let dataset = self.input.open(&self.data)?;
        self.plots.claim(&self.out)?;
        self.plots
            .prepare_with_networks(&["patches", "convergence", "relations"])?;
        let examples = self
            .input
            .examples(&self.data, dataset, &self.training.layout())?;

        let bar = TaskBar::new("training", 1);
        let trained = train(
            &examples,
            &examples.rows(),
            &recipe,
            &bar.follow(0, self.method.to_string()),
        );
        drop(bar);
        let trained = trained.with_context(|| self.data.display().to_string())?;
        replace_file(&self.out, &trained.model.to_bytes())?;

        self.plots
            .write("patches", || plot::patch_importance(&trained.model))?;
        self.plots
            .write("convergence", || plot::convergence(&trained.history))?;
        self.plots.write("relations", || {
            let labels = examples.dataset.label_table();
            plot::relation_matrix(&labels.aus, &associations(&labels), &trained.relations)
        })?;
        self.plots
            .write_networks(&trained.model.spec.networks.networks)?;
        print::text(trained.model.card.trim_end())?;
        trained.notes.iter().for_each(report::note);
        report::line(format_args!(
            "{} -> {} in {:.1} s",
            self.data.display(),
            self.out.display(),
            started.elapsed().as_secs_f64()
        ));
        Ok(status([&examples]))
    }
}
