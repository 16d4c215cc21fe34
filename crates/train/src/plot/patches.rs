//! Patch importance on the reference face (the JPML paper's figure 2).

use facstream_core::jpml::{Model, Target};
use facstream_core::shape::{Rect, outlines};
use glam::Vec2;
use svg::node::element::Circle;

use super::{WARM, line, panels, rounded, text};

/// A face for each AU and expression, with a disc on each patch that it uses.
pub fn patch_importance(model: &Model) -> String {
    let Model {
        layout,
        scorer,
        spec,
        ..
    } = model;
    let named = spec
        .scores
        .iter()
        .enumerate()
        .filter_map(|(output, score)| match score.target {
            Target::Au(au) => Some((output, format!("{au} {}", au.name().unwrap_or_default()))),
            Target::Expression(expression) => Some((output, expression.to_string())),
            Target::Asymmetry(_) => None,
        });
    let outputs: Vec<(usize, String)> = named.collect();
    let size = Vec2::new(220.0, 250.0);
    let caption =
        "A disc's width is the length of the patch's weights, relative to the label's largest";
    let (mut sheet, corners) = panels(outputs.len(), size, "Patch importance", caption);
    let centres: Vec<Vec2> = layout
        .patches
        .iter()
        .map(|patch| patch.centre(&layout.reference))
        .collect();
    let bounds = Rect::around(centres.iter().chain(layout.reference.iter()).copied());
    let scale = 175.0 / bounds.size().max_element().max(f32::EPSILON);

    for ((output, name), corner) in outputs.into_iter().zip(corners) {
        let place = |point: Vec2| {
            corner + Vec2::new(size.x / 2.0, 122.0) + (point - bounds.centre()) * scale
        };
        for landmarks in outlines() {
            sheet.add(line(
                landmarks
                    .into_iter()
                    .map(|landmark| place(layout.reference[landmark])),
                "#999",
            ));
        }
        let lengths = scorer.group_lengths(output, layout.groups());
        let largest = lengths[..centres.len()]
            .iter()
            .copied()
            .fold(f32::MIN_POSITIVE, f32::max);
        let used: Vec<(Vec2, f32)> = centres
            .iter()
            .zip(&lengths)
            .filter(|(_, length)| **length > 0.0)
            .map(|(&centre, length)| (place(centre), length / largest))
            .collect();
        for &(centre, share) in &used {
            let disc = Circle::new()
                .set("cx", rounded(centre.x))
                .set("cy", rounded(centre.y))
                .set("r", rounded(11.0 * share).max(0.5));
            sheet.add(disc.set("fill", WARM).set("fill-opacity", 0.7));
        }
        let shape = if lengths
            .get(centres.len())
            .is_some_and(|&length| length > 0.0)
        {
            ", and the shape"
        } else {
            ""
        };
        sheet.add(
            text(
                corner + Vec2::new(size.x / 2.0, 14.0),
                name.trim(),
                "middle",
            )
            .set("font-weight", "bold"),
        );
        sheet.add(text(
            corner + Vec2::new(size.x / 2.0, 226.0),
            &format!("{} of {} patches{shape}", used.len(), centres.len()),
            "middle",
        ));
    }
    sheet.finish()
}
