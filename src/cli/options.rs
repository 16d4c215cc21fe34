//! Options that several commands share, and the readers of their values.

mod choice;
mod data;
mod events;
mod faces;
mod model;
mod neutral;
mod output;
mod plots;
mod spans;
mod threads;
mod times;
mod training;

pub use choice::choice;
pub use data::{AuOptions, DataOptions, status};
pub use events::EventOptions;
pub use faces::FaceOptions;
pub use model::ModelOptions;
pub use neutral::{NEUTRAL_HELP, neutral};
pub use output::OutputOptions;
pub use plots::PlotOptions;
pub use threads::ThreadOptions;
pub use times::{at_least_a_second, frame_rate, seconds};
pub use training::TrainingOptions;
