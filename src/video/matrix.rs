//! Finds the MP4 display matrices that mirror the picture. Depending on its patches, GStreamer 1.22
//! gives a tag for three of the four, or for none.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

/// The first five numbers of each such matrix, and GStreamer's name for it.
const MIRRORS: [([i32; 5], &str); 4] = [
    ([-1, 0, 0, 0, 1], "flip-rotate-0"),
    ([0, -1, 0, -1, 0], "flip-rotate-90"),
    ([1, 0, 0, 0, -1], "flip-rotate-180"),
    ([0, 1, 0, 1, 0], "flip-rotate-270"),
];
/// 1 in the matrix's 16.16 fixed point.
const ONE: i32 = 1 << 16;
/// A track header ends with its matrix of nine numbers, its width and its height.
const MATRIX_FROM_END: u64 = 44;
/// Enough to pass the boxes before `moov`, without walking a whole fragmented file.
const MOST_BOXES: usize = 64;

/// The orientation tag of an MP4 or MOV file that is to be mirrored.
pub fn mirror_tag(path: &Path) -> io::Result<Option<&'static str>> {
    let mut file = File::open(path)?;
    let mut places = Vec::from_iter(Some(0..file.metadata()?.len()));
    for name in [b"moov", b"trak", b"tkhd"] {
        let found = places
            .into_iter()
            .take(MOST_BOXES)
            .map(|place| boxes(&mut file, place, name));
        places = found.collect::<io::Result<Vec<_>>>()?.concat();
    }
    for header in places {
        let mut numbers = [[0; 4]; 5];
        file.seek(SeekFrom::Start(header.end.saturating_sub(MATRIX_FROM_END)))?;
        file.read_exact(numbers.as_flattened_mut())?;
        let numbers = numbers.map(i32::from_be_bytes);
        for (matrix, tag) in MIRRORS {
            if numbers == matrix.map(|number| number * ONE) {
                return Ok(Some(tag));
            }
        }
    }
    Ok(None)
}

/// The contents of the boxes of one name that lie directly in `place`.
fn boxes(file: &mut File, mut place: Range<u64>, name: &[u8; 4]) -> io::Result<Vec<Range<u64>>> {
    let mut found = Vec::new();
    for _ in 0..MOST_BOXES {
        let ([mut size, mut kind], mut large) = ([[0; 4]; 2], [0; 8]);
        if place.end.saturating_sub(place.start) < 16 {
            break;
        }
        file.seek(SeekFrom::Start(place.start))?;
        [&mut size[..], &mut kind, &mut large]
            .into_iter()
            .try_for_each(|part| file.read_exact(part))?;
        let (head, size) = match u32::from_be_bytes(size) {
            0 => (8, u64::MAX),
            1 => (16, u64::from_be_bytes(large)),
            size => (8, size.into()),
        };
        let end = place.start.saturating_add(size.max(head)).min(place.end);
        found.extend((kind == *name).then_some(place.start + head..end));
        place.start = end;
    }
    Ok(found)
}
