//! Keeps passwords out of the messages that GStreamer words.

use std::sync::LazyLock;

use regex::Regex;

const HIDDEN: &str = "***";

/// Texts that must never be shown.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        self.0
            .extend((!secret.is_empty()).then(|| secret.to_owned()));
        // A secret that holds another must be hidden first.
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    /// `text` on one line, without the secrets, and with every address cut down to its host: some
    /// cameras take their password in the path.
    pub fn redact(&self, text: &str) -> String {
        static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(\w+://)(?:\S*@)?([\w.:\[\]-]*)\S*?(["',.]*(?:\s|$))"#)
                .expect("the pattern is valid")
        });
        let text = self
            .0
            .iter()
            .fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
        ADDRESS
            .replace_all(&text, "$1$2$3")
            .replace(char::is_control, " ")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_address_keeps_its_host_and_the_sentence_around_it() {
        let text =
            "cannot set \"location\" to \"rtsp://me:p@ss@cam.example:554/live?key=1\", sorry";
        assert_eq!(
            Secrets::default().redact(text),
            "cannot set \"location\" to \"rtsp://cam.example:554\", sorry"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn no_password_is_left(password in "Q[!-~]{0,12}Z", known in "K[ -~]{0,12}J") {
            let mut secrets = Secrets::default();
            secrets.add(&known);
            let text = secrets.redact(&format!("no rtsp://me:{password}@host/x, no \"{known}\""));
            prop_assert_eq!(text, "no rtsp://host, no \"***\"");
        }
    }
}
