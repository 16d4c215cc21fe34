//! The dashboard's addresses, and who may use them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::running::{PATIENCE, Running, live, long_sample};

/// `headers` are whole lines.
fn open(server: &str, request: &str, headers: &str) -> BufReader<TcpStream> {
    let mut stream = TcpStream::connect(server).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let host = if headers.contains("Host:") {
        String::new()
    } else {
        format!("Host: {server}\r\n")
    };
    write!(stream, "{request} HTTP/1.0\r\n{host}{headers}\r\n").unwrap();
    BufReader::new(stream)
}

/// The status and the body.
fn ask(server: &str, request: &str, headers: &str) -> (u16, Vec<u8>) {
    let (mut response, mut body) = (open(server, request, headers), Vec::new());
    let head: Vec<String> = response
        .by_ref()
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    response.read_to_end(&mut body).unwrap();
    (head[0][9..12].parse().unwrap(), body)
}

#[test]
fn programs_get_events_metrics_health_and_pictures_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = Running::start(
        live("--serve 0 --alert")
            .arg("a\"b = AU12")
            .arg(long_sample(folder.path())),
    );
    let server = run.dashboard();
    let mut events = open(&server, "GET /events?types=alert", "")
        .lines()
        .filter_map(|line| {
            serde_json::from_str::<Value>(line.unwrap().strip_prefix("data: ")?).ok()
        });
    let alert = events.next().unwrap();
    assert!(alert["name"] == "a\"b" && run.until(|line| *line == alert) == alert);
    let metrics = || String::from_utf8(ask(&server, "GET /metrics", "").1).unwrap();
    for line in [
        "facstream_up{source=\"face\"} 1",
        "facstream_alerts_total{source=\"face\",name=\"a\\\"b\"} ",
        "facstream_pictures_total 0",
    ] {
        assert!(metrics().contains(line), "{line} is not in {}", metrics());
    }
    assert_eq!(ask(&server, "GET /healthz", ""), (200, b"ok\n".to_vec()));
    let picture = image::load_from_memory(&ask(&server, "GET /picture/face", "").1).unwrap();
    assert_eq!((picture.width(), picture.height()), (480, 360));
    assert!(metrics().contains("facstream_pictures_total 1"));
    assert_eq!(
        ask(&server, "POST /neutral/face", ""),
        (200, br#"{"people":1}"#.to_vec())
    );
    assert_eq!(ask(&server, "GET /picture/other", "").0, 404);

    for (request, headers, status) in [
        ("GET /", "", 200),
        (
            "GET /status",
            "Host: localhost:1\r\nOrigin: http://localhost:1\r\n",
            200,
        ),
        (
            "GET /",
            "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: document\r\n",
            200,
        ),
        ("GET /status", "Host: other.example\r\n", 403),
        ("GET /status", "Host: 127.0.0.1.other.example\r\n", 403),
        ("GET /events", "Origin: http://other.example\r\n", 403),
        ("POST /neutral/face", "Origin: null\r\n", 403),
        ("POST /neutral/face", "Origin: http://127.0.0.1:1\r\n", 403),
        (
            "GET /picture/face",
            "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: image\r\n",
            403,
        ),
    ] {
        assert_eq!(
            ask(&server, request, headers).0,
            status,
            "{request} with {headers}"
        );
    }
    assert_eq!(run.stop("INT"), Some(0));
}

#[test]
fn a_token_guards_every_address_and_a_silent_source_is_unhealthy() {
    const TOKEN: &str = "0123456789abcdef";
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut run = Running::start(
        live(&format!(
            "--serve 0 cam=rtsp://{}/a",
            silent.local_addr().unwrap()
        ))
        .env("FACSTREAM_TOKEN", TOKEN),
    );
    let server = run.dashboard();
    for request in [
        "GET /",
        "GET /status",
        "GET /events",
        "GET /metrics",
        "GET /healthz",
        "GET /picture/cam",
        "POST /neutral/cam",
        "GET /?token=0123456789abcdeF",
    ] {
        assert_eq!(ask(&server, request, "").0, 401, "{request}");
    }
    assert_eq!(
        ask(
            &server,
            &format!("GET /?token={TOKEN}"),
            "Host: lab.example\r\n"
        )
        .0,
        200
    );
    assert_eq!(
        ask(
            &server,
            "GET /healthz",
            &format!("Authorization: Bearer {TOKEN}\r\n")
        ),
        (503, b"no frames from cam\n".to_vec())
    );
    assert_eq!(run.stop("TERM"), Some(0));
    assert!(!run.log.contains(TOKEN));
}
