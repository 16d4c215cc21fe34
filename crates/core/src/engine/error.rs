//! What an engine can refuse.

use std::time::Duration;

/// Why an [`Engine`](crate::Engine) was not built, or did not take a frame. Each text names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model's file is unreadable, damaged, no model, or from a newer facstream.
    #[error("{0}")]
    Model(String),
    /// A setting is out of range, or does not fit the model.
    #[error("{0}")]
    Settings(String),
    /// A frame's size, stride or time is out of range, or its bytes are too few.
    #[error("{0}")]
    Frame(String),
    /// A frame is no later than the one before it.
    #[error("a frame at {time:?} came after one at {last:?}; times must increase")]
    Time { time: Duration, last: Duration },
}

impl Error {
    pub(super) fn settings(error: anyhow::Error) -> Self {
        Self::Settings(format!("{error:#}"))
    }
}
