//! The thread of one source: each frame is tracked, scored, interpreted and published at once.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use facstream_core::engine::Driver;
use facstream_core::image::Frame;
use facstream_core::measure::FrameRecord;
use facstream_core::temporal::baseline::Offsets;
use facstream_core::temporal::{Change, Interpreted, Reading};
use itertools::{Itertools, izip};
use tokio::sync::oneshot;

use super::Plan;
use super::alerts::Alerts;
use super::message::{Body, FaceState, Moment, Subject};
use super::publisher::Publisher;
use super::recorder::{Recorder, RecorderInput};
use super::searcher::Searcher;
use super::slots::Slots;
use super::status::{Request, Shot};
use crate::video::live::{Arrival, Feed, LiveFrame, Source};

/// How long "set neutral now" looks.
const NEUTRAL_SPAN: Duration = Duration::from_secs(1);

/// Watches a source until it ends or the plan says to stop.
pub fn run(source: &Source, out: Publisher, plan: &Plan) {
    std::thread::scope(|scope| {
        let (analyzer, spec) = (&plan.analyzer, &plan.analyzer.model.spec);
        let mut monitor = Monitor {
            plan,
            out,
            driver: analyzer.start_live(),
            searcher: Searcher::start(scope, analyzer, plan.feed.full_speed),
            alerts: Alerts::new(&source.name, &plan.alerts, spec),
            recorder: plan
                .out
                .as_deref()
                .map(|folder| Recorder::start(scope, folder, out, plan)),
            slots: Slots::default(),
            neutral_askers: Vec::new(),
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

struct Monitor<'a> {
    plan: &'a Plan<'a>,
    out: Publisher<'a>,
    driver: Driver<Arc<LiveFrame>>,
    searcher: Searcher,

    alerts: Alerts<'a>,
    recorder: Option<Recorder<'a>>,
    slots: Slots,
    /// Those who wait to hear how many people's neutral face was set.
    neutral_askers: Vec<oneshot::Sender<usize>>,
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
        let status = self.out.status;
        if !status.is_up.swap(true, Relaxed) {
            self.resume(&frame);
        }
        self.last = Moment::new(frame.time(), frame.captured);
        self.searcher.hand_over(self.driver.measurer.tracker());
        let mut finished = self.driver.push(frame.clone());
        let Interpreted {
            record, readings, ..
        } = finished
            .frames
            .pop()
            .expect("a live driver holds no frame back");

        let slots = self
            .slots
            .assign(&record.faces.iter().map(|face| face.number).collect_vec());
        let faces = izip!(&record.faces, slots, &readings)
            .map(|(face, slot, reading)| FaceState {
                record: face.clone(),
                slot,
                reading: reading.clone(),
                schema: self.plan.schema.clone(),
            })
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
        self.publish_changes(finished.changes);
        self.alerts.see(&record, &readings);
        self.publish_alerts();

        // All that can wait comes after the messages have left.
        self.searcher
            .search_if_due(self.driver.measurer.tracker(), &frame);
        self.answer_requests(&frame, &record, &readings);

        self.record(RecorderInput::Frame {
            record,
            wall_time: self.last.wall_time,
            dropped,
        });
        if let Some(people) = finished.neutral {
            self.tell_neutral(people);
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
                &self.plan.analyzer.model.spec,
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
        let changes = self.driver.interrupt().changes;
        self.publish_changes(changes);
    }

    fn publish_changes(&self, changes: Vec<Change>) {
        let rules = &self.plan.analyzer.settings.rules;
        for change in changes {
            match change {
                Change::Began(event) => {
                    let at = self.last.at(event.onset);
                    self.out.publish(
                        at,
                        Body::Onset {
                            subject: Subject::new(&event, rules),
                            began: at.instant,
                        },
                    );
                }
                Change::Ended(event) => {
                    self.out.publish(
                        self.last.at(event.offset),
                        Body::Offset {
                            subject: Subject::new(&event, rules),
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
                    self.driver
                        .interpreter
                        .sample_neutral(record.time..record.time + NEUTRAL_SPAN);
                    self.neutral_askers.retain(|asker| !asker.is_closed());
                    self.neutral_askers.push(asker);
                }
            }
        }
    }

    fn tell_neutral(&mut self, offsets: Offsets) {
        for asker in self.neutral_askers.drain(..) {
            asker.send(offsets.len()).ok();
        }
        if offsets.is_empty() {
            return self
                .out
                .notice("the neutral face was not set, since no usable face was in view");
        }
        self.out.notice(format_args!(
            "the neutral face was set for face {}",
            offsets.keys().join(", ")
        ));
        self.record(RecorderInput::Neutral(offsets));
    }
}
