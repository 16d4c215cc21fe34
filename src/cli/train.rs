//! `facstream train`.

#[derive(clap::Args)]
pub struct Train {}

impl Train {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
