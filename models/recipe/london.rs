//! The London photos, aligned by the built-in tracker.

use std::path::Path;

use anyhow::{Context, Result};
use facstream_core::face::find_in_still;
use facstream_core::face::select::Selection;
use facstream_core::shape::Shape;
use image::{DynamicImage, GrayImage, RgbImage};
use rayon::prelude::*;

use crate::augment::canvas::picture;

pub struct Sitter {
    pub file: String,
    pub photo: RgbImage,
    pub shape: Shape,
}

/// The landmarks that the built-in tracker gives the largest face of a photo.
pub fn largest_face(image: &GrayImage) -> Option<Shape> {
    let models = facstream::dlib::face_models();
    let face = find_in_still(models, &picture(image), &Selection::only_largest()).pop()?;
    Some(face.fit.shape)
}

/// The photos whose names start with `look`, which is `neutral` or `smiling`.
pub fn load(work: &Path, look: &str) -> Result<Vec<Sitter>> {
    let folder = work.join("london");
    let mut files = folder
        .read_dir()?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.starts_with(look));
    files.sort();
    let open = |file: String| {
        let photo: DynamicImage = image::open(folder.join(&file))?;
        let shape =
            largest_face(&photo.to_luma8()).with_context(|| format!("no face in {file}"))?;
        let photo = photo.into_rgb8();
        Ok(Sitter { file, photo, shape })
    };
    files.into_par_iter().map(open).collect()
}
