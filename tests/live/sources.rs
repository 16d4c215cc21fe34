//! Each kind of source, and what happens when one fails.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::common::{Analysis, outcome, sample, succeed};
use crate::rtsp::{self, PASSWORD, Server, USER, address};
use crate::running::{Running, altered_sample, float, live, of_type, parse_lines, parts};

fn shipped(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("pipelines")
        .join(name)
}

fn described(folder: &Path, text: &str) -> std::process::Command {
    std::fs::write(folder.join("described.txt"), text).unwrap();
    let mut command = live("--pipeline");
    command.arg(folder.join("described.txt"));
    command
}

#[test]
fn an_outage_truncates_events_records_a_gap_and_passes() {
    let server = Server::start(0);
    let (port, out) = (server.port, tempfile::tempdir().unwrap());
    let mut run = Running::start(
        live(&format!("desk={} --alert away=no_face -o", address(port))).arg(out.path()),
    );
    run.until_smile();
    server.signal("STOP");
    let frozen = run.until_type("gap");
    assert!(
        frozen["reason"].as_str().unwrap().contains("no frame came"),
        "{frozen}"
    );
    let smile = *of_type(&run.lines, "offset")
        .iter()
        .rfind(|line| line["label"] == "AU12")
        .unwrap();
    assert_eq!(smile["truncated"], true);
    assert_eq!(
        run.until_type("alert")["active"],
        true,
        "a dead camera shows no face"
    );
    server.signal("CONT");
    let resumed = run.until_type("frame");
    assert!(float(&resumed["time"]) > float(&frozen["time"]) + 2.0);

    drop(server);
    run.until_type("gap");
    let _server = Server::start(port);
    assert_eq!(
        run.until_smile()["face"],
        0,
        "the person keeps their number"
    );
    assert_eq!(run.stop("TERM"), Some(0));
    let part = Analysis::read(&parts(&out.path().join("desk"))[0]);
    let gaps = part.run["live"]["gaps"].as_array().unwrap();
    assert_eq!(gaps.len(), of_type(&run.lines, "gap").len());
    assert!((float(&gaps[0]["to"]) - float(&resumed["time"])).abs() < 1e-5);
    let is_cut = |event: &crate::common::Row| event["label"] == "AU12" && event["truncated"] == "1";
    assert!(part.events.iter().any(is_cut));
    assert!(part.spans("AU12").iter().all(
        |span| span.1 < float(&gaps[0]["from"]) + 0.5 || span.0 >= float(&gaps[0]["to"]) - 1e-5
    ));
    let log = parse_lines(&std::fs::read_to_string(out.path().join("desk/log.jsonl")).unwrap());
    assert_eq!(
        log,
        Vec::from_iter(
            run.lines
                .iter()
                .filter(|line| line["type"] == "gap" || line["type"] == "alert")
                .cloned()
        )
    );
}

#[test]
fn a_password_opens_the_stream_and_is_never_shown() {
    let (port, out) = (
        rtsp::serve(0, rtsp::encode(""), true, || ()),
        tempfile::tempdir().unwrap(),
    );
    let with_login =
        |password: &str, path: &str| format!("rtsp://{USER}:{password}@127.0.0.1:{port}/{path}");
    let mut pasted = live(&with_login(PASSWORD, "face"));
    let mut from_environment = live(&address(port));
    let mut over_udp = live("--pipeline");
    over_udp
        .arg(shipped("rtsp-udp.txt"))
        .env("URL", address(port));
    for command in [&mut from_environment, &mut over_udp] {
        command
            .env("FACSTREAM_CAMERA_USER", USER)
            .env("FACSTREAM_CAMERA_PASSWORD", PASSWORD);
    }
    let mut shown = String::new();
    for command in [&mut pasted, &mut from_environment, &mut over_udp] {
        let mut run = Running::start(
            command
                .env("FACSTREAM_LOG", "facstream=trace")
                .arg("-o")
                .arg(out.path()),
        );
        run.until(|line| line["faces"][0]["status"] == "ok");
        assert_eq!(run.stop("INT"), Some(0));
        shown += &format!("{} {:?}", run.log, run.lines);
    }
    for (source, advice) in [
        (
            with_login("s3cret-but-wrong", "face"),
            "FACSTREAM_CAMERA_PASSWORD",
        ),
        (address(port), "FACSTREAM_CAMERA_PASSWORD"),
        (with_login(PASSWORD, "s3cret"), "no stream at that path"),
    ] {
        let failed = outcome(&mut live(&source));
        assert!(
            failed.code == 1 && failed.stderr.contains(advice),
            "{}",
            failed.stderr
        );
        shown += &failed.stderr;
    }
    for entry in walkdir::WalkDir::new(out.path()) {
        let path = entry.unwrap().into_path();
        shown += &format!(
            "{} {}",
            path.display(),
            String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default())
        );
    }
    assert!(shown.contains("run.json") && !shown.contains("s3cret"));
}

#[test]
fn each_mistake_gets_one_line_that_says_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    let check = |command: &mut std::process::Command, code, advice| {
        let failed = outcome(
            command
                .env("DEVICE", folder.path().join("video0"))
                .env_remove("FACSTREAM_TOKEN"),
        );
        assert!(
            failed.code == code
                && failed.stderr.lines().count() == 1
                && failed.stderr.contains(advice)
                && !failed.stderr.contains("s3cret"),
            "{command:?} gave {}: {}",
            failed.code,
            failed.stderr
        );
    };
    for (options, code, advice) in [
        (
            "/dev/video-absent",
            1,
            "no camera at /dev/video-absent; plug it in",
        ),
        ("camera:no-such-make", 1, "--list"),
        ("/dev/null", 1, "--list"),
        ("absent.mp4", 1, "No such file"),
        ("rtsp:/me:s3cret@127.0.0.1/a", 2, "rtsp://"),
        ("ftp://me:s3cret@127.0.0.1/a", 2, "--pipeline"),
        ("--pipeline absent.txt", 2, "absent.txt"),
        ("absent.mp4 --serve 0.0.0.0:0", 2, "FACSTREAM_TOKEN"),
        ("absent.mp4 --serve 0.0.0.0", 2, "\"0.0.0.0\" is neither"),
        ("absent.mp4 --serve=99999", 2, "\"99999\" is neither"),
        ("absent.mp4 --serve me:s3cret@127.0.0.1", 2, "rtsp://"),
        ("absent.mp4 --model nope", 2, "nope: No such file"),
        ("absent.mp4 --alert b=blink", 2, "use eyes_closed"),
        ("absent.mp4 --osc 9000", 2, "127.0.0.1:9000"),
        ("absent.mp4 --alert odd=AU99", 2, "does not score AU99"),
        ("absent.mp4 --alert a=AU12 --webhook s3cret", 2, "http://"),
    ] {
        check(&mut live(options), code, advice);
    }
    for (text, code, advice) in [
        ("videotestsrk", 1, "spelling"),
        ("videotestsrc colour=1", 1, "gst-inspect-1.0"),
        ("videotestsrc ! fakesink", 1, "with no sink"),
        ("videotestsrc ! ! queue", 1, "gst-launch-1.0"),
        (
            "videotestsrc pattern=rtsp://me:s3cret@127.0.0.1/s3cret",
            1,
            "gst-inspect-1.0",
        ),
        (
            "videotestsrc pattern=${ABSENT_PASSWORD:-s3cret}",
            1,
            "gst-inspect-1.0",
        ),
        ("filesrc location=${ABSENT}", 2, "variable ABSENT"),
        ("# nothing", 2, "no description"),
    ] {
        check(&mut described(folder.path(), text), code, advice);
    }
    for name in ["webcam.txt", "webcam-mjpeg.txt"] {
        check(live("--pipeline").arg(shipped(name)), 1, "plugged in");
    }
}

#[test]
fn the_camera_descriptions_run_on_a_stand_in() {
    let folder = tempfile::tempdir().unwrap();
    for (name, size) in [("webcam.txt", "320x240"), ("webcam-mjpeg.txt", "1280x720")] {
        let text = std::fs::read_to_string(shipped(name)).unwrap().replace(
            "v4l2src device=${DEVICE:-/dev/video0}",
            "videotestsrc is-live=true pattern=black ! jpegenc",
        );
        let done = outcome(described(folder.path(), &text).args([
            "--mode",
            "320x240",
            "--duration",
            "0.2",
        ]));
        assert!(
            done.code == 0 && done.stderr.contains(size) && done.stdout.contains("\"frame\""),
            "{}",
            done.stderr
        );
    }
}

#[test]
fn motion_jpeg_over_http_is_read() {
    let (folder, listener) = (
        tempfile::tempdir().unwrap(),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let jpeg = std::fs::read(altered_sample(folder.path(), "-frames:v 1", "face.jpg")).unwrap();
    let url = format!("http://{}/video", listener.local_addr().unwrap());
    std::thread::spawn(move || -> std::io::Result<()> {
        let (mut client, _) = listener.accept()?;
        BufReader::new(&client)
            .lines()
            .map_while(Result::ok)
            .find(String::is_empty);
        write!(
            client,
            "HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=next\r\n\r\n"
        )?;
        loop {
            write!(
                client,
                "--next\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n",
                jpeg.len()
            )?;
            client.write_all(&[&jpeg[..], b"\r\n"].concat())?;
            std::thread::sleep(Duration::from_millis(40));
        }
    });
    let mut run = Running::start(
        live("--pipeline")
            .arg(shipped("http-mjpeg.txt"))
            .env("URL", url),
    );
    assert_eq!(
        run.until(|line| line["faces"][0]["status"] == "ok")["source"],
        "http-mjpeg"
    );
}

#[test]
fn one_failing_source_leaves_the_others_running_in_real_time() {
    let start = std::time::Instant::now();
    let done = outcome(
        live("--duration 1 /dev/video-absent")
            .args([sample(), sample()])
            .arg("--pipeline")
            .arg(shipped("test-pattern.txt")),
    );
    assert!(done.code == 1 && start.elapsed().as_secs_f64() >= 1.0);
    let lines = parse_lines(&done.stdout);
    let names = std::collections::BTreeSet::from_iter(
        lines.iter().map(|line| line["source"].as_str().unwrap()),
    );
    assert_eq!(
        Vec::from_iter(names),
        ["sample", "sample-2", "test-pattern"]
    );
    for frame in of_type(&lines, "frame") {
        let wall_time: jiff::Timestamp = frame["wall_time"].as_str().unwrap().parse().unwrap();
        assert!(
            (0.0..start.elapsed().as_secs_f64()).contains(
                &jiff::Timestamp::now()
                    .duration_since(wall_time)
                    .as_secs_f64()
            ),
            "{frame}"
        );
    }
}

#[test]
fn a_source_that_is_too_fast_loses_frames_and_each_is_counted() {
    let folder = tempfile::tempdir().unwrap();
    // All frames fall due within 3 ms.
    let text = "videotestsrc num-buffers=3000 pattern=black ! video/x-raw,format=GRAY8,width=160,height=120,framerate=1000000/1";
    let lines = parse_lines(&succeed(
        described(folder.path(), text).arg("-o").arg(folder.path()),
    ));
    let run = Analysis::read(&parts(&folder.path().join("described"))[0]).run;
    let [analysed, dropped] = [&run["frames"]["total"], &run["live"]["dropped"]].map(float);
    assert!(
        dropped > 0.0 && analysed + dropped == 3000.0,
        "{analysed} and {dropped}"
    );
    assert!(lines.iter().any(|line| float(&line["dropped"]) > 0.0));
}

#[test]
fn other_encodings_are_read_and_sound_is_left_out() {
    for video in [
        "jpegenc ! rtpjpegpay",
        "x265enc tune=zerolatency speed-preset=ultrafast ! rtph265pay",
    ] {
        let port = rtsp::serve_described(&format!(
            "audiotestsrc is-live=true ! mulawenc ! rtppcmupay name=pay0 videotestsrc is-live=true pattern=ball ! video/x-raw,format=I420,width=160,height=128 ! {video} name=pay1"
        ));
        let mut run = Running::start(&mut live(&address(port)));
        run.until(|line| line["frame"] == 5);
        assert!(
            run.stop("INT") == Some(0) && run.log.contains("160x128"),
            "{}",
            run.log
        );
    }
}
