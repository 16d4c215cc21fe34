//! Turns GStreamer's errors into one line that says what to do.

use gst::prelude::*;
use gst::{CoreError, ParseError, ResourceError, StreamError, glib};
use gstreamer as gst;

use super::Ending;
use super::secrets::Secrets;
use crate::video::plugins::ASK_DOCTOR;

pub const REFUSED_LOGIN: &str = "the camera refused the user name or password; set FACSTREAM_CAMERA_USER and FACSTREAM_CAMERA_PASSWORD, or correct them in the address";
const END_DECODED: &str =
    "a description must end in decoded video, with no sink, as those in pipelines/ do";

/// Whether the element reads from another machine or program.
pub fn is_network(element: &gst::Element) -> bool {
    element
        .factory()
        .is_some_and(|factory| factory.klass().contains("Network"))
}

/// For an error of a running pipeline. Its debug text is never shown, since it quotes addresses.
pub fn for_message(message: &gst::message::Error, secrets: &Secrets) -> Ending {
    let (error, detail) = (message.error(), message.debug().unwrap_or_default());
    let element = message
        .src()
        .and_then(|source| source.downcast_ref::<gst::Element>());
    let factory = element
        .and_then(|element| element.factory())
        .map(|factory| factory.name())
        .unwrap_or_default();
    let is_camera = factory == "v4l2src";
    let said = secrets.redact(
        error
            .message()
            .lines()
            .next()
            .unwrap_or_default()
            .trim_end_matches('.'),
    );
    Ending::Mistake(match error.kind::<ResourceError>() {
        Some(ResourceError::NotAuthorized) if !is_camera => REFUSED_LOGIN.to_owned(),
        Some(ResourceError::Busy) => {
            "the camera is in use; close the program that has it, such as a browser or a video call"
                .to_owned()
        }
        _ if is_camera && detail.contains("Permission denied") => {
            "the camera may not be opened; add your user to the group `video` and log in again"
                .to_owned()
        }
        _ if is_camera => format!(
            "the camera cannot be read ({said}); check that it is plugged in and free, or choose another from `facstream live --list`"
        ),
        Some(ResourceError::NotFound) if element.is_some_and(is_network) => {
            "the server has no stream at that path; the camera's manual gives the right one"
                .to_owned()
        }
        Some(ResourceError::OpenRead | ResourceError::OpenReadWrite)
            if element.is_some_and(is_network) =>
        {
            return Ending::Outage(
                "cannot connect; check the address, the port and that the camera is on".to_owned(),
            );
        }
        Some(ResourceError::NotFound) => {
            format!("{factory}: {said}; correct its location in the description")
        }
        _ if error.matches(CoreError::MissingPlugin)
            || error.matches(StreamError::CodecNotFound) =>
        {
            format!("there is no decoder for its video; {ASK_DOCTOR}")
        }
        _ if detail.contains("not-negotiated") || detail.contains("not-linked") => format!(
            "its elements agree on no video format; check the caps, and that the source has video: {END_DECODED}"
        ),
        _ => return Ending::Outage(format!("{factory}: {said}")),
    })
}

/// For a description that cannot be built.
pub fn for_description(error: &glib::Error, secrets: &Secrets) -> Ending {
    let advice = match error.kind::<ParseError>() {
        Some(ParseError::NoSuchElement) => {
            format!("check its spelling, or install its plug-in: {ASK_DOCTOR}")
        }
        Some(ParseError::NoSuchProperty | ParseError::CouldNotSetProperty) => {
            "`gst-inspect-1.0 ELEMENT` lists an element's properties".to_owned()
        }
        Some(ParseError::Link) => END_DECODED.to_owned(),
        _ => "write it as for gst-launch-1.0, like those in pipelines/".to_owned(),
    };
    Ending::Mistake(format!(
        "the description cannot be built: {}; {advice}",
        secrets.redact(error.message())
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These stand in for a camera: they are the errors that `v4l2src` posts.
    #[test]
    fn camera_errors_say_what_to_do() {
        gst::init().unwrap();
        let camera = crate::video::graph::make("v4l2src").unwrap();
        for (kind, detail, expected) in [
            (
                ResourceError::Busy,
                "Call to S_FMT failed: Device or resource busy",
                "close the program",
            ),
            (
                ResourceError::OpenReadWrite,
                "system error: Permission denied",
                "group `video`",
            ),
            (
                ResourceError::Read,
                "system error: No such device",
                "plugged in",
            ),
        ] {
            let message = gst::message::Error::builder(kind, "Device '/dev/video0' failed")
                .debug(detail)
                .src(&camera)
                .build();
            let gst::MessageView::Error(error) = message.view() else {
                panic!("not an error")
            };
            let ending = for_message(error, &Secrets::default());
            assert!(
                matches!(&ending, Ending::Mistake(text) if text.contains(expected)),
                "{ending:?}"
            );
        }
    }
}
