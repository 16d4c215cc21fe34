//! Line charts: convergence, and score against the number of patches.

use facstream_core::facs::Au;
use glam::Vec2;

use super::{COOL, FAINT, Sheet, line, panels, text};
use crate::solver::Pass;

/// The JPML paper's figure 3: each AU's AUC as its patches are added in order of importance.
pub fn patch_curves(curves: &[(Au, Vec<f64>)]) -> String {
    let size = Vec2::new(250.0, 190.0);
    let caption = "AUC on the tested faces, as patches are added in order of importance";
    let (mut sheet, corners) = panels(
        curves.len(),
        size,
        "Score against number of patches",
        caption,
    );
    for ((au, curve), corner) in curves.iter().zip(corners) {
        let points: Vec<[f64; 2]> = (1..)
            .zip(curve)
            .map(|(count, &auc)| [f64::from(count), auc])
            .collect();
        chart(
            &mut sheet,
            corner,
            size,
            [&au.to_string(), "patches"],
            &points,
        );
    }
    sheet.finish()
}

/// The objective after each pass, and with relations the gap between ADMM's two copies.
pub fn convergence(history: &[Pass]) -> String {
    let series = |value: fn(&Pass) -> f64| {
        (0..)
            .zip(history)
            .map(|(pass, state)| [f64::from(pass), value(state)])
            .collect::<Vec<_>>()
    };
    let mut charts = vec![
        ("Objective", series(|pass| pass.objective)),
        (
            "Labels still being fitted",
            series(|pass| pass.unfinished as f64),
        ),
    ];
    if history.iter().any(|pass| pass.disagreement > 0.0) {
        charts.push((
            "Gap between ADMM's copies of the scores",
            series(|pass| pass.disagreement),
        ));
    }
    let size = Vec2::new(340.0, 250.0);
    let (mut sheet, corners) = panels(
        charts.len(),
        size,
        "Convergence",
        "The final fit, on all training faces",
    );
    for ((title, points), corner) in charts.iter().zip(corners) {
        chart(
            &mut sheet,
            corner,
            size,
            [title, "passes over the data"],
            points,
        );
    }
    sheet.finish()
}

/// About four round values that enclose `values`, with their labels.
fn ticks(values: impl Iterator<Item = f64> + Clone) -> Vec<(f64, String)> {
    let (low, high) = (
        values.clone().fold(f64::MAX, f64::min),
        values.fold(f64::MIN, f64::max),
    );
    let wanted = (high - low).max(1e-3) / 5.0;
    let power = 10f64.powf(wanted.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|factor| factor * power)
        .into_iter()
        .find(|&step| step >= wanted)
        .unwrap_or(10.0 * power);
    let (first, decimals) = (
        (low / step).floor() as i64,
        (-step.log10()).ceil().max(0.0) as usize,
    );
    let last = ((high / step).ceil() as i64).max(first + 1);
    (first..=last)
        .map(|count| count as f64 * step)
        .map(|value| (value, format!("{value:.decimals$}")))
        .collect()
}

fn chart(
    sheet: &mut Sheet,
    corner: Vec2,
    size: Vec2,
    [title, across]: [&str; 2],
    points: &[[f64; 2]],
) {
    let (origin, far) = (
        corner + Vec2::new(52.0, size.y - 46.0),
        corner + Vec2::new(size.x - 16.0, 28.0),
    );
    let axes = [0, 1].map(|axis| ticks(points.iter().map(move |point| point[axis])));
    let place = |point: [f64; 2]| {
        let share = |axis: usize| {
            let (low, high) = (axes[axis][0].0, axes[axis][axes[axis].len() - 1].0);
            ((point[axis] - low) / (high - low)) as f32
        };
        origin + (far - origin) * Vec2::new(share(0), share(1))
    };
    for (value, label) in &axes[0] {
        sheet.add(text(
            place([*value, axes[1][0].0]) + 12.0 * Vec2::Y,
            label,
            "middle",
        ));
    }
    for (value, label) in &axes[1] {
        let left = place([axes[0][0].0, *value]);
        sheet.add(line([left, left.with_x(far.x)], FAINT));
        sheet.add(text(left - 6.0 * Vec2::X, label, "end"));
    }
    let middle = origin.x.midpoint(far.x);
    sheet.add(text(Vec2::new(middle, corner.y + 12.0), title, "middle").set("font-weight", "bold"));
    sheet.add(text(Vec2::new(middle, origin.y + 28.0), across, "middle"));
    sheet.add(line(points.iter().copied().map(place), COOL).set("stroke-width", 2));
}
