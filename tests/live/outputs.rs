//! Stdout, OSC and webhooks, also with consumers that are slow or gone.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::process::Stdio;

use rosc::{OscPacket, OscType};
use serde_json::Value;

use crate::common::{Analysis, sample, succeed};
use crate::running::{
    PATIENCE, Running, float, live, long_sample, of_type, parse_lines, parts, wait_until,
};

#[test]
fn a_reader_that_is_stuck_or_gone_does_not_stop_the_files() {
    let runs = [true, false].map(|is_gone| {
        let out = tempfile::tempdir().unwrap();
        let mut child = live("-o")
            .arg(out.path())
            .arg(sample())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        child.stdout.take_if(|_| is_gone);
        (child, out)
    });
    for (mut child, out) in runs {
        wait_until("it ends", || child.try_wait().unwrap().is_some());
        let run = Analysis::read(&parts(&out.path().join("sample"))[0]).run;
        assert!(child.wait().unwrap().success() && run["complete"] == true);
        assert_eq!(
            float(&run["frames"]["total"]) + float(&run["live"]["dropped"]),
            120.0
        );
    }
}

#[test]
fn it_ends_when_its_only_reader_has_gone() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = live("")
        .arg(long_sample(folder.path()))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    wait_until("it ends", || child.try_wait().unwrap().is_some());
    assert!(child.wait().unwrap().success());
}

#[test]
fn osc_repeats_the_values_of_the_json_lines() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut run = Running::start(
        live(&format!("--osc {}", socket.local_addr().unwrap())).arg(long_sample(folder.path())),
    );
    let (mut buffer, mut time) = ([0; 1400], 0);
    let intensity = 'smile: loop {
        let length = socket.recv(&mut buffer).unwrap();
        let (_, OscPacket::Bundle(bundle)) = rosc::decoder::decode_udp(&buffer[..length]).unwrap()
        else {
            panic!("not a bundle")
        };
        for packet in bundle.content {
            let OscPacket::Message(message) = packet else {
                panic!("not a message")
            };
            match (&*message.addr, &message.args[..]) {
                ("/face/face/0/time", &[OscType::Int(milliseconds)]) => time = milliseconds,
                ("/face/face/0/au/12", &[OscType::Float(intensity), _, OscType::Int(1)]) => {
                    break 'smile intensity;
                }
                _ => {}
            }
        }
    };
    let frame = run.until(|line| line["faces"][0]["aus"]["AU12"]["c"] == 1);
    assert!((float(&frame["time"]) * 1e3 - f64::from(time)).abs() <= 1.0);
    assert!((float(&frame["faces"][0]["aus"]["AU12"]["r"]) - f64::from(intensity)).abs() < 1e-6);
}

#[test]
fn an_alert_is_raised_after_its_duration_and_ends_with_its_condition() {
    let lines = parse_lines(&succeed(
        live("--full-speed")
            .args([
                "--alert",
                "grin = AU12 for 0.5s",
                "--alert",
                "long = AU12 for 5s",
            ])
            .arg(sample()),
    ));
    let smiling = of_type(&lines, "frame")
        .into_iter()
        .filter(|line| line["faces"][0]["aus"]["AU12"]["c"] == 1);
    let times = Vec::from_iter(smiling.map(|line| float(&line["time"])));
    let [raised, ended] = of_type(&lines, "alert")[..] else {
        panic!("not two alerts")
    };
    assert!(raised["name"] == "grin" && raised["active"] == true && ended["active"] == false);
    assert!(
        (float(&raised["time"]) - times[0] - 0.5).abs() < 0.04
            && (float(&ended["time"]) - times.last().unwrap()).abs() < 0.04
    );
}

#[test]
fn a_webhook_is_tried_again_and_its_address_is_not_shown() {
    let (folder, listener) = (
        tempfile::tempdir().unwrap(),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let options = format!(
        "--alert grin=AU12 --webhook http://{}/s3cret",
        listener.local_addr().unwrap()
    );
    let mut run = Running::start(
        live(&options)
            .arg(long_sample(folder.path()))
            .env("NO_PROXY", "127.0.0.1"),
    );
    let alert = run.until_type("alert");
    for status in ["500 Oops", "204 No Content"] {
        let (mut client, _) = listener.accept().unwrap();
        let mut request = BufReader::new(&client);
        let head: Vec<String> = request
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        let body: Value = serde_json::Deserializer::from_reader(request)
            .into_iter()
            .next()
            .unwrap()
            .unwrap();
        assert_eq!((&*head[0], &body), ("POST /s3cret HTTP/1.1", &alert));
        write!(client, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n").unwrap();
    }
    // From here on the server accepts nothing, and analysis goes on.
    run.until(|line| line["type"] == "alert" && line["active"] == false);
    run.until_type("frame");
    assert_eq!(run.stop("INT"), Some(0));
    assert!(
        run.log.contains("alert grin (face 0) raised") && !run.log.contains("s3cret"),
        "{}",
        run.log
    );
}
