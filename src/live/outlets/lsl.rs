//! Lab Streaming Layer: per source, a stream of markers and a stream of values for each face slot.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use facstream_core::facs::Expression;
use facstream_core::jpml::OutputSpec;
use labstream::{Channel, Format, Outlet, StreamInfo};

use super::Outlets;
use crate::live::Status;
use crate::live::message::{Body, FaceState, Message};

/// Each stream takes ports and threads.
pub const MOST_SLOTS: usize = 8;

/// A recorder lists streams before it starts, so all are opened at once: `slots` for each source.
pub fn add(
    outlets: &mut Outlets,
    sources: &[Arc<Status>],
    spec: &OutputSpec,
    slots: usize,
) -> Result<()> {
    let channels = channels(spec);
    let width = channels.len();
    let streams = |source: &Arc<Status>| {
        let name = &source.name;
        let faces = (0..slots).map(|slot| {
            open(
                &format!("{name}-face{slot}"),
                "FACS",
                Format::Float32,
                &channels,
            )
        });
        let markers = open(
            &format!("{name}-events"),
            "Markers",
            Format::String,
            &[Channel::new("event")],
        )?;
        Ok((
            name.clone(),
            Streams {
                faces: faces.collect::<Result<_>>()?,
                markers,
                width,
            },
        ))
    };
    let streams: HashMap<String, Streams> = sources
        .iter()
        .map(streams)
        .collect::<Result<_>>()
        .context("--lsl: no stream can be opened")?;
    outlets.add("lsl", Body::is_for_programs, move |messages| {
        for message in messages {
            if let Err(error) = streams[&message.source.name].push(&message) {
                tracing::warn!("LSL: {error}");
            }
        }
        // The streams send from threads of their own, which end with them.
        std::thread::sleep(std::time::Duration::from_millis(200));
    });
    Ok(())
}

fn open(name: &str, kind: &str, format: Format, channels: &[Channel]) -> Result<Outlet> {
    let name = format!("facstream-{name}");
    // Frames may be dropped, and readers even out the times of a stream that declares a rate.
    let info = StreamInfo::builder(&name, kind, format)
        .irregular()
        .source_id(&name)
        .channels(channels.iter().cloned());
    Ok(Outlet::new(info.build()?)?)
}

/// In the order of [`values`].
fn channels(spec: &OutputSpec) -> Vec<Channel> {
    let aus = spec.aus().flat_map(|(_, au)| {
        [("p", "probability"), ("r", "intensity"), ("c", "boolean")]
            .map(|(suffix, unit)| (format!("{au}_{suffix}"), unit))
    });
    let head = [
        ("face", "number"),
        ("confidence", "probability"),
        ("yaw", "degrees"),
        ("pitch", "degrees"),
        ("roll", "degrees"),
    ];
    let expressions = Expression::ALL.map(|expression| (format!("p_{expression}"), "probability"));
    head.map(|(label, unit)| (label.to_owned(), unit))
        .into_iter()
        .chain(aus)
        .chain(expressions)
        .map(|(label, unit)| Channel::new(&label).unit(unit).kind("FACS"))
        .collect()
}

/// The values that a face has. Those that it lacks come last.
fn values(face: &FaceState) -> impl Iterator<Item = f32> {
    let aus = face
        .aus
        .iter()
        .flatten()
        .flat_map(|(_, au)| [au.probability, au.intensity, au.present.into()]);
    [
        face.face as f32,
        face.confidence,
        face.yaw,
        face.pitch,
        face.roll,
    ]
    .into_iter()
    .chain(aus)
    .chain(face.expressions.into_iter().flatten())
}

struct Streams {
    faces: Vec<Outlet>,
    markers: Outlet,
    width: usize,
}

impl Streams {
    fn push(&self, message: &Message) -> Result<(), labstream::Error> {
        let (now, at) = (Instant::now(), message.at.instant);
        let stamp = labstream::clock() + (at - now).as_secs_f64() - (now - at).as_secs_f64();
        let marker = match &message.body {
            Body::Frame { faces, .. } => {
                return self
                    .faces
                    .iter()
                    .enumerate()
                    .try_for_each(|(slot, stream)| {
                        let mut sample: Vec<f32> = faces
                            .iter()
                            .filter(|face| face.slot == slot)
                            .flat_map(values)
                            .collect();
                        sample.resize(self.width, f32::NAN);
                        stream.push_at(&sample, stamp)
                    });
            }
            Body::Onset { subject, .. } | Body::Offset { subject, .. } => format!(
                "{}/{}/face{}",
                message.body.kind(),
                subject.label,
                subject.face
            ),
            Body::Alert { name, active, .. } => {
                format!("alert/{name}/{}", if *active { "raised" } else { "ended" })
            }
            other => other.kind().to_owned(),
        };
        self.markers.push_text_at(&marker, stamp)
    }
}
