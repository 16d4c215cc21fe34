//! Follows a stream's events and buffers, and feeds the driver.
//!
//! A run is a stretch that the driver takes for one video. A flush, the end of the stream, another
//! stream and a segment that goes back in time each end it.

use std::time::Duration;

use anyhow::{Context, Result};
use facstream_core::engine::{Analyzer, Driver};
use facstream_core::image::{Frame, Orientation};
use facstream_core::measure::check_face_count;
use facstream_core::schema::Schema;
use facstream_store::overlay;
use gstreamer as gst;
use gstreamer_video::{VideoFrameRef, VideoInfo};

use super::messages::{self, Position};
use super::properties::Wishes;
use super::surface::{Geometry, VideoSurface};
use crate::video::clock::{ASSUMED_RATE, Clock, Stamps};
use crate::video::frame::{nominal_rate, orientation_of};
use crate::video::{VideoFrame, check_frame_size};

pub struct Analysis {
    analyzer: Analyzer,
    schema: Schema,
    driver: Driver<VideoFrame>,
    stream: Option<String>,
    format: Option<VideoInfo>,
    orientation: Orientation,
    /// None if it is not in time.
    segment: Option<gst::FormattedSegment<gst::ClockTime>>,
    is_segment_new: bool,
    run: Option<Stretch>,
}

struct Stretch {
    clock: Clock,
    newest: Position,
}

impl Analysis {
    pub fn new(analyzer: Analyzer) -> Self {
        Self {
            schema: Schema::new(&analyzer.model.spec, &analyzer.settings),
            driver: analyzer.start(),
            analyzer,
            stream: None,
            format: None,
            orientation: Orientation::default(),
            segment: None,
            is_segment_new: false,
            run: None,
        }
    }

    /// Returns the messages to post. Fails on a picture beyond the size limit.
    pub fn take_event(&mut self, event: &gst::Event) -> Result<Vec<gst::Structure>> {
        use gst::EventView::*;
        match event.view() {
            FlushStop(_) | Eos(_) => return Ok(self.finish()),
            StreamStart(start) if self.stream.as_deref() != Some(start.stream_id()) => {
                self.stream = Some(start.stream_id().to_owned());
                self.orientation = Orientation::default();
                return Ok(self.finish());
            }
            Caps(caps) => {
                self.format = None;
                let format = VideoInfo::from_caps(caps.caps())?;
                check_frame_size(format.width() as usize, format.height() as usize)?;
                self.format = Some(format);
            }
            Segment(segment) => {
                self.segment = segment.segment().downcast_ref().cloned();
                self.is_segment_new = true;
            }
            Tag(tags) => {
                if let Some(tag) = tags.tag().get::<gst::tags::ImageOrientation>() {
                    self.orientation = orientation_of(tag.get());
                }
            }
            _ => {}
        }
        Ok(Vec::new())
    }

    /// Analyses a frame, draws on it if that is wished, and returns the messages to post.
    pub fn take_frame(
        &mut self,
        buffer: &mut gst::Buffer,
        wishes: Wishes,
    ) -> Result<Vec<gst::Structure>> {
        if buffer.flags().contains(gst::BufferFlags::GAP) && buffer.size() == 0 {
            return Ok(Vec::new());
        }
        let mut messages = Vec::new();
        // Demuxers also send segments in the midst of a video, so one alone is no seek.
        if std::mem::take(&mut self.is_segment_new) && self.goes_back_to(buffer.pts()) {
            messages = self.finish();
        }
        let format = self
            .format
            .as_ref()
            .context("a frame came without a format")?;
        let position = Self::locate(&mut self.run, self.segment.as_ref(), format, buffer.pts());
        let frame = VideoFrame::new(buffer.clone(), format, self.orientation, position.time)?;
        let geometry = Geometry::new(&frame.picture(), format, self.orientation);
        let finished = self.driver.push(frame);
        let frame = finished
            .frames
            .last()
            .expect("a causal driver holds no frame back");
        check_face_count(&frame.record.faces)?;
        if wishes.overlay && !frame.record.faces.is_empty() {
            let mut writable = VideoFrameRef::from_buffer_ref_writable(buffer.make_mut(), format)
                .context("a frame cannot be drawn on")?;
            overlay::draw_on(
                &mut VideoSurface::new(&mut writable, geometry),
                geometry.scale,
                &frame.record.faces,
                &frame.readings,
                Some(&self.analyzer.model.spec),
                &self.schema.names,
            );
        }

        if wishes.post_frames {
            messages.extend(messages::of_frame(frame, &self.schema, &position));
        }
        messages.extend(messages::of_events(
            &finished.changes,
            &self.analyzer.settings,
            &position,
        ));
        Ok(messages)
    }

    /// Ends the run, and returns the messages of the events that were still open.
    pub fn finish(&mut self) -> Vec<gst::Structure> {
        let Some(run) = self.run.take() else {
            return Vec::new();
        };
        let driver = std::mem::replace(&mut self.driver, self.analyzer.start());
        messages::of_events(
            &driver.finish().changes,
            &self.analyzer.settings,
            &run.newest,
        )
    }

    fn goes_back_to(&self, stamp: Option<gst::ClockTime>) -> bool {
        let newest = self.run.as_ref().and_then(|run| run.newest.timestamp);
        stamp
            .zip(newest)
            .is_some_and(|(stamp, newest)| stamp < newest)
    }

    /// Moves the run on to its next frame, or starts one.
    fn locate(
        run: &mut Option<Stretch>,
        segment: Option<&gst::FormattedSegment<gst::ClockTime>>,
        format: &VideoInfo,
        timestamp: Option<gst::ClockTime>,
    ) -> Position {
        let (mut clock, frame) = match run.take() {
            Some(Stretch { clock, newest }) => (clock, newest.frame + 1),
            None => (
                Clock::new(Stamps::True, nominal_rate(format).unwrap_or(ASSUMED_RATE)),
                0,
            ),
        };
        // Played backwards, a video is analysed as it is shown, at its nominal rate.
        let is_forwards = segment.is_none_or(|segment| segment.rate() > 0.0);
        let newest = Position {
            frame,
            time: clock.time(timestamp.filter(|_| is_forwards).map(Duration::from)),
            timestamp,
            stream_time: segment.and_then(|segment| segment.to_stream_time(timestamp)),
            running_time: segment.and_then(|segment| segment.to_running_time(timestamp)),
        };
        run.insert(Stretch { clock, newest }).newest
    }
}
