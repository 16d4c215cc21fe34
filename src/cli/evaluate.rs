//! `facstream evaluate`.

#[derive(clap::Args)]
pub struct Evaluate {}

impl Evaluate {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
