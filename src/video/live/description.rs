//! Reads a file that holds a GStreamer description, and fills in its environment variables.

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use regex::Regex;

use super::secrets::Secrets;

const MAX_BYTES: u64 = 64 << 10;

pub fn read(path: &Path, secrets: &mut Secrets) -> Result<String> {
    crate::video::check_file(path)?;
    let mut text = String::new();
    std::fs::File::open(path)?
        .take(MAX_BYTES)
        .read_to_string(&mut text)
        .context("it is not text")?;
    ensure!(
        (text.len() as u64) < MAX_BYTES && !text.contains('\0'),
        "it is not a text of under {} kB",
        MAX_BYTES >> 10
    );
    expand(&text, |name| std::env::var(name).ok(), secrets)
}

/// Drops comment lines, and replaces each `=${NAME}` or `=${NAME:-default}`.
fn expand(
    text: &str,
    variable: impl Fn(&str) -> Option<String>,
    secrets: &mut Secrets,
) -> Result<String> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"=\$\{(\w+)(?::-([^}]*))?\}(\s|$)",
            r"(?i)pass|pw|secret|token|key$",
            r#"([\w-]+)\s*=\s*("[^"]*"|[^\s!]+)"#,
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [placeholder, secret_name, property] = &*PATTERNS;
    let lines = text.lines().map(|line| line.trim().trim_end_matches('\\'));
    let text = lines.filter(|line| !line.starts_with('#')).join(" ");
    ensure!(!text.trim().is_empty(), "it holds no description");
    ensure!(
        !placeholder.replace_all(&text, "").contains("${"),
        "a variable must be a property's whole value, with no quotes, as in location=${{NAME}}"
    );
    for found in property
        .captures_iter(&text)
        .filter(|found| secret_name.is_match(&found[1]))
    {
        secrets.add(found[2].trim_matches('"'));
    }
    let (mut expanded, mut done) = (String::new(), 0);
    for found in placeholder.captures_iter(&text) {
        let (name, whole) = (&found[1], found.get_match());
        let value = variable(name)
            .or(found.get(2).map(|default| default.as_str().to_owned()))
            .with_context(|| format!("it needs the environment variable {name}"))?;
        if secret_name.is_match(name) {
            secrets.add(&value);
        }
        expanded += &format!("{}={} ", &text[done..whole.start()], quoted(&value));
        done = whole.end();
    }
    Ok(expanded + &text[done..])
}

/// A form that the parser takes as one value, whatever it holds.
fn quoted(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use gst::prelude::*;
    use gstreamer as gst;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn defaults_apply_and_what_is_missing_is_named() {
        let expand = |text| {
            expand(text, |_| None, &mut Secrets::default()).map_err(|error| error.to_string())
        };
        assert_eq!(
            expand("# note\na b=${B:-1}\n ! c").unwrap(),
            "a b=\"1\" ! c"
        );
        assert_eq!(
            expand("a b=${B}").unwrap_err(),
            "it needs the environment variable B"
        );
        assert!(
            expand("a b=rtsp://${B}/x")
                .unwrap_err()
                .contains("whole value")
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn a_variable_stays_one_value(value in r#"a([ -~]|"|\\| ! fakesink ){0,12}"#) {
            gst::init().unwrap();
            let text = expand("filesrc location=${FILE}", |_| Some(value.clone()), &mut Secrets::default()).unwrap();
            prop_assert_eq!(gst::parse::launch(&text).unwrap().property::<String>("location"), value);
        }
    }
}
