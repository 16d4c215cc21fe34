//! Wires the stages together.
//!
//! A recording passes through three threads, joined by bounded queues: GStreamer decodes, the
//! caller's thread measures, and a third interprets and writes. A full queue blocks, so no frame is
//! dropped and memory stays flat.

mod batch;
pub mod folders;
pub mod inputs;
mod interpreting;
mod measuring;
pub mod neutral;
mod overlaying;
mod recording;
mod replaying;
mod revising;
mod stills;
mod tables;
mod writing;

use std::time::Instant;

pub use batch::{Batch, Outcome, Task};
pub use interpreting::Basis;
pub use measuring::measure_video;
pub use revising::Revision;
pub use stills::{StillCounts, analyze_stills};
pub use writing::RunWriter;

use crate::export::run::Settings;
use crate::export::scores::Header;
use crate::jpml::StoredModel;
use crate::video::ReadOptions;

/// What every input of one call is analysed with.
pub struct Job<'a> {
    pub model: &'a StoredModel,
    pub settings: Settings,
    pub reading: ReadOptions<'a>,
}

impl Job<'_> {
    /// What the scores of this job are.
    pub fn header(&self) -> Header {
        Header {
            model: self.model.checksum.clone(),
            meaning: self.model.model.meaning.clone(),
        }
    }
}

/// Runs `work` in a span, and adds the seconds that it took to `total`.
fn timed<T>(span: tracing::Span, total: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = span.in_scope(work);
    *total += start.elapsed().as_secs_f64();
    result
}

/// Does `work` on the tasks in order, one on each core, and tells `done` of each as it ends. After
/// an interruption, no more are started.
///
/// These are threads of their own, since a task blocks on its queues and uses the pool itself.
pub fn in_parallel<T: Sync, R: Send>(
    tasks: Vec<&T>,
    reading: ReadOptions,
    work: impl Fn(&T) -> R + Sync,
    mut done: impl FnMut(&T, R),
) {
    let workers = rayon::current_num_threads().min(tasks.len());
    let (queue, waiting) = crossbeam_channel::bounded(tasks.len());
    tasks.into_iter().for_each(|task| _ = queue.send(task));
    let (results, ended) = crossbeam_channel::bounded(workers);
    std::thread::scope(|scope| {
        for results in itertools::repeat_n(results, workers) {
            let (waiting, work) = (&waiting, &work);
            scope.spawn(move || {
                for task in waiting
                    .try_iter()
                    .take_while(|_| reading.check_stop().is_ok())
                {
                    results.send((task, work(task))).ok();
                }
            });
        }
        ended
            .into_iter()
            .for_each(|(task, result)| done(task, result));
    });
}
