//! `facstream model`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use facstream_core::jpml::{Calibration, Model, StoredModel, Target};
use facstream_core::linear::sigmoid;
use facstream_train::method::regions;
use facstream_train::plot;
use itertools::Itertools;
use serde_json::{Value, json};

use super::networks::{arcs, network_json};
use super::options::PlotOptions;
use super::print::{self, cells, table};

/// Show a model's card, patch importance and networks
#[derive(Args)]
#[command(after_help = "Examples:
  facstream model
  facstream model lab.model --plots pictures")]
pub struct Describe {
    /// A model file [default: the built-in one]
    model: Option<PathBuf>,
    /// Print JSON in place of text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    plots: PlotOptions,
}

impl Describe {
    pub fn run(self) -> Result<ExitCode> {
        let StoredModel { model, checksum } = &StoredModel::open(self.model.as_deref())?;
        self.plots.prepare_with_networks(&["patches"])?;
        self.plots
            .write("patches", || plot::patch_importance(model))?;
        self.plots.write_networks(&model.spec.networks.networks)?;
        if self.json {
            print::json(&as_json(model, checksum))?;
        } else {
            print::text(as_text(model, checksum))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The length of a score's weights on each group, as a share of their sum.
fn importance(model: &Model, output: usize) -> Vec<f32> {
    let lengths = model.scorer.group_lengths(output, model.layout.groups());
    let total = lengths.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    lengths.iter().map(|length| length / total).collect()
}

fn as_json(model: &Model, checksum: &str) -> Value {
    let Model {
        card, layout, spec, ..
    } = model;
    let score = |(output, score): (usize, &Calibration)| {
        let threshold = matches!(score.target, Target::Au(_)).then(|| sigmoid(score.threshold));
        (
            score.target.to_string(),
            json!({ "threshold": threshold, "importance": importance(model, output) }),
        )
    };
    let networks = (spec.networks.networks.iter())
        .map(|network| (network.expression.name(), network_json(network)));
    json!({
        "checksum": checksum,
        "card": card,
        "aus": cells(spec.aus().map(|(_, au)| au)),
        "features": layout,
        "regions": regions(layout),
        "scores": spec.scores.iter().enumerate().map(score).collect::<Value>(),
        "networks": networks.collect::<Value>(),
        "flip": spec.networks.flip,
    })
}

fn as_text(model: &Model, checksum: &str) -> String {
    let Model {
        card, layout, spec, ..
    } = model;
    let regions = regions(layout);
    let parts = regions.iter().copied().unique().collect_vec();
    let mut rows = vec![[cells(["Score", "Groups"]), cells(&parts)].concat()];
    for (output, score) in spec.scores.iter().enumerate() {
        let shares = importance(model, output);
        let used = shares.iter().filter(|&&share| share > 0.0).count();
        let mut row = vec![score.target.to_string(), used.to_string()];
        for part in &parts {
            let own = regions.iter().positions(|region| region == part);
            let share: f32 = own.map(|group| shares[group]).sum();
            row.push(format!("{:.0}%", 100.0 * share));
        }
        rows.push(row);
    }
    let features = format!(
        "{} SIFT patches{}, with cells of {} px and the eyes {} px apart. Each score's weight falls on them as follows.",
        layout.patches.len(),
        if layout.shape_gain.is_some() {
            " and the shape"
        } else {
            ""
        },
        layout.cell,
        layout.resolution
    );
    let mut sections = vec![
        card.trim_end().to_owned(),
        "## Patch importance".to_owned(),
        features,
        table(&rows),
    ];
    if !spec.networks.is_empty() {
        let networks = (spec.networks.networks.iter())
            .map(|network| format!("- {}: {}", network.expression, arcs(network)));
        sections.extend(["## Networks".to_owned(), networks.collect_vec().join("\n")]);
    }
    sections.push(format!("SHA-256: {checksum}"));
    sections.join("\n\n")
}
