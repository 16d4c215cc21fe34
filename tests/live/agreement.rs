//! How near the events of a file played live come to those of `analyze`.

use crate::common::{Analysis, data, number, succeed};
use crate::running::{float, live, of_type, parse_lines, parts};

const CLIPS: [&str; 6] = [
    "dim-webcam.mp4",
    "smile.mp4",
    "crying-laughing.mp4",
    "acted-happy.flv",
    "acted-anger.flv",
    "talker-1.mpg",
];

/// A clip and label, an onset and an offset.
type Event = (String, f64, f64);

/// For each event that overlaps one of the same clip and label, how far apart their onsets are.
fn onset_differences(events: &[Event], others: &[Event]) -> Vec<f64> {
    let nearest = |event: &Event| {
        let overlapping = others
            .iter()
            .filter(|other| other.0 == event.0 && other.1 < event.2 && event.1 < other.2);
        overlapping
            .map(|other| (other.1 - event.1).abs())
            .min_by(f64::total_cmp)
    };
    let mut differences = Vec::from_iter(events.iter().filter_map(nearest));
    differences.sort_by(f64::total_cmp);
    differences
}

#[test]
#[ignore = "needs the reference data"]
fn files_played_in_real_time_give_nearly_the_events_of_analyze() {
    let (out, clips) = (
        tempfile::tempdir().unwrap(),
        CLIPS.map(|clip| data(&format!("clips/{clip}"))),
    );
    let (mut recorded, mut stored, mut announced) = (Vec::new(), Vec::new(), Vec::new());
    for clip in &clips {
        let name = clip.file_stem().unwrap().to_str().unwrap();
        let lines = parse_lines(&succeed(live("-o").arg(out.path()).arg(clip)));
        let events = |run: Analysis| {
            Vec::from_iter(run.events.iter().map(|row| {
                (
                    format!("{name} {}", row["label"]),
                    number(row, "onset"),
                    number(row, "offset"),
                )
            }))
        };
        recorded.extend(events(Analysis::of(clip, &[])));
        stored.extend(events(Analysis::read(&parts(&out.path().join(name))[0])));
        announced.extend(of_type(&lines, "offset").iter().map(|line| {
            (
                format!("{name} {}", line["label"].as_str().unwrap()),
                float(&line["onset"]),
                float(&line["time"]),
            )
        }));
    }
    let shares = [("events.csv", stored), ("stdout", announced)].map(|(name, events)| {
        let (found, confirmed) = (onset_differences(&recorded, &events), onset_differences(&events, &recorded).len());
        let [median, ninetieth] = [50, 90].map(|percent| found[found.len() * percent / 100]);
        println!("{name}: {} of analyze's {} events found, {confirmed} of its own {} are analyze's; onsets differ by {median:.3} s (median), {ninetieth:.3} s (90%)", found.len(), recorded.len(), events.len());
        f64::min(found.len() as f64 / recorded.len() as f64, confirmed as f64 / events.len() as f64)
    });
    assert!(shares.iter().all(|&share| share > 0.8), "{shares:?}");
}
