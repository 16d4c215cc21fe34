//! Where the results of `live` go.

use std::io::{ErrorKind, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use facstream_core::rules::Rule;

use super::serving::Serving;
use crate::cli::folder::make_writable;
use crate::cli::options::at_least_a_second;
use crate::cli::report;
use crate::live::outlets::{Outlets, console, lines, lsl, osc, webhook};
use crate::live::{Plan, Status, dashboard};

#[derive(Args)]
#[command(next_help_heading = "Outputs")]
pub struct OutletOptions {
    /// Write the files of `analyze` as it goes, into DIR/SOURCE/START_TIME/
    #[arg(short, long = "output", value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Start a new folder after this long
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = at_least_a_second, requires = "out")]
    pub part: Duration,
    /// Print JSON lines even in a terminal
    #[arg(long)]
    json: bool,
    /// Serve the dashboard; any address but loopback needs FACSTREAM_TOKEN [default: 127.0.0.1:8740]
    #[arg(long, value_name = "[ADDRESS:]PORT")]
    pub serve: Option<Option<String>>,
    /// Send Open Sound Control over UDP
    #[arg(long, value_name = "HOST:PORT")]
    osc: Vec<String>,
    /// Offer Lab Streaming Layer streams to the local network, for one face or for --max-faces
    #[arg(long)]
    pub lsl: bool,
    /// Raise an alert, such as 'drowsy = eyes_closed for 2s' or 'away = no_face for 10s'
    #[arg(long = "alert", value_name = "RULE")]
    pub alerts: Vec<Rule>,
    /// Post each alert as JSON to this address
    #[arg(long, value_name = "URL", requires = "alerts")]
    webhook: Option<String>,
}

impl OutletOptions {
    /// Adds the outlets that an address names. A failure is wrong usage.
    pub fn add_addressed(&self, outlets: &mut Outlets) -> Result<()> {
        self.osc
            .iter()
            .try_for_each(|target| osc::add(outlets, target))?;
        self.webhook
            .iter()
            .try_for_each(|address| webhook::add(outlets, address))
    }

    /// Adds the others.
    pub fn open(
        &self,
        outlets: &mut Outlets,
        serve: Option<Serving>,
        sources: &[Arc<Status>],
        plan: &Plan,
        stop: &'static AtomicBool,
    ) -> Result<()> {
        let schema = &plan.schema;
        self.out.as_deref().map(make_writable).transpose()?;
        if self.json || !std::io::stdout().is_terminal() {
            let is_only_output = self.out.is_none()
                && serve.is_none()
                && self.osc.is_empty()
                && !self.lsl
                && self.webhook.is_none();
            let sources = sources.to_vec();
            lines::add(outlets, move |error| {
                if error.kind() != ErrorKind::BrokenPipe {
                    report::failure(format_args!("cannot write to stdout: {error}"));
                    sources
                        .iter()
                        .for_each(|source| source.has_failed.store(true, Relaxed));
                }
                stop.fetch_or(is_only_output, Relaxed);
            });
            console::add_log(outlets);
        } else {
            console::add_bars(outlets, sources);
        }
        if self.lsl {
            lsl::add(
                outlets,
                sources,
                schema,
                plan.analyzer.settings.max_faces.unwrap_or(1),
            )?;
        }
        if let Some(Serving { address, token }) = serve {
            let hint = if token.is_some() {
                "?token=<FACSTREAM_TOKEN>"
            } else {
                ""
            };
            let address = dashboard::add(outlets, address, token, sources, schema)?;
            report::line(format_args!("dashboard: http://{address}/{hint}"));
        }
        Ok(())
    }
}
