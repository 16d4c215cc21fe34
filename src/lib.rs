//! facstream turns video of faces into timelines of FACS action units (AUs) and expressions.

pub mod cli;
pub mod export;
pub mod face;
pub mod facs;
pub mod jpml;
pub mod learn;
pub mod linear;
pub mod live;
pub mod measure;
pub mod network;
pub mod picture;
pub mod pipeline;
pub mod rules;
pub mod sealed;
pub mod sift;
pub mod simd;
pub mod timeline;
pub mod video;

/// Settings for a property test that tries the same `cases` inputs on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
