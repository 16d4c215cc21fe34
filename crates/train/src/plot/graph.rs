//! One expression's network.

use std::f32::consts::TAU;

use facstream_core::bayes::Network;
use glam::Vec2;
use svg::node::element::Circle;

use super::{COOL, INK, Sheet, WARM, line, rounded, text};

const NODE: f32 = 32.0;

/// The nodes on a ring, so that no arc passes through a node.
pub fn network(network: &Network) -> String {
    let count = network.nodes.len();
    // At this radius the arc between a node's two neighbours just clears it.
    let radius = ((NODE + 6.0) / (1.0 - (TAU / count.max(7) as f32).cos())).round();
    let size = Vec2::new(
        520f32.max(2.0 * (radius + NODE) + 32.0),
        2.0 * (radius + NODE) + 32.0,
    );
    let caption = "Orange arcs join labels that go together; blue, dashed ones avoid each other";
    let mut sheet = Sheet::new(
        size,
        &format!("The network for {}", network.expression),
        caption,
    );
    // The expression, which is last, stands at the top.
    let place = |node: usize| {
        size / 2.0 + radius * Vec2::from_angle(TAU * ((node + 1) as f32 / count as f32 - 0.25))
    };
    for (child, node) in network.nodes.iter().enumerate() {
        for &parent in &node.parents {
            let direction = (place(child) - place(parent)).normalize();
            let (tail, tip) = (
                place(parent) + NODE * direction,
                place(child) - (NODE + 2.0) * direction,
            );
            let (colour, dashes) = if network.covariance(parent, child) > 0.0 {
                (WARM, "none")
            } else {
                (COOL, "6 4")
            };
            let barb = |side: f32| tip - 11.0 * direction + 5.0 * side * direction.perp();
            sheet.add(
                line([tail, tip], colour)
                    .set("stroke-width", 1.6)
                    .set("stroke-dasharray", dashes),
            );
            sheet.add(line([barb(1.0), tip, barb(-1.0)], colour).set("fill", colour));
        }
    }
    for (node, label) in network.labels().into_iter().enumerate() {
        let disc = Circle::new()
            .set("cx", rounded(place(node).x))
            .set("cy", rounded(place(node).y))
            .set("r", NODE);
        sheet.add(
            disc.set(
                "fill",
                if node + 1 == count {
                    "#fde3cf"
                } else {
                    "#f4f4f4"
                },
            )
            .set("stroke", INK),
        );
        sheet.add(text(place(node), &label.to_string(), "middle"));
    }
    sheet.finish()
}
