//! `facstream model`.

#[derive(clap::Args)]
pub struct Describe {}

impl Describe {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
