//! ELAN's annotation format, version 3.0: a tier for each person and kind of event.

use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::timeline::{EventTrack, Timeline};

const TIER_TYPE: &str = "facstream";

pub fn write(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let tracks = timeline.tracks();
    // Each annotation has two slots of its own, so that moving one in ELAN moves no other.
    let edges = (tracks.iter().flat_map(|track| &track.entries))
        .flat_map(|entry| timeline.player_span(entry));
    let in_time_order = edges
        .enumerate()
        .sorted_by_key(|&(_, millis)| millis)
        .collect_vec();
    let mut slot_of_edge = vec![0; in_time_order.len()];
    (1..)
        .zip(&in_time_order)
        .for_each(|(slot, &(edge, _))| slot_of_edge[edge] = slot);

    xml.create_element("ANNOTATION_DOCUMENT")
        .with_attributes([
            ("AUTHOR", "facstream"),
            (
                "DATE",
                &*timeline.date().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            ),
            ("FORMAT", "3.0"),
            ("VERSION", "3.0"),
            ("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance"),
            (
                "xsi:noNamespaceSchemaLocation",
                "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
            ),
        ])
        .write_inner_content(|xml| {
            header(xml, timeline)?;
            xml.create_element("TIME_ORDER")
                .write_inner_content(|xml| {
                    for (slot, (_, millis)) in (1..).zip(&in_time_order) {
                        xml.create_element("TIME_SLOT")
                            .with_attributes([
                                ("TIME_SLOT_ID", &*format!("ts{slot}")),
                                ("TIME_VALUE", &*millis.to_string()),
                            ])
                            .write_empty()?;
                    }
                    Ok(())
                })?;
            let mut annotations = (1..).zip(slot_of_edge.as_chunks().0.iter().copied());
            for track in &tracks {
                tier(
                    xml,
                    timeline,
                    track,
                    annotations.by_ref().take(track.entries.len()),
                )?;
            }
            xml.create_element("LINGUISTIC_TYPE")
                .with_attributes([
                    ("LINGUISTIC_TYPE_ID", TIER_TYPE),
                    ("TIME_ALIGNABLE", "true"),
                    ("GRAPHIC_REFERENCES", "false"),
                ])
                .write_empty()
                .map(drop)
        })?;
    xml.into_inner().write_all(b"\n")
}

fn header(xml: &mut Writer<&mut dyn Write>, timeline: &Timeline) -> io::Result<()> {
    xml.create_element("HEADER")
        .with_attributes([("MEDIA_FILE", ""), ("TIME_UNITS", "milliseconds")])
        .write_inner_content(|xml| {
            if let (Some(video), Some([relative, absolute])) = (
                timeline.video(),
                timeline.video_links().map(|links| links.map(raw_link)),
            ) {
                xml.create_element("MEDIA_DESCRIPTOR")
                    .with_attributes([
                        ("MEDIA_URL", &*absolute),
                        ("MIME_TYPE", mime_type(&video)),
                        ("RELATIVE_MEDIA_URL", &*relative),
                    ])
                    .write_empty()?;
            }
            xml.create_element("PROPERTY")
                .with_attribute(("NAME", "lastUsedAnnotationId"))
                .write_text_content(BytesText::new(&timeline.entries.len().to_string()))
                .map(drop)
        })
        .map(drop)
}

/// `annotations` gives each one's number and its two slots.
fn tier(
    xml: &mut Writer<&mut dyn Write>,
    timeline: &Timeline,
    track: &EventTrack,
    annotations: impl Iterator<Item = (usize, [usize; 2])>,
) -> io::Result<()> {
    let label = timeline.label(track.topic);
    xml.create_element("TIER")
        .with_attributes([
            ("TIER_ID", &*timeline.track_name(track)),
            ("LINGUISTIC_TYPE_REF", TIER_TYPE),
            ("PARTICIPANT", &*timeline.run.settings.name_of(track.face)),
        ])
        .write_inner_content(|xml| {
            for (number, [onset, offset]) in annotations {
                xml.create_element("ANNOTATION")
                    .write_inner_content(|xml| {
                        xml.create_element("ALIGNABLE_ANNOTATION")
                            .with_attributes([
                                ("ANNOTATION_ID", &*format!("a{number}")),
                                ("TIME_SLOT_REF1", &*format!("ts{onset}")),
                                ("TIME_SLOT_REF2", &*format!("ts{offset}")),
                            ])
                            .write_inner_content(|xml| {
                                xml.create_element("ANNOTATION_VALUE")
                                    .write_text_content(BytesText::new(&label))
                                    .map(drop)
                            })
                            .map(drop)
                    })?;
            }
            Ok(())
        })
        .map(drop)
}

/// ELAN does not decode `%20`, so a link has the path as it is, wherever XML can hold that.
fn raw_link(link: String) -> String {
    let raw = percent_encoding::percent_decode_str(&link)
        .decode_utf8()
        .ok();
    let raw = raw
        .filter(|raw| !raw.contains(char::is_control))
        .map(String::from);
    raw.unwrap_or(link)
}

fn mime_type(video: &Path) -> &'static str {
    match video
        .extension()
        .unwrap_or_default()
        .to_ascii_lowercase()
        .to_str()
    {
        Some("mp4" | "m4v") => "video/mp4",
        Some("mov") => "video/quicktime",
        Some("mpg" | "mpeg") => "video/mpeg",
        _ => "video/*",
    }
}
