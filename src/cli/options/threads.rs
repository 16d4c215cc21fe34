//! How many threads to use.

use anyhow::Result;
use clap::Args;

#[derive(Args)]
pub struct ThreadOptions {
    /// Threads for decoding and for parallel work; results do not depend on it [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl ThreadOptions {
    /// Sizes the thread pool, and returns the count; 0 stands for all cores.
    pub fn apply(&self) -> Result<usize> {
        let Some(threads) = self.threads.map(usize::from) else {
            return Ok(0);
        };
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_global()?;
        Ok(threads)
    }
}
