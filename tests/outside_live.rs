//! The slow tests of `facstream live`: outside readers, a browser, restarts and a day of frames.

mod common;
#[path = "live/rtsp.rs"]
mod rtsp;
#[path = "live/running.rs"]
mod running;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use common::{read_json, succeed};
use rtsp::Server;
use running::{Running, altered_sample, float, live, long_sample, of_type, parts, process_figure};

/// The interpreter and a script of `tests/outside`.
fn python(script: &str) -> [OsString; 2] {
    let interpreter = std::env::var_os("FACSTREAM_PYTHON")
        .expect("FACSTREAM_PYTHON names a Python with tests/outside/requirements-live.txt");
    [
        interpreter,
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/outside")
            .join(script)
            .into(),
    ]
}

#[test]
#[ignore = "slow suite: needs pylsl, oscdump and a network namespace"]
fn pylsl_and_oscdump_read_the_right_values() {
    let folder = tempfile::tempdir().unwrap();
    // The face is hidden for a second in every four.
    let video = altered_sample(
        folder.path(),
        "-vf drawbox=t=fill:enable='gt(t,3)',loop=15:120 -preset ultrafast",
        "face.mp4",
    );
    let settings = folder.path().join("lsl.cfg");
    std::fs::write(&settings, "[multicast]\nResolveScope = machine\n").unwrap();
    let mut isolated = Command::new("unshare");
    isolated.args([
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        "ip link set lo up && exec \"$@\"",
        "sh",
    ]);
    print!(
        "{}",
        succeed(
            isolated
                .args(python("live_readers.py"))
                .arg(env!("CARGO_BIN_EXE_facstream"))
                .arg(video)
                .env("LSLAPICFG", settings)
        )
    );
}

#[test]
#[ignore = "slow suite: needs Chromium"]
fn the_dashboard_works_in_a_browser() {
    let (folder, silent) = (
        tempfile::tempdir().unwrap(),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let door = format!("door=rtsp://{}/a", silent.local_addr().unwrap());
    let mut run = Running::start(
        live("--serve 0 --alert <b>grin</b>!=AU12")
            .arg(long_sample(folder.path()))
            .arg(door),
    );
    let [interpreter, script] = python("live_dashboard.py");
    succeed(
        Command::new(interpreter)
            .arg(script)
            .arg(format!("http://{}/", run.dashboard()))
            .arg(env!("CARGO_TARGET_TMPDIR")),
    );
    assert_eq!(run.stop("INT"), Some(0));
}

#[test]
#[ignore = "slow suite: takes three minutes"]
fn twenty_outages_are_recorded_and_leak_nothing() {
    let mut server = Server::start(0);
    let (port, out) = (server.port, tempfile::tempdir().unwrap());
    let mut command = live(&format!("desk={} -o", rtsp::address(port)));
    // New threads touch new arenas of glibc's until there are 8 for each core, which adds
    // megabytes at random and would hide a leak.
    let mut run = Running::start(command.arg(out.path()).env("MALLOC_ARENA_MAX", "1"));
    run.until_smile();
    let (mut waits, mut usage) = (Vec::new(), Vec::new());
    for outage in 0..20 {
        // In turn: killed; frozen and thawed; frozen and then killed.
        server.signal(if outage % 3 == 0 { "KILL" } else { "STOP" });
        run.until_type("gap");
        std::thread::sleep(Duration::from_millis([0, 1200, 300, 4000][outage % 4]));
        if outage % 3 == 1 {
            server.signal("CONT");
        } else {
            drop(server);
            server = Server::start(port);
        }
        let returned = Instant::now();
        run.until_type("frame");
        waits.push(returned.elapsed().as_secs_f64());
        run.until_smile();
        let files = Path::new(&format!("/proc/{}/fd", run.child.id()))
            .read_dir()
            .unwrap()
            .count() as u64;
        let [threads, memory] =
            ["Threads", "VmRSS"].map(|name| process_figure(&run.child, name).unwrap());
        usage.push([threads, files, memory]);
    }
    assert_eq!(run.stop("TERM"), Some(0));
    println!("seconds until frames came again: {waits:.1?}\nthreads, open files and kB: {usage:?}");
    assert!(waits.iter().all(|&wait| wait < 5.0));
    let stored = read_json(&parts(&out.path().join("desk"))[0].join("run.json"));
    assert_eq!(
        [
            of_type(&run.lines, "gap").len(),
            stored["live"]["gaps"].as_array().unwrap().len()
        ],
        [20, 20]
    );
    // A thread or descriptor may be caught as it comes or goes, so medians are compared.
    for (figure, allowed) in [0, 0, 2000].into_iter().enumerate() {
        let [early, late] = [3, 15].map(|from| {
            let mut readings: [u64; 5] = std::array::from_fn(|index| usage[from + index][figure]);
            *readings.select_nth_unstable(2).1
        });
        assert!(
            late <= early + allowed,
            "figure {figure} grew from {early} to {late}"
        );
    }
}

#[test]
#[ignore = "slow suite: takes minutes"]
fn a_day_of_frames_leaves_memory_flat() {
    const FRAME_BYTES: usize = 96 * 120;
    const FRAMES_PER_VISIT: usize = 3 * 60 * 30;
    let folder = tempfile::tempdir().unwrap();
    let visit = std::fs::read(altered_sample(
        folder.path(),
        "-vf crop=224:280,scale=96:120 -pix_fmt gray -f rawvideo",
        "face.gray",
    ))
    .unwrap();
    let description = folder.path().join("day.txt");
    std::fs::write(
        &description,
        "fdsrc blocksize=65536 ! rawvideoparse format=gray8 width=96 height=120 framerate=30/1",
    )
    .unwrap();
    let mut command = live(
        "--full-speed --stall-timeout 60 --min-face 48 --serve 0 --alert away=no_face --alert grin=AU12 --pipeline",
    );
    let mut child = command
        .arg(description)
        .arg("-o")
        .arg(folder.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, empty_second) = (child.stdin.take().unwrap(), vec![90; 30 * FRAME_BYTES]);
    let mut hourly = Vec::new();
    for _hour in 0..24 {
        for _visit in 0..20 {
            input.write_all(&visit).unwrap();
            for _second in 0..(FRAMES_PER_VISIT - visit.len() / FRAME_BYTES) / 30 {
                input.write_all(&empty_second).unwrap();
            }
        }
        hourly.push(process_figure(&child, "VmRSS").unwrap());
    }
    drop(input);
    assert!(child.wait().unwrap().success());
    let runs = Vec::from_iter(
        parts(&folder.path().join("day"))
            .iter()
            .map(|part| read_json(&part.join("run.json"))),
    );
    let [frames, usable, smiles] =
        ["/frames/total", "/frames/usable", "/events/AU12"].map(|count| {
            runs.iter()
                .filter_map(|run| run.pointer(count))
                .map(float)
                .sum::<f64>()
        });
    println!(
        "{} parts, {frames} frames, {usable} usable, {smiles} smiles; kB each hour: {hourly:?}",
        runs.len()
    );
    assert!(
        runs.len() >= 24 && frames == 24.0 * 3600.0 * 30.0 && usable > 40_000.0 && smiles > 400.0
    );
    assert!(hourly[23] < hourly[2] + 4000);
}
