//! The command line. Results go to files or stdout; progress and messages go to stderr.

mod analyze;
mod blas;
mod completions;
mod doctor;
mod evaluate;
mod events;
mod folder;
mod live;
mod man;
mod model;
mod networks;
mod options;
mod print;
mod progress;
mod relations;
mod report;
mod settings;
mod signals;
mod train;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::FmtSpan;

/// Turns video of faces into timelines of facial action units (AUs) and expressions
#[derive(Parser)]
#[command(name = "facstream", version)]
#[command(after_help = "Examples:
  facstream analyze talk.mp4 -o out
  facstream analyze study/ --settings study.toml
  facstream live --serve
  facstream doctor

Exit status:
  0  All was done
  1  Some input failed or was cut short
  2  Wrong usage, also in a settings file")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// A TOML file of options by their long names, such as min-face = 48; flags overrule it
    #[arg(long, global = true, value_name = "FILE", display_order = 900)]
    settings: Option<PathBuf>,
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
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
    Man(man::ManPages),
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    blas::dismiss_threads();
    let command = match parse() {
        Ok(arguments) => arguments.command,
        Err(status) => return status,
    };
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
        Command::Doctor(command) => command.run(),
        Command::Completions(command) => command.run(Arguments::command()),
        Command::Man(command) => command.run(Arguments::command()),
    };
    outcome.unwrap_or_else(|error| {
        report::failure(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

/// Reads the arguments and their settings file, or says what is wrong with them.
fn parse() -> Result<Arguments, ExitCode> {
    let words = settings::extend(&Arguments::command(), std::env::args_os().collect())
        .map_err(|error| report::wrong_usage(&error))?;
    Arguments::try_parse_from(words).map_err(|error| {
        if !error.use_stderr() {
            error.exit();
        }
        // The parser would repeat a value's control characters.
        error.to_string().lines().for_each(report::line);
        report::WRONG_USAGE.into()
    })
}
