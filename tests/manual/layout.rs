//! What docs/architecture.md and docs/output.md say of the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use facstream_core::schema::FIELDS;
use regex::Regex;

use crate::pages::checkout;

const CRATES: [&str; 4] = [
    "src",
    "crates/core/src",
    "crates/store/src",
    "crates/train/src",
];

/// Each module of a crate but its tests, by its path, with its source.
fn modules(root: &str) -> Vec<(Vec<String>, String)> {
    let root = checkout().join(root);
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .map(|file| file.unwrap().into_path());
    let module = |file: std::path::PathBuf| {
        let name = file
            .strip_prefix(&root)
            .unwrap()
            .to_str()?
            .strip_suffix(".rs")?;
        let path: Vec<String> = name
            .split('/')
            .filter(|part| !["mod", "lib"].contains(part))
            .map(Into::into)
            .collect();
        let source = std::fs::read_to_string(&file).unwrap();
        let source = source.split("#[cfg(test)]\nmod tests {").next()?.to_owned();
        (!path.iter().any(|part| part == "tests")).then_some((path, source))
    };
    files.filter_map(module).collect()
}

/// Which module imports which of its siblings, itself or through the modules inside it.
fn imports(root: &str) -> BTreeMap<Vec<String>, BTreeSet<Vec<String>>> {
    let statement = Regex::new(r"(?m)^(?:pub )?use (crate|super)::((?:\w+::)*)([^;]*);").unwrap();
    let (modules, mut imports) = (modules(root), BTreeMap::<_, BTreeSet<_>>::new());
    for (from, source) in &modules {
        for found in statement.captures_iter(source) {
            let start = if &found[1] == "super" {
                &from[..from.len() - 1]
            } else {
                &[]
            };
            for last in found[3].split(',') {
                let named = format!("{}{}", &found[2], last.trim_matches(['{', '}', ' ', '\n']));
                let to: Vec<String> = start
                    .iter()
                    .cloned()
                    .chain(named.split("::").map(Into::into))
                    .collect();
                let depth = 1 + from
                    .iter()
                    .zip(&to)
                    .take_while(|(ours, theirs)| ours == theirs)
                    .count();
                if let (Some(from), Some(to)) = (from.get(..depth), to.get(..depth)) {
                    imports
                        .entry(from.to_vec())
                        .or_default()
                        .insert(to.to_vec());
                }
            }
        }
    }
    imports
}

#[test]
fn no_modules_import_each_other() {
    for root in CRATES {
        let mut imports = imports(root);
        assert!(imports.len() > 10);
        // What is left once all dead ends are gone lies on a cycle, or leads to one.
        while let Some(end) = imports
            .iter()
            .find(|(_, to)| to.iter().all(|to| !imports.contains_key(to)))
            .map(|(from, _)| from.clone())
        {
            imports.remove(&end);
        }
        assert!(imports.is_empty(), "{root}: {imports:?}");
    }
}

#[test]
fn each_library_is_known_only_where_it_belongs() {
    for (path, source) in modules("src") {
        let top = path.first().map_or("", String::as_str);
        for (name, is_allowed) in [
            ("clap", top == "cli"),
            ("use gst", ["video", "element"].contains(&top)),
            ("dlib_face", top == "dlib"),
            ("::face::", top != "video"),
        ] {
            let mut code = source.lines().filter(|line| !line.trim().starts_with("//"));
            assert!(
                is_allowed || !code.any(|line| line.contains(name)),
                "{path:?} has {name}"
            );
        }
    }
}

#[test]
fn the_manual_lists_the_schema() {
    let row = |field: &facstream_core::schema::Field| {
        let example = if field.name.starts_with("p_") {
            "happy"
        } else {
            "AU12"
        };
        format!(
            "| `{}` | {} | {} |\n",
            field.name.replace("{}", example),
            field.unit,
            field.meaning
        )
    };
    let table: String = FIELDS.iter().map(row).collect();
    let page = std::fs::read_to_string(checkout().join(Path::new("docs/output.md"))).unwrap();
    assert!(
        page.contains(&table),
        "docs/output.md must have these rows:\n{table}"
    );
}
