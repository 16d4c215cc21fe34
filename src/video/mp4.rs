//! What MP4 and MOV files declare, where GStreamer 1.22 gets it wrong or keeps it to itself.
//!
//! Its demuxer stops once the stored frames have lasted as long as the movie, although an edit list
//! may start the movie much later in them. It is therefore shown neither the edit lists nor the
//! movie's duration, and the edits are applied to the decoded frames.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

/// The first five numbers of each matrix that mirrors, and GStreamer's name for it.
const MIRRORS: [([i32; 5], &str); 4] = [
    ([-1, 0, 0, 0, 1], "flip-rotate-0"),
    ([0, -1, 0, -1, 0], "flip-rotate-90"),
    ([1, 0, 0, 0, -1], "flip-rotate-180"),
    ([0, 1, 0, 1, 0], "flip-rotate-270"),
];
/// 1 in 16.16 fixed point.
const ONE: i32 = 1 << 16;
/// A track header ends with its matrix of nine numbers, its width and its height.
const MATRIX_FROM_END: u64 = 44;
/// Of boxes side by side, and of edits. A day of one-second fragments has fewer.
const MOST_ENTRIES: usize = 200_000;
const FIRST_BOXES: [&[u8; 4]; 6] = [b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip"];

/// An MP4 or MOV file.
#[derive(Default)]
pub struct Movie {
    pub tracks: Vec<Track>,
    /// In seconds, after the edits.
    pub duration: Option<f64>,
    /// Whether the file ends within its frames.
    pub is_cut: bool,
    pub patches: Vec<Patch>,
}

/// An offset, and the bytes that the demuxer is to see there in place of the file's.
pub type Patch = (u64, Vec<u8>);

pub struct Track {
    pub id: u64,
    /// The orientation tag, if the picture is mirrored. GStreamer gives it for three of the four
    /// ways, or for none.
    pub mirror: Option<&'static str>,
    /// The count of stored frames. A fragmented file declares none.
    pub samples: Option<u64>,
    edits: Vec<Edit>,
}

/// A stretch of a track's own time, and where in the movie it is shown.
struct Edit {
    media: Range<Duration>,
    start: Duration,
    rate: f64,
}

impl Track {
    /// The time in the movie of a time in the track, unless the edits leave that out.
    pub fn movie_time(&self, time: Duration) -> Option<Duration> {
        if self.edits.is_empty() {
            return Some(time);
        }
        let edit =
            self.edits[self.edits.partition_point(|edit| edit.media.end <= time)..].first()?;
        let within = time.checked_sub(edit.media.start)?;
        Some(
            edit.start
                + if edit.rate == 1.0 {
                    within
                } else {
                    within.div_f64(edit.rate)
                },
        )
    }
}

/// The movie in a file, if it is an MP4 or MOV file. Fails if it is one that holds no movie.
pub fn read(path: &Path) -> Result<Option<Movie>> {
    let mut file = Boxes(File::open(path)?);
    let length = file.0.metadata()?.len();
    if !file.bytes(4).is_ok_and(|kind| FIRST_BOXES.contains(&&kind)) {
        return Ok(None);
    }
    let top = file.within(0..length)?;
    let find = |name: &[u8; 4]| {
        top.iter()
            .find(|(kind, _)| kind == name)
            .map(|(_, place)| place.clone())
    };
    let Some(moov) = find(b"moov").filter(|moov| moov.end <= length) else {
        if find(b"meta").is_some() {
            bail!("it is a HEIC or AVIF picture; {}", super::HEIF_ADVICE);
        }
        bail!(
            "it cannot be decoded without its index (the moov box): the recording was never finished, or the file is cut short"
        );
    };
    let is_cut = top
        .iter()
        .any(|(kind, place)| [b"mdat", b"moof"].contains(&kind) && place.end > length);
    let mut movie = Movie {
        is_cut,
        ..Movie::default()
    };
    // A compressed index has no header to be found, and is left to the demuxer.
    if let Some(header) = file.find(&moov, &[b"mvhd"])? {
        let (scale, at, size) = file.scale(&header)?;
        let is_fragmented = file.find(&moov, &[b"mvex"])?.is_some();
        let ticks = file.number(at + 4, size)?;
        movie.duration = (ticks > 0 && !is_fragmented).then(|| ticks as f64 / scale as f64);
        movie.patches.push((at + 4, vec![0; size]));
        for (_, place) in file
            .within(moov)?
            .into_iter()
            .filter(|(kind, _)| kind == b"trak")
        {
            let track = file.track(&place, scale, is_fragmented, &mut movie.patches)?;
            movie.tracks.extend(track);
        }
    }
    Ok(Some(movie))
}

/// Rounded down, as GStreamer's stamps are.
fn time(ticks: u64, scale: u64) -> Duration {
    Duration::from_nanos(
        (u128::from(ticks) * 1_000_000_000 / u128::from(scale)).min(1 << 62) as u64,
    )
}

struct Boxes(File);

impl Boxes {
    fn track(
        &mut self,
        place: &Range<u64>,
        movie_scale: u64,
        is_fragmented: bool,
        patches: &mut Vec<Patch>,
    ) -> Result<Option<Track>> {
        let (header, media) = (
            self.find(place, &[b"tkhd"])?,
            self.find(place, &[b"mdia", b"mdhd"])?,
        );
        let Some((header, media)) = header.zip(media) else {
            return Ok(None);
        };
        let mut table = |name| self.find(place, &[b"mdia", b"minf", b"stbl", name]);
        let (codecs, sizes, steps) = (table(b"stsd")?, table(b"stsz")?, table(b"stts")?);
        let (scale, at, size) = self.scale(&media)?;
        // Some writers give a track's length after the edits, and the demuxer would stop there.
        let stored = steps.map_or(Ok(0), |steps| self.total_ticks(&steps))?;
        if stored > self.number(at + 4, size)? {
            patches.push((at + 4, stored.to_be_bytes()[8 - size..].into()));
        }
        // DNxHR has the decoder of DNxHD, but the demuxer does not know its name.
        if let Some(codecs) = codecs
            && self.bytes(codecs.start + 12)? == *b"AVdh"
        {
            patches.push((codecs.start + 12, b"AVdn".into()));
        }
        let mut edits = Vec::new();
        if let Some(list) = self.find(place, &[b"edts", b"elst"])? {
            patches.push((list.start - 4, b"free".into()));

            edits = self.edits(&list, [movie_scale, scale], is_fragmented)?;
        }
        let matrix: [u8; 20] = self.bytes(header.end.saturating_sub(MATRIX_FROM_END))?;
        let is_matrix = |numbers: &[i32; 5]| {
            numbers
                .map(|number| (number * ONE).to_be_bytes())
                .as_flattened()
                == matrix
        };
        Ok(Some(Track {
            // It stands where the other headers have their scale.
            id: self.scale(&header)?.0,
            mirror: MIRRORS
                .iter()
                .find(|(numbers, _)| is_matrix(numbers))
                .map(|(_, tag)| *tag),
            samples: sizes
                .filter(|_| !is_fragmented)
                .map(|sizes| self.number(sizes.start + 8, 4))
                .transpose()?,
            edits,
        }))
    }

    fn edits(
        &mut self,
        list: &Range<u64>,
        [movie_scale, scale]: [u64; 2],
        is_fragmented: bool,
    ) -> Result<Vec<Edit>> {
        let size = if self.number(list.start, 1)? == 1 {
            8
        } else {
            4
        };
        let (step, count) = (2 * size + 4, self.number(list.start + 4, 4)? as usize);
        ensure!(
            count <= MOST_ENTRIES,
            "its edit list has more than {MOST_ENTRIES} entries"
        );
        let (mut edits, mut start) = (Vec::<Edit>::new(), 0u64);
        for at in (list.start + 8..list.end).step_by(step).take(count) {
            let (length, first) = (self.number(at, size)?, self.number(at + size as u64, size)?);
            let rate =
                f64::from(i32::from_be_bytes(self.bytes(at + 2 * size as u64)?)) / f64::from(ONE);
            // An edit that starts at -1, or that stands still, only lets time pass.
            if first >> (8 * size - 1) == 0 && rate >= 0.01 {
                let ticks =
                    (length as f64 * rate * scale as f64 / movie_scale as f64).round() as u64;
                let is_open = is_fragmented || length == 0 && edits.is_empty();
                let media = time(first, scale)
                    ..time(
                        first.saturating_add(if is_open { u64::MAX } else { ticks }),
                        scale,
                    );
                ensure!(
                    edits
                        .last()
                        .is_none_or(|last| last.media.start <= media.start),
                    "its edit list goes back in time; {}",
                    super::CONVERT_ADVICE
                );
                edits.push(Edit {
                    media,
                    start: time(start, movie_scale),
                    rate,
                });
            }
            start = start.saturating_add(length);
        }
        Ok(edits)
    }

    /// The sum of a table of counts of frames and their durations.
    fn total_ticks(&mut self, table: &Range<u64>) -> io::Result<u64> {
        let count = self
            .number(table.start + 4, 4)?
            .min((table.end - table.start).saturating_sub(8) / 8);
        let (mut reader, mut entry, mut total) = (io::BufReader::new(&self.0), [[0; 4]; 2], 0u64);
        for _ in 0..count {
            reader.read_exact(entry.as_flattened_mut())?;
            let [frames, ticks] = entry.map(|number| u64::from(u32::from_be_bytes(number)));
            total = total.saturating_add(frames * ticks);
        }
        Ok(total)
    }

    /// A header's ticks per second, where they stand, and the size of the header's times.
    fn scale(&mut self, header: &Range<u64>) -> io::Result<(u64, u64, usize)> {
        let size = if self.number(header.start, 1)? == 1 {
            8
        } else {
            4
        };
        let at = header.start + 4 + 2 * size as u64;
        Ok((self.number(at, 4)?.max(1), at, size))
    }

    /// The contents of the first box along a path of names.
    fn find(&mut self, place: &Range<u64>, path: &[&[u8; 4]]) -> io::Result<Option<Range<u64>>> {
        let Some((name, rest)) = path.split_first() else {
            return Ok(Some(place.clone()));
        };
        let mut boxes = self.within(place.clone())?.into_iter();
        let found = boxes.find(|(kind, inner)| kind == *name && inner.end <= place.end);
        found.map_or(Ok(None), |(_, inner)| self.find(&inner, rest))
    }

    /// The name and contents of each box that starts directly in `place`.
    fn within(&mut self, mut place: Range<u64>) -> io::Result<Vec<([u8; 4], Range<u64>)>> {
        let mut found = Vec::new();
        while found.len() < MOST_ENTRIES && place.end.saturating_sub(place.start) >= 8 {
            let (head, size) = match self.number(place.start, 4)? {
                0 => (8, place.end - place.start),
                1 => (16, self.number(place.start + 8, 8).unwrap_or(u64::MAX)),
                size => (8, size),
            };
            let end = place.start.saturating_add(size.max(head));
            found.push((self.bytes(place.start + 4)?, place.start + head..end));
            place.start = end;
        }
        Ok(found)
    }

    /// A big-endian number of up to eight bytes.
    fn number(&mut self, at: u64, size: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.0.seek(SeekFrom::Start(at))?;
        self.0.read_exact(&mut bytes[8 - size..])?;
        Ok(u64::from_be_bytes(bytes))
    }

    fn bytes<const N: usize>(&mut self, at: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.seek(SeekFrom::Start(at))?;
        self.0.read_exact(&mut bytes).map(|()| bytes)
    }
}
