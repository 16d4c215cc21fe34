//! Pictures of models and of training, as SVG. None of them shows a person.

mod chart;
mod graph;
mod matrix;
mod patches;

pub use chart::{convergence, patch_curves};
use glam::Vec2;
pub use graph::network;
pub use matrix::relation_matrix;
pub use patches::patch_importance;
use svg::node::element::{Circle, Polyline, Rectangle, Text};
use svg::{Document, Node};

const INK: &str = "#222";
const FAINT: &str = "#ccc";
/// Told apart with any colour vision.
const WARM: &str = "#d55e00";
const COOL: &str = "#0072b2";

/// The room above a picture for its title and caption.
const HEADING: f32 = 60.0;

/// A white sheet. Positions are in pixels from the corner below the heading.
struct Sheet(Document);

impl Sheet {
    fn new(size: Vec2, title: &str, caption: &str) -> Self {
        // About the width of the text, which a narrow picture must not cut off.
        let width = size.x.max(40.0 + 6.4 * caption.len() as f32);
        let size = Vec2::new(width, size.y + HEADING).round();
        let paper = Rectangle::new()
            .set("y", -HEADING)
            .set("width", size.x)
            .set("height", size.y)
            .set("fill", "white");
        let document = Document::new()
            .set("viewBox", (0.0, -HEADING, size.x, size.y))
            .set("width", size.x)
            .set("height", size.y)
            .set("font-family", "sans-serif")
            .set("font-size", 12)
            .set("fill", INK);
        let mut sheet = Self(document.add(paper));
        let title = text(Vec2::new(16.0, 24.0 - HEADING), title, "start");
        sheet.add(title.set("font-size", 16).set("font-weight", "bold"));
        sheet.add(text(Vec2::new(16.0, 44.0 - HEADING), caption, "start"));
        sheet
    }

    fn add(&mut self, node: impl Into<Box<dyn Node>>) {
        self.0.append(node);
    }

    fn finish(self) -> String {
        format!("{}\n", self.0)
    }
}

fn rounded(value: f32) -> f32 {
    (value * 10.0).round() / 10.0
}

/// Text whose start, middle or end is at `at`, centred on it in height.
fn text(at: Vec2, content: &str, anchor: &str) -> Text {
    Text::new(content)
        .set("x", rounded(at.x))
        .set("y", rounded(at.y + 4.0))
        .set("text-anchor", anchor)
}

fn disc(centre: Vec2, radius: f32, fill: &str) -> Circle {
    Circle::new()
        .set("cx", rounded(centre.x))
        .set("cy", rounded(centre.y))
        .set("r", radius)
        .set("fill", fill)
}

fn line(points: impl IntoIterator<Item = Vec2>, colour: &str) -> Polyline {
    let points: Vec<f32> = points
        .into_iter()
        .flat_map(|point| point.to_array().map(rounded))
        .collect();
    Polyline::new()
        .set("points", points)
        .set("fill", "none")
        .set("stroke", colour)
}

/// A sheet of equal panels in rows of at most four, and the corner of each.
fn panels(count: usize, size: Vec2, title: &str, caption: &str) -> (Sheet, Vec<Vec2>) {
    let columns = count.clamp(1, 4);
    let corners = (0..count)
        .map(|at| Vec2::new((at % columns) as f32, (at / columns) as f32) * size)
        .collect();
    let whole = Vec2::new(columns as f32, count.div_ceil(columns) as f32) * size;
    (Sheet::new(whole, title, caption), corners)
}
