//! The thread of one source: each frame is tracked, scored, interpreted and published at once.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use facstream_core::image::Frame;
use facstream_core::measure::{FrameRecord, Measurer};
use facstream_core::temporal::Reading;
use facstream_core::temporal::baseline::{Baseline, Learned};
use facstream_core::temporal::causal::{CausalInterpreter, Change};
use facstream_store::run::NeutralSource;
use itertools::{Itertools, izip};

use super::Plan;
use super::alerts::Alerts;
use super::message::{Body, FaceState, Moment, Publisher, Subject};
use super::neutral::{LOOK, Sampling};
use super::recorder::{Recorder, RecorderInput};
use super::searcher::Searcher;
use super::slots::Slots;
use super::status::{Request, Shot};
use crate::pipeline::neutral::Offsets;
use crate::video::live::{Arrival, Feed, LiveFrame, Source};

/// Watches a source until it ends or the plan says to stop.
pub fn run(source: &Source, out: Publisher, plan: &Plan) {
    std::thread::scope(|scope| {
        let spec = &plan.basis.spec;
        let mut monitor = Monitor {
            plan,
            out,
            measurer: Measurer::causal(
                crate::dlib::face_models(),
                &plan.model.model,
                plan.settings.selection.clone(),
            ),
            searcher: Searcher::start(
                scope,
                plan.settings.selection.min_face,
                plan.feed.full_speed,
            ),
            interpreter: CausalInterpreter::new(
                spec,
                plan.baseline(&plan.neutral, Default::default()),
            ),
            alerts: Alerts::new(&source.name, &plan.alerts, spec),
            recorder: plan
                .out
                .as_deref()
                .map(|folder| Recorder::start(scope, folder, out, plan)),
            slots: Slots::default(),
            neutral: plan.neutral.clone(),
            sampling: match plan.settings.neutral {
                NeutralSource::Span([from, to]) => Some(Sampling::new(
                    Duration::from_secs_f64(from)..Duration::from_secs_f64(to),
                )),
                _ => None,
            },
            last: Moment::new(Duration::ZERO, Instant::now()),
            has_begun: false,
            outage: None,
        };
        let mut feed = Feed::new(source, plan.feed, out.status.dropped.clone());
        while !plan.stop.load(Relaxed) && monitor.take(feed.wait()) {}
        monitor.interrupt();
        monitor.alerts.interrupt();
        monitor.publish_alerts();
    });
}

impl Plan<'_> {
    /// The baseline for people of whom `fixed` was set and `learned` was seen.
    pub(super) fn baseline(&self, fixed: &Offsets, learned: Learned) -> Baseline {
        if self.settings.neutral == NeutralSource::Off && fixed.is_empty() {
            return Baseline::Off;
        }
        Baseline::Running {
            fixed: fixed.clone(),
            learned,
        }
    }
}

struct Monitor<'a> {
    plan: &'a Plan<'a>,
    out: Publisher<'a>,
    measurer: Measurer<'a, Arc<LiveFrame>>,
    searcher: Searcher,
    interpreter: CausalInterpreter<'a>,
    alerts: Alerts<'a>,
    recorder: Option<Recorder<'a>>,
    slots: Slots,
    neutral: Offsets,
    sampling: Option<Sampling>,
    /// The last frame, or before the first one the start of watching.
    last: Moment,
    has_begun: bool,
    /// The latest reason why no frames come.
    outage: Option<String>,
}

impl Monitor<'_> {
    /// Whether to go on.
    fn take(&mut self, arrival: Arrival) -> bool {
        let is_over = |time| self.plan.duration.is_some_and(|duration| time >= duration);
        match arrival {
            Arrival::Frame(frame) => {
                if is_over(frame.time()) {
                    return false;
                }
                self.analyse(frame);
            }
            Arrival::Outage(reason) => self.lose(reason),
            Arrival::Nothing if self.outage.is_some() => {
                let time = self.last.time + self.last.instant.elapsed();
                if is_over(time) {
                    if !self.has_begun {
                        self.out.failure("no frame came");
                    }
                    return false;
                }
                self.alerts.see_nothing_until(time);
                self.publish_alerts();
            }
            Arrival::Nothing => {}
            Arrival::End(outcome) => {
                if let Err(cause) = outcome {
                    self.out.failure(&cause);
                    self.record(RecorderInput::Failure(cause));
                }
                return false;
            }
        }
        true
    }

    fn analyse(&mut self, frame: Arc<LiveFrame>) {
        let (spec, status) = (&self.plan.basis.spec, self.out.status);
        let is_first = !status.is_up.swap(true, Relaxed);
        if is_first {
            self.resume(&frame);
        }
        self.last = Moment::new(frame.time(), frame.captured);
        self.searcher.hand_over(self.measurer.tracker());
        self.measurer.push(frame);
        let (mut record, frame) = self
            .measurer
            .pop()
            .expect("a causal measurer holds no frame back");
        record
            .faces
            .iter_mut()
            .for_each(|face| face.continued &= !is_first);
        let mut changes = Vec::new();
        let readings = self.interpreter.push(&record, &mut changes);

        let slots = self
            .slots
            .assign(&record.faces.iter().map(|face| face.number).collect_vec());
        let faces = izip!(&record.faces, slots, &readings)
            .map(|(face, slot, reading)| FaceState::new(face, slot, reading.as_ref(), spec))
            .collect();
        let dropped = status.dropped.load(Relaxed);
        status.frames.fetch_add(1, Relaxed);
        self.out.publish(
            self.last,
            Body::Frame {
                frame: record.index,
                dropped,
                faces,
                decoded: frame.decoded,
            },
        );
        self.publish_changes(changes);
        self.alerts.see(&record, &readings);
        self.publish_alerts();

        // All that can wait comes after the messages have left.
        self.searcher.search_if_due(self.measurer.tracker(), &frame);
        self.answer_requests(&frame, &record, &readings);
        let sampled = self.sampling.take_if(|sampling| sampling.take(&record));
        self.record(RecorderInput::Frame {
            record,
            wall_time: self.last.wall_time,
            dropped,
        });
        if let Some(sampling) = sampled {
            self.set_neutral(sampling.finish(spec));
        }
    }

    fn resume(&mut self, frame: &Arc<LiveFrame>) {
        let properties = frame.properties();
        let size = format!("{}x{}", properties.width, properties.height);
        self.outage = None;
        if self.has_begun {
            self.alerts.see_nothing_until(frame.time());
            self.out.notice(format_args!(
                "back after {:.1} s, at {size}",
                (frame.time() - self.last.time).as_secs_f64()
            ));
        } else {
            // Time starts anew at the first frame.
            self.alerts.interrupt();
            self.publish_alerts();
            self.alerts = Alerts::new(
                &self.out.status.name,
                &self.plan.alerts,
                &self.plan.basis.spec,
            );
            self.out
                .notice(format_args!("watching {} at {size}", self.out.status.label));
        }
        self.has_begun = true;
        self.record(RecorderInput::Connected(properties));
    }

    /// One outage is one gap, however many attempts fail in it.
    fn lose(&mut self, reason: String) {
        match self.outage.replace(reason.clone()) {
            None => {
                self.interrupt();
                self.out.status.gaps.fetch_add(1, Relaxed);
                self.publish_and_log(self.last, Body::Gap { reason });
            }
            Some(earlier) if earlier != reason => {
                self.out.notice(format_args!("{reason}; trying again"))
            }
            Some(_) => {}
        }
    }

    fn interrupt(&mut self) {
        self.out.status.is_up.store(false, Relaxed);
        let mut changes = Vec::new();
        self.interpreter.interrupt(&mut changes);
        self.publish_changes(changes);
    }

    fn publish_changes(&self, changes: Vec<Change>) {
        for change in changes {
            match change {
                Change::Onset { face, label, time } => {
                    let at = self.last.at(time);
                    self.out.publish(
                        at,
                        Body::Onset {
                            subject: Subject::new(face, label),
                            began: at.instant,
                        },
                    );
                }
                Change::Offset(event) => {
                    self.out.publish(
                        self.last.at(event.offset),
                        Body::Offset {
                            subject: Subject::new(event.face, event.label),
                            onset: event.onset,
                            apex: event.apex,
                            duration: event.offset.saturating_sub(event.onset),
                            peak: event.peak,
                            truncated: event.truncated,
                        },
                    );
                }
            }
        }
    }

    fn publish_alerts(&mut self) {
        for (at, alert) in self.alerts.take(self.last) {
            self.publish_and_log(at, alert);
        }
    }

    fn publish_and_log(&mut self, at: Moment, body: Body) {
        let message = self.out.publish(at, body);
        self.record(RecorderInput::Logged(message));
    }

    fn record(&mut self, entry: RecorderInput) {
        if let Some(recorder) = &mut self.recorder {
            recorder.send(entry);
        }
    }

    fn answer_requests(
        &mut self,
        frame: &Arc<LiveFrame>,
        record: &FrameRecord,
        readings: &[Option<Reading>],
    ) {
        for request in self.out.status.requests.1.try_iter() {
            match request {
                Request::Picture(viewer) => drop(viewer.send(Shot {
                    frame: frame.clone(),
                    faces: record.faces.clone(),
                    readings: readings.to_vec(),
                })),
                // Whoever asked has given up, and the face may since have changed.
                Request::Neutral(asker) if asker.is_closed() => {}
                Request::Neutral(asker) => {
                    let mut sampling = Sampling::new(record.time..record.time + LOOK);
                    sampling.askers = self
                        .sampling
                        .take()
                        .map(|earlier| earlier.askers)
                        .unwrap_or_default();
                    sampling.askers.retain(|asker| !asker.is_closed());
                    self.sampling.insert(sampling).askers.push(asker);
                }
            }
        }
    }

    fn set_neutral(&mut self, offsets: Offsets) {
        if offsets.is_empty() {
            return self
                .out
                .notice("the neutral face was not set, since no usable face was in view");
        }
        self.out.notice(format_args!(
            "the neutral face was set for face {}",
            offsets.keys().join(", ")
        ));
        self.neutral.extend(offsets);
        self.interpreter
            .set_baseline(self.plan.baseline(&self.neutral, Default::default()));
        self.record(RecorderInput::Neutral(self.neutral.clone()));
    }
}
