//! Progress bars on stderr.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use facstream_core::measure::FrameRecord;
use facstream_store::run::Properties;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// The steps of one video or one task.
const STEPS: u64 = 1000;
const REDRAW: Duration = Duration::from_millis(250);

/// A bar that counts to `length`, shown only on a terminal.
pub fn bar(name: &str, length: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}%  {msg}  {eta} left")
            .expect("the template is valid");
    ProgressBar::with_draw_target(Some(length as u64), ProgressDrawTarget::stderr())
        .with_style(style)
        .with_prefix(name.to_owned())
}

/// The progress of all videos of a call. Each counts alike, and moves on by its media time.
pub struct VideoBar {
    pub bar: ProgressBar,
    frames: AtomicU64,
}

/// One video's part of the bar, which is filled when this is dropped.
struct Part<'a> {
    bar: &'a ProgressBar,
    shown: u64,
}

impl VideoBar {
    pub fn new(name: &str, videos: usize) -> Self {
        Self {
            bar: bar(name, videos * STEPS as usize),
            frames: AtomicU64::new(0),
        }
    }

    /// A function that takes the frames of one video, which is analysed up to `to` seconds.
    pub fn watch(&self, to: Option<f64>) -> impl FnMut(&Properties, &FrameRecord) + use<'_> {
        const EVERY: u64 = 16;
        let mut part = Part {
            bar: &self.bar,
            shown: 0,
        };
        move |properties, record| {
            if record.index % EVERY == EVERY - 1 {
                let frames = self.frames.fetch_add(EVERY, Ordering::Relaxed) + EVERY;
                self.bar.set_message(format!(
                    "{:.0} frames/s",
                    frames as f64 / self.bar.elapsed().as_secs_f64()
                ));
                let length = [properties.duration, to]
                    .into_iter()
                    .flatten()
                    .fold(f64::INFINITY, f64::min);
                part.show((record.time.as_secs_f64() / length * STEPS as f64) as u64);
            }
        }
    }
}

impl Part<'_> {
    fn show(&mut self, steps: u64) {
        let more = steps.min(STEPS).saturating_sub(self.shown);
        self.shown += more;
        self.bar.inc(more);
    }
}

impl Drop for Part<'_> {
    fn drop(&mut self) {
        self.show(STEPS);
    }
}

/// A bar for several tasks in a row, which goes when it is dropped.
pub struct TaskBar(ProgressBar);

impl TaskBar {
    pub fn new(name: &str, tasks: usize) -> Self {
        let bar = bar(name, tasks * STEPS as usize);
        // A task may take long to its first report.
        bar.enable_steady_tick(REDRAW);
        Self(bar)
    }

    /// What the task with this number calls with the share that it has done.
    pub fn follow(&self, number: usize, name: String) -> impl Fn(f64) {
        self.0.set_message(name);
        move |share| {
            self.0
                .set_position(((number as f64 + share) * STEPS as f64) as u64)
        }
    }
}

impl Drop for TaskBar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
