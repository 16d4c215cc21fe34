//! Still pictures.

use std::path::Path;

use anyhow::{Context, Result};
use facstream_core::image::{Orientation, Picture, check_size};
use image::metadata::Orientation as Exif;
use image::{DynamicImage, GrayImage, ImageDecoder, ImageReader, Limits};

/// Enough for a 200-megapixel photo in colour.
const MAX_DECODED_BYTES: u64 = 1 << 30;

/// A decoded still picture.
pub struct Still {
    luma: GrayImage,
    orientation: Orientation,
}

impl Still {
    /// Decodes a picture, by its content and not its name. An error gives the cause, not the path.
    pub fn open(path: &Path) -> Result<Self> {
        let (image, orientation) = decode(path)?;
        Ok(Self {
            luma: image.into_luma8(),
            orientation,
        })
    }

    /// The picture, upright as its EXIF tag says.
    pub fn picture(&self) -> Picture<'_> {
        Picture::from_gray(&self.luma)
            .expect("its size was checked")
            .shown_as(self.orientation, 1.0)
    }
}

/// A picture as it is stored, and how its EXIF tag says to show it.
pub(super) fn decode(path: &Path) -> Result<(DynamicImage, Orientation)> {
    super::check_file(path)?;
    let unreadable = "not a readable picture";
    let mut reader = ImageReader::open(path)?.with_guessed_format()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder().context(unreadable)?;
    let (width, height) = decoder.dimensions();
    check_size(width as usize, height as usize)?;
    limits
        .reserve(decoder.total_bytes())
        .context("the picture would take more than 1 GB of memory")?;
    let (mirrored, quarter_turns) = match decoder.orientation().context(unreadable)? {
        Exif::NoTransforms => (false, 0),
        Exif::Rotate90 => (false, 1),
        Exif::Rotate180 => (false, 2),
        Exif::Rotate270 => (false, 3),
        Exif::FlipHorizontal => (true, 0),
        Exif::Rotate270FlipH => (true, 1),
        Exif::FlipVertical => (true, 2),
        Exif::Rotate90FlipH => (true, 3),
    };
    Ok((
        DynamicImage::from_decoder(decoder).context(unreadable)?,
        Orientation {
            mirrored,
            quarter_turns,
        },
    ))
}
