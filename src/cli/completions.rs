//! `facstream completions`.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;

use super::print;

/// Print a shell's script for completing facstream's commands and options
#[derive(Args)]
#[command(after_help = "Examples:
  facstream completions bash > facstream.bash
  facstream completions zsh > _facstream")]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut program: Command) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "facstream", &mut script);
        print::verbatim(String::from_utf8(script)?.trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}
