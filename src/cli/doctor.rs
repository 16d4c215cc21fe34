//! `facstream doctor`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use facstream_core::simd::instruction_set;
use itertools::Itertools;
use serde_json::{Value, json};

use super::print;
use super::report::counted;
use crate::video::live::{Camera, Mode, cameras};
use crate::video::plugins::Survey;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Check codecs, cameras and the processor, and name the packages that are missing
#[derive(Args)]
#[command(after_help = "Examples:
  facstream doctor
  facstream doctor --json

The exit status is 1 if a package is missing. Cameras and the GStreamer element are optional.")]
pub struct Doctor {
    /// Print JSON in place of text
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        let (survey, cameras) = (Survey::take()?, cameras(Mode::default())?);
        if self.json {
            print::json(&as_json(&survey, &cameras))?;
        } else {
            print::text(as_text(&survey, &cameras))?;
        }
        Ok(u8::from(!survey.packages_to_install().is_empty()).into())
    }
}

fn as_json(survey: &Survey, cameras: &[Camera]) -> Value {
    let camera =
        |camera: &Camera| json!({ "name": camera.name, "path": camera.path, "mode": camera.mode });
    json!({
        "version": VERSION,
        "gstreamer": survey.version,
        "vector_instructions": instruction_set(),
        "cores": rayon::current_num_threads(),
        "features": survey.features,
        "install": survey.packages_to_install(),
        "cameras": cameras.iter().map(camera).collect::<Value>(),
        "element": survey.element.as_ref().map(|path| path.to_string_lossy()),
    })
}

fn as_text(survey: &Survey, cameras: &[Camera]) -> String {
    let cores = counted(rayon::current_num_threads(), "core");
    let mut rows = vec![
        ("facstream", VERSION.to_owned()),
        ("GStreamer", survey.version.clone()),
        (
            "Processor",
            format!("{cores}; {} vector instructions", instruction_set()),
        ),
    ];
    for feature in &survey.features {
        let (missing, install) = (feature.missing.join(", "), feature.install.join(" "));
        let state = match feature.missing[..] {
            [] => "ok".to_owned(),
            _ => format!("MISSING {missing}: install {install}"),
        };
        rows.push((feature.name, state));
    }
    for camera in cameras {
        rows.push(("Camera", super::live::camera_line(camera)));
    }
    if cameras.is_empty() {
        let advice = "none found; plug one in, and have your user in the group `video`";
        rows.push(("Camera", advice.to_owned()));
    }
    let element = survey.element.as_ref().map_or(
        "not found; install facstream's .deb, or copy libfacstream.so to ~/.local/share/gstreamer-1.0/plugins".to_owned(),
        |path| path.display().to_string(),
    );
    rows.push(("GStreamer element", element));

    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let rows = rows
        .iter()
        .map(|(name, state)| format!("{name:width$}  {state}"))
        .join("\n");
    match &survey.packages_to_install()[..] {
        [] => format!("{rows}\n\nNo package is missing."),
        packages => format!(
            "{rows}\n\nOn Debian or Ubuntu: sudo apt install {}",
            packages.join(" ")
        ),
    }
}
