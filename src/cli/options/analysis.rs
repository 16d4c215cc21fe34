//! The options that decide results, as arguments. They are made from the list in the core.

use std::marker::PhantomData;

use anyhow::{Result, anyhow, bail};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use facstream_core::Settings;
use facstream_core::settings::options::{Edit, Interface, OPTIONS, OptionSpec};

/// The interface that a command is, and what messages call it.
pub trait Taker {
    const IS: (Interface, &str);
}

pub struct ForAnalyze;
pub struct ForEvents;
pub struct ForLive;

impl Taker for ForAnalyze {
    const IS: (Interface, &str) = (Interface::Video, "videos");
}

impl Taker for ForEvents {
    const IS: (Interface, &str) = (Interface::Events, "events");
}

impl Taker for ForLive {
    const IS: (Interface, &str) = (Interface::Live, "live");
}

/// The options that were given. Those that the command does not take are hidden, and refused by name.
pub struct AnalysisOptions<T> {
    given: Vec<(&'static OptionSpec, Edit)>,
    taker: PhantomData<T>,
}

impl<T: Taker> AnalysisOptions<T> {
    /// `settings` with the changes that these options ask for.
    pub fn applied_to(&self, settings: Settings) -> Result<Settings> {
        let (interface, name) = T::IS;
        if let Some(option) = self.given().find(|option| !option.applies_to(interface)) {
            bail!(
                "--{} does not apply to {name}: it needs {}",
                option.name,
                option.scope.needs
            );
        }
        settings.edited(self.given.iter().map(|(_, edit)| edit))
    }

    pub fn given(&self) -> impl Iterator<Item = &'static OptionSpec> {
        self.given.iter().map(|(option, _)| *option)
    }
}

fn argument(option: &'static OptionSpec, interface: Interface) -> Arg {
    // The parser shows only the outermost cause.
    let parse = |text: &str| option.parse(text).map_err(|error| anyhow!("{error:#}"));
    let argument = Arg::new(option.name)
        .long(option.name)
        .help(option.help)
        .help_heading(option.scope.heading)
        .hide(!option.applies_to(interface))
        .value_parser(parse)
        .action(if option.is_repeatable {
            ArgAction::Append
        } else {
            ArgAction::Set
        })
        .allow_hyphen_values(["time-offset", "rule"].contains(&option.name))
        .conflicts_with_all((option.name == "largest").then_some("max-faces"));
    match option.value {
        Some(name) => argument.value_name(name),
        None => argument.num_args(0).default_missing_value(""),
    }
}

impl<T: Taker> Args for AnalysisOptions<T> {
    fn augment_args(command: Command) -> Command {
        // A command may have an option of its own in place of one that it does not take.
        let is_own = |option: &&OptionSpec| {
            command
                .get_arguments()
                .any(|own| own.get_long() == Some(option.name))
        };
        let options = OPTIONS.iter().filter(|option| !is_own(option));
        let arguments: Vec<Arg> = options.map(|option| argument(option, T::IS.0)).collect();
        command.args(arguments)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T> FromArgMatches for AnalysisOptions<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let values = |option: &'static OptionSpec| {
            let edits = matches.try_get_many::<Edit>(option.name).ok().flatten();
            edits
                .into_iter()
                .flatten()
                .map(move |edit| (option, edit.clone()))
        };
        Ok(Self {
            given: OPTIONS.iter().flat_map(values).collect(),
            taker: PhantomData,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}
