//! Notices scene cuts, and where the picture has changed since it was last searched.

use glam::{Affine2, Vec2};
use itertools::iproduct;
use ndarray::Array2;

use crate::image::{Cropper, Picture};
use crate::shape::Rect;

/// Keeps the noise in a blank picture from passing for change.
const NOISE_VARIANCE: f32 = 16.0;

/// A sparse grid of the pixels in a part of a picture.
#[derive(Clone)]
pub struct Glimpse {
    picture_size: Vec2,
    place: Rect,
    samples: Vec<f32>,
}

impl Glimpse {
    const GRID: [usize; 2] = [8, 8];

    pub fn of(picture: &Picture, place: Rect) -> Self {
        Self {
            picture_size: picture.size(),
            place,
            samples: sampled(picture, place, Self::GRID),
        }
    }

    /// Whether `picture` shows the same there, apart from slight motion.
    pub fn goes_on_in(&self, picture: &Picture) -> bool {
        /// The mean change that is slight, as a share of the samples' spread.
        const SLIGHT: f32 = 0.25;
        let now = sampled(picture, self.place, Self::GRID);
        let change: f32 = now
            .iter()
            .zip(&self.samples)
            .map(|(now, last)| (now - last).abs())
            .sum();
        let (_, variance) = moments(&self.samples);
        picture.size() == self.picture_size
            && change / (now.len() as f32) < SLIGHT * variance.sqrt()
    }
}

fn sampled(picture: &Picture, place: Rect, [across, down]: [usize; 2]) -> Vec<f32> {
    let spacing = place.size() / Vec2::new(across as f32, down as f32);
    let sample =
        |(y, x)| picture.luma_at(place.min + (Vec2::new(x as f32, y as f32) + 0.5) * spacing);
    iproduct!(0..down, 0..across)
        .map(sample)
        .map(f32::from)
        .collect()
}

/// The mean and the variance.
fn moments(samples: &[f32]) -> (f32, f32) {
    let count = samples.len() as f32;
    let mean = samples.iter().sum::<f32>() / count;
    (
        mean,
        samples
            .iter()
            .map(|sample| (sample - mean).powi(2))
            .sum::<f32>()
            / count,
    )
}

/// Tells scene cuts from a sparse grid of pixels.
#[derive(Default)]
pub struct Cuts {
    size: Vec2,
    /// The last picture's samples, at zero mean and about unit variance.
    samples: Vec<f32>,
    dissimilarity: f32,
}

impl Cuts {
    /// Whether `picture` starts a new scene. The first picture does, and so does one of a new size.
    /// A blank one is no scene, so the next is compared with the one before it.
    pub fn observe(&mut self, picture: &Picture) -> bool {
        const GRID: [usize; 2] = [20, 12];
        /// A cut takes the correlation with the last picture at least this far below 1,
        const UNLIKE: f32 = 0.45;
        /// and this many times further than the last step did, which a fast pan does not.
        const SUDDEN: f32 = 3.0;
        /// It changes at least this share of the samples, which a mover on a blank wall does not.
        const WIDESPREAD: f32 = 0.5;

        let mut samples = sampled(picture, Rect::of_size(picture.size()), GRID);
        let (mean, variance) = moments(&samples);
        if variance < NOISE_VARIANCE && picture.size() == self.size {
            return false;
        }
        let (count, spread) = (samples.len() as f32, (variance + NOISE_VARIANCE).sqrt());
        samples
            .iter_mut()
            .for_each(|sample| *sample = (*sample - mean) / spread);
        let dissimilarity = samples
            .iter()
            .zip(&self.samples)
            .map(|(now, last)| (now - last).powi(2))
            .sum::<f32>()
            / count
            / 2.0;
        let changed = samples
            .iter()
            .zip(&self.samples)
            .filter(|(now, last)| (*now - *last).abs() > UNLIKE)
            .count() as f32;
        let is_cut = picture.size() != self.size
            || dissimilarity > UNLIKE.max(SUDDEN * self.dissimilarity)
                && changed > WIDESPREAD * count;
        *self = Self {
            size: picture.size(),
            samples,
            dissimilarity,
        };
        is_cut
    }
}

/// Keeps a thumbnail of the picture as it was last searched.
#[derive(Default)]
pub struct Changes {
    cropper: Cropper,
    searched: Array2<f32>,
}

impl Changes {
    /// The box around all that has changed since the last call, apart from the `known` faces.
    pub fn take(&mut self, picture: &Picture, known: &[Rect]) -> Rect {
        const BLOCK: f32 = 16.0;
        /// Grey levels; a block's mean is far steadier than its pixels.
        const CHANGED: f32 = 3.0;

        let blocks = (picture.size() / BLOCK)
            .ceil()
            .to_array()
            .map(|count| count as usize);
        let now = self
            .cropper
            .crop(picture, Affine2::from_scale(Vec2::splat(BLOCK)), blocks);
        let changed = (now.indexed_iter())
            .filter(|&(block, value)| {
                self.searched
                    .get(block)
                    .is_none_or(|before| (value - before).abs() > CHANGED)
            })
            .map(|((y, x), _)| (Vec2::new(x as f32, y as f32) + 0.5) * BLOCK)
            .filter(|&centre| !known.iter().any(|face| face.grown(BLOCK).contains(centre)));
        let region = Rect::around(changed).grown(BLOCK / 2.0);
        self.searched = now.to_owned();
        region
    }
}
