//! What the element draws, against the overlay of `analyze` and the dashboard.

use std::collections::BTreeMap;
use std::time::Duration;

use facstream::video::{ReadOptions, Recording};
use facstream_core::engine::Interpreter;
use facstream_core::image::Frame;
use facstream_core::jpml::StoredModel;
use facstream_core::measure::{FrameRecord, measure_still};
use facstream_core::temporal::baseline::Baseline;
use facstream_core::{Mode, Settings};
use facstream_store::overlay;
use gst::prelude::*;
use gstreamer as gst;
use gstreamer_video::{VideoConverter, VideoFormat, VideoFrameRef, VideoInfo};
use image::{DynamicImage, Rgb, RgbImage, imageops};

use crate::common::sample;
use crate::rig::{self, Rig};
use crate::{HEIGHT, WIDTH, raw_frames};

fn convert(pixels: &[u8], from: &VideoInfo, to: &VideoInfo) -> Vec<u8> {
    let (source, mut target) = (
        gst::Buffer::from_slice(pixels.to_vec()),
        gst::Buffer::from_mut_slice(vec![0; to.size()]),
    );
    VideoConverter::new(from, to, None).unwrap().frame_ref(
        &VideoFrameRef::from_buffer_ref_readable(&source, from).unwrap(),
        &mut VideoFrameRef::from_buffer_ref_writable(target.make_mut(), to).unwrap(),
    );
    target.map_readable().unwrap().to_vec()
}

/// A picture after it has passed the element in this format and with this orientation tag.
fn drawn(picture: &RgbImage, format: VideoFormat, tag: &str) -> RgbImage {
    let (rig, (width, height)) = (Rig::fed("overlay=true"), picture.dimensions());
    let [rgb, stored] = [VideoFormat::Rgb, format]
        .map(|format| VideoInfo::builder(format, width, height).build().unwrap());
    assert!(rig.send(gst::event::Caps::new(&stored.to_caps().unwrap())));
    rig.send_segment(1.0);
    let mut tags = gst::TagList::new();
    tags.make_mut()
        .add::<gst::tags::ImageOrientation>(&tag, gst::TagMergeMode::Replace);
    assert!(rig.send(gst::event::Tag::new(tags)));
    let passed = rig.pass(&convert(picture, &rgb, &stored), Some(0)).unwrap();
    RgbImage::from_raw(
        width,
        height,
        convert(&passed.map_readable().unwrap(), &stored, &rgb),
    )
    .unwrap()
}

/// The share of the pixels that plainly differ.
fn difference(one: &RgbImage, other: &RgbImage) -> f64 {
    let differs =
        |(one, other): &(&Rgb<u8>, &Rgb<u8>)| (0..3).any(|at| one[at].abs_diff(other[at]) > 45);
    let differing = one.pixels().zip(other.pixels()).filter(differs).count();
    differing as f64 / f64::from(one.width() * one.height())
}

#[test]
fn every_format_and_orientation_gets_the_same_drawing() {
    let plain = RgbImage::from_raw(WIDTH, HEIGHT, raw_frames("rgb24").swap_remove(0)).unwrap();
    let (model, mut expected) = (&StoredModel::shipped().model, plain.clone());
    let frame = Recording::open(&sample(), ReadOptions::default())
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    let faces = measure_still(
        facstream::dlib::face_models(),
        model,
        &frame.picture(),
        &Default::default(),
    );
    let record = FrameRecord {
        index: 0,
        time: Duration::ZERO,
        faces,
    };
    let causal = Settings {
        mode: Mode::Causal,
        ..Settings::default()
    };
    let mut interpreter = Interpreter::new(&model.spec, &causal, Baseline::Estimated).unwrap();
    let readings = interpreter.push(record.clone()).frames.remove(0).readings;
    overlay::draw(
        &mut expected,
        1.0,
        &record.faces,
        &readings,
        Some(&model.spec),
        &BTreeMap::new(),
    );
    // Landmarks differ by a fraction of a pixel between formats, which can move a line or a panel by one.
    let most = difference(&plain, &expected) / 5.0;
    assert!(most > 0.01);

    rig::init();
    let caps = Rig::fed("")
        .element
        .pad_template("sink")
        .unwrap()
        .caps()
        .clone();
    for name in caps
        .structure(0)
        .unwrap()
        .get::<gst::List>("format")
        .unwrap()
        .iter()
    {
        let format = VideoFormat::from_string(name.get().unwrap());
        let mut expected = expected.clone();
        if name.get::<&str>().unwrap().starts_with("GRAY") {
            expected = DynamicImage::from(expected).grayscale().into_rgb8();
        }
        let differs = difference(&drawn(&plain, format, "rotate-0"), &expected);
        assert!(differs < most, "{format}: {differs} of {most}");
    }
    type Turn = fn(&RgbImage) -> RgbImage;
    let turns: [(&str, Turn); 3] = [
        ("rotate-90", |upright| imageops::rotate270(upright)),
        ("rotate-180", |upright| imageops::rotate180(upright)),
        ("flip-rotate-270", |upright| {
            imageops::flip_horizontal(&imageops::rotate90(upright))
        }),
    ];
    for (tag, stored) in turns {
        let differs = difference(
            &drawn(&stored(&plain), VideoFormat::Nv12, tag),
            &stored(&expected),
        );
        assert!(differs < most, "{tag}: {differs} of {most}");
    }

    // The first person's colour, in a format that GStreamer converts without shortcuts.
    let coloured = drawn(&plain, VideoFormat::Y44410le, "rotate-0");
    let is_blue = |pixel: &&Rgb<u8>| {
        pixel
            .0
            .iter()
            .zip([86, 200, 255])
            .all(|(ours, blue)| ours.abs_diff(blue) < 6)
    };
    assert!(coloured.pixels().filter(is_blue).count() > 300);
}

#[test]
fn drawing_spares_the_frames_that_the_decoder_still_needs() {
    assert!(Rig::playing(&sample(), "overlay=true").rest() == Rig::playing(&sample(), "").rest());
}

#[test]
fn the_overlay_can_be_switched_while_playing() {
    let (rig, video) = (Rig::fed(""), raw_frames("gray"));
    assert!(rig.send_caps("format=GRAY8,width=480,height=360,framerate=0/1"));
    rig.send_segment(1.0);
    for is_on in [false, true, false] {
        rig.element.set_property("overlay", is_on);
        assert_eq!(rig.element.property::<bool>("overlay"), is_on);
        assert_eq!(
            *rig.pass(&video[0], None).unwrap().map_readable().unwrap() != video[0],
            is_on
        );
    }
}
