//! Decides who may use the dashboard.
//!
//! Any web page can make a browser send requests to loopback, and can point its own host name
//! there. So without a token, the Host must be a loopback name; and no request may come from
//! another site's page.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri};
use subtle::ConstantTimeEq;

/// Why a request is refused, if it is.
pub fn refusal(
    uri: &Uri,
    headers: &HeaderMap,
    token: Option<&str>,
) -> Option<(StatusCode, &'static str)> {
    let header = |name: &str| {
        headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let host = header("host").unwrap_or_default();
    let is_our_origin = |origin: &str| {
        origin
            .split_once("://")
            .is_some_and(|(_, origin)| origin.eq_ignore_ascii_case(host))
    };
    // A picture in another site's page is fetched with no Origin. A link to our page is harmless.
    let follows_link = uri.path() == "/" && header("sec-fetch-dest") == Some("document");
    let is_embedded =
        matches!(header("sec-fetch-site"), Some("cross-site" | "same-site")) && !follows_link;
    if is_embedded || !header("origin").is_none_or(is_our_origin) {
        return Some((
            StatusCode::FORBIDDEN,
            "requests from other sites are refused\n",
        ));
    }
    let Some(token) = token else {
        return (!is_loopback(host)).then_some((
            StatusCode::FORBIDDEN,
            "use localhost as the host, or set FACSTREAM_TOKEN\n",
        ));
    };
    let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    let given = bearer
        .map(Into::into)
        .or_else(|| Some(query.find(|(name, _)| name == "token")?.1));
    let is_right = given.is_some_and(|given| given.as_bytes().ct_eq(token.as_bytes()).into());
    (!is_right).then_some((
        StatusCode::UNAUTHORIZED,
        "give the token as ?token=... or as a bearer token\n",
    ))
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback())
    })
}
