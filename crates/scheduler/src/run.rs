//! What happens around every task, whatever the mode: failure, cancellation and bookkeeping.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use crate::cancel::{CancelHandle, Cancelled};
use crate::progress::{Announcement, Counter};
use crate::recorder::Entry;
use crate::stats::{TaskSpan, WorkerStats};
use crate::sync::{lock, unwrap_mutex};
use crate::window::Window;

/// The caller's task, as the modes see it.
pub(crate) trait Job: Sync {
    type Input: Send;
    type Scratch: Send;
    type Output: Send;

    /// Runs task `index` unless the run has stopped short of it. Never unwinds.
    fn attempt(
        &self,
        scratch: &mut Option<Self::Scratch>,
        index: usize,
        input: Self::Input,
    ) -> Attempt<Self::Output>;

    /// Whether a task numbered below `index` has failed.
    fn failed_before(&self, index: usize) -> bool;
}

pub(crate) enum Attempt<T> {
    Succeeded(T),
    Failed,
    Skipped,
}

/// Makes its scratch space if it finds none.
pub(crate) type Task<'a, I, S, T, E> = dyn Fn(&mut Option<S>, I) -> Result<T, E> + Sync + 'a;

/// A task and the failures that it has had so far.
pub(crate) struct Fallible<'a, I, S, T, E> {
    task: &'a Task<'a, I, S, T, E>,
    cancel: &'a CancelHandle,
    /// Only tasks above this are skipped, so the lowest failing task always gets to run.
    lowest_failure: AtomicUsize,
    /// Errors and panics. All are kept, so that no destructor runs in the middle of scheduling.
    failures: Mutex<Vec<(usize, thread::Result<E>)>>,
}

impl<'a, I, S, T, E> Fallible<'a, I, S, T, E> {
    pub(crate) fn new(task: &'a Task<'a, I, S, T, E>, cancel: &'a CancelHandle) -> Self {
        Self {
            task,
            cancel,
            lowest_failure: AtomicUsize::new(usize::MAX),
            failures: Mutex::default(),
        }
    }

    #[cold]
    fn fail(&self, index: usize, failure: thread::Result<E>) {
        self.lowest_failure.fetch_min(index, Relaxed);
        lock(&self.failures).push((index, failure));
    }

    /// Returns the error, or resumes the panic, that a plain loop would have met first.
    pub(crate) fn verdict(self) -> Result<(), E> {
        let failures = unwrap_mutex(self.failures);
        match failures.into_iter().min_by_key(|(index, _)| *index) {
            None => Ok(()),
            Some((_, Ok(error))) => Err(error),
            Some((_, Err(payload))) => panic::resume_unwind(payload),
        }
    }
}

impl<I: Send, S: Send, T: Send, E: From<Cancelled> + Send> Job for Fallible<'_, I, S, T, E> {
    type Input = I;
    type Scratch = S;
    type Output = T;

    #[inline]
    fn attempt(&self, scratch: &mut Option<S>, index: usize, input: I) -> Attempt<T> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(move || {
            if self.failed_before(index) {
                return Attempt::Skipped;
            }
            if self.cancel.is_cancelled() {
                self.fail(index, Ok(Cancelled.into()));
                return Attempt::Skipped;
            }
            match (self.task)(scratch, input) {
                Ok(output) => Attempt::Succeeded(output),
                Err(error) => {
                    self.fail(index, Ok(error));
                    Attempt::Failed
                }
            }
        }));
        outcome.unwrap_or_else(|payload| {
            self.fail(index, Err(payload));
            Attempt::Failed
        })
    }

    #[inline]
    fn failed_before(&self, index: usize) -> bool {
        self.lowest_failure.load(Relaxed) < index
    }
}

/// One batch of tasks, shared by the workers.
pub(crate) struct Run<'a, J> {
    pub(crate) job: &'a J,
    pub(crate) progress: Option<Announcement<'a>>,
    pub(crate) entry: Option<Entry<'a>>,
    /// Present if the tasks must be handed out in ascending order, or nearly so.
    pub(crate) window: Option<&'a Window>,
}

impl<J: Job> Run<'_, J> {
    pub(crate) fn on_worker(&self, worker: usize) -> WorkerRun<'_, J> {
        WorkerRun {
            job: self.job,
            entry: self.entry.as_ref(),
            window: self.window,
            counter: self.progress.as_ref().map(|progress| progress.counter(worker)),
            worker,
            scratch: None,
            busy_since: None,
            spans: Vec::new(),
            stats: WorkerStats::default(),
        }
    }
}

/// One worker's part in a run. Its figures go to the recorder when it is dropped.
// Worker 0 writes this on the same stack as the run that all workers read: keep their lines apart.
#[repr(align(128))]
pub(crate) struct WorkerRun<'a, J: Job> {
    job: &'a J,
    entry: Option<&'a Entry<'a>>,
    window: Option<&'a Window>,
    counter: Option<&'a Counter>,
    worker: usize,
    scratch: Option<J::Scratch>,
    busy_since: Option<Instant>,
    spans: Vec<TaskSpan>,
    pub(crate) stats: WorkerStats,
}

impl<J: Job> WorkerRun<'_, J> {
    /// Runs a task. Returns `None` if it failed or was skipped.
    #[inline]
    pub(crate) fn perform(
        &mut self,
        index: usize,
        input: J::Input,
        stolen: bool,
    ) -> Option<J::Output> {
        if let Some(window) = self.window.filter(|window| !window.admits(index)) {
            self.rest();
            window.wait(index, || self.job.failed_before(index));
        }
        let mut timed = None;
        if let Some(entry) = self.entry {
            self.busy_since.get_or_insert_with(Instant::now);
            timed = entry.timeline_origin.map(|origin| (origin, origin.elapsed()));
        }
        let output = match self.job.attempt(&mut self.scratch, index, input) {
            Attempt::Succeeded(output) => Some(output),
            Attempt::Failed => None,
            Attempt::Skipped => return None,
        };
        if let Some((origin, start)) = timed {
            self.spans.push(TaskSpan {
                index,
                worker: self.worker,
                start,
                end: origin.elapsed(),
                stolen,
            });
        }
        self.stats.tasks += 1;
        self.stats.stolen_tasks += u64::from(stolen);
        if let Some(counter) = self.counter {
            counter.add_one();
        }
        output
    }

    /// Stops the busy clock until the next task. Timing stretches of tasks, not each task, is what
    /// keeps the statistics cheap.
    pub(crate) fn rest(&mut self) {
        if let Some(since) = self.busy_since.take() {
            self.stats.busy += since.elapsed();
        }
    }
}

impl<J: Job> Drop for WorkerRun<'_, J> {
    fn drop(&mut self) {
        self.rest();
        if let Some(entry) = self.entry {
            entry.add(self.worker, self.stats, &mut self.spans);
        }
    }
}
