//! JSON lines on stdout.

use std::io::Write;

use super::Outlets;
use crate::live::message::Body;

/// `on_close` is called if the reader goes away.
pub fn add(outlets: &mut Outlets, on_close: impl FnOnce(std::io::Error) + Send + 'static) {
    outlets.add("stdout", Body::is_for_programs, |messages| {
        // Stdout is line-buffered, so each line leaves at once and in one piece.
        let written = messages.into_iter().try_for_each(|message| {
            std::io::stdout().write_all((message.json() + "\n").as_bytes())
        });
        written.unwrap_or_else(on_close);
    });
}
