//! The command line. Results go to files or stdout; progress and messages go to stderr.
//!
//! The exit status is 0 when all was done, 1 when some input failed or was cut short, and 2 for
//! wrong usage.

mod analyze;
mod evaluate;
mod events;
mod live;
mod model;
mod options;
mod relations;
mod report;
mod train;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::FmtSpan;

/// Turns video of faces into timelines of facial action units (AUs) and expressions.
#[derive(Parser)]
#[command(name = "facstream", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
enum Command {
    Analyze(analyze::Analyze),
    Events(events::Events),
    Live(live::Live),
    Train(train::Train),
    Evaluate(evaluate::Evaluate),
    Relations(relations::Relations),
    Model(model::Describe),
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    let Arguments { command } = Arguments::parse();
    let filter = EnvFilter::from_env("FACSTREAM_LOG");
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(std::io::stderr)
        .init();
    let outcome = match command {
        Command::Analyze(command) => command.run(),
        Command::Events(command) => command.run(),
        Command::Live(command) => command.run(),
        Command::Train(command) => command.run(),
        Command::Evaluate(command) => command.run(),
        Command::Relations(command) => command.run(),
        Command::Model(command) => command.run(),
    };
    outcome.unwrap_or_else(|error| {
        report::failure(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
