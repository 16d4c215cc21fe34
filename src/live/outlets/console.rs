//! What a person at a terminal sees: a log on stderr, and AU bars on stdout.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use console::{Term, style, truncate_str};
use crossbeam_channel::RecvTimeoutError;
use facstream_core::facs::Au;
use facstream_core::temporal::AuReading;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use itertools::{Itertools, chain};

use super::{Messages, Outlets};
use crate::live::Status;
use crate::live::message::{Body, FaceState, Message};

const REDRAW: Duration = Duration::from_millis(66);
const BAR_WIDTH: usize = 10;
/// The width of an AU's number, name, bar and value.
const CELL_WIDTH: usize = 40;

/// The log alone.
pub fn add_log(outlets: &mut Outlets) {
    let wants = |body: &Body| {
        matches!(
            body,
            Body::Gap { .. } | Body::Alert { .. } | Body::Notice { .. }
        )
    };
    outlets.add("stderr", wants, |messages| {
        messages.into_iter().for_each(|message| log(&message))
    });
}

/// The bars, with the log scrolling above them.
pub fn add_bars(outlets: &mut Outlets, sources: &[Arc<Status>]) {
    let panels = sources
        .iter()
        .map(|source| Panel {
            source: source.clone(),
            frame: None,
            alerts: BTreeMap::new(),
            step: 0.0,
            latency: 0.0,
        })
        .collect();
    outlets.add("terminal", |_| true, move |messages| show(messages, panels));
}

fn log(message: &Message) {
    let Some(sentence) = message.sentence() else {
        return;
    };
    let start = match message.body {
        Body::Notice {
            is_failure: true, ..
        } => "facstream:".to_owned(),
        _ => format!("{:.0}", jiff::Timestamp::now()),
    };
    // A closed stderr must not end a run.
    writeln!(
        std::io::stderr(),
        "{start} {}",
        sentence.replace(char::is_control, " ")
    )
    .ok();
}

fn show(messages: Messages, mut panels: Vec<Panel>) {
    let look = ProgressStyle::with_template("{msg}").expect("the template is valid");
    let screen = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(look);
    let mut redraw_at = Instant::now();
    loop {
        match messages.recv_deadline(redraw_at) {
            Ok(message) => {
                if message.sentence().is_some() {
                    screen.suspend(|| log(&message));
                }
                panels
                    .iter_mut()
                    .filter(|panel| Arc::ptr_eq(&panel.source, &message.source))
                    .for_each(|panel| panel.take(&message));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return screen.finish_and_clear(),
        }
        if Instant::now() >= redraw_at {
            redraw_at = Instant::now() + REDRAW;
            let (rows, columns) = Term::stdout().size();
            let (rows, columns) = (usize::from(rows).saturating_sub(2), usize::from(columns));
            let draw = |has_bars| {
                panels
                    .iter()
                    .flat_map(|panel| panel.lines(columns, has_bars))
                    .collect_vec()
            };
            let lines = Some(draw(true))
                .filter(|lines| lines.len() <= rows)
                .unwrap_or_else(|| draw(false));
            screen.set_message(
                lines
                    .iter()
                    .take(rows)
                    .map(|line| truncate_str(line, columns, ""))
                    .join("\n"),
            );
        }
    }
}

/// What is shown of one source.
struct Panel {
    source: Arc<Status>,
    frame: Option<Arc<Message>>,
    /// The alerts that are active, by name and face.
    alerts: BTreeMap<(String, Option<u32>), Duration>,
    /// Running means, in seconds.
    step: f64,
    latency: f64,
}

impl Panel {
    fn take(&mut self, message: &Arc<Message>) {
        let blend = |mean: &mut f64, value: Duration| {
            *mean += (value.as_secs_f64() - *mean) * if *mean > 0.0 { 0.05 } else { 1.0 }
        };
        match &message.body {
            Body::Frame { decoded, .. } => {
                blend(&mut self.latency, decoded.elapsed());
                if let Some(last) = self.frame.replace(message.clone()) {
                    blend(&mut self.step, message.at.time - last.at.time);
                }
            }
            Body::Gap { .. } => self.frame = None,
            Body::Alert {
                name,
                face,
                active: true,
                since,
                ..
            } => drop(self.alerts.insert((name.clone(), *face), *since)),
            Body::Alert { name, face, .. } => drop(self.alerts.remove(&(name.clone(), *face))),
            _ => {}
        }
    }

    /// Without `has_bars`, a face takes one line.
    fn lines(&self, columns: usize, has_bars: bool) -> Vec<String> {
        let name = style(&self.source.name).bold();
        let frame = self
            .frame
            .as_deref()
            .filter(|_| self.source.is_up.load(Relaxed) && self.step > 0.0);
        let mut lines = match frame.map(|message| &message.body) {
            Some(Body::Frame { faces, dropped, .. }) => {
                let absence = if faces.is_empty() { "  no face" } else { "" };
                let head = format!(
                    "{name}  {:.0} fps  {:.1} ms  {dropped} dropped{}",
                    1.0 / self.step,
                    1e3 * self.latency,
                    style(absence).yellow()
                );
                let faces = faces
                    .iter()
                    .flat_map(|face| face_lines(face, columns, has_bars));
                chain([head], faces).collect()
            }
            _ => vec![format!("{name}  {}", style("no frames").yellow())],
        };
        for ((alert, _), since) in &self.alerts {
            lines[0] += &format!(
                "  {}",
                style(format!(" {alert} since {:.0} s ", since.as_secs_f64()))
                    .white()
                    .on_red()
            );
        }
        lines
    }
}

fn face_lines(face: &FaceState, columns: usize, has_bars: bool) -> Vec<String> {
    let number = face.record.number;
    let name = face.schema.names.get(&number);
    let who = name.cloned().unwrap_or_else(|| format!("face {number}"));
    let Some(reading) = &face.reading else {
        let reason = face
            .record
            .scores
            .as_ref()
            .err()
            .map_or("", |reason| reason.name());
        return vec![format!(
            "{who}  {}",
            style(format!("unreliable: {reason}")).yellow()
        )];
    };
    let aus = face.schema.aus.iter().zip(&reading.aus).collect_vec();
    let present = aus
        .iter()
        .filter(|(_, reading)| reading.present)
        .map(|(au, _)| au)
        .join(" ");
    let expression = reading.expression.map_or("", |(shown, _)| shown.name());
    let mut lines = vec![format!(
        "{who}  {}  {}",
        style(format!("{expression:8}")).cyan().bold(),
        style(present).green()
    )];
    if has_bars {
        let rows = aus.len().div_ceil((columns / CELL_WIDTH).clamp(1, 3));
        lines.extend((0..rows).map(|row| {
            aus.iter()
                .skip(row)
                .step_by(rows)
                .map(|(au, reading)| cell(**au, reading))
                .join("")
        }));
    }
    lines
}

fn cell(au: Au, reading: &AuReading) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (reading.intensity / 5.0 * (8 * BAR_WIDTH) as f32) as usize;
    let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
    let text = style(format!(
        "{au} {:20.20}{bar:·<BAR_WIDTH$} {:.1} ",
        au.name().unwrap_or_default(),
        reading.intensity
    ));
    if reading.present {
        text.green().bold()
    } else {
        text.dim()
    }
    .to_string()
}
