//! The relation matrix (the JPML paper's figure 4).

use facstream_core::facs::Au;
use glam::Vec2;
use svg::node::element::Rectangle;

use super::{COOL, INK, Sheet, WARM, text};
use crate::relations::{Association, Relations};

const CELL: f32 = 40.0;
const CORNER: Vec2 = Vec2::new(56.0, 26.0);

/// The correlation of each pair of `aus`, with a frame around those that are related.
pub fn relation_matrix(aus: &[Au], associations: &[Association], relations: &Relations) -> String {
    let caption = "Correlation over all faces (upper right) and over faces with either AU (lower left). Framed: related.";
    let mut sheet = Sheet::new(
        CORNER + CELL * aus.len() as f32 + 16.0,
        "AU relations",
        caption,
    );
    let offset = |au: Au| CELL * aus.partition_point(|&other| other < au) as f32;
    for &au in aus {
        let middle = offset(au) + CELL / 2.0;
        sheet.add(text(
            CORNER + Vec2::new(middle, -12.0),
            &au.to_string(),
            "middle",
        ));
        sheet.add(text(
            CORNER + Vec2::new(-6.0, middle),
            &au.to_string(),
            "end",
        ));
    }
    for association in associations {
        let upper = CORNER + Vec2::new(offset(association.pair.1), offset(association.pair.0));
        let lower = CORNER + Vec2::new(offset(association.pair.0), offset(association.pair.1));
        let cells = [
            (upper, association.correlation, &relations.positive),
            (
                lower,
                association.correlation_when_either,
                &relations.negative,
            ),
        ];
        for (corner, correlation, related) in cells {
            let value = correlation.unwrap_or(0.0);
            let mut cell = Rectangle::new()
                .set("x", corner.x + 1.0)
                .set("y", corner.y + 1.0)
                .set("width", CELL - 2.0)
                .set("height", CELL - 2.0);
            cell = cell
                .set("fill", if value > 0.0 { WARM } else { COOL })
                .set("fill-opacity", format!("{:.2}", 0.7 * value.abs()));
            if related.contains(&association.pair) {
                cell = cell.set("stroke", INK).set("stroke-width", 2);
            }
            sheet.add(cell);
            let label = correlation.map_or("n/a".to_owned(), |value| format!("{value:.2}"));
            sheet.add(text(corner + CELL / 2.0, &label, "middle").set("font-size", 11));
        }
    }
    sheet.finish()
}
