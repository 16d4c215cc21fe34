//! `facstream events`.

#[derive(clap::Args)]
pub struct Events {}

impl Events {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
