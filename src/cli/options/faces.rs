//! Whom to follow.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use clap::Args;
use facstream_core::face::select::Selection;
use facstream_core::shape::Rect;
use glam::Vec2;

use crate::Settings;

#[derive(Args)]
#[command(next_help_heading = "Faces")]
pub struct FaceOptions {
    /// The narrowest face to look for, in pixels; smaller values are slower
    #[arg(long, value_name = "PIXELS", default_value_t = Settings::default().min_face, value_parser = clap::value_parser!(u16).range(i64::from(Settings::LEAST_MIN_FACE)..))]
    min_face: u16,
    /// Follow only the largest face
    #[arg(long, conflicts_with = "max_faces")]
    largest: bool,
    /// Follow at most this many faces at once
    #[arg(long, value_name = "N")]
    max_faces: Option<NonZeroUsize>,
    /// Follow only faces whose centre is in this box, in pixels of the upright picture
    #[arg(long, value_name = "X,Y,WIDTH,HEIGHT", value_parser = region)]
    region: Option<Rect>,
}

impl FaceOptions {
    pub fn selection(&self) -> Selection {
        Selection {
            min_face: self.min_face.into(),
            region: self.region,
            max_faces: self.max_faces.map(usize::from),
            largest: self.largest,
        }
    }
}

fn region(text: &str) -> Result<Rect> {
    let numbers: Option<Vec<f32>> = text
        .split(',')
        .map(|number| {
            number
                .trim()
                .parse()
                .ok()
                .filter(|number: &f32| number.is_finite())
        })
        .collect();
    let [x, y, width, height] = numbers
        .and_then(|numbers| numbers.try_into().ok())
        .context("give four numbers, such as 0,0,640,720")?;
    ensure!(
        width > 0.0 && height > 0.0,
        "the width and height must be above 0"
    );
    Ok(Rect {
        min: Vec2::new(x, y),
        max: Vec2::new(x + width, y + height),
    })
}
