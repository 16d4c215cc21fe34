//! Searches for new faces on a thread of its own, so that tracking never waits.

use std::sync::Arc;
use std::thread::Scope;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use facstream_core::engine::Analyzer;
use facstream_core::face::scheduler::{DetectionScheduler, Request};
use facstream_core::face::tracker::Tracker;
use facstream_core::face::validator::Fit;
use facstream_core::image::Frame;

use crate::video::live::LiveFrame;

/// A search starts this long after its frame's messages were sent. Otherwise it may take the core
/// from the threads that deliver them, for a whole time slice.
const GIVING_WAY: Duration = Duration::from_millis(2);

/// Runs one search at a time. Its thread ends when it is dropped.
pub struct Searcher {
    requests: Sender<(Arc<LiveFrame>, Request)>,
    results: Receiver<Vec<Fit>>,
    is_busy: bool,
    waits: bool,
}

impl Searcher {
    /// With `waits`, each search is waited for at the next frame, however long it takes.
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        analyzer: &Analyzer,
        waits: bool,
    ) -> Self {
        let ((requests, asked), (answers, results)) =
            (bounded::<(Arc<LiveFrame>, Request)>(1), bounded(1));
        let (model, min_face) = (analyzer.faces, analyzer.settings.min_face.into());
        scope.spawn(move || {
            let mut scheduler = DetectionScheduler::new(min_face);
            asked.into_iter().try_for_each(|(frame, request)| {
                if !waits {
                    std::thread::sleep(GIVING_WAY);
                }
                answers
                    .send(scheduler.search(model, &frame.picture(), &request))
                    .ok()
            })
        });
        Self {
            requests,
            results,
            is_busy: false,
            waits,
        }
    }

    /// Gives the tracker the result of a search that has ended.
    pub fn hand_over(&mut self, tracker: &mut Tracker<'static, Arc<LiveFrame>>) {
        let found = if self.waits && self.is_busy {
            self.results.recv().ok()
        } else {
            self.results.try_recv().ok()
        };
        if let Some(found) = found {
            self.is_busy = false;
            tracker.offer(found);
        }
    }

    /// Starts the search that the tracker wants on its newest frame. While one is under way, the
    /// wish stays with the tracker.
    pub fn search_if_due(
        &mut self,
        tracker: &mut Tracker<'static, Arc<LiveFrame>>,
        newest: &Arc<LiveFrame>,
    ) {
        if !self.is_busy
            && let Some(request) = tracker.take_request()
        {
            self.is_busy = self.requests.try_send((newest.clone(), request)).is_ok();
        }
    }
}
