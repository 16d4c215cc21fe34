//! Where the dashboard listens, and whether it may without a token.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Result, ensure};

pub const USUAL_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8740);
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

pub fn listening_address(text: &str) -> Option<SocketAddr> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':');
    text.parse()
        .or_else(|_| port.parse().map(|port| (Ipv4Addr::LOCALHOST, port).into()))
        .ok()
}
