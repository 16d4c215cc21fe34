//! A BIDS derivative data set, which cannot be taken for the experiment's own events.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::folder::Folder;
use crate::row::Table;
use crate::timeline::Timeline;

/// The columns, their descriptions and whether they are in seconds.
const COLUMNS: [(&str, &str, bool); 8] = [
    (
        "onset",
        "The first active frame, from the video's first frame plus the time offset",
        true,
    ),
    (
        "duration",
        "Until the start of the first inactive frame",
        true,
    ),
    (
        "trial_type",
        "A FACS action unit, an expression, or the name of a rule",
        false,
    ),
    ("face_id", "The person's number in the video", false),
    ("person", "The person's name", false),
    ("peak_time", "The strongest frame", true),
    (
        "peak_intensity",
        "An action unit's intensity from 1 to 5, or an expression's probability",
        false,
    ),
    (
        "truncated",
        "1 where the start or the end was not seen",
        false,
    ),
];

pub fn write(run_folder: &Folder, root: &Path, timeline: &Timeline) -> Result<()> {
    let title = timeline.title();
    let letters = |text: &str| {
        Some(text.replace(|letter: char| !letter.is_ascii_alphanumeric(), ""))
            .filter(|label| !label.is_empty())
    };
    // A video that has a BIDS name keeps its entities.
    let entity = |key: &str| {
        title
            .split('_')
            .find_map(|part| letters(part.strip_prefix(key)?))
    };
    let subject = format!(
        "sub-{}",
        entity("sub-")
            .or(letters(&title))
            .unwrap_or("01".to_owned())
    );
    let session = entity("ses-").map(|label| format!("ses-{label}"));
    let task = format!("task-{}", entity("task-").unwrap_or("video".to_owned()));
    let run = entity("run-")
        .filter(|index| index.parse::<u32>().is_ok())
        .map(|index| format!("run-{index}"));
    let folder = root
        .join(&subject)
        .join(session.as_deref().unwrap_or_default())
        .join("beh");
    let entities: Vec<String> = [Some(subject), session, Some(task), run]
        .into_iter()
        .flatten()
        .collect();
    let events = folder.join(format!("{}_desc-facs_events.tsv", entities.join("_")));

    let description = json!({
        "Name": format!("Facial action units in {title}"), "BIDSVersion": "1.10.0", "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "facstream", "Version": timeline.run.version}],
    });
    let column = |(name, description, is_time): (&str, &str, bool)| {
        let mut column = json!({"Description": description});
        if is_time {
            column["Units"] = json!("s");
        }
        (name.to_owned(), column)
    };
    let sidecar = serde_json::Value::Object(COLUMNS.into_iter().map(column).collect());

    run_folder.write(root.join("dataset_description.json"), |out| {
        writeln!(out, "{description:#}")
    })?;
    run_folder.write(events.with_extension("json"), |out| {
        writeln!(out, "{sidecar:#}")
    })?;
    run_folder.write(events, |out| write_events(out, timeline))
}

fn write_events(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let settings = &timeline.run.settings;
    let mut table = Table::separated_by(b'\t', out).shifted(settings);
    table.header(&COLUMNS.map(|(name, ..)| name))?;
    for entry in timeline.entries {
        table.time(entry.onset);
        table.time_between(entry.onset, entry.offset);
        table.words(&timeline.label(entry.label));
        table.text(&entry.face.map_or("n/a".to_owned(), |face| face.to_string()));
        table.words(&settings.name_of(entry.face));
        table.time(entry.apex);
        table.decimal(entry.peak, 3);
        table.flag(entry.truncated);
        table.end_row()?;
    }
    table.flush()
}
