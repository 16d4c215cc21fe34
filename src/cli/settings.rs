//! `--settings`: a TOML file whose entries become further arguments.
//!
//! The argument parser's own definitions decide which settings exist and which values they take,
//! so a new option is a new setting.

mod file;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use file::{Assignment, Value};
use itertools::Itertools;

/// The option that names the file.
const OPTION: &str = "settings";
/// Below this, a name is too unlike the mistyped one to be suggested. The parser has the same bound.
const LEAST_SIMILARITY: f64 = 0.7;

/// `arguments`, and those that their settings file stands for where no flag overrules it.
pub fn extend(program: &Command, mut arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    // Whatever is wrong with the arguments is told when they are parsed in earnest.
    let matches = lenient(program).try_get_matches_from(&arguments).ok();
    let Some((name, flags)) = matches.as_ref().and_then(ArgMatches::subcommand) else {
        return Ok(arguments);
    };
    let Some(path) = flags.get_one::<OsString>(OPTION).map(Path::new) else {
        return Ok(arguments);
    };
    let mut program = program.clone().disable_help_subcommand(true);
    program.build();
    let command = program.find_subcommand(name).expect("the parser found it");

    let entries = file::read(path, |name| program.find_subcommand(name).is_some())?;
    let is_own = |entry: &Assignment| entry.table.as_deref() == Some(name);
    let (mut options, mut positionals) = (Vec::new(), Vec::new());
    let mut standing: Vec<(&Assignment, &Arg)> = Vec::new();
    // The command's own table goes first, since it overrules the top lines.
    for entry in entries.iter().sorted_by_key(|entry| !is_own(entry)) {
        let at = || format!("{}, line {}", path.display(), entry.line);
        let option = find_option(&program, command, entry).with_context(at)?;
        let rival = standing
            .iter()
            .find(|(_, other)| conflict(command, option, other));
        let applies = match entry.table {
            Some(_) => is_own(entry),
            None => {
                !entries
                    .iter()
                    .any(|own| is_own(own) && own.key == entry.key)
                    && !rival.is_some_and(|(rival, _)| is_own(rival))
            }
        };
        if !applies || is_overruled(command, option, flags) {
            continue;
        }
        let words = words(command, option, &entry.value).with_context(at)?;
        if words.is_empty() {
            continue;
        }
        if let Some((rival, _)) = rival {
            bail!(
                "{}: {} cannot go with {} in line {}",
                at(),
                entry.key,
                rival.key,
                rival.line
            );
        }
        standing.push((entry, option));
        if option.is_positional() {
            positionals.extend(words);
        } else {
            options.extend(words);
        }
    }
    if !arguments.contains(&"--".into()) {
        arguments.push("--".into());
    }
    let end_of_options = arguments.iter().take_while(|word| *word != "--").count();
    arguments.splice(
        end_of_options..end_of_options,
        options.into_iter().map_into(),
    );
    arguments.extend(positionals.into_iter().map_into());
    Ok(arguments)
}

/// A parser that only finds out which flags are there. It reads no value, since one may name a pipe.
fn lenient(program: &Command) -> Command {
    let unread = |option: Arg| {
        if option.get_action().takes_values() {
            option.value_parser(value_parser!(OsString))
        } else {
            option
        }
    };
    let program = program.clone().ignore_errors(true).mut_args(unread);
    program.mut_subcommands(|command| command.mut_args(unread))
}

fn key_of(option: &Arg) -> &str {
    option.get_long().unwrap_or(option.get_id().as_str())
}

fn options_of(command: &Command) -> impl Iterator<Item = &Arg> {
    let options = command.get_arguments();
    options.filter(|option| ![OPTION, "help"].contains(&key_of(option)) && !option.is_hide_set())
}

/// The option that an entry sets. One outside any table is for the command that is running.
fn find_option<'a>(
    program: &'a Command,
    running: &'a Command,
    entry: &Assignment,
) -> Result<&'a Arg> {
    let key = &*entry.key;
    let option_of = |command| options_of(command).find(|option| key_of(option) == key);
    let table = entry.table.as_ref();
    let command = table
        .and_then(|name| program.find_subcommand(name))
        .unwrap_or(running);
    if let Some(option) = option_of(command) {
        return Ok(option);
    }
    let name = command.get_name();
    let advice = match program
        .get_subcommands()
        .find(|other| option_of(other).is_some())
    {
        Some(other) => Some(format!("it belongs under [{}]", other.get_name())),
        None if entry.table.is_none() && matches!(entry.value, Value::Table(_)) => {
            let commands = program.get_subcommands().map(Command::get_name);
            suggest(key, commands.chain(options_of(command).map(key_of)))
        }
        None => suggest(key, options_of(command).map(key_of)),
    };
    let advice = advice.unwrap_or(format!("`facstream {name} --help` lists them"));
    bail!("{name} has no setting \"{key}\"; {advice}")
}

fn suggest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let typed = typed.to_lowercase();
    names
        .map(|name| (strsim::jaro(typed.trim_start_matches('-'), name), name))
        .filter(|&(similarity, _)| similarity > LEAST_SIMILARITY)
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .map(|(_, name)| format!("did you mean \"{name}\"?"))
}

/// Whether a flag gives this option, or one that cannot go with it.
fn is_overruled(command: &Command, option: &Arg, flags: &ArgMatches) -> bool {
    options_of(command)
        .filter(|flag| flags.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine))
        .any(|flag| flag == option || conflict(command, flag, option))
}

/// Whether two different options cannot go together.
fn conflict(command: &Command, one: &Arg, other: &Arg) -> bool {
    let excludes = |one: &Arg, other: &Arg| command.get_arg_conflicts_with(one).contains(&other);
    let are_alternatives = command.get_groups().cloned().any(|mut group| {
        let holds = |member: &Arg| group.get_args().contains(member.get_id());
        holds(one) && holds(other) && !group.is_multiple()
    });
    excludes(one, other) || excludes(other, one) || are_alternatives
}

/// The arguments that give `option` this value.
fn words(command: &Command, option: &Arg, value: &Value) -> Result<Vec<String>> {
    let key = key_of(option);
    let counts = option.get_num_args().unwrap_or_default();
    let can_stand_alone = counts.min_values() == 0 && !option.is_positional();
    let texts = match value {
        Value::Switch(is_on) if can_stand_alone => {
            return Ok(Vec::from_iter(is_on.then(|| format!("--{key}"))));
        }
        _ if !counts.takes_values() => bail!("{key} is true or false, with no quotes"),
        _ if matches!(option.get_action(), ArgAction::Append) => value.texts(),
        _ => value.text().map(|text| vec![text]),
    };
    let word = |text: String| {
        // In "C:\new\talk.mp4", TOML sees a line break and a tab.
        ensure!(
            !text.contains(char::is_control),
            "{key} holds a control character; {}",
            file::BACKSLASHES
        );
        if option.is_positional() {
            return Ok(text);
        }
        let word = format!("--{key}={text}");
        check_value(command, &word).map(|()| word)
    };
    let texts = texts.map_err(|error| anyhow!("{key} {error}"))?;
    texts.into_iter().map(word).collect()
}

/// Lets the parser judge one value now, while its line is known.
fn check_value(command: &Command, word: &str) -> Result<()> {
    match command.clone().try_get_matches_from(["facstream", word]) {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::InvalidValue | ErrorKind::ValueValidation
            ) =>
        {
            let message = error.to_string();
            let cause = message.trim_start_matches("error: ").lines().map(str::trim);
            let mut cause = cause.filter(|line| !line.is_empty() && !line.contains("'--help'"));
            bail!(cause.join("; "))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests;
