//! Reads a settings file into entries that know their lines.
//!
//! No message quotes a line, since one may hold a camera's password.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use facstream_core::text::read_text;
use itertools::Itertools;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

pub const BACKSLASHES: &str = "put a path with backslashes in 'single quotes'";

pub struct Assignment {
    /// The command in whose table it stands, if any.
    pub table: Option<String>,
    pub key: String,
    pub value: Value,
    pub line: usize,
}

pub enum Value {
    Switch(bool),
    Number(String),
    Text(String),
    List(Vec<Value>),
    Table(Vec<(String, Value)>),
}

/// The entries in the file's order. A table that is not a command's is the value of a setting.
pub fn read(path: &Path, is_command: impl Fn(&str) -> bool) -> Result<Vec<Assignment>> {
    let text = read_text(path)?;
    let line_at = |at: usize| 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
    let document = DeTable::parse(&text).map_err(|error| {
        let line = line_at(error.span().map_or(0, |span| span.start));
        let advice = advice_on(text.lines().nth(line - 1).unwrap_or_default());
        anyhow!(
            "{}, line {line}: this is not TOML ({}); {advice}",
            path.display(),
            error.message()
        )
    })?;
    let entry = |table: Option<&str>, (key, value): (&Spanned<DeString>, &DeValue)| Assignment {
        table: table.map(str::to_owned),
        key: key.get_ref().to_string(),
        value: Value::of(value),
        line: line_at(key.span().start),
    };
    let mut entries = Vec::new();
    for (key, value) in in_order(document.get_ref()) {
        match value.as_table().filter(|_| is_command(key.get_ref())) {
            Some(table) => {
                entries.extend(in_order(table).map(|pair| entry(Some(key.get_ref()), pair)))
            }
            None => entries.push(entry(None, (key, value))),
        }
    }
    Ok(entries)
}

fn in_order<'a>(
    table: &'a DeTable<'a>,
) -> impl Iterator<Item = (&'a Spanned<DeString<'a>>, &'a DeValue<'a>)> {
    let pairs = table.iter().map(|(key, value)| (key, value.get_ref()));
    pairs.sorted_by_key(|(key, _)| key.span().start)
}

fn advice_on(line: &str) -> &'static str {
    if line.contains(['“', '”', '„', '‘', '’']) {
        "use straight quotes, not curly ones"
    } else if line.contains('\u{a0}') {
        "replace its non-breaking spaces with plain ones"
    } else if line.contains('\\') {
        BACKSLASHES
    } else {
        "write each name once, as name = \"value\", with a point in decimals"
    }
}

impl Value {
    fn of(value: &DeValue) -> Self {
        match value {
            DeValue::Boolean(is_on) => Self::Switch(*is_on),
            DeValue::Integer(number) => Self::Number(number.to_string()),
            DeValue::Float(number) => Self::Number(number.to_string()),
            DeValue::String(text) => Self::Text(text.to_string()),
            DeValue::Datetime(time) => Self::Text(time.to_string()),
            DeValue::Array(items) => {
                Self::List(items.iter().map(|item| Self::of(item.get_ref())).collect())
            }
            DeValue::Table(table) => {
                let pair = |(key, value): (&Spanned<DeString>, _)| {
                    (key.get_ref().to_string(), Self::of(value))
                };
                Self::Table(in_order(table).map(pair).collect())
            }
        }
    }

    /// As it is typed after one flag. A list of numbers, such as a region, is joined by commas.
    pub fn text(&self) -> Result<String> {
        match self {
            Self::Number(text) | Self::Text(text) => Ok(text.clone()),
            Self::List(items) if items.iter().all(|item| matches!(item, Self::Number(_))) => {
                self.texts().map(|numbers| numbers.join(","))
            }
            Self::Switch(_) => bail!("takes a value, not true or false"),
            _ => bail!("takes one value, not a list or a table"),
        }
    }

    /// As it is typed after a flag that is repeated. A table gives `KEY=VALUE` for each entry.
    pub fn texts(&self) -> Result<Vec<String>> {
        match self {
            Self::List(items) => items.iter().map(Self::text).collect(),
            Self::Table(pairs) => pairs
                .iter()
                .map(|(key, value)| Ok(format!("{key}={}", value.text()?)))
                .collect(),
            _ => Ok(vec![self.text()?]),
        }
    }
}
