//! Open Sound Control over UDP. A datagram may be lost, so every frame repeats the whole state.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use anyhow::{Context, Result};
use rosc::OscType::{self, Float, Int};
use rosc::{OscBundle, OscMessage, OscPacket};

use super::Outlets;
use crate::live::message::{Body, FaceState, Message};

/// A larger datagram might be split on the way.
const MOST_BYTES: usize = 1400;
/// The time tag that means "at once".
const AT_ONCE: (u32, u32) = (0, 1);

/// An address below the source's, and its arguments.
type Line = (String, Vec<OscType>);

pub fn add(outlets: &mut Outlets, target: &str) -> Result<()> {
    // Most receivers listen on IPv4 alone.
    let addresses = target
        .to_socket_addrs()
        .ok()
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    let target = addresses
        .filter(|address| address.port() > 0)
        .with_context(|| {
            format!("--osc {target}: give a known host and a port, such as 127.0.0.1:9000")
        })?;
    let socket = if target.is_ipv6() {
        UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))
    } else {
        UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))
    }
    .context("--osc: no socket can be opened")?;
    outlets.add("osc", Body::is_for_programs, move |messages| {
        let mut slots_used = HashMap::new();
        for message in messages {
            let slots = slots_used.entry(message.source.name.clone()).or_insert(1);
            for datagram in groups(&message, slots)
                .into_iter()
                .flat_map(|lines| datagrams(&message.source.name, lines))
            {
                // The receiver may start later, or never.
                socket.send_to(&datagram, target).ok();
            }
        }
    });
    Ok(())
}

/// The lines that belong in one bundle each. `slots` is the most that the source has had.
fn groups(message: &Message, slots: &mut usize) -> Vec<Vec<Line>> {
    // A float would lose the milliseconds within hours. This starts again at 0 after 24 days.
    let time = Int((message.at.time.as_millis() % (1 << 31)) as i32);
    let mut states = |faces: &[FaceState]| {
        *slots = faces
            .iter()
            .map(|face| face.slot + 1)
            .fold(*slots, usize::max);
        (0..*slots)
            .map(|slot| {
                state(
                    slot,
                    faces.iter().find(|face| face.slot == slot),
                    time.clone(),
                )
            })
            .collect::<Vec<_>>()
    };
    let event = |arguments: Vec<OscType>| {
        vec![vec![(
            message.body.kind().to_owned(),
            [vec![time.clone()], arguments].concat(),
        )]]
    };
    match &message.body {
        Body::Frame { faces, .. } => states(faces),
        Body::Onset { subject, .. } | Body::Offset { subject, .. } => event(vec![
            Int(subject.face as i32),
            subject.label.to_string().into(),
        ]),
        Body::Gap { .. } => [states(&[]), event(Vec::new())].concat(),
        Body::Alert {
            name, active, face, ..
        } => event(vec![
            Int(face.map_or(-1, |face| face as i32)),
            name.clone().into(),
            Int((*active).into()),
        ]),
        Body::Notice { .. } => Vec::new(),
    }
}

fn state(slot: usize, face: Option<&FaceState>, time: OscType) -> Vec<Line> {
    let line = |name: &str, arguments| (format!("face/{slot}/{name}"), arguments);
    let usable = face.and_then(|face| Some((face, face.aus.as_ref()?)));
    let mut lines = vec![
        line("found", vec![Int(usable.is_some().into())]),
        line("time", vec![time]),
    ];
    if let Some((face, aus)) = usable {
        lines.push(line("person", vec![Int(face.face as i32)]));
        lines.push(line(
            "pose",
            [face.yaw, face.pitch, face.roll].map(Float).into(),
        ));
        lines.extend(
            face.expression
                .map(|expression| line("expression", vec![expression.name().into()])),
        );
        lines.extend(aus.iter().map(|(au, reading)| {
            line(
                &format!("au/{}", au.0),
                vec![
                    Float(reading.intensity),
                    Float(reading.probability),
                    Int(reading.present.into()),
                ],
            )
        }));
    }
    lines
}

/// One bundle, or as many as it takes to keep each small.
fn datagrams(source: &str, mut lines: Vec<Line>) -> Vec<Vec<u8>> {
    let content = lines
        .iter()
        .map(|(address, arguments)| {
            OscPacket::Message(OscMessage {
                addr: format!("/{source}/{address}"),
                args: arguments.clone(),
            })
        })
        .collect();
    let bytes = rosc::encoder::encode(&OscPacket::Bundle(OscBundle {
        timetag: AT_ONCE.into(),
        content,
    }))
    .unwrap_or_default();
    if bytes.len() <= MOST_BYTES || lines.len() == 1 {
        return vec![bytes];
    }
    let rest = lines.split_off(lines.len() / 2);
    [datagrams(source, lines), datagrams(source, rest)].concat()
}
