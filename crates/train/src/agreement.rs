//! Compares a finished run with a person's coding of the same video.
//!
//! The coding is read at the time of each frame in which the face was usable, so frame and event
//! measures mean what they do elsewhere. The coder is taken to have watched the whole video.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use facstream_core::facs::{Au, Label};
use itertools::Itertools;

use crate::data::{Coding, Span};
use crate::metrics_table::{MetricsTable, Trial};

/// Codings are rounded to milliseconds, so an edge may fall this much after its frame.
const ROUNDING: f64 = 0.00075;

/// How a run and a coding agree.
pub struct Agreement {
    pub aus: MetricsTable,
    pub expressions: MetricsTable,
    pub face: u32,
    /// The frames of the run, and those in which the face was usable.
    pub frames: usize,
    pub usable: usize,
    pub notes: Vec<String>,
}

/// The run to compare.
pub struct Analysis<'a> {
    /// Its `frames.csv`.
    pub frames: &'a Path,
    /// What a player's clock is ahead of that table's, in seconds.
    pub player_lead: f64,
    pub face: u32,
}

/// One label's columns and trials.
struct LabelSeries {
    label: Label,
    score: usize,
    decision: usize,
    /// The spans that have not ended, latest onset first.
    spans: Vec<Span>,
    trials: Vec<Trial>,
}

/// Scores the coded labels, or `aus` if they are given.
pub fn compare(run: &Analysis, coding: &Coding, aus: Option<&[Au]>) -> Result<Agreement> {
    let mut notes = coding
        .ignored_tiers
        .iter()
        .map(|tier| format!("the tier \"{tier}\" holds no AUs and was ignored"))
        .collect_vec();
    let labels: BTreeSet<Label> = aus.map_or_else(
        || coding.labels.clone(),
        |aus| aus.iter().copied().map(Label::Au).collect(),
    );
    ensure!(
        !labels.is_empty(),
        "the coding names no AU and no expression"
    );
    let own = coding
        .spans
        .iter()
        .filter(|span| span.face.is_none_or(|face| face == run.face))
        .collect_vec();
    ensure!(
        !own.is_empty() || coding.spans.is_empty(),
        "the coding has nothing for face {}",
        run.face
    );

    let cannot_read = || format!("cannot read {}", run.frames.display());
    let mut reader = csv::Reader::from_path(run.frames).with_context(cannot_read)?;
    let header = reader.headers().with_context(cannot_read)?.clone();
    let column = |name: &str| header.iter().position(|heading| heading == name);
    let [Some(frame), Some(time), Some(face), Some(status)] =
        ["frame", "time", "face", "status"].map(column)
    else {
        bail!(
            "{}: it lacks one of the columns frame, time, face and status",
            run.frames.display()
        );
    };
    let mut tracks = Vec::new();
    for label in labels {
        let (score, decision) = match label {
            Label::Au(au) => (format!("{au}_p"), format!("{au}_c")),
            Label::Expression(expression) => (format!("p_{expression}"), "expression".to_owned()),
        };
        let Some(decision) = column(&decision) else {
            notes.push(format!("the run has no {label}"));
            continue;
        };
        let spans = own
            .iter()
            .filter(|span| span.label == label)
            .map(|span| **span)
            .sorted_by(|a, b| b.onset.total_cmp(&a.onset))
            .collect();
        tracks.push(LabelSeries {
            label,
            score: column(&score).unwrap_or(decision),
            decision,
            spans,
            trials: Vec::new(),
        });
    }
    ensure!(!tracks.is_empty(), "the run has none of the coded labels");

    let shift = ROUNDING
        + if coding.in_player_time {
            run.player_lead
        } else {
            0.0
        };
    let (mut frames, mut usable, mut end, mut last_frame) = (0, 0, 0.0, None);
    for (line, record) in (2..).zip(reader.records()) {
        let record = record.with_context(cannot_read)?;
        let number = |column: usize| {
            let cell = &record[column];
            cell.parse::<f64>().with_context(|| {
                format!(
                    "{}, line {line}: \"{cell}\" is not a number",
                    run.frames.display()
                )
            })
        };
        let index = Some(number(frame)?);
        frames += usize::from(std::mem::replace(&mut last_frame, index) != index);
        end = number(time)? + shift;
        if &record[status] != "ok" || number(face)? != f64::from(run.face) {
            continue;
        }
        usable += 1;
        for track in tracks
            .iter_mut()
            .filter(|track| !record[track.decision].is_empty())
        {
            while track.spans.pop_if(|span| span.offset <= end).is_some() {}
            let present = match track.label {
                Label::Au(_) => number(track.decision)? > 0.0,
                Label::Expression(expression) => &record[track.decision] == expression.name(),
            };
            let truth = track.spans.last().is_some_and(|span| span.onset <= end);
            track.trials.push(Trial {
                subject: 0,
                recording: Some(0),
                truth,
                score: number(track.score)? as f32,
                present,
            });
        }
    }
    ensure!(
        usable > 0,
        "{}: face {} is usable in no frame",
        run.frames.display(),
        run.face
    );
    let late = own.iter().filter(|span| span.onset > end).count();
    if late > 0 {
        notes.push(format!("coded events that start after the run's last frame: {late}; are the times in seconds, and of this video?"));
    }
    let (aus, expressions): (Vec<_>, Vec<_>) = tracks
        .into_iter()
        .map(|track| (track.label, track.trials))
        .partition(|(label, _)| matches!(label, Label::Au(_)));
    Ok(Agreement {
        aus: MetricsTable::new(&aus, 0),
        expressions: MetricsTable::new(&expressions, 0),
        face: run.face,
        frames,
        usable,
        notes,
    })
}
