//! The element that reads an RTSP camera.

use anyhow::{Context, Result};
use gst::prelude::*;
use gstreamer as gst;
use url::Url;

use crate::video::graph::make;

/// A source that sends whole encoded frames to `next`, once both are in one pipeline. The address
/// and login are set as properties, so they are never parsed as a description.
pub fn element(
    address: &Url,
    user: Option<&str>,
    password: Option<&str>,
    next: &gst::Element,
) -> Result<gst::Element> {
    let source = make("rtspsrc")?;
    source.set_property("location", address.as_str());
    source.set_property("user-id", user);
    source.set_property("user-pw", password);
    // TCP loses and reorders nothing, so there is nothing for a jitter buffer to wait for.
    source.set_property_from_str("protocols", "tcp");
    source.set_property("latency", 0u32);
    // Times are the camera's own: fitting them to arrivals would squeeze the first seconds.
    source.set_property_from_str("buffer-mode", "none");
    // Sound is not even asked for.
    source.connect("select-stream", false, |values| {
        let is_video = |caps: gst::Caps| {
            caps.structure(0)
                .is_some_and(|kind| kind.get("media") == Ok("video"))
        };
        Some(values[2].get().is_ok_and(is_video).to_value())
    });
    let next = next.clone();
    source.connect_pad_added(move |source, pad| {
        let is_free = next.sink_pads().iter().all(|input| !input.is_linked());
        if is_free && let Err(error) = unpack(pad, &next) {
            gst::element_error!(source, gst::CoreError::MissingPlugin, ("{error:#}"));
        }
    });
    Ok(source)
}

/// Links the depayloader for a pad's packets between it and `next`.
fn unpack(packets: &gst::Pad, next: &gst::Element) -> Result<()> {
    let caps = packets
        .current_caps()
        .unwrap_or_else(|| packets.query_caps(None));
    let factories = gst::ElementFactory::factories_with_type(
        gst::ElementFactoryType::DEPAYLOADER,
        gst::Rank::MARGINAL,
    );
    let factory = factories
        .iter()
        .find(|factory| factory.can_sink_any_caps(&caps))
        .context("no element unpacks this video")?;
    let depayloader = factory.create().build()?;
    next.parent()
        .and_downcast::<gst::Bin>()
        .context("the pipeline is gone")?
        .add(&depayloader)?;
    // Left to itself, an H.264 or H.265 depayloader hands on slices, and the parser then holds
    // each frame until the next begins.
    let mut frames = depayloader
        .static_pad("src")
        .context("it has no output")?
        .pad_template_caps();
    for kind in frames
        .make_mut()
        .iter_mut()
        .filter(|kind| kind.has_field("alignment"))
    {
        kind.set("alignment", "au");
    }
    depayloader.link_filtered(next, &frames)?;
    next.sink_pads()
        .iter()
        .filter_map(|input| input.peer()?.parent_element())
        .try_for_each(|filter| filter.sync_state_with_parent())?;
    depayloader.sync_state_with_parent()?;
    packets.link(&depayloader.static_pad("sink").context("it has no input")?)?;
    Ok(())
}
