//! `facstream relations`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use facstream_core::facs::Expression;
use facstream_train::bayes::{Discovery, LabelTable, Softening, discover_watched};
use facstream_train::data::read_labels;
use facstream_train::relations::{Association, associations};
use facstream_train::{plot, relations};
use itertools::Itertools;
use serde_json::{Value, json};

use super::networks::{arcs, network_json};
use super::options::{AuOptions, PlotOptions};
use super::print::{self, cells, table};
use super::progress::TaskBar;
use super::report::{counted, note};

/// Find the AU relations and expression networks of a label table
#[derive(Args)]
#[command(after_help = "Examples:
  facstream relations labels.csv
  facstream relations CK+ --aus 1,2,4,6,12 --plots pictures")]
pub struct Relations {
    /// A CSV with a column per AU and perhaps `expression`, or the folder of a known data set
    labels: PathBuf,
    #[command(flatten)]
    aus: AuOptions,
    /// Print JSON in place of tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    plots: PlotOptions,
}

impl Relations {
    pub fn run(self) -> Result<ExitCode> {
        let labels = read_labels(&self.labels, self.aus.chosen())?;
        self.plots.prepare_with_networks(&["relations"])?;
        let associations = associations(&labels);
        let found = relations::Relations::discover(&associations);
        let bar = TaskBar::new("networks", 1);
        let discoveries =
            discover_watched(&labels, &Softening::default(), bar.follow(0, String::new()));
        drop(bar);
        let discoveries = discoveries.with_context(|| self.labels.display().to_string())?;
        remark_on(&labels, &discoveries);
        self.plots.write("relations", || {
            plot::relation_matrix(&labels.aus, &associations, &found)
        })?;
        self.plots
            .write_networks(discoveries.iter().map(|discovery| &discovery.network))?;
        if self.json {
            print::json(&as_json(&labels, &associations, &found, &discoveries))?;
        } else {
            print::text(as_text(&labels, &found, &discoveries))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn remark_on(labels: &LabelTable, discoveries: &[Discovery]) {
    for (column, au) in labels.aus.iter().enumerate() {
        if labels.rows.iter().all(|row| row.aus[column] != Some(true)) {
            note(format_args!(
                "{au} has no positive example, so it has no relations"
            ));
        }
    }
    let with_expression = labels
        .rows
        .iter()
        .filter(|row| row.expression.is_some())
        .count();
    match discoveries.first() {
        None if with_expression > 0 => {
            note("there are no networks, which need complete rows of at least two expressions")
        }
        Some(first) if first.searched != labels.aus || first.rows < with_expression => {
            note(format_args!(
                "networks need complete rows, so they use {} of the {with_expression} with an expression, and {}",
                first.rows,
                first.searched.iter().join(" ")
            ))
        }
        _ => {}
    }
}

/// The share of an expression's rows that show each AU: the expression paper's Table 1.
fn rates(labels: &LabelTable, expression: Expression) -> Vec<Option<f64>> {
    let rate = |column: usize| {
        let known = labels
            .rows
            .iter()
            .filter(|row| row.expression == Some(expression))
            .filter_map(|row| row.aus[column])
            .collect_vec();
        (!known.is_empty())
            .then(|| known.iter().filter(|&&present| present).count() as f64 / known.len() as f64)
    };
    (0..labels.aus.len()).map(rate).collect()
}

fn as_json(
    labels: &LabelTable,
    associations: &[Association],
    found: &relations::Relations,
    discoveries: &[Discovery],
) -> Value {
    let expression = |Discovery {
                          bic,
                          bic_bound,
                          blanket,
                          network,
                          ..
                      }: &Discovery| {
        let rates: Value = cells(&labels.aus)
            .into_iter()
            .zip(rates(labels, network.expression))
            .collect();
        let found = json!({
            "bic": bic, "bic_bound": bic_bound, "exact": bic == bic_bound,
            "blanket": cells(blanket), "network": network_json(network), "rates": rates,
        });
        (network.expression.name(), found)
    };
    let pair = |association: &Association| {
        (
            format!("{}+{}", association.pair.0, association.pair.1),
            json!(association),
        )
    };
    json!({
        "rows": labels.rows.len(),
        "aus": cells(&labels.aus),
        "positive": relations::Relations::names(&found.positive),
        "negative": relations::Relations::names(&found.negative),
        "pairs": associations.iter().map(pair).collect::<Value>(),
        "expressions": discoveries.iter().map(expression).collect::<Value>(),
    })
}

fn as_text(labels: &LabelTable, found: &relations::Relations, discoveries: &[Discovery]) -> String {
    let [positive, negative] =
        [&found.positive, &found.negative].map(|pairs| relations::Relations::list(pairs));
    let size = format!(
        "{}, {}",
        counted(labels.rows.len(), "row"),
        counted(labels.aus.len(), "AU")
    );
    let mut parts = vec![format!(
        "{size}\nPositive correlation: {positive}\nNegative competition: {negative}"
    )];
    if discoveries.is_empty() {
        return parts.concat();
    }
    let mut searches = vec![cells(["Expression", "Best BIC", "Markov blanket"])];
    let mut shares = vec![
        [
            cells(["% showing AU"]),
            cells(labels.aus.iter().map(|au| au.0)),
        ]
        .concat(),
    ];
    for Discovery {
        bic,
        bic_bound,
        blanket,
        network,
        ..
    } in discoveries
    {
        let bound = if bic == bic_bound {
            String::new()
        } else {
            format!(" (best found; none is above {bic_bound:.2})")
        };
        searches.push(vec![
            network.expression.to_string(),
            format!("{bic:.2}{bound}"),
            blanket.iter().join(" "),
        ]);
        let rates = rates(labels, network.expression)
            .into_iter()
            .map(|rate| rate.map_or("-".to_owned(), |rate| format!("{:.0}", 100.0 * rate)));
        shares.push(
            [network.expression.to_string()]
                .into_iter()
                .chain(rates)
                .collect(),
        );
    }
    let networks = discoveries
        .iter()
        .map(|found| format!("{}: {}", found.network.expression, arcs(&found.network)))
        .join("\n");
    parts.extend([table(&searches), table(&shares), networks]);
    parts.join("\n\n")
}
