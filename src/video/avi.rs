//! The length that an AVI file declares. GStreamer reports only the length that it finds.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// The streams' headers lie within this many bytes.
const HEAD: u64 = 1 << 16;

pub struct Declared {
    pub frames: u32,
    pub seconds: f64,
    /// Whether the file is as long as its parts say.
    pub is_whole: bool,
}

/// None for a file that was written to a pipe, and so declares nothing.
pub fn read(path: &Path) -> io::Result<Option<Declared>> {
    let (mut file, mut head) = (File::open(path)?, Vec::new());
    file.by_ref().take(HEAD).read_to_end(&mut head)?;
    let number = |at: usize| Some(u32::from_le_bytes(*head.get(at..)?.first_chunk()?));
    let is_video_header = |bytes: &[u8]| bytes.starts_with(b"strh") && bytes.ends_with(b"vids");
    let header = head.windows(12).position(is_video_header);
    let fields = header.and_then(|at| Some([number(at + 28)?, number(at + 32)?, number(at + 40)?]));
    let (Some([scale, rate @ 1..=u32::MAX, frames]), Some(1..=0xffff_fffe)) = (fields, number(4))
    else {
        return Ok(None);
    };
    // A file of over 1 GB is a series of parts.
    let (mut end, mut part) = (0, [[0; 4]; 2]);
    while file
        .seek(SeekFrom::Start(end))
        .and_then(|_| file.read_exact(part.as_flattened_mut()))
        .is_ok()
        && part[0] == *b"RIFF"
    {
        end += 8 + u64::from(u32::from_le_bytes(part[1]));
    }
    let seconds = f64::from(frames) * f64::from(scale) / f64::from(rate);
    Ok(Some(Declared {
        frames,
        seconds,
        is_whole: end <= file.metadata()?.len(),
    }))
}
