//! Wires the stages together.
//!
//! A recording passes through three threads, joined by bounded queues: GStreamer decodes, the
//! caller's thread measures, and a third interprets and writes. A full queue blocks, so no frame is
//! dropped and memory stays flat.

mod batch;
pub mod examples;
pub mod folders;
pub mod inputs;
pub mod neutral;
mod overlaying;
mod recording;

mod revising;
mod stills;

pub use batch::{Batch, Outcome, Task};
pub use revising::Revision;
pub use stills::{StillCounts, analyze_stills};

use crate::video::ReadOptions;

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
