//! Patch importance on the reference face (the JPML paper's figure 2).

use facstream_core::jpml::{Model, Target};
use facstream_core::shape::{Rect, outlines};
use glam::Vec2;

use super::{WARM, disc, line, panels, rounded, text};

/// A face for each AU and expression, with a disc on each patch that it uses.
pub fn patch_importance(model: &Model) -> String {
    let layout = &model.layout;
    let scores = model.spec.scores.iter().enumerate();
    let named = scores.filter_map(|(output, score)| match score.target {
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
            let points = landmarks.into_iter().map(|at| place(layout.reference[at]));
            sheet.add(line(points, "#999"));
        }
        let lengths = model.scorer.group_lengths(output, layout.groups());
        let (patches, rest) = lengths.split_at(centres.len());
        let largest = patches.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let mut used = 0;
        for (&centre, &length) in centres.iter().zip(patches) {
            if length > 0.0 {
                let radius = rounded(11.0 * (length / largest)).max(0.5);
                sheet.add(disc(place(centre), radius, WARM).set("fill-opacity", 0.7));
                used += 1;
            }
        }
        let uses_shape = rest.first().is_some_and(|&length| length > 0.0);
        let shape = if uses_shape { ", and the shape" } else { "" };
        let centred = |y, words: &str| text(corner + Vec2::new(size.x / 2.0, y), words, "middle");
        sheet.add(centred(14.0, name.trim()).set("font-weight", "bold"));
        let count = format!("{used} of {} patches{shape}", centres.len());
        sheet.add(centred(226.0, &count));
    }
    sheet.finish()
}
