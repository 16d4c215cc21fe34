//! Every option that decides results, through every interface: it changes them, or is refused by name.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use facstream::{Engine, Frame, Mode, PixelFormat, Settings};
use facstream_core::jpml::StoredModel;
use facstream_core::settings::options::Interface::{self, *};
use facstream_core::settings::options::{OPTIONS, OptionSpec};
use gstreamer::prelude::*;

use crate::common::{facstream, ffmpeg, outcome, sample, succeed};
use crate::rig::Rig;

const SIZE: (u32, u32) = (480, 180);

/// A value that changes the results on the test's input. A new option needs one here.
fn value_of(option: &OptionSpec, home: &Path) -> String {
    let file = |name| home.join(name).display().to_string();
    match option.name {
        "model" => return file("other.model"),
        "rules" => return file("rules.txt"),
        "neutral" => return file("rest/pair"),
        "causal" | "largest" => "",
        "fps" => "10",
        "from" | "to" | "time-offset" => "0.5",
        "min-face" => "170",
        "max-faces" => "1",
        "region" => "0,0,240,180",
        "threshold" => "0.0001",
        "min-duration" => "5",
        "merge" => "7,0",
        "name" => "0=Ann",
        "rule" => "ahead = yaw < 90",
        name => panic!("the test has no value for --{name}"),
    }
    .to_owned()
}

/// Two smiling faces side by side, as a stream with no times, a photo, raw frames and runs.
fn inputs(home: &Path) {
    let pair = "-ss 1 -t 1.2 -filter_complex scale=240:180,split,hstack";
    for (options, name) in [
        ("-bf 0", "pair.264"),
        ("-f rawvideo -pix_fmt gray", "pair.raw"),
    ] {
        ffmpeg(&[&sample()], &format!("{pair} {options}"), &home.join(name));
    }
    ffmpeg(
        &[&home.join("pair.264")],
        "-ss 1 -frames:v 1 -vf pad=800:800",
        &home.join("pair.png"),
    );
    std::fs::write(home.join("rules.txt"), "ahead = yaw < 90").unwrap();
    let mut model = StoredModel::shipped().model.clone();
    model
        .spec
        .scores
        .iter_mut()
        .for_each(|score| score.threshold -= 3.0);
    std::fs::write(home.join("other.model"), model.to_bytes()).unwrap();
    for options in ["-o plain", "-o rest --neutral 0.9-1.2"] {
        succeed(
            facstream()
                .current_dir(home)
                .args(["analyze", "pair.264"])
                .args(options.split(' ')),
        );
    }
}

/// The tables that a command writes, without the columns of live sources, or its refusal.
fn tables(command: &mut Command) -> Result<String, String> {
    let out = tempfile::tempdir().unwrap();
    let done = outcome(command.arg("-o").arg(out.path()));
    if done.code != 0 {
        assert_eq!(
            (done.code, out.path().read_dir().unwrap().count()),
            (2, 0),
            "{}",
            done.stderr
        );
        return Err(done.stderr);
    }
    let files = walkdir::WalkDir::new(out.path())
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let tables = files.filter(|file| {
        ["frames.csv", "events.csv", "images.csv"]
            .map(Some)
            .contains(&file.file_name().to_str())
    });
    let text: String = tables
        .map(|file| std::fs::read_to_string(file.path()).unwrap())
        .collect();
    Ok(text
        .lines()
        .flat_map(|row| row.split(",pair,").next())
        .collect())
}

fn through_library(home: &Path, given: Option<(&OptionSpec, &str)>) -> Result<String, String> {
    let edit = given.map(|(option, value)| option.parse(value).unwrap());
    let settings = Settings {
        mode: Mode::Recording,
        ..Settings::default()
    }
    .edited(&edit)
    .unwrap();
    let mut engine = Engine::new(settings).map_err(|error| error.to_string().replace('_', "-"))?;
    let pixels = std::fs::read(home.join("pair.raw")).unwrap();
    let push = |(pixels, index)| {
        let time = Duration::from_secs(index) / 30;
        engine
            .push(Frame::new(pixels, PixelFormat::Luma, SIZE.0, SIZE.1, time))
            .unwrap()
    };
    let outputs: Vec<_> = pixels
        .chunks((SIZE.0 * SIZE.1) as usize)
        .zip(0..)
        .map(push)
        .collect();
    Ok(format!("{outputs:?} {:?}", engine.finish()))
}

fn through_element(home: &Path, given: Option<(&OptionSpec, &str)>) -> Result<String, String> {
    let property = given.map_or(Ok(String::new()), |(option, value)| {
        let name = if option.name == "name" {
            "names"
        } else {
            option.name
        };
        let property = format!("{name}=\"{}\"", option.value.map_or("true", |_| value));
        crate::rig::init();
        let element = gstreamer::parse::launch(&format!("facstream {property}"))
            .map_err(|error| error.to_string())?;
        assert!(element.has_property(name));
        Ok::<_, String>(property)
    })?;
    Ok(Rig::playing(&home.join("pair.264"), &property)
        .rest()
        .iter()
        .map(ToString::to_string)
        .collect())
}

fn through(
    interface: Interface,
    home: &Path,
    given: Option<(&OptionSpec, &str)>,
) -> Result<String, String> {
    let arguments = match interface {
        Library => return through_library(home, given),
        Element => return through_element(home, given),
        Video => "analyze pair.264",
        Photo => "analyze pair.png",
        Events => "events plain/pair",
        Live => "live pair.264 --full-speed",
    };
    let flag = given.map(|(option, value)| match option.value {
        Some(_) => format!("--{}={value}", option.name),
        None => format!("--{}", option.name),
    });
    tables(
        facstream()
            .current_dir(home)
            .args(arguments.split(' '))
            .args(flag),
    )
}

#[test]
fn every_option_works_or_is_refused_by_name_in_every_interface() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    inputs(home);
    let faults_in = |interface: Interface| {
        let plain = through(interface, home, None).unwrap();
        assert!(
            through(interface, home, None).unwrap() == plain,
            "{interface:?} does not repeat"
        );
        let fault = |option: &OptionSpec| {
            let fault = match through(interface, home, Some((option, &value_of(option, home)))) {
                Ok(results) if results == plain => "changes nothing".to_owned(),
                Ok(_) if !option.applies_to(interface) => "is not refused".to_owned(),
                Err(refusal) if option.applies_to(interface) || !refusal.contains(option.name) => {
                    refusal
                }
                _ => return None,
            };
            Some(format!("{interface:?} --{}: {fault}", option.name))
        };
        OPTIONS.iter().filter_map(fault).collect::<Vec<_>>()
    };
    let faults: Vec<String> = std::thread::scope(|scope| {
        let threads = [Video, Photo, Events, Live, Library, Element]
            .map(|interface| scope.spawn(move || faults_in(interface)));
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_mixed_folder_says_what_did_not_apply_to_its_photos() {
    let home = tempfile::tempdir().unwrap();
    let photo = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/media/smile.jpg");
    let analyze = |inputs: &[&Path]| {
        let options = "--threshold 0.6 --rule grin=AU12 --neutral 0-1 --export vtt -o";
        outcome(
            facstream()
                .arg("analyze")
                .args(inputs)
                .args(options.split(' '))
                .arg(home.path()),
        )
    };
    let (alone, mixed) = (analyze(&[&photo]), analyze(&[&photo, &sample()]));
    assert_eq!([alone.code, mixed.code], [2, 0]);
    for stderr in [alone.stderr, mixed.stderr] {
        assert!(
            stderr.contains(": --rule, --neutral with a span, --export\n"),
            "{stderr}"
        );
    }
}
