//! Where the dashboard listens, and whether it may without a token.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;

use anyhow::{Result, ensure};

const USUAL_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8740);
const SHORTEST_TOKEN: usize = 16;

pub struct Serving {
    pub address: SocketAddr,
    pub token: Option<String>,
}

impl Serving {
    pub fn at(address: SocketAddr) -> Result<Self> {
        let token = std::env::var("FACSTREAM_TOKEN")
            .ok()
            .filter(|token| !token.is_empty());
        ensure!(
            token
                .as_ref()
                .map_or(address.ip().is_loopback(), |token| token.len()
                    >= SHORTEST_TOKEN),
            "the dashboard shows faces, so on {address} set FACSTREAM_TOKEN to a secret of at least {SHORTEST_TOKEN} letters, such as the output of `openssl rand -hex 16`"
        );
        Ok(Self { address, token })
    }
}

/// The address that `--serve` asks for. In `--serve talk.mp4`, the word after it joins `sources`.
pub fn address_or_source(given: Option<&str>, sources: &mut Vec<String>) -> Result<SocketAddr> {
    let Some(word) = given else {
        return Ok(USUAL_ADDRESS);
    };
    if let Some(address) = listening_address(word) {
        return Ok(address);
    }
    // A word with one of these marks may hold a password, so it must not reach the message.
    ensure!(
        word.contains(['/', '=', '@', '?'])
            || word.split(':').next() == Some("camera")
            || Path::new(word).is_file(),
        "serve: \"{word}\" is neither a port up to 65535, an address with a port such as 0.0.0.0:8740, nor a source"
    );
    sources.push(word.to_owned());
    Ok(USUAL_ADDRESS)
}

fn listening_address(text: &str) -> Option<SocketAddr> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':');
    text.parse()
        .or_else(|_| port.parse().map(|port| (Ipv4Addr::LOCALHOST, port).into()))
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_may_follow_the_bare_option() {
        for word in [
            "Cargo.toml",
            "camera",
            "camera:desk",
            "/dev/video2",
            "a=rtsp://cam.example/1",
        ] {
            let mut sources = Vec::new();
            assert_eq!(
                address_or_source(Some(word), &mut sources).unwrap(),
                USUAL_ADDRESS
            );
            assert_eq!(sources, [word]);
        }
    }
}
