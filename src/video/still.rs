//! Still pictures.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_core::image::{Orientation, Picture, check_size};
use image::metadata::Orientation as Exif;
use image::{DynamicImage, GrayImage, ImageDecoder, ImageReader, Limits};

/// Enough for a 200-megapixel photo in colour.
const MAX_DECODED_BYTES: u64 = 1 << 30;
const JPEG_PROGRESSIVE: u8 = 0xc2;
const JPEG_SCAN: u8 = 0xda;
const JPEG_END: [u8; 2] = [0xff, 0xd9];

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
    ensure!(
        path.metadata()?.len() <= MAX_DECODED_BYTES,
        "the picture's file is larger than 1 GB"
    );
    let bytes = std::fs::read(path)?;
    let picture = decode_bytes(&bytes)?;
    if lacks_jpeg_end(&bytes) {
        // The decoder makes up what is missing. Some cameras leave out only the end mark, and
        // then no pixel depends on what comes after their last byte.
        let padded = decode_bytes(&[&bytes[..], &[0x55; 4096], &JPEG_END].concat());
        ensure!(
            padded.is_ok_and(|padded| padded == picture) && !is_progressive(&bytes),
            "the picture is damaged: the JPEG is cut short"
        );
    }
    Ok(picture)
}

/// The markers of a JPEG up to its first scan, each with the bytes after it.
fn jpeg_segments(bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut rest = bytes.strip_prefix(&[0xff, 0xd8]);
    std::iter::from_fn(move || {
        let (&[0xff, marker, high, low], after) = rest?.split_first_chunk()? else {
            return None;
        };
        rest = rest?
            .get(2 + usize::from(u16::from_be_bytes([high, low]))..)
            .filter(|_| marker != JPEG_SCAN);
        Some((marker, after))
    })
}

/// A thumbnail before the first scan has an end mark of its own, which does not count.
fn lacks_jpeg_end(bytes: &[u8]) -> bool {
    jpeg_segments(bytes).any(|(marker, scans)| {
        marker == JPEG_SCAN && !scans.windows(2).rev().any(|pair| pair == JPEG_END)
    })
}

/// Such a JPEG can be cut between two scans and still look whole.
fn is_progressive(bytes: &[u8]) -> bool {
    jpeg_segments(bytes).any(|(marker, _)| marker == JPEG_PROGRESSIVE)
}

fn decode_bytes(bytes: &[u8]) -> Result<(DynamicImage, Orientation)> {
    ensure!(
        bytes.get(4..8) != Some(b"ftyp"),
        "it is a HEIC or AVIF picture; {}",
        super::HEIF_ADVICE
    );
    let unreadable = "not a readable picture";
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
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
