//! Exports as other people's programs read them, and the cluster workflow.

mod common;

use std::path::Path;
use std::process::Command;

use common::*;
use facstream_core::facs::Au;
use facstream_store::folder::Folder;
use facstream_store::run::Run;
use facstream_store::scores;
use facstream_store::scores::ScoreReader;
use facstream_store::writing::RunWriter;

const EXPORTS: &str = "--export=eaf,boris,textgrid,vtt,bids,jsonl,openface,report";

fn python(script: &str) -> Command {
    let mut command = Command::new(
        std::env::var_os("FACSTREAM_PYTHON")
            .expect("FACSTREAM_PYTHON names a Python with the readers"),
    );
    command.arg(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/outside")
            .join(script),
    );
    command
}

#[test]
#[ignore = "needs outside readers, Chromium and the reference data"]
fn outside_readers_find_the_same_events() {
    let awkward = [
        "--name=0==\"A\" <b>&é",
        "--name=1=</script>",
        "--rule==\"x\" <&> = AU12 for 0.2s",
        "--time-offset=-2",
    ];
    let home = tempfile::tempdir().unwrap();
    for (name, filter, options) in [
        ("two & <b>", "split,hstack", &awkward[..]),
        ("nobody", "drawbox=t=fill", &[]),
    ] {
        let (video, run) = (
            home.path().join(format!("{name}.mp4")),
            home.path().join(name),
        );
        ffmpeg(
            &[&sample()],
            &format!("-filter_complex {filter} -preset ultrafast"),
            &video,
        );
        succeed(
            facstream()
                .arg("analyze")
                .arg(&video)
                .arg("-o")
                .arg(home.path())
                .arg(EXPORTS)
                .args(options),
        );
        assert_eq!(Analysis::read(&run).events.is_empty(), options.is_empty());
        succeed(
            python("read_exports.py")
                .arg(&run)
                .arg(data("reference/EAFv3.0.xsd")),
        );
        succeed(python("use_report.py").arg(&run));
    }
}

#[test]
#[ignore = "needs outside readers and the reference data"]
fn outside_readers_find_a_one_frame_blink() {
    let home = tempfile::tempdir().unwrap();
    let (plain, blinking) = (home.path().join("sample"), home.path().join("blinking"));
    succeed(
        facstream()
            .arg("analyze")
            .arg(sample())
            .arg("-o")
            .arg(home.path()),
    );
    let (mut run, reader) = (
        Run::read(&plain).unwrap(),
        ScoreReader::open(&plain.join(scores::FILE)).unwrap(),
    );
    let (closure, _) = reader
        .header
        .spec
        .aus()
        .find(|(_, au)| *au == Au::EYES_CLOSED)
        .unwrap();
    let header = reader.header.clone();
    run.reset_counts();
    let mut writer =
        RunWriter::create(Folder::open(&blinking, |_, _| ()).unwrap(), run, &header).unwrap();
    for mut record in reader.map(Result::unwrap) {
        if record.index == 20 {
            record.faces[0].scores.as_mut().unwrap()[closure] = 5.0;
        }
        writer.push(record).unwrap();
    }
    writer.finish(Ok(())).unwrap();
    succeed(facstream().arg("events").arg(&blinking).arg(EXPORTS));
    assert_eq!(Analysis::read(&blinking).spans("AU45"), [(0.666667, 0.7)]);
    succeed(
        python("read_exports.py")
            .arg(&blinking)
            .arg(data("reference/EAFv3.0.xsd")),
    );
}

#[test]
#[ignore = "needs Snakemake"]
fn the_workflow_gives_the_summary_of_one_call() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    std::fs::create_dir_all(home.join("in/a b")).unwrap();
    for name in ["in/a b/1.mp4", "in/a b/2.mp4", "in/c.mp4"] {
        std::fs::copy(sample(), home.join(name)).unwrap();
    }
    std::fs::write(home.join("in/d.mp4"), "no video").unwrap();
    let workflow = Path::new(env!("CARGO_MANIFEST_DIR")).join("pipelines/cluster/Snakefile");
    let program = concat!("facstream=", env!("CARGO_BIN_EXE_facstream"));
    succeed(
        Command::new("snakemake")
            .current_dir(home)
            .arg("-s")
            .arg(workflow)
            .args([
                "--cores",
                "2",
                "--config",
                "videos=in",
                "group_size=2",
                program,
            ]),
    );
    outcome(
        facstream()
            .current_dir(home)
            .args(["analyze", "in", "-o", "direct"]),
    );
    assert_eq!(
        read_csv(&home.join("results/summary.csv")),
        read_csv(&home.join("direct/summary.csv"))
    );
    assert!(
        std::fs::read_to_string(home.join("results/failures.txt"))
            .unwrap()
            .contains("d.mp4")
    );
}
