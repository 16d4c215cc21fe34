//! `facstream live`.

#[derive(clap::Args)]
pub struct Live {}

impl Live {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
