//! Times a batch of short clips, and `events` on long runs: `cargo bench --bench study`.

#[path = "../tests/common/mod.rs"]
mod common;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use common::{facstream, ffmpeg, sample, succeed};
use facstream_store::folder::Folder;
use facstream_store::run::Run;
use facstream_store::scores;
use facstream_store::scores::ScoreReader;
use facstream_store::writing::RunWriter;
use wait4::Wait4;

const EXPORTS: &str = "--export=eaf,boris,textgrid,vtt,bids,jsonl,openface";

fn main() -> anyhow::Result<()> {
    let home = tempfile::tempdir()?;
    let home = home.path();
    let clip = home.join("clip.mp4");
    ffmpeg(&[&sample()], "-t 2", &clip);
    for count in [50, 500] {
        let folder = home.join(format!("clips{count}"));
        std::fs::create_dir(&folder)?;
        (0..count).try_for_each(|number| {
            std::fs::hard_link(&clip, folder.join(format!("{number}.mp4")))
        })?;
        time(
            &format!("analyze, {count} clips"),
            facstream()
                .arg("analyze")
                .arg(&folder)
                .arg("-o")
                .arg(folder.with_extension("out")),
        )?;
    }
    succeed(facstream().arg("analyze").arg(&clip).arg("-o").arg(home));
    for minutes in [6, 60] {
        let long = home.join(format!("minutes{minutes}"));
        repeat(&home.join("clip"), &long, minutes * 60 * 30)?;
        time(
            &format!("events, {minutes} minutes"),
            facstream().arg("events").arg(&long).arg(EXPORTS),
        )?;
    }
    Ok(())
}

/// Stores a run of so many frames at 30 fps, made of another's over and over.
fn repeat(short: &Path, long: &Path, frames: u64) -> anyhow::Result<()> {
    let (mut run, reader) = (
        Run::read(short)?,
        ScoreReader::open(&short.join(scores::FILE))?,
    );
    let header = reader.header.clone();
    let records = reader.collect::<Result<Vec<_>, _>>()?;
    run.reset_counts();
    let mut writer = RunWriter::create(Folder::open(long, |_, _| ())?, run, &header)?;
    for (index, mut record) in (0..frames).zip(records.into_iter().cycle()) {
        (record.index, record.time) = (index, Duration::from_secs(index) / 30);
        writer.push(record)?;
    }
    writer.finish(Ok(())).map(drop)
}

fn time(name: &str, command: &mut Command) -> anyhow::Result<()> {
    let start = Instant::now();
    let ended = command.stderr(Stdio::null()).spawn()?.wait4()?;
    anyhow::ensure!(ended.status.success(), "{command:?} failed");
    let (wall, cpu) = (
        start.elapsed().as_secs_f64(),
        (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
    );
    let busy = 100.0 * cpu / wall / std::thread::available_parallelism()?.get() as f64;
    println!(
        "{name}: {wall:.2} s, {cpu:.2} s of CPU, cores {busy:.0}% busy, {} MB",
        ended.rusage.maxrss >> 20
    );
    Ok(())
}
