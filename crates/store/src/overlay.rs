//! Draws what was measured onto a picture: landmarks, each person's number, and AU bars.

use std::collections::BTreeMap;
use std::convert::Infallible;

use embedded_graphics::mono_font::iso_8859_1::{FONT_6X10, FONT_7X13_BOLD};
use embedded_graphics::mono_font::{MonoFont, MonoTextStyle};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Polyline, PrimitiveStyle, Rectangle};
use embedded_graphics::text::{Baseline, Text};
use facstream_core::facs::Au;
use facstream_core::jpml::OutputSpec;
use facstream_core::measure::FaceRecord;
use facstream_core::shape::outlines;
use facstream_core::temporal::Reading;
use glam::{IVec2, UVec2, Vec2};
use image::{Rgb, RgbImage, imageops};
use itertools::iproduct;

/// Lettering is enlarged once for each this many pixels of the picture's shorter side.
const PIXELS_PER_ZOOM: u32 = 500;
/// The panel of bars, in lettering pixels.
const ROW: i32 = 11;
const MARGIN: i32 = 4;
const LABEL_WIDTH: i32 = 28;
const BAR_WIDTH: i32 = 40;
const PANEL_WIDTH: i32 = LABEL_WIDTH + BAR_WIDTH + 2 * MARGIN;
const PEOPLE: [Rgb888; 5] = [
    Rgb888::new(86, 200, 255),
    Rgb888::new(255, 184, 48),
    Rgb888::new(64, 224, 160),
    Rgb888::new(255, 140, 200),
    Rgb888::new(240, 228, 66),
];
const ABSENT: Rgb888 = Rgb888::new(150, 150, 150);

/// A box of pixels: its first corner, and the one just beyond its last. It is never empty.
pub type Pixels = [UVec2; 2];

/// An upright picture that can be drawn on. The boxes that it is given lie within it.
pub trait Surface {
    fn size(&self) -> UVec2;
    fn fill(&mut self, pixels: Pixels, rgb: [u8; 3]);
    /// Takes the brightness down to a quarter.
    fn darken(&mut self, pixels: Pixels);
}

impl Surface for RgbImage {
    fn size(&self) -> UVec2 {
        self.dimensions().into()
    }

    fn fill(&mut self, [from, to]: Pixels, rgb: [u8; 3]) {
        for (y, x) in iproduct!(from.y..to.y, from.x..to.x) {
            self[(x, y)] = Rgb(rgb);
        }
    }

    fn darken(&mut self, [from, to]: Pixels) {
        for (y, x) in iproduct!(from.y..to.y, from.x..to.x) {
            self[(x, y)].0 = self[(x, y)].0.map(|value| value / 4);
        }
    }
}

/// Draws the faces of one frame onto `image`, its upright picture at `scale` times the size that
/// was analysed. There is a reading for each face that has scores. AU bars are drawn if `bars`
/// says what the readings mean.
pub fn draw(
    image: &mut RgbImage,
    scale: f32,
    faces: &[FaceRecord],
    readings: &[Option<Reading>],
    bars: Option<&OutputSpec>,
    names: &BTreeMap<u32, String>,
) {
    draw_on(image, Vec2::splat(scale), faces, readings, bars, names);
}

/// Like [`draw`], on any surface. Its two scales differ where its pixels are not square.
pub fn draw_on(
    surface: &mut impl Surface,
    scale: Vec2,
    faces: &[FaceRecord],
    readings: &[Option<Reading>],
    bars: Option<&OutputSpec>,
    names: &BTreeMap<u32, String>,
) {
    let zoom = (surface.size().min_element() / PIXELS_PER_ZOOM).max(1);
    for (face, reading) in faces.iter().zip(readings) {
        let colour = if reading.is_some() {
            PEOPLE[face.number as usize % PEOPLE.len()]
        } else {
            ABSENT
        };
        let (bounds, mut canvas) = (face.shape.bounds(), Canvas { surface, zoom: 1 });
        canvas.landmarks(face, scale, zoom, colour);
        canvas.zoom = zoom;
        let room = Point::zero() + canvas.size();
        let [min, max] = [bounds.min, bounds.max].map(|corner| point(corner * scale / zoom as f32));

        let mut caption = format!("#{}", face.number);
        let state = match (reading, &face.scores) {
            (Some(reading), _) => reading.expression.map(|(expression, _)| expression.name()),
            (None, scores) => scores.as_ref().err().map(|reason| reason.name()),
        };
        for word in names
            .get(&face.number)
            .map(String::as_str)
            .into_iter()
            .chain(state)
        {
            caption = format!("{caption} {word}");
        }
        let size = Point::new(7 * caption.chars().count() as i32 + 2 * MARGIN, 17);
        let within =
            |at: Point, size: Point| at.component_min(room - size).component_max(Point::zero());
        let at = within(
            Point::new((min.x + max.x - size.x) / 2, max.y + MARGIN),
            size,
        );
        canvas.shade(at, size);
        canvas.text(
            &caption,
            at + Point::new(MARGIN, 2),
            &FONT_7X13_BOLD,
            colour,
        );

        if let (Some(reading), Some(spec)) = (reading, bars) {
            let size = Point::new(PANEL_WIDTH, ROW * reading.aus.len() as i32 + 2 * MARGIN);
            let right = max.x + 3 * MARGIN;
            let x = if right + size.x <= room.x {
                right
            } else {
                min.x - 3 * MARGIN - size.x
            };
            let at = within(Point::new(x, (min.y + max.y - size.y) / 2), size);
            canvas.shade(at, size);
            canvas.bars(at + Point::new(MARGIN, MARGIN), spec, reading, colour);
        }
    }
}

/// The picture at this size, between black bars if it has another shape.
pub fn fitted(image: RgbImage, width: u32, height: u32) -> RgbImage {
    if image.dimensions() == (width, height) {
        return image;
    }
    let scaled = image::DynamicImage::from(image)
        .resize(width, height, imageops::Triangle)
        .into_rgb8();
    let mut whole = RgbImage::new(width, height);
    let [x, y] =
        [width - scaled.width(), height - scaled.height()].map(|spare| i64::from(spare / 2));
    imageops::replace(&mut whole, &scaled, x, y);
    whole
}

/// The limit keeps sums of coordinates from overflowing, whatever a score file holds.
fn point(position: Vec2) -> Point {
    let [x, y] = position
        .to_array()
        .map(|value| (value as i32).clamp(-20_000, 20_000));
    Point::new(x, y)
}

/// A picture on which each point is a square of `zoom` pixels.
struct Canvas<'a, S> {
    surface: &'a mut S,
    zoom: u32,
}

impl<S: Surface> Canvas<'_, S> {
    fn landmarks(&mut self, face: &FaceRecord, scale: Vec2, weight: u32, colour: Rgb888) {
        let points = face.shape.0.map(|position| point(position * scale));
        for outline in outlines() {
            let line: Vec<Point> = outline
                .into_iter()
                .map(|landmark| points[landmark])
                .collect();
            let Ok(()) = Polyline::new(&line)
                .into_styled(PrimitiveStyle::with_stroke(colour, 1))
                .draw(self);
        }
        for point in points {
            let Ok(()) = self.fill_solid(
                &Rectangle::with_center(point, Size::new_equal(weight + 1)),
                Rgb888::WHITE,
            );
        }
    }

    fn bars(&mut self, mut at: Point, spec: &OutputSpec, reading: &Reading, colour: Rgb888) {
        for ((_, au), value) in spec.aus().zip(&reading.aus) {
            let blinks = au == Au::EYES_CLOSED && reading.blink;
            let (label, is_present) = if blinks {
                (Au::BLINK, true)
            } else {
                (au, value.present)
            };
            self.text(
                &label.to_string(),
                at,
                &FONT_6X10,
                if is_present { Rgb888::WHITE } else { ABSENT },
            );
            let size = Size::new((value.intensity / 5.0 * BAR_WIDTH as f32).ceil() as u32, 7);
            let bar = Rectangle::new(at + Point::new(LABEL_WIDTH, 1), size);
            let Ok(()) = self.fill_solid(&bar, if is_present { colour } else { ABSENT });
            at.y += ROW;
        }
    }

    fn text(&mut self, text: &str, at: Point, font: &MonoFont, colour: Rgb888) {
        let Ok(_) = Text::with_baseline(text, at, MonoTextStyle::new(font, colour), Baseline::Top)
            .draw(self);
    }

    /// Darkens a box, so that lettering on it can be read.
    fn shade(&mut self, at: Point, size: Point) {
        let area = Rectangle::new(at, Size::new(size.x as u32, size.y as u32));
        if let Some(pixels) = self.pixels_of(&area) {
            self.surface.darken(pixels);
        }
    }

    /// The part of the surface that an area covers, if any.
    fn pixels_of(&self, area: &Rectangle) -> Option<Pixels> {
        let corner = IVec2::new(area.top_left.x, area.top_left.y);
        let size = UVec2::new(area.size.width, area.size.height);
        let [from, to] = [corner, corner.saturating_add_unsigned(size)].map(|corner| {
            (corner.max(IVec2::ZERO).as_uvec2() * self.zoom).min(self.surface.size())
        });
        from.cmplt(to).all().then_some([from, to])
    }
}

impl<S: Surface> OriginDimensions for Canvas<'_, S> {
    fn size(&self) -> Size {
        Size::from(self.surface.size().to_array()) / self.zoom
    }
}

impl<S: Surface> DrawTarget for Canvas<'_, S> {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        pixels.into_iter().try_for_each(|Pixel(point, colour)| {
            self.fill_solid(&Rectangle::new(point, Size::new_equal(1)), colour)
        })
    }

    fn fill_solid(&mut self, area: &Rectangle, colour: Rgb888) -> Result<(), Infallible> {
        if let Some(pixels) = self.pixels_of(area) {
            self.surface
                .fill(pixels, [colour.r(), colour.g(), colour.b()]);
        }
        Ok(())
    }
}
