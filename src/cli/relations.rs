//! `facstream relations`.

#[derive(clap::Args)]
pub struct Relations {}

impl Relations {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
