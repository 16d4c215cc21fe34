//! Stores one source as a series of runs, the parts, on a thread of its own.
//!
//! Each part is a whole run that `events` can interpret again: it holds the baselines that it began
//! with, and no event reaches beyond it.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::Scope;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use facstream_core::Neutral;
use facstream_core::measure::FrameRecord;
use facstream_core::temporal::baseline::{Baseline, Learned, Offsets};
use facstream_store::baseline::CARRIED;
use facstream_store::folder::Folder;
use facstream_store::run::{Gap, Input, LivePart, Properties, Run};
use facstream_store::scores::Header;
use facstream_store::writing::RunWriter;
use facstream_store::{replace_file, unwritable};
use jiff::Timestamp;

use super::Plan;
use super::message::{Body, Message};
use super::publisher::Publisher;

/// A source's gaps and alerts, beside its parts.
const LOG: &str = "log.jsonl";
/// The disk may stall for a minute at 30 fps before anything is lost.
const QUEUE: usize = 2048;
const FLUSH_PERIOD: Duration = Duration::from_millis(200);
/// After a failure, such as a full disk, a new part is tried this much later in media time.
const RETRY: Duration = Duration::from_secs(60);

pub enum RecorderInput {
    Connected(Properties),
    Frame {
        record: FrameRecord,
        wall_time: Timestamp,
        dropped: u64,
    },
    /// A gap or an alert.
    Logged(Arc<Message>),
    Neutral(Offsets),
    /// Why the source was given up.
    Failure(String),
}

/// The sending end. Once it is dropped, the thread closes the last part and ends.
pub struct Recorder<'a> {
    entries: Sender<RecorderInput>,
    blocks: bool,
    is_losing: bool,
    out: Publisher<'a>,
}

impl<'a> Recorder<'a> {
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        folder: &Path,
        out: Publisher<'a>,
        plan: &'a Plan,
    ) -> Self
    where
        'a: 'scope,
    {
        let (entries, received) = bounded(QUEUE);
        let folder = folder.join(&out.status.name);
        scope.spawn(move || {
            Parts {
                folder,
                plan,
                out,
                neutral: plan.analyzer.neutral.clone(),
                learned: Learned::new(),
                properties: Properties::default(),
                open: None,
                dropped: 0,
                retry_at: Duration::ZERO,
            }
            .store_all(received)
        });
        Self {
            entries,
            blocks: plan.feed.full_speed,
            is_losing: false,
            out,
        }
    }

    pub fn send(&mut self, entry: RecorderInput) {
        let is_sent = if self.blocks {
            self.entries.send(entry).is_ok()
        } else {
            self.entries.try_send(entry).is_ok()
        };
        if !is_sent && !self.is_losing {
            self.out
                .failure("the disk does not keep up, so frames are missing from the files");
        }
        self.is_losing = !is_sent || self.is_losing && !self.entries.is_empty();
    }
}

struct Parts<'a> {
    folder: PathBuf,
    plan: &'a Plan<'a>,
    out: Publisher<'a>,
    neutral: Offsets,
    learned: Learned,
    properties: Properties,
    open: Option<Part>,
    /// The source's count as of the last frame.
    dropped: u64,
    retry_at: Duration,
}

struct Part {
    writer: RunWriter,
    began: Instant,
    ends_at: Duration,
}

impl<'a> Parts<'a> {
    fn store_all(mut self, entries: Receiver<RecorderInput>) {
        let (mut flush_at, mut time) = (Instant::now(), Duration::ZERO);
        loop {
            let mut stored = match entries.recv_deadline(flush_at) {
                Ok(entry) => {
                    if let RecorderInput::Frame { record, .. } = &entry {
                        time = record.time;
                    }
                    self.store(entry)
                }
                Err(RecvTimeoutError::Timeout) => Ok(()),
                Err(RecvTimeoutError::Disconnected) => return self.close(Ok(())),
            };
            if Instant::now() >= flush_at {
                flush_at = Instant::now() + FLUSH_PERIOD;
                if let Some(part) = &mut self.open {
                    stored = stored.and(part.writer.flush());
                }
            }
            if let Err(error) = stored {
                self.out.failure(format_args!(
                    "{error:#}; storing is tried again in {RETRY:?}"
                ));
                self.retry_at = time + RETRY;
                self.close(Err(error));
            }
        }
    }

    fn store(&mut self, entry: RecorderInput) -> Result<()> {
        match entry {
            RecorderInput::Connected(properties) => self.properties = properties,
            RecorderInput::Frame {
                record,
                wall_time,
                dropped,
            } => return self.store_frame(record, wall_time, dropped),
            RecorderInput::Logged(message) => return self.log(&message),
            // A new part starts, so that each part has one baseline to be interpreted from.
            RecorderInput::Neutral(offsets) => {
                self.neutral.extend(offsets);
                self.close(Ok(()));
            }
            RecorderInput::Failure(cause) => self.close(Err(anyhow!(cause))),
        }
        Ok(())
    }

    fn store_frame(
        &mut self,
        record: FrameRecord,
        wall_time: Timestamp,
        dropped: u64,
    ) -> Result<()> {
        let dropped = dropped - std::mem::replace(&mut self.dropped, dropped);
        if let Some(part) = &mut self.open {
            if let Some(gap) = part.live().gaps.last_mut().filter(|gap| gap.to.is_none()) {
                gap.to = Some(record.time.as_secs_f64());
                part.writer.save()?;
            }
            if record.time >= part.ends_at {
                self.close(Ok(()));
            }
        }
        let part = match &mut self.open {
            Some(part) => part,
            None if record.time < self.retry_at => return Ok(()),
            None => {
                let part = self.begin(record.time, wall_time)?;
                self.open.insert(part)
            }
        };
        part.live().dropped += dropped;
        part.writer.push(record)
    }

    fn log(&mut self, message: &Message) -> Result<()> {
        let path = self.folder.join(LOG);
        fs::create_dir_all(&self.folder)
            .and_then(|()| {
                File::options()
                    .create(true)
                    .append(true)
                    .open(&path)?
                    .write_all((message.json() + "\n").as_bytes())
            })
            .with_context(|| unwritable(&path))?;
        if let (Body::Gap { reason }, Some(part)) = (&message.body, &mut self.open) {
            part.live().gaps.push(Gap {
                from: message.at.time.as_secs_f64(),
                to: None,
                reason: reason.clone(),
            });
            part.writer.gap()?;
            part.writer.save()?;
        }
        Ok(())
    }

    fn begin(&self, time: Duration, wall_time: Timestamp) -> Result<Part> {
        let (plan, status) = (self.plan, self.out.status);
        let folder =
            new_folder(&self.folder, wall_time).with_context(|| unwritable(&self.folder))?;
        let baseline = if plan.analyzer.settings.neutral == Neutral::Off && self.neutral.is_empty()
        {
            Baseline::Off
        } else {
            Baseline::Running {
                fixed: self.neutral.clone(),
                learned: self.learned.clone(),
            }
        };
        // The writer starts from this file, as `events` will.
        replace_file(&folder.join(CARRIED), &serde_json::to_vec(&baseline)?)?;
        let mut run = Run::new(
            &plan.analyzer,
            Input::live(status.label.clone(), self.properties.clone()),
        );
        // A live span applies from its end on, not to the part that holds it.
        if matches!(run.settings.neutral, Neutral::Span(..)) {
            run.settings.neutral = Neutral::Auto;
        }
        run.live = Some(LivePart {
            source: status.name.clone(),
            wall_time_of_zero: wall_time - time,
            dropped: 0,
            gaps: Vec::new(),
        });
        let writer = RunWriter::create(
            Folder::open(&folder, log_kept)?,
            run,
            &Header::of(&plan.analyzer),
        )?;
        self.out
            .notice(format_args!("writing {}", folder.display()));
        Ok(Part {
            writer,
            began: Instant::now(),
            ends_at: time + plan.part,
        })
    }

    /// An error in `outcome` has been told already.
    fn close(&mut self, outcome: Result<()>) {
        let Some(Part {
            mut writer, began, ..
        }) = self.open.take()
        else {
            return;
        };
        self.learned = writer.interpreter().learned().clone();
        writer.run.timings.total = began.elapsed().as_secs_f64();
        let is_told = outcome.is_err();
        let error = writer
            .finish(outcome)
            .map_or_else(|error| Some(format!("{error:#}")), |run| run.error);
        if let Some(error) = error.filter(|_| !is_told) {
            self.out.failure(error);
        }
    }
}

impl Part {
    fn live(&mut self) -> &mut LivePart {
        self.writer
            .run
            .live
            .as_mut()
            .expect("every part is made with this")
    }
}

/// Makes a folder that was not there before. Names sort by time.
fn new_folder(parent: &Path, start: Timestamp) -> std::io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let stem = start.strftime("%Y%m%dT%H%M%SZ").to_string();
    let (mut folder, mut number) = (parent.join(&stem), 1);
    loop {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                number += 1;
                folder = parent.join(format!("{stem}-{number}"));
            }
            made => return made.map(|()| folder),
        }
    }
}

/// For a table that someone edited while its part was still being written.
fn log_kept(old: &Path, new: &Path) {
    writeln!(
        std::io::stderr(),
        "{} was edited, and is kept as {}",
        old.display(),
        new.display()
    )
    .ok();
}
