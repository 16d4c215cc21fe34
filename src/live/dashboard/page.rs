//! The page, put together from its three files.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub fn html() -> String {
    include_str!("page.html")
        .replace("/* style */", STYLE)
        .replace("/* script */", SCRIPT)
}

/// Lets the browser run our style and script alone, and reach nothing but us.
pub fn policy() -> String {
    let [style, script] = [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
}
