//! Delay and dropped frames of `facstream live`, on 720p at 30 fps and 3 Mbit/s from an RTSP server
//! on loopback. The server runs in this process, and so shares the cores.

#[path = "../tests/common/mod.rs"]
mod common;
#[path = "../tests/live/rtsp.rs"]
mod rtsp;
#[path = "../tests/live/running.rs"]
mod running;

use std::time::{Duration, Instant};

use running::{Running, float, live, of_type};
use serde_json::Value;
use wait4::Wait4;

/// Noise stands in for a sensor's, without which the clip would not fill the bit rate.
const ENCODING: &str = "-vf scale=960:720,pad=1280:720:160:0:gray,noise=alls=6:allf=t -b:v 3M -maxrate 3M -bufsize 1500k";

fn main() {
    let frames = rtsp::encode(ENCODING);
    let megabits = frames.iter().map(Vec::len).sum::<usize>() as f64 * 8e-6;
    println!(
        "1280x720, 30 fps, {:.2} Mbit/s; times in ms, from the first frame on",
        megabits * 30.0 / frames.len() as f64
    );
    let (sender, sent) = crossbeam_channel::unbounded();
    let port = rtsp::serve(0, frames, false, move || {
        sender.send(Instant::now()).unwrap()
    });

    let (read, lines) = watch(port, 1, 32);
    let sent = Vec::from_iter(sent.try_iter());
    let frames = of_type(&lines, "frame");
    let place = |frame: &Value| (float(&frame["frame"]) + float(&frame["dropped"])) as usize;
    let is_pause = |pair: &&[&Value]| {
        place(pair[1]) == place(pair[0]) + 1
            && float(&pair[1]["time"]) - float(&pair[0]["time"]) > 0.045
    };
    let missed =
        rtsp::FRAME_AFTER_PAUSE as usize - place(frames.windows(2).find(is_pause).unwrap()[1]);
    let sent_at = |line: &Value| {
        sent[missed
            + place(
                frames
                    .iter()
                    .find(|frame| frame["time"] == line["time"])
                    .unwrap(),
            )]
    };
    let since_sent = |wanted: &dyn Fn(&Value) -> bool| {
        let chosen = read.iter().zip(&lines).filter(|(_, line)| wanted(line));
        Vec::from_iter(chosen.map(|(read, line)| (*read - sent_at(line)).as_secs_f64() * 1e3))
    };
    report(
        "frame given to the server -> its line read",
        since_sent(&|line| line["type"] == "frame"),
    );
    report(
        "an event's first frame given to the server -> its onset read",
        since_sent(&|line| line["type"] == "onset"),
    );
    report(
        "the same for AU12",
        since_sent(&|line| line["type"] == "onset" && line["label"] == "AU12"),
    );
    watch(port, 8, 24);
}

/// Reports on one run, and gives its lines and when each was read.
fn watch(port: u16, streams: usize, seconds: u64) -> (Vec<Instant>, Vec<Value>) {
    let mut run =
        Running::start(
            live(&format!("--duration {seconds}")).args(vec![rtsp::address(port); streams]),
        );
    let (read, texts): (Vec<Instant>, Vec<String>) = run.stdout.iter().unzip();
    let usage = run.child.wait4().unwrap();
    assert!(usage.status.success());
    let lines = running::parse_lines(&texts.join("\n"));
    let frames = of_type(&lines, "frame");
    let dropped = std::collections::BTreeMap::from_iter(
        frames
            .iter()
            .map(|frame| (frame["source"].as_str(), float(&frame["dropped"]))),
    );
    let dropped: f64 = dropped.values().sum();
    let usable = frames
        .iter()
        .filter(|frame| frame["faces"][0]["status"] == "ok")
        .count();
    println!(
        "\n{streams} x {seconds} s: {} frames, {usable} with a usable face, {dropped} dropped ({:.2}%), {} gaps; {:.2} cores, {} MB",
        frames.len(),
        100.0 * dropped / (frames.len() as f64 + dropped),
        of_type(&lines, "gap").len(),
        (usage.rusage.utime + usage.rusage.stime).div_duration_f64(Duration::from_secs(seconds)),
        usage.rusage.maxrss >> 20,
    );
    report(
        "latency_ms: decoded frame -> its line",
        Vec::from_iter(frames.iter().map(|frame| float(&frame["latency_ms"]))),
    );
    (read, lines)
}

fn report(name: &str, mut times: Vec<f64>) {
    times.sort_by(f64::total_cmp);
    let [median, high, most] =
        [0.5, 0.99, 1.0].map(|share| times[((times.len() - 1) as f64 * share).round() as usize]);
    println!(
        "  {name}: median {median:.2}, 99% {high:.2}, most {most:.2} (of {})",
        times.len()
    );
}
