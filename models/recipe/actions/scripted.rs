//! Films puppets that follow a script, and measures the videos as `analyze` would.

use std::collections::HashMap;
use std::time::Duration;

use facstream_core::face::pose::Pose;
use facstream_core::face::select::Selection;
use facstream_core::image::{Frame, Picture};
use facstream_core::jpml::Model;
use facstream_core::measure::{Detection, FrameRecord, Measurer};
use glam::{Affine2, Vec2};
use image::GrayImage;

use crate::acting::{Act, Levels};
use crate::augment::canvas::{self, ramp};
use crate::augment::scene::grain;
use crate::face_pool::{FacePool, glance};
use crate::rng::SeededRng;

const SIDE: usize = 176;
/// The photo is shrunk by this much, which leaves faces about 110 pixels wide.
const SHRINK: f32 = 1.55;
/// An act is drawn at this many strengths.
const STRENGTHS: f32 = 16.0;
/// In grey levels.
const NOISE: f32 = 3.0;

/// What a puppet does.
#[derive(Clone, Copy)]
pub enum Script {
    /// Rest, then this act rises, holds and falls within two seconds, then rest.
    Act(Act),
    /// A minute of rest while the head turns and nods by up to ten degrees.
    Rest,
}

/// A measured video, and the levels that each frame showed.
pub struct Video {
    pub records: Vec<FrameRecord>,
    pub truth: Vec<Levels>,
}

struct Shot(GrayImage, Duration);

impl Frame for Shot {
    fn picture(&self) -> Picture<'_> {
        canvas::picture(&self.0)
    }

    fn time(&self) -> Duration {
        self.1
    }
}

/// The same performance at each of `rates`, with noise, slowly changing light and a swaying head.
pub fn film<const RATES: usize>(
    model: &Model,
    pool: &FacePool,
    script: Script,
    rates: [u32; RATES],
    rng: &mut SeededRng,
) -> [Video; RATES] {
    let (puppet, facing, phase) = (pool.puppet(rng), glance(rng), rng.between(0.0, 60.0));
    let rise = rng.between(1.1, 1.4);
    let held = rise + rng.between(0.1, 0.3);
    let fall = held + rng.between(0.4, 1.1);
    let over = fall + rng.between(0.2, 0.4);
    let (act, seconds) = match script {
        Script::Act(act) => (act, over + 1.0),
        Script::Rest => (Act::default(), 60.0),
    };
    let mut drawn = HashMap::new();
    rates.map(|rate| {
        let (mut measurer, mut video) = (
            Measurer::new(
                facstream::dlib::face_models(),
                model.clone().into(),
                Selection::default(),
                Detection::Backtracked,
            ),
            Video {
                records: Vec::new(),
                truth: Vec::new(),
            },
        );
        for frame in 0..(seconds * rate as f32) as u32 {
            let time = frame as f32 / rate as f32;
            let wave = |speed: f32| (speed * (time + phase)).sin();
            let key = match script {
                Script::Act(_) => [
                    (STRENGTHS * ramp(rise, held, time) * ramp(over, fall, time)).round() as i32,
                    facing.yaw as i32,
                    facing.pitch as i32,
                ],
                Script::Rest => [
                    0,
                    (10.0 * wave(0.7)).round() as i32,
                    (10.0 * wave(0.45)).round() as i32,
                ],
            };
            let (portrait, shown) = drawn.entry(key).or_insert_with(|| {
                let levels = Levels(act.levels.0.map(|level| level * key[0] as f32 / STRENGTHS));
                puppet.perform(
                    &Act { levels, ..act },
                    Pose {
                        yaw: key[1] as f32,
                        pitch: key[2] as f32,
                        roll: 0.0,
                    },
                )
            });
            let centre = Vec2::new(112.0 + 10.0 * wave(1.3), 125.0 + 6.0 * wave(0.9));
            let sway = Affine2::from_scale_angle_translation(
                Vec2::splat(SHRINK * (1.0 + 0.06 * wave(0.5))),
                0.1 * wave(0.8),
                centre,
            );
            let mut canvas = canvas::cut(
                &portrait.image,
                sway * Affine2::from_translation(Vec2::splat(-0.5 * SIDE as f32)),
                SIDE,
            );
            let (gain, slope) = (0.9 + 0.25 * wave(0.3), 0.4 * wave(0.2) / SIDE as f32);
            canvas::paint(&mut canvas, |at, value| {
                *value = *value * (gain + slope * (at.x - 0.5 * SIDE as f32)) + NOISE * grain(rng)
            });
            measurer.push(Shot(
                canvas::to_image(&canvas),
                Duration::from_secs(frame.into()) / rate,
            ));
            video.truth.push(*shown);
            video
                .records
                .extend(std::iter::from_fn(|| measurer.pop()).map(|(record, _)| record));
        }
        measurer.end();
        video
            .records
            .extend(std::iter::from_fn(|| measurer.pop()).map(|(record, _)| record));
        video
    })
}
