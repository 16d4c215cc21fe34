//! The value of `--neutral`.

use anyhow::{Result, ensure};
use facstream_store::run::NeutralSource;

use super::seconds;

pub const NEUTRAL_HELP: &str = "Each person's neutral face: auto (the default), off, a span of time such as 0-2.5, a photo or clip, or another run's folder";

pub fn neutral(text: &str) -> Result<NeutralSource> {
    let span = ["..", "-"].iter().find_map(|mark| {
        let (from, to) = text.split_once(mark)?;
        seconds(from).ok().zip(seconds(to).ok())
    });
    Ok(match (text, span) {
        ("auto", _) => NeutralSource::Auto,
        ("off", _) => NeutralSource::Off,
        (_, Some((from, to))) => {
            ensure!(from < to, "the span must end after it starts");
            NeutralSource::Span([from, to])
        }
        (path, None) => {
            ensure!(
                std::path::Path::new(path).exists(),
                "it is not auto, off, a span of time such as 0-2.5, or a file that exists"
            );
            NeutralSource::File(path.to_owned())
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_takes_times_as_other_options_do() {
        assert_eq!(
            neutral("1:30-1:35").unwrap(),
            NeutralSource::Span([90.0, 95.0])
        );
        assert_eq!(
            neutral("500ms..2s").unwrap(),
            NeutralSource::Span([0.5, 2.0])
        );
        assert!(neutral("1:30").is_err());
    }
}
