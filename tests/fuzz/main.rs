//! Feeds mutated files to each of our parsers, and uses whatever they accept.
//!
//! By default each parser gets the same few hundred inputs on every run. `FACSTREAM_FUZZ_CASES`
//! multiplies that count, and `FACSTREAM_FUZZ_SEED` chooses other inputs.

#[path = "../common/mod.rs"]
mod common;

mod campaign;
mod found;
mod mutation;
mod stored;
mod texts;
