//! Lab Streaming Layer: per source, a stream of markers and a stream of values for each face slot.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use facstream_core::schema::{Column, Group, Reader, Schema, Value};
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
    schema: &Schema,
    slots: usize,
) -> Result<()> {
    let channel = |column: &Column| {
        Channel::new(&column.name)
            .unit(column.field.unit)
            .kind("FACS")
    };
    let channels: Vec<Channel> = schema
        .columns
        .iter()
        .filter(|column| is_channel(column))
        .map(channel)
        .collect();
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

/// Recorders and scripts know channels by position, so these groups stay left out.
fn is_channel(column: &Column) -> bool {
    !matches!(column.field.reader, Reader::Text(_))
        && !matches!(
            column.field.group,
            Group::Box | Group::Blink | Group::Asymmetry
        )
}

fn values(face: &FaceState) -> impl Iterator<Item = f32> {
    face.cells()
        .filter(|(column, _)| is_channel(column))
        .map(|(_, value)| match value {
            Some(Value::Count(count)) => count as f32,
            Some(Value::Number { value, .. }) => value,
            Some(Value::Flag(flag)) => flag.into(),
            Some(Value::Text(_)) | None => f32::NAN,
        })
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
                for (slot, stream) in self.faces.iter().enumerate() {
                    let own = faces.iter().filter(|face| face.slot == slot);
                    let mut sample: Vec<f32> = own.flat_map(values).collect();
                    sample.resize(self.width, f32::NAN);
                    stream.push_at(&sample, stamp)?;
                }
                return Ok(());
            }
            Body::Onset { subject, .. } | Body::Offset { subject, .. } => {
                let who = subject
                    .face
                    .map_or("picture".to_owned(), |face| format!("face{face}"));
                format!("{}/{}/{who}", message.body.kind(), subject.label)
            }
            Body::Alert { name, active, .. } => {
                format!("alert/{name}/{}", if *active { "raised" } else { "ended" })
            }
            other => other.kind().to_owned(),
        };
        self.markers.push_text_at(&marker, stamp)
    }
}
