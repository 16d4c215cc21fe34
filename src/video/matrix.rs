//! Finds the one MP4 display matrix that GStreamer 1.22 gives no tag for.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

/// -1 in the matrix's 16.16 fixed point.
const MINUS_ONE: i32 = -1 << 16;
/// A track header ends with its matrix of nine numbers, its width and its height.
const MATRIX_FROM_END: u64 = 44;
/// Enough to pass the boxes before `moov`, without walking a whole fragmented file.
const MOST_BOXES: usize = 64;

/// Whether an MP4 or MOV file is to be mirrored about its rising diagonal.
pub fn is_anti_transposed(path: &Path) -> io::Result<bool> {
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
        if numbers.map(i32::from_be_bytes) == [0, MINUS_ONE, 0, MINUS_ONE, 0] {
            return Ok(true);
        }
    }
    Ok(false)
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
