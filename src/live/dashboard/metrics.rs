//! The figures that Prometheus reads.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

use crate::live::Status;
use crate::live::message::{Body, Message};

const LATENCY_BUCKETS: [f64; 10] = [0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5];

type By<M, C = fn() -> M> = Family<Vec<(&'static str, String)>, M, C>;

pub struct Metrics {
    registry: Registry,
    up: By<Gauge>,
    faces: By<Gauge>,
    frames: By<Counter>,
    dropped: By<Counter>,
    gaps: By<Counter>,
    events: By<Counter>,
    alerts: By<Counter>,
    lost: By<Counter>,
    latency: By<Histogram>,
    pub pictures: Counter,
    losses: Vec<(&'static str, Arc<AtomicU64>)>,
}

impl Metrics {
    /// `losses` has each outlet's count of lost messages.
    pub fn new(losses: Vec<(&'static str, Arc<AtomicU64>)>) -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("facstream");
        let latency = By::<Histogram>::new_with_constructor(|| Histogram::new(LATENCY_BUCKETS));
        registry.register(
            "latency_seconds",
            "From a decoded frame to its message",
            latency.clone(),
        );
        let to = &mut registry;
        Self {
            up: add(to, "up", "Whether the source is sending frames"),
            faces: add(to, "faces", "Faces in the last frame"),
            frames: add(to, "frames", "Frames analysed"),
            dropped: add(to, "frames_dropped", "Frames left out to keep up"),
            gaps: add(to, "gaps", "Outages of the source"),
            events: add(to, "events", "Events that have ended"),
            alerts: add(to, "alerts", "Alerts raised"),
            lost: add(
                to,
                "messages_lost",
                "Messages that an output was too slow for",
            ),
            pictures: add(to, "pictures", "Pictures encoded for viewers"),
            latency,
            losses,
            registry,
        }
    }

    pub fn observe(&self, message: &Message) {
        let source = ("source", message.source.name.clone());
        match &message.body {
            Body::Frame { faces, decoded, .. } => {
                let labels = vec![source];
                self.latency
                    .get_or_create(&labels)
                    .observe(decoded.elapsed().as_secs_f64());
                self.faces.get_or_create(&labels).set(faces.len() as i64);
            }
            Body::Gap { .. } => drop(self.faces.get_or_create(&vec![source]).set(0)),
            Body::Offset { subject, .. } => drop(
                self.events
                    .get_or_create(&vec![source, ("label", subject.label.to_string())])
                    .inc(),
            ),
            Body::Alert {
                name, active: true, ..
            } => drop(
                self.alerts
                    .get_or_create(&vec![source, ("name", name.clone())])
                    .inc(),
            ),
            _ => {}
        }
    }

    /// The OpenMetrics text.
    pub fn encode(&self, sources: &[Arc<Status>]) -> String {
        let copy = |family: &By<Counter>, labels: &_, count: &AtomicU64| {
            family
                .get_or_create(labels)
                .inner()
                .store(count.load(Relaxed), Relaxed)
        };
        for source in sources {
            let labels = vec![("source", source.name.clone())];
            self.up
                .get_or_create(&labels)
                .set(source.is_up.load(Relaxed).into());
            copy(&self.frames, &labels, &source.frames);
            copy(&self.dropped, &labels, &source.dropped);
            copy(&self.gaps, &labels, &source.gaps);
        }
        for (output, lost) in &self.losses {
            copy(&self.lost, &vec![("output", (*output).to_owned())], lost);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("a string takes any text");
        text
    }
}
