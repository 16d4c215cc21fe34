//! One expression's network.

use std::f32::consts::TAU;

use facstream_core::bayes::Network;
use glam::Vec2;

use super::{COOL, INK, Sheet, WARM, disc, line, text};

const NODE: f32 = 32.0;

/// The nodes on a ring, so that no arc passes through a node.
pub fn network(network: &Network) -> String {
    let count = network.nodes.len();
    // At this radius the arc between a node's two neighbours just clears it.
    let radius = ((NODE + 6.0) / (1.0 - (TAU / count.max(7) as f32).cos())).round();
    let side = 2.0 * (radius + NODE) + 32.0;
    let size = Vec2::new(side.max(520.0), side);
    let caption = "Orange arcs join labels that go together; blue, dashed ones avoid each other";
    let title = format!("The network for {}", network.expression);
    let mut sheet = Sheet::new(size, &title, caption);
    // The expression, which is last, stands at the top.
    let place = |node: usize| {
        size / 2.0 + radius * Vec2::from_angle(TAU * ((node + 1) as f32 / count as f32 - 0.25))
    };
    for (child, node) in network.nodes.iter().enumerate() {
        for &parent in &node.parents {
            let direction = (place(child) - place(parent)).normalize();
            let tail = place(parent) + NODE * direction;
            let tip = place(child) - (NODE + 2.0) * direction;
            let (colour, dashes) = if network.covariance(parent, child) > 0.0 {
                (WARM, "none")
            } else {
                (COOL, "6 4")
            };
            let barb = |side: f32| tip - 11.0 * direction + 5.0 * side * direction.perp();
            let shaft = line([tail, tip], colour).set("stroke-width", 1.6);
            sheet.add(shaft.set("stroke-dasharray", dashes));
            sheet.add(line([barb(1.0), tip, barb(-1.0)], colour).set("fill", colour));
        }
    }
    for (node, label) in network.labels().into_iter().enumerate() {
        let is_expression = node + 1 == count;
        let fill = if is_expression { "#fde3cf" } else { "#f4f4f4" };
        sheet.add(disc(place(node), NODE, fill).set("stroke", INK));
        sheet.add(text(place(node), &label.to_string(), "middle"));
    }
    sheet.finish()
}
