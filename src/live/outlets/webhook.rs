//! Posts each alert to a web address.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use url::Url;

use super::Outlets;
use crate::live::message::Body;

const TIMEOUT: Duration = Duration::from_secs(5);
/// The pause before each attempt, in seconds.
const PAUSES: [u64; 3] = [0, 1, 4];

/// Many such addresses are secrets, so no message repeats more of one than its host.
pub fn add(outlets: &mut Outlets, address: &str) -> Result<()> {
    let address = Url::parse(address)
        .ok()
        .filter(|address| ["http", "https"].contains(&address.scheme()))
        .context("--webhook takes an address that starts with http:// or https://")?;
    let system_tls = TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(RootCerts::PlatformVerifier);
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .tls_config(system_tls.build())
        .timeout_global(Some(TIMEOUT))
        .max_redirects(0)
        .http_status_as_error(false)
        .build()
        .into();
    outlets.add(
        "webhook",
        |body| matches!(body, Body::Alert { .. }),
        move |alerts| {
            for alert in alerts {
                let mut fault = None;
                for pause in PAUSES {
                    std::thread::sleep(Duration::from_secs(pause));
                    fault = match agent
                        .post(address.as_str())
                        .content_type("application/json")
                        .send(alert.json())
                    {
                        Ok(response) if response.status().is_success() => None,
                        Ok(response) => Some(format!("it answered {}", response.status())),
                        Err(ureq::Error::Io(error)) => Some(error.to_string()),
                        Err(_) => Some("it cannot be reached".to_owned()),
                    };
                    if fault.is_none() {
                        break;
                    }
                }
                if let Some(fault) = fault {
                    writeln!(
                        std::io::stderr(),
                        "an alert was not delivered to {}: {fault}",
                        address.host_str().unwrap_or_default()
                    )
                    .ok();
                }
            }
        },
    );
    Ok(())
}
