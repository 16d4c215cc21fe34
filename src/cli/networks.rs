//! Expression networks as `model` and `relations` show them.

use facstream_core::bayes::{Network, Node};
use itertools::Itertools;
use serde_json::{Value, json};

use super::print::cells;

/// A network's nodes by name, each with its parents and conditional probabilities.
pub fn network_json(network: &Network) -> Value {
    let names = cells(network.labels());
    let node = |(name, node): (&String, &Node)| {
        let parents = node.parents.iter().map(|&at| &names[at]).collect_vec();
        let node = json!({ "parents": parents, "present": node.present });
        (name.clone(), node)
    };
    names.iter().zip(&network.nodes).map(node).collect()
}

/// A network's arcs, such as `happy -> AU06 AU12; AU12 -> AU25`.
pub fn arcs(network: &Network) -> String {
    let labels = network.labels();
    let from = |parent: usize| {
        let children = network
            .nodes
            .iter()
            .positions(|node| node.parents.contains(&parent))
            .map(|child| labels[child])
            .join(" ");
        (!children.is_empty()).then(|| format!("{} -> {children}", labels[parent]))
    };
    (0..labels.len()).rev().filter_map(from).join("; ")
}
