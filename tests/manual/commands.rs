//! Runs the code that the manual and the help show. The tables here list every departure from it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use itertools::Itertools;
use rayon::prelude::*;

use crate::common::succeed;
use crate::pages::{self, Page};
use crate::stand_ins::Desk;

/// tests/embed runs the commands of these pages.
const EMBEDDING: [&str; 2] = ["docs/element.md", "docs/library.md"];
/// Commands that build or install, by their start. tests/install runs those of the README and
/// docs/install.md; the others are the slow suite and the benchmarks themselves.
const BUILDING: [&str; 5] = ["scripts/", "cargo ", "sudo ", "pip ", "FACSTREAM_PYTHON="];
/// A command with one of these is parsed as it is shown, and then run with the other text.
const STAND_INS: [(&str, &str); 5] = [
    ("rtsp://192.0.2.7/stream1", "talk.mp4"),
    ("my-program", "cat"),
    ("--serve", "--serve=0"),
    ("--folds standard", "--folds 2"),
    // Lab Streaming Layer would announce itself to the local network.
    (" --lsl", ""),
];
/// A command with one of these is only parsed. tests/live runs the same against its own servers.
const ONLY_PARSED: [&str; 1] = ["pipelines/http-mjpeg.txt"];
/// Nothing with one of these is run, as it may reach for a camera or another machine.
const OUTSIDE: [&str; 7] = [
    "://",
    "osc",
    "lsl",
    "serve ",
    "/dev/",
    "camera",
    "pipeline ",
];
const WEBHOOK: &str = "https://example.org/hook";

#[test]
fn the_manuals_commands_work() {
    let pages = pages::manual()
        .into_iter()
        .filter(|page| !EMBEDDING.contains(&&*page.name));
    let ran: usize = pages.collect_vec().par_iter().map(follow).sum();
    assert!(ran > 20, "only {ran} commands were found");
}

#[test]
fn the_helps_examples_work() {
    for page in pages::help_examples() {
        assert_eq!(follow(&page), 1, "{}", page.name);
    }
}

/// Runs a page's commands in order, and returns their number.
fn follow(page: &Page) -> usize {
    let (desk, mut ran) = (Desk::new(), 0);
    for block in &page.blocks {
        match &*block.language {
            "toml" => {
                let name = block
                    .code
                    .lines()
                    .next()
                    .and_then(|line| line.strip_prefix("# "));
                assert_stays_here(&block.code);
                desk.write(
                    name.expect("a settings file starts with its name"),
                    &block.code,
                );
            }
            "sh" => {
                let is_elsewhere = |line: &String| {
                    BUILDING
                        .iter()
                        .chain(&["snakemake "])
                        .any(|start| line.starts_with(start))
                };
                for line in block.commands().iter().filter(|line| !is_elsewhere(line)) {
                    run(&desk, line);
                    ran += 1;
                }
            }
            "csv" | "text" | "json" | "python" | "r" => {}
            other => panic!("{}: nothing checks a block of {other}", page.name),
        }
    }
    ran
}

fn run(desk: &Desk, shown: &str) {
    assert!(
        shown.split(' ').contains(&"facstream"),
        "nothing runs `{shown}`"
    );
    desk.provide_for(shown);
    let mut line = STAND_INS
        .iter()
        .fold(shown.to_owned(), |line, (text, stand_in)| {
            line.replace(text, stand_in)
        });
    if shown.contains("facstream live") {
        // With --list, all arguments are parsed and no source or output is opened.
        let call = shown.split(" | ").next().unwrap();
        succeed(&mut desk.shell(&format!("{call} --list")));
        if ONLY_PARSED.iter().any(|text| shown.contains(text)) {
            return;
        }
        // With a source of its own, it never opens the default camera.
        line = line.replace("facstream live", "facstream live --full-speed talk.mp4");
    } else if line != shown {
        succeed(&mut desk.shell(&format!("{shown} --help")));
    }
    assert_stays_here(&line.replace(WEBHOOK, ""));
    if line.contains(WEBHOOK) {
        line = line.replace(WEBHOOK, &serve_webhook());
    }
    succeed(&mut desk.shell(&line));
}

fn assert_stays_here(code: &str) {
    let found = OUTSIDE.iter().find(|text| code.contains(*text));
    assert_eq!(found, None, "this needs a stand-in: {code}");
}

/// The address of a server on loopback that accepts every post.
fn serve_webhook() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/hook", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener
            .incoming()
            .map(|client| BufReader::new(client.unwrap()))
        {
            client.fill_buf().ok();
            client
                .get_mut()
                .write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
                .ok();
            client.read_to_end(&mut Vec::new()).ok();
        }
    });
    address
}

#[test]
#[ignore = "needs pandas, R and Snakemake"]
fn snippets_and_the_cluster_commands_work() {
    let python =
        std::env::var("FACSTREAM_PYTHON").expect("FACSTREAM_PYTHON names a Python with pandas");
    let mut ran = Vec::new();
    for page in pages::manual()
        .iter()
        .filter(|page| !EMBEDDING.contains(&&*page.name))
    {
        for block in &page.blocks {
            let (program, flag) = match &*block.language {
                "python" => (&*python, "-c"),
                "r" => ("Rscript", "-e"),
                _ => {
                    for line in block
                        .commands()
                        .iter()
                        .filter(|line| line.starts_with("snakemake "))
                    {
                        let desk = Desk::new();
                        succeed(&mut desk.shell(line));
                        let summary =
                            std::fs::read_to_string(desk.path("results/summary.csv")).unwrap();
                        assert!(summary.contains("p02/talk"), "{summary}");
                        ran.push("snakemake");
                    }
                    continue;
                }
            };
            let desk = Desk::new();
            desk.provide_for(&block.code);
            let printed = succeed(desk.command(program).args([flag, &block.code]));
            assert!(
                printed.contains("AU12") && !printed.contains("NaN"),
                "{printed}"
            );
            println!("{printed}");
            ran.push(flag);
        }
    }
    assert_eq!(ran.iter().unique().count(), 3, "{ran:?}");
}
