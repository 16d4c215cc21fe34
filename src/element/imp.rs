//! The element as GStreamer sees it: pads, states and errors.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use facstream_core::engine::Analyzer;
use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;
use gstreamer as gst;

use super::analysis::Analysis;
use super::properties::Properties;
use crate::pipeline::neutral;
use crate::video::frame::readable_caps;

static LOG: LazyLock<gst::DebugCategory> = LazyLock::new(|| {
    gst::DebugCategory::new(
        "facstream",
        gst::DebugColorFlags::empty(),
        Some("Facial action units"),
    )
});

pub struct Facstream {
    sink: gst::Pad,
    source: gst::Pad,
    properties: Mutex<Properties>,
    /// There is one in the states PAUSED and PLAYING.
    analysis: Mutex<Option<Analysis>>,
}

/// After a panic, GStreamer lets no more data in, so what a poisoned lock holds is only dropped.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Facstream {
    fn chain(&self, mut buffer: gst::Buffer) -> Result<gst::FlowSuccess, gst::FlowError> {
        let wishes = locked(&self.properties).wishes;
        self.step(|analysis| analysis.take_frame(&mut buffer, wishes))?;
        self.source.push(buffer)
    }

    fn event(&self, event: gst::Event) -> bool {
        gst::log!(LOG, imp = self, "{event:?}");
        // The start of a flush overtakes the stream, and must not wait for a frame's analysis.
        let is_taken =
            !event.is_serialized() || self.step(|analysis| analysis.take_event(&event)).is_ok();
        is_taken && gst::Pad::event_default(&self.sink, Some(&*self.obj()), event)
    }

    /// Does `work`, and posts its messages or its error. No lock is held by then, since a bus's
    /// handler may call back into the element.
    fn step(
        &self,
        work: impl FnOnce(&mut Analysis) -> anyhow::Result<Vec<gst::Structure>>,
    ) -> Result<(), gst::FlowError> {
        let outcome = locked(&self.analysis).as_mut().map(work);
        let messages = outcome.ok_or(gst::FlowError::Flushing)?.map_err(|error| {
            gst::element_imp_error!(self, gst::StreamError::Format, ("{error:#}"));
            gst::FlowError::Error
        })?;
        for message in messages {
            let element = self.obj();
            // It fails only if there is no bus, and so nobody to tell.
            element
                .post_message(
                    gst::message::Element::builder(message)
                        .src(&*element)
                        .build(),
                )
                .ok();
        }
        Ok(())
    }

    fn start(&self) -> Result<(), gst::StateChangeError> {
        let settings = locked(&self.properties).settings();
        gst::debug!(LOG, imp = self, "starting with {settings:?}");
        let analyzer = settings.and_then(|settings| {
            let mut analyzer = Analyzer::new(settings, crate::dlib::face_models())?;
            neutral::load(&mut analyzer, Default::default()).map(|()| analyzer)
        });
        let analyzer = analyzer.map_err(|error| {
            gst::element_imp_error!(self, gst::ResourceError::Settings, ("{error:#}"));
            gst::StateChangeError
        })?;
        *locked(&self.analysis) = Some(Analysis::new(analyzer));
        Ok(())
    }

    fn stop(&self) {
        self.step(|analysis| Ok(analysis.finish())).ok();
        *locked(&self.analysis) = None;
    }
}

#[glib::object_subclass]
impl ObjectSubclass for Facstream {
    const NAME: &'static str = "GstFacstream";
    type Type = super::Facstream;
    type ParentType = gst::Element;

    fn with_class(class: &Self::Class) -> Self {
        let pad = |name| {
            let template = class
                .pad_template(name)
                .expect("the class has this template");
            // The video passes as it is, so the neighbours settle its format and memory.
            gst::Pad::builder_from_template(&template)
                .flags(gst::PadFlags::PROXY_CAPS | gst::PadFlags::PROXY_ALLOCATION)
        };
        let sink = pad("sink")
            .chain_function(|_, parent, buffer| {
                Self::catch_panic_pad_function(
                    parent,
                    || Err(gst::FlowError::Error),
                    |element| element.chain(buffer),
                )
            })
            .event_function(|_, parent, event| {
                Self::catch_panic_pad_function(parent, || false, |element| element.event(event))
            });
        Self {
            sink: sink.build(),
            source: pad("src").build(),
            properties: Mutex::default(),
            analysis: Mutex::default(),
        }
    }
}

impl ObjectImpl for Facstream {
    fn properties() -> &'static [glib::ParamSpec] {
        static SPECIFICATIONS: LazyLock<Vec<glib::ParamSpec>> =
            LazyLock::new(Properties::specifications);
        &SPECIFICATIONS
    }

    fn set_property(&self, _: usize, value: &glib::Value, specification: &glib::ParamSpec) {
        locked(&self.properties).set(specification.name(), value);
    }

    fn property(&self, _: usize, specification: &glib::ParamSpec) -> glib::Value {
        locked(&self.properties).get(specification.name())
    }

    fn constructed(&self) {
        self.parent_constructed();
        for pad in [&self.sink, &self.source] {
            self.obj().add_pad(pad).expect("the pads' names differ");
        }
    }
}

impl GstObjectImpl for Facstream {}

impl ElementImpl for Facstream {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
            gst::subclass::ElementMetadata::new(
                "Facial action unit analysis",
                "Filter/Analyzer/Video",
                "Follows faces, and posts their FACS action units and expressions as the element messages \
                 facstream-frame, facstream-onset and facstream-offset",
                env!("CARGO_PKG_NAME"),
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<[gst::PadTemplate; 2]> = LazyLock::new(|| {
            [
                ("sink", gst::PadDirection::Sink),
                ("src", gst::PadDirection::Src),
            ]
            .map(|(name, direction)| {
                gst::PadTemplate::new(name, direction, gst::PadPresence::Always, &readable_caps())
                    .expect("the template is valid")
            })
        });
        &*TEMPLATES
    }

    fn change_state(
        &self,
        transition: gst::StateChange,
    ) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        if transition == gst::StateChange::ReadyToPaused {
            self.start()?;
        }
        let success = self.parent_change_state(transition)?;
        if transition == gst::StateChange::PausedToReady {
            self.stop();
        }
        Ok(success)
    }
}
