//! `facstream man`, for those who package the program.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Command};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use facstream_store::replace_file;

use super::folder::make_writable;

/// Write a man page for the program and one for each command
#[derive(Args)]
#[command(hide = true)]
pub struct ManPages {
    /// Where the pages go
    folder: PathBuf,
}

impl ManPages {
    pub fn run(self, program: Command) -> Result<ExitCode> {
        make_writable(&self.folder)?;
        let mut program = program.disable_help_subcommand(true);
        program.build();
        let shown = program
            .get_subcommands()
            .filter(|command| !command.is_hide_set());
        for command in shown.chain([&program]) {
            // The library would run the examples together under one heading, "EXTRA".
            let man = Man::new(command.clone().after_help(None))
                .date(" ")
                .source(program.render_version().trim_end())
                .manual("User Commands");
            let mut page = Vec::new();
            man.render(&mut page)?;
            closing_sections(command).to_writer(&mut page)?;
            replace_file(&self.folder.join(man.get_filename()), &page)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The paragraphs after the options. One whose first line ends in a colon has that for a heading.
fn closing_sections(command: &Command) -> Roff {
    let text = command.get_after_help().map(ToString::to_string);
    let mut roff = Roff::new();
    for paragraph in text.iter().flat_map(|text| text.split("\n\n")) {
        if let Some((heading, lines)) = paragraph.split_once(":\n") {
            roff.control("SH", [&*heading.to_uppercase()])
                .control("nf", []);
            for line in lines.lines() {
                roff.text([roman(line.trim_start())]);
            }
            roff.control("fi", []);
        } else {
            roff.control("PP", []).text([roman(paragraph)]);
        }
    }
    roff
}
