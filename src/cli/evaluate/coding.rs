//! `facstream evaluate --coding`: a run against a person's coding.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use facstream_core::facs::Au;
use facstream_store::run::Run;
use facstream_train::agreement::{Analysis, compare};
use facstream_train::data::Coding;
use facstream_train::data::owners::Names;
use itertools::Itertools;
use serde_json::json;

use super::results;
use crate::cli::print;
use crate::cli::report::{counted, note};

/// `face` is the one that was coded, which a run with only one need not name.
pub fn score(
    run_folder: &Path,
    path: &Path,
    face: Option<u32>,
    aus: Option<&[Au]>,
    as_json: bool,
) -> Result<()> {
    let folder = run_folder.display();
    ensure!(
        run_folder.is_dir(),
        "{folder}: with --coding, give the folder that `facstream analyze` wrote for the video"
    );
    let run = Run::read(run_folder)?;
    let coding = Coding::read(
        path,
        &run.settings,
        &Names::of(
            run.input.path.as_ref(),
            run_folder.file_name().unwrap_or_default().as_ref(),
        ),
    )?;
    ensure!(!run.faces.is_empty(), "{folder}: the run found no face");
    let only = run.faces.iter().copied().exactly_one().ok();
    let face = face.or(only).with_context(|| {
        format!(
            "{folder}: the run has faces {}; --face says which was coded",
            run.faces.iter().join(", ")
        )
    })?;
    let analysis = Analysis {
        frames: &run_folder.join("frames.csv"),
        player_lead: run.input.properties.first_frame_time - run.settings.time_offset,
        face,
    };
    let mut agreement =
        compare(&analysis, &coding, aus).with_context(|| path.display().to_string())?;
    if !run.complete {
        agreement
            .notes
            .push("the run is not complete, so only its frames are scored".to_owned());
    }
    agreement.notes.iter().for_each(note);
    let (aus, expressions, frames, usable) = (
        &agreement.aus,
        &agreement.expressions,
        agreement.frames,
        agreement.usable,
    );
    if as_json {
        let faces = json!({ "face": face, "listed": frames, "used": usable });
        let report = json!({ "aus": aus.lines, "mean": aus.mean, "expressions": expressions.lines, "faces": faces, "notes": agreement.notes });
        return print::json(&report);
    }
    let tables = [aus, expressions]
        .into_iter()
        .filter(|board| !board.lines.is_empty())
        .map(results::board_table)
        .join("\n\n");
    print::text(format_args!(
        "face {face}, usable in {usable} of {}\n\n{tables}",
        counted(frames, "frame")
    ))
}
