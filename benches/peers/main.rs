//! Whole runs of facstream beside bare decoding and MediaPipe. It prints the tables of docs/speed.md.
//!
//! Arguments name the sections to run; with none, all do. A program's time on the video's first frame
//! alone is taken off as its start-up, and the quickest of a few runs counts.

mod clips;
#[path = "../../tests/common/mod.rs"]
mod common;
mod embedded;
mod programs;

use std::path::Path;
use std::process::Command;

use clips::{Clip, scratch};
use common::{Analysis, data, succeed};
use programs::{
    bare, cost, mediapipe, mediapipe_first_frame, our_first_row, ours, pinned, run_folder,
};

const FACE: &str = "smile.mp4";
const NO_FACE: &str = "no-face.mp4";
const RUNS: usize = 3;

fn main() {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let sections: [(&str, fn()); 7] = [
        ("whole", whole),
        ("faces", faces),
        ("cores", cores),
        ("start", start),
        ("stills", stills),
        ("memory", memory),
        ("embedded", embedded::run),
    ];
    for (name, section) in sections
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n{name}\n");
        section();
    }
}

fn least(runs: usize, measure: impl Fn() -> f64) -> f64 {
    (0..runs).map(|_| measure()).fold(f64::INFINITY, f64::min)
}

/// CPU milliseconds per frame of each program. They take turns, so that a slow spell of the machine hits all.
fn per_frame<const N: usize>(
    clip: &Clip,
    runs: usize,
    programs: [&dyn Fn(&Path) -> Command; N],
) -> [f64; N] {
    let [start_up, whole] = [clip.first_frame(), clip.path()].map(|video| {
        (0..runs).fold([f64::INFINITY; N], |least, _| {
            std::array::from_fn(|at| least[at].min(cost(programs[at](&video)).cpu))
        })
    });
    std::array::from_fn(|at| 1000.0 * (whole[at] - start_up[at]) / (clip.frames() - 1) as f64)
}

/// Our milliseconds per frame and bare decoding's, after checking that every frame has `faces` faces scored.
fn beside_bare(clip: &Clip, faces: usize) -> [f64; 2] {
    let milliseconds = per_frame(clip, RUNS, [&|video| ours(video, 1), &bare]);
    assert_eq!(
        Analysis::read(&run_folder(&clip.path())).usable().count(),
        faces * clip.frames(),
        "{}",
        clip.name
    );
    milliseconds
}

fn whole() {
    println!(
        "| Video | facstream, ms | Bare decoding, ms | MediaPipe, ms | × bare decoding | × as fast as MediaPipe |\n|---|---|---|---|---|---|"
    );
    let videos = [
        ("720p, one face", Clip::scaled(FACE, 720, 60), 1),
        (
            "720p, another face",
            Clip::scaled("dim-webcam.mp4", 720, 20),
            1,
        ),
        ("1080p, one face", Clip::scaled(FACE, 1080, 20), 1),
        ("4K, one face", Clip::scaled(FACE, 2160, 5), 1),
        ("360p, one face", Clip::scaled(FACE, 360, 20), 1),
        ("720p, one face, moving camera", Clip::moving(FACE, 20), 1),
        ("720p, no face", Clip::scaled(NO_FACE, 720, 20), 0),
        ("720p, no face, moving camera", Clip::moving(NO_FACE, 20), 0),
    ];
    for (title, clip, faces) in videos {
        let [ours, bare] = beside_bare(&clip, faces);
        let [peer] = per_frame(&clip, 1, [&mediapipe]);
        println!(
            "| {title} | {ours:.2} | {bare:.2} | {peer:.2} | {:.2} | {:.1} |",
            ours / bare,
            peer / ours
        );
    }
}

/// All that we add to decoding, search and output included, against MediaPipe's analysis of one face.
fn faces() {
    println!(
        "| Faces | facstream, ms per face | MediaPipe, ms per face | × as fast |\n|---|---|---|---|"
    );
    let report = cost(mediapipe(&Clip::mosaic(1, 20).path())).stdout;
    let numbers: Vec<f64> = report
        .lines()
        .last()
        .unwrap()
        .split(' ')
        .map(|number| number.parse().unwrap())
        .collect();
    let peer = 1000.0 * numbers[0] / numbers[1];
    for side in 1..=4 {
        let (clip, faces) = (Clip::mosaic(side, 20), side * side);
        let [whole, bare] = beside_bare(&clip, faces);
        let ours = (whole - bare) / faces as f64;
        println!("| {faces} | {ours:.3} | {peer:.2} | {:.1} |", peer / ours);
    }
}

fn cores() {
    let clip = Clip::scaled(FACE, 720, 60);
    let [one, two] = [1, 2].map(|cores| {
        let [start_up, whole] = [clip.first_frame(), clip.path()]
            .map(|video| least(RUNS, || cost(pinned(&ours(&video, cores), cores)).wall));
        (clip.frames() - 1) as f64 / (whole - start_up)
    });
    println!(
        "720p: {one:.0} frames/s on one core, {two:.0} on two: {:.2} times",
        two / one
    );
}

fn start() {
    let video = Clip::scaled(FACE, 720, 60).path();
    let peer = least(2 * RUNS, || mediapipe_first_frame(&video));
    for options in [&[][..], &["--causal"]] {
        let first_row = least(2 * RUNS, || our_first_row(&video, options));
        println!(
            "720p {options:?}, start to first row: {first_row:.3} s, MediaPipe {peer:.3} s: {:.2} of it",
            first_row / peer
        );
    }
    let video = Clip::scaled(FACE, 720, 1).path();
    let (whole, peer) = (
        least(RUNS, || cost(ours(&video, 2)).wall),
        least(RUNS, || cost(mediapipe(&video)).wall),
    );
    println!("A one-second clip, start to end: {whole:.3} s, MediaPipe {peer:.3} s");
}

fn stills() {
    let folder = scratch().join("stills");
    std::fs::create_dir_all(&folder).unwrap();
    succeed(
        Command::new("tar")
            .arg("-xzf")
            .arg(data("london/photos.tar.gz"))
            .arg("-C")
            .arg(&folder),
    );
    let count = folder.read_dir().unwrap().count();
    println!(
        "{count} JPEG photos of 675 px: {:.1} ms of CPU each",
        1000.0 * least(RUNS, || cost(ours(&folder, 1)).cpu) / count as f64
    );
}

fn memory() {
    let clip = Clip::scaled(FACE, 720, 60);
    let [short, long] = [5, 60].map(|minutes| cost(ours(&clip.repeated(minutes), 2)).memory);
    println!(
        "720p, peak memory: {short:.0} MB for five minutes, {long:.0} MB for an hour: {:+.0}%",
        100.0 * (long / short - 1.0)
    );
}
