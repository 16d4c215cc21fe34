//! The loop that mutates inputs and tries them.
//!
//! An input that ends in a new way, such as with a new error, is kept and mutated further. That
//! leads into a parser's depths without an instrumented build.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

const MOST_KEPT: usize = 400;

pub struct Campaign {
    name: &'static str,
    cases: u64,
    /// It outlives a panic or an abort, and then holds the input that caused it.
    pub folder: PathBuf,
}

fn variable(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().expect(name))
}

impl Campaign {
    pub fn new(name: &'static str, cases: u64) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("fuzz")
            .join(name);
        std::fs::remove_dir_all(&folder).ok();
        std::fs::create_dir_all(&folder).unwrap();
        println!("{name}: the last input stays in {}", folder.display());
        let cases = cases * variable("FACSTREAM_FUZZ_CASES").unwrap_or(1);
        Self {
            name,
            cases,
            folder,
        }
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.join(name);
        // Some file systems wait for the disk when a file is overwritten.
        std::fs::remove_file(&path).ok();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// `attempt` must accept every seed. It may refuse other inputs, but must not panic.
    pub fn run<T: Clone>(
        &self,
        seeds: Vec<T>,
        mutate: impl Fn(&mut T, &mut Pcg64),
        attempt: impl Fn(&T) -> anyhow::Result<()>,
    ) {
        seeds.iter().for_each(|seed| attempt(seed).unwrap());
        let mut random = Pcg64::seed_from_u64(variable("FACSTREAM_FUZZ_SEED").unwrap_or(0));
        let (mut kept, mut endings, mut accepted) = (seeds.clone(), HashSet::new(), 0);
        let mut chain = seeds[0].clone();
        for case in 0..self.cases {
            // Faults that need several changes are reached by going on from the last accepted input.
            let mut input = match case % 4 {
                0 => seeds.choose(&mut random).unwrap().clone(),
                1 => kept.choose(&mut random).unwrap().clone(),
                _ => chain.clone(),
            };
            mutate(&mut input, &mut random);
            match attempt(&input) {
                Ok(()) => {
                    accepted += 1;
                    if case % 4 >= 2 || case % 64 < 2 {
                        chain = input;
                    }
                }
                Err(error) => {
                    if endings.insert(kind_of(&error)) && kept.len() < MOST_KEPT {
                        kept.push(input);
                    }
                }
            }
        }
        let (name, cases, refusals) = (self.name, self.cases, endings.len());
        println!("{name}: {cases} inputs, {accepted} accepted, {refusals} kinds of refusal");
        assert!(accepted * 20 > cases, "too few inputs get past the parser");
        assert!(refusals > 2, "too few inputs are refused");
    }
}

/// The plain words of an error's cause, without the input that it quotes.
fn kind_of(error: &anyhow::Error) -> String {
    let message = error.root_cause().to_string();
    let (before, after) = (
        message.split(['"', '`']).next(),
        message.rsplit(['"', '`']).next(),
    );
    let words = before
        .into_iter()
        .chain(after)
        .flat_map(|text| text.split(' '));
    words
        .filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()))
        .take(24)
        .collect()
}
