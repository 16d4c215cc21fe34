//! Finds the code that the manual and the help show.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::common::{facstream, succeed};

pub struct Page {
    pub name: String,
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub language: String,
    pub code: String,
}

impl Block {
    /// The lines of a shell block, with continued lines joined and comments left out.
    pub fn commands(&self) -> Vec<String> {
        let code = self.code.replace("\\\n", " ");
        let uncommented = code.lines().filter_map(|line| line.split(" # ").next());
        let lines = uncommented.map(|line| line.split_whitespace().join(" "));
        lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect()
    }
}

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The README, the model card and all of docs/.
pub fn manual() -> Vec<Page> {
    let docs = checkout().join("docs").read_dir().unwrap();
    let docs = docs
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    let others = ["README.md", "models/CARD.md"].map(|name| checkout().join(name));
    docs.chain(others).sorted().map(read).collect()
}

fn read(path: PathBuf) -> Page {
    let text = std::fs::read_to_string(&path).unwrap();
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                let language = match kind {
                    CodeBlockKind::Fenced(language) if !language.is_empty() => language.to_string(),
                    _ => "sh".to_owned(),
                };
                open = Some(Block {
                    language,
                    code: String::new(),
                });
            }
            Event::Text(code) => open.iter_mut().for_each(|block| block.code += &code),
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    let name = path.strip_prefix(checkout()).unwrap().display().to_string();
    Page { name, blocks }
}

/// The names of the program's commands, as its help lists them.
pub fn command_names() -> Vec<String> {
    let help = succeed(facstream().arg("--help"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed
        .take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "));
    let names = listed.filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map_into().collect()
}

/// The examples in the help of the program and of each command, as a page each.
pub fn help_examples() -> Vec<Page> {
    let examples = |command: Option<String>| {
        let help = succeed(
            facstream()
                .args(&command)
                .arg("--help")
                .env("COLUMNS", "1000"),
        );
        let lines = help.lines().skip_while(|line| *line != "Examples:").skip(1);
        let page = |line: &str| Page {
            name: format!("{} --help", command.as_deref().unwrap_or("facstream")),
            blocks: vec![Block {
                language: "sh".into(),
                code: line.into(),
            }],
        };
        let pages = lines
            .take_while(|line| !line.is_empty())
            .map(page)
            .collect_vec();
        assert!(!pages.is_empty(), "{command:?} has no examples");
        pages
    };
    command_names()
        .into_iter()
        .map(Some)
        .chain([None])
        .flat_map(examples)
        .collect()
}

#[test]
fn links_lead_somewhere_and_the_readme_lists_every_page() {
    let mut from_readme = vec![checkout().join("README.md")];
    let pages = manual()
        .into_iter()
        .map(|page| checkout().join(page.name))
        .collect_vec();
    for page in &pages {
        for event in Parser::new(&std::fs::read_to_string(page).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            if dest_url.contains("://") {
                continue;
            }
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_anchor = || {
                let text = std::fs::read_to_string(&target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                headings.any(|heading| anchor_of(heading) == anchor)
            };
            assert!(
                target.exists() && (anchor.is_empty() || has_anchor()),
                "{}: {dest_url}",
                page.display()
            );
            from_readme.extend(page.ends_with("README.md").then_some(target));
        }
    }
    for page in &pages {
        assert!(
            from_readme.contains(page),
            "the README lacks {}",
            page.display()
        );
    }
}

fn anchor_of(heading: &str) -> String {
    let words = heading.replace(
        |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter),
        "",
    );
    words.trim().to_lowercase().replace(' ', "-")
}
