//! The size that a file's header declares. A duration alone cannot show a cut of a few frames.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The size stands within this many bytes.
const HEAD: u64 = 1 << 16;
const MATROSKA_SEGMENT: &[u8] = b"\x18\x53\x80\x67";
const ASF_PROPERTIES: &[u8] = b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65";
const FLV_SIZE: &[u8] = b"\x00\x08filesize\x00";
const MXF_HEADER: &[u8] = b"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02\x01\x01\x02";

/// Whether a file that this demuxer reads is smaller than it says.
pub fn is_short(path: &Path, demuxer: &str) -> io::Result<bool> {
    let mut head = Vec::new();
    File::open(path)?.take(HEAD).read_to_end(&mut head)?;
    Ok(size(&head, demuxer) > Some(path.metadata()?.len()))
}

fn size(head: &[u8], demuxer: &str) -> Option<u64> {
    let after =
        |mark: &[u8]| Some(head.windows(mark.len()).position(|bytes| bytes == mark)? + mark.len());
    let eight = |at: usize| head.get(at..)?.first_chunk::<8>().copied();
    match demuxer {
        "matroskademux" => {
            // The leading zeros give the number's length, and all ones mean that it is unknown.
            let at = after(MATROSKA_SEGMENT)?;
            let bytes = head.get(at)?.leading_zeros().min(7) + 1;
            let unknown = (1 << (7 * bytes)) - 1;
            let size = u64::from_be_bytes(eight(at)?) >> (64 - 8 * bytes) & unknown;
            (size != unknown).then_some(at as u64 + u64::from(bytes) + size)
        }
        "asfdemux" => {
            let at = after(ASF_PROPERTIES)?;
            let is_broadcast = head.get(at + 72)? & 1 == 1;
            eight(at + 24)
                .filter(|_| !is_broadcast)
                .map(u64::from_le_bytes)
        }
        "flvdemux" => Some(f64::from_be_bytes(eight(after(FLV_SIZE)?)?) as u64),
        "mxfdemux" => {
            // The footer's offset follows a length that takes one byte, or says how many more.
            let at = after(MXF_HEADER)? + 2;
            let more = usize::from(head.get(at)?.saturating_sub(0x80));
            eight(at + 1 + more + 24).map(u64::from_be_bytes)
        }
        _ => None,
    }
}
