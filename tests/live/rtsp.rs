//! A real RTSP server on loopback that sends the sample, encoded beforehand, over and over.

#![allow(dead_code, reason = "each target uses its own part")]

use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gstreamer as gst;
use gstreamer_app::AppSrc;
use gstreamer_rtsp_server::prelude::*;
use gstreamer_rtsp_server::{RTSPAuth, RTSPMediaFactory, RTSPServer, RTSPToken};

use crate::running::{PATIENCE, altered_sample, lines_of, signal};

pub const USER: &str = "viewer";
pub const PASSWORD: &str = "s3cret/p@ss#word";
/// One step is left out before this frame. A client may miss the first few frames, and by this
/// pause in its times it can tell how many.
pub const FRAME_AFTER_PAUSE: u32 = 20;
const PORT_VARIABLE: &str = "FACSTREAM_TEST_SERVER_PORT";
const STEP: Duration = Duration::from_nanos(33_333_333);

/// The sample's frames in H.264, as a camera would encode them.
pub fn encode(options: &str) -> Vec<Vec<u8>> {
    const DELIMITER: [u8; 5] = [0, 0, 0, 1, 9];
    let (folder, options) = (
        tempfile::tempdir().unwrap(),
        format!("{options} -c:v libx264 -preset veryfast -bf 0 -g 30 -aud 1"),
    );
    let bytes = std::fs::read(altered_sample(folder.path(), &options, "frames.h264")).unwrap();
    let starts: Vec<usize> = (0..bytes.len())
        .filter(|&at| bytes[at..].starts_with(&DELIMITER))
        .chain([bytes.len()])
        .collect();
    starts
        .windows(2)
        .map(|ends| bytes[ends[0]..ends[1]].to_vec())
        .collect()
}

/// Serves `/face` from a thread, and returns the port. Each client gets the frames from the
/// first on, and `on_send` is called as each is handed to the server.
pub fn serve(
    port: u16,
    frames: Vec<Vec<u8>>,
    needs_login: bool,
    on_send: impl Fn() + Send + Sync + 'static,
) -> u16 {
    gst::init().unwrap();
    let (factory, shared) = (RTSPMediaFactory::new(), Arc::new((frames, on_send)));
    factory.set_launch("( appsrc name=frames is-live=true format=time caps=video/x-h264,stream-format=byte-stream,alignment=au ! rtph264pay name=pay0 pt=96 )");
    factory.set_latency(0);
    factory.connect_media_configure(move |_, media| {
        let source = media
            .element()
            .downcast::<gst::Bin>()
            .unwrap()
            .by_name("frames")
            .unwrap()
            .downcast::<AppSrc>()
            .unwrap();
        let (shared, source) = (shared.clone(), source.downgrade());
        std::thread::spawn(move || {
            while source.upgrade()?.current_state() != gst::State::Playing {
                std::thread::sleep(Duration::from_millis(1));
            }
            let start = Instant::now();
            for (index, frame) in (0..).zip(shared.0.iter().cycle()) {
                let time = STEP * (index + u32::from(index >= FRAME_AFTER_PAUSE));
                std::thread::sleep(start + time - Instant::now());
                let mut buffer = gst::Buffer::from_slice(frame.clone());
                buffer
                    .make_mut()
                    .set_pts(gst::ClockTime::try_from(time).ok());
                shared.1();
                source.upgrade()?.push_buffer(buffer).ok()?;
            }
            Some(())
        });
    });
    publish(port, factory, needs_login)
}

/// Serves `/face` on any free port, from a description that ends in payloaders.
pub fn serve_described(description: &str) -> u16 {
    gst::init().unwrap();
    let factory = RTSPMediaFactory::new();
    factory.set_launch(&format!("( {description} )"));
    publish(0, factory, false)
}

fn publish(port: u16, factory: RTSPMediaFactory, needs_login: bool) -> u16 {
    let server = RTSPServer::new();
    server.set_address("127.0.0.1");
    server.set_service(&port.to_string());
    if needs_login {
        let auth = RTSPAuth::new();
        auth.add_basic(
            &RTSPAuth::make_basic(USER, PASSWORD),
            &RTSPToken::builder()
                .field("media.factory.role", "user")
                .build(),
        );
        factory.add_role_from_structure(
            &gst::Structure::builder("user")
                .field("media.factory.access", true)
                .field("media.factory.construct", true)
                .build(),
        );
        server.set_auth(Some(&auth));
    }
    server.mount_points().unwrap().add_factory("/face", factory);
    let context = gst::glib::MainContext::new();
    server.attach(Some(&context)).unwrap();
    let port = server.bound_port() as u16;
    std::thread::spawn(move || gst::glib::MainLoop::new(Some(&context), false).run());
    port
}

/// A server in a process of its own, which can be frozen and killed.
pub struct Server {
    child: Child,
    pub port: u16,
}

impl Server {
    /// Port 0 is any free one. The process is this test run again, which becomes the server when
    /// it gets here; so call this first.
    pub fn start(port: u16) -> Self {
        if let Ok(port) = std::env::var(PORT_VARIABLE) {
            println!(
                "\nport {}",
                serve(port.parse().unwrap(), encode(""), false, || ())
            );
            // The pipe closes when the test ends, however it does.
            std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
            std::process::exit(0);
        }
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([
            std::thread::current().name().unwrap(),
            "--exact",
            "--include-ignored",
            "--nocapture",
        ]);
        let mut child = command
            .env(PORT_VARIABLE, port.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = lines_of(child.stdout.take().unwrap());
        let port = std::iter::from_fn(|| lines.recv_timeout(PATIENCE).ok())
            .find_map(|(_, line)| line.strip_prefix("port ")?.parse().ok());
        Self {
            child,
            port: port.expect("the server starts"),
        }
    }

    pub fn signal(&self, name: &str) {
        signal(&self.child, name);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

pub fn address(port: u16) -> String {
    format!("rtsp://127.0.0.1:{port}/face")
}
