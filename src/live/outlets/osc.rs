//! Open Sound Control over UDP. A datagram may be lost, so every frame repeats the whole state.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use anyhow::{Context, Result};
use facstream_core::schema::{Group, Value};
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
            Int(subject.face.map_or(-1, |face| face as i32)),
            subject.label.clone().into(),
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
    let usable = face.filter(|face| face.reading.is_some());
    let mut lines = vec![
        ("found".to_owned(), vec![Int(usable.is_some().into())]),
        ("time".to_owned(), vec![time]),
    ];
    for (column, value) in usable.into_iter().flat_map(FaceState::cells) {
        let address = match (column.field.group, &*column.name) {
            // These would take a second datagram for every frame.
            (Group::Box | Group::Asymmetry | Group::Expressions, _)
            | (_, "status" | "confidence") => continue,
            (_, "face") => "person".to_owned(),
            (Group::Pose, _) => "pose".to_owned(),
            (Group::Au, _) => format!("au/{}", column.subject.trim_start_matches(['A', 'U', '0'])),
            (_, name) => name.to_owned(),
        };
        let argument = match value {
            Some(Value::Count(count)) => Int(count as i32),
            Some(Value::Number { value, .. }) => Float(value),
            Some(Value::Flag(flag)) => Int(flag.into()),
            Some(Value::Text(text)) => text.into(),
            None => continue,
        };
        match lines.last_mut().filter(|(last, _)| *last == address) {
            // Most receivers map the first argument, so that is the intensity.
            Some((_, arguments)) if column.field.unit == "intensity" => {
                arguments.insert(0, argument)
            }
            Some((_, arguments)) => arguments.push(argument),
            None => lines.push((address, vec![argument])),
        }
    }
    let placed = |(name, arguments)| (format!("face/{slot}/{name}"), arguments);
    lines.into_iter().map(placed).collect()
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
