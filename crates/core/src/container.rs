//! The envelope of stored values: a kind, a format version and a checksum around MessagePack.
//!
//! The bytes are an 8-byte mark of the kind, the version as a little-endian `u32`, the SHA-256 of
//! the body, and the body. Fields in the body carry their names.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

const CHECKSUM: usize = 32;

/// A kind of stored value.
pub struct Format {
    /// What messages call it, such as "model".
    pub name: &'static str,
    pub mark: [u8; 8],
    /// The version that is written, and the newest that is read.
    pub version: u32,
}

impl Format {
    /// The stored form of `value`.
    pub fn seal(&self, value: &impl Serialize) -> Vec<u8> {
        let body = rmp_serde::to_vec_named(value).expect("our types serialise to memory");
        [
            &self.mark[..],
            &self.version.to_le_bytes(),
            &Sha256::digest(&body),
            &body,
        ]
        .concat()
    }

    /// The value in `bytes`. Fails, saying which, if they are foreign, newer or damaged.
    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let name = self.name;
        let Some(rest) = bytes.strip_prefix(&self.mark) else {
            bail!("not a facstream {name}")
        };
        let cut_short = || format!("the {name} is damaged: it is cut short");
        let (version, rest) = rest.split_first_chunk().with_context(cut_short)?;
        let version = u32::from_le_bytes(*version);
        ensure!(
            version <= self.version,
            "the {name} has format {version}, from a newer facstream; this one reads up to format {}",
            self.version
        );
        let (checksum, body) = rest.split_at_checked(CHECKSUM).with_context(cut_short)?;
        ensure!(
            version > 0 && Sha256::digest(body)[..] == *checksum,
            "the {name} is damaged: its checksum does not match"
        );
        rmp_serde::from_slice(body).with_context(|| format!("the {name} is damaged"))
    }
}

/// The SHA-256 of `bytes` in hexadecimal, as `sha256sum` prints it.
pub fn checksum(bytes: &[u8]) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT: Format = Format {
        name: "list",
        mark: *b"TESTLIST",
        version: 2,
    };

    fn refusal(bytes: &[u8]) -> String {
        FORMAT.open::<Vec<u32>>(bytes).unwrap_err().to_string()
    }

    #[test]
    fn a_value_comes_back() {
        assert_eq!(
            FORMAT.open::<Vec<u32>>(&FORMAT.seal(&[1, 2, 3])).unwrap(),
            [1, 2, 3]
        );
    }

    #[test]
    fn foreign_newer_and_damaged_bytes_are_told_apart() {
        let sealed = FORMAT.seal(&[1, 2, 3]);
        assert_eq!(refusal(b"%PDF-1.7"), "not a facstream list");
        assert!(
            refusal(
                &Format {
                    version: 3,
                    ..FORMAT
                }
                .seal(&[1])
            )
            .contains("newer")
        );
        for at in 12..sealed.len() {
            let mut flipped = sealed.clone();
            flipped[at] ^= 1;
            assert!(
                refusal(&flipped).contains("damaged") && refusal(&sealed[..at]).contains("damaged")
            );
        }
    }
}
