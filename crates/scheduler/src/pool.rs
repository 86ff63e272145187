//! The pool that callers own, and its builder.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fmt, io};

use crate::cancel::{CancelHandle, Cancelled};
use crate::modes::{self, Executor, Stealing};
use crate::options::{Mode, Placement};
use crate::progress::ProgressHandle;
use crate::recorder::StatsRecorder;
use crate::run::{Fallible, Run, Task};
use crate::stats::Stats;
use crate::sync::lock;
use crate::threads::Threads;
use crate::window::Window;
use crate::worker::{WorkerScope, available_cpus, current_worker};

/// The most workers that a pool can have.
pub const MAX_WORKERS: usize = 4096;

/// Why a pool could not be made.
#[derive(Debug, thiserror::Error)]
pub enum PoolError {
    /// Zero workers were asked for.
    #[error("the number of workers must be at least 1, but is 0")]
    NoWorkers,
    /// More than [`MAX_WORKERS`] were asked for.
    #[error("the number of workers must be at most {MAX_WORKERS}, but is {0}")]
    TooManyWorkers(usize),
    /// The operating system refused a thread.
    #[error("could not start threads for {workers} workers; try fewer")]
    Spawn {
        /// How many workers were asked for.
        workers: usize,
        /// The system's reason.
        source: io::Error,
    },
}

/// The settings of a [`Pool`]. Made by [`Pool::builder`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct PoolBuilder {
    mode: Mode,
    workers: Option<usize>,
    placement: Placement,
    stealing: bool,
    shared_counter: bool,
    cut_for: Option<usize>,
    on_start: fn(usize),
    statistics: bool,
    timeline: bool,
}

impl PoolBuilder {
    /// How many tasks can run at once. The default is [`available_cpus`]. A sequential pool checks
    /// the number like any other, and then has one worker.
    pub fn workers(mut self, workers: usize) -> Self {
        self.workers = Some(workers);
        self
    }

    /// Where work stealing first puts the tasks. The default is [`Placement::Half`].
    pub fn placement(mut self, placement: Placement) -> Self {
        self.placement = placement;
        self
    }

    /// On by default. Off, each worker of a work-stealing pool runs just the tasks placed with it:
    /// the control that shows what stealing gains.
    pub fn stealing(mut self, on: bool) -> Self {
        self.stealing = on;
        self
    }

    /// Off by default. On, a work-stealing pool takes its tasks from one atomic counter in place of
    /// its deques: the control that stands for OpenMP's dynamic schedule.
    pub fn shared_counter(mut self, on: bool) -> Self {
        self.shared_counter = on;
        self
    }

    /// Makes [`Pool::workers`] give this number, so that callers cut their work as for that many.
    /// The timeline of such a sequential pool tells how a job would scale.
    pub fn cut_for(mut self, workers: usize) -> Self {
        self.cut_for = Some(workers.clamp(1, MAX_WORKERS));
        self
    }

    /// Each of the pool's own threads first calls this with its number, as to pin itself to a CPU.
    pub fn on_start(mut self, hook: fn(usize)) -> Self {
        self.on_start = hook;
        self
    }

    /// On by default. Off, nothing is recorded, not even a timeline: the control that shows what
    /// statistics cost.
    pub fn statistics(mut self, on: bool) -> Self {
        self.statistics = on;
        self
    }

    /// Off by default. On, every task is timed, and memory grows with the number of tasks until
    /// [`Pool::take_stats`] is called.
    pub fn timeline(mut self, on: bool) -> Self {
        self.timeline = on;
        self
    }

    /// Checks the settings and starts the threads.
    pub fn build(self) -> Result<Pool, PoolError> {
        let workers = match self.workers.unwrap_or_else(|| available_cpus().min(MAX_WORKERS)) {
            0 => return Err(PoolError::NoWorkers),
            workers if workers > MAX_WORKERS => return Err(PoolError::TooManyWorkers(workers)),
            _ if self.mode == Mode::Sequential => 1,
            workers => workers,
        };
        let in_job = Arc::default();
        let executor =
            self.start(workers, &in_job).map_err(|source| PoolError::Spawn { workers, source })?;
        Ok(self.assemble(executor, workers, in_job))
    }

    fn start(self, workers: usize, in_job: &Arc<AtomicBool>) -> io::Result<Executor> {
        let threads = || Threads::start(workers, self.on_start, Arc::clone(in_job));
        Ok(match self.mode {
            Mode::Sequential => Executor::Sequential,
            Mode::Parallel => Executor::Channel(threads()?),
            Mode::Bsp => Executor::Bsp(threads()?),
            Mode::Rayon => Executor::Rayon(modes::rayon::start(workers, self.on_start)?.into()),
            Mode::WorkStealing if self.shared_counter => Executor::Counter(threads()?),
            Mode::WorkStealing => {
                Executor::Stealing(Stealing::new(threads()?, self.placement, self.stealing))
            }
        })
    }

    fn assemble(self, executor: Executor, workers: usize, in_job: Arc<AtomicBool>) -> Pool {
        Pool {
            mode: self.mode,
            workers: self.cut_for.unwrap_or(workers),
            rayon: match &executor {
                Executor::Rayon(pool) => Some((Arc::clone(pool), Mutex::default())),
                _ => None,
            },
            executor: Mutex::new(executor),
            in_job,
            cancel: CancelHandle::new(),
            progress: ProgressHandle::new(workers),
            recorder: self.statistics.then(|| Box::new(StatsRecorder::new(workers, self.timeline))),
        }
    }
}

/// The workers that run tasks. Its threads start when it is made and end when it is dropped.
///
/// The thread that starts a run works as worker 0, except in [`Mode::Rayon`]. A job of several runs
/// is quickest inside [`install`](Self::install).
///
/// Runs from several threads take turns, so a task must not wait for another thread that uses the
/// same pool. A run started inside a task, of this pool or another, executes inline and counts as
/// part of that task.
pub struct Pool {
    mode: Mode,
    workers: usize,
    /// Locked for the length of a run.
    executor: Mutex<Executor>,
    /// With the lock that a caller holds while it is inside. One of its threads could otherwise
    /// block on a run that needs it.
    rayon: Option<(Arc<rayon::ThreadPool>, Mutex<()>)>,
    in_job: Arc<AtomicBool>,
    cancel: CancelHandle,
    progress: ProgressHandle,
    recorder: Option<Box<StatsRecorder>>,
}

impl Pool {
    /// A pool with default settings.
    pub fn new(mode: Mode, workers: usize) -> Result<Self, PoolError> {
        Self::builder(mode).workers(workers).build()
    }

    /// A pool without threads: every task runs on the caller's.
    pub fn sequential() -> Self {
        Self::builder(Mode::Sequential).assemble(Executor::Sequential, 1, Arc::default())
    }

    /// Starts from the default settings.
    pub fn builder(mode: Mode) -> PoolBuilder {
        PoolBuilder {
            mode,
            workers: None,
            placement: Placement::default(),
            stealing: true,
            shared_counter: false,
            cut_for: None,
            on_start: drop,
            statistics: true,
            timeline: false,
        }
    }

    /// How tasks are given to threads.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// How many tasks can run at once.
    pub fn workers(&self) -> usize {
        self.workers
    }

    /// A handle that cancels this pool's runs.
    pub fn cancel_handle(&self) -> CancelHandle {
        self.cancel.clone()
    }

    /// A handle that tells how far the current run has come.
    pub fn progress_handle(&self) -> ProgressHandle {
        self.progress.clone()
    }

    /// Returns the statistics gathered so far and starts afresh.
    ///
    /// It waits for a run under way. Inside a task, where it cannot, it takes nothing.
    pub fn take_stats(&self) -> Stats {
        match &self.recorder {
            Some(recorder) if current_worker().is_none() => {
                let _between_runs = lock(&self.executor);
                recorder.take()
            }
            _ => Stats::default(),
        }
    }

    /// Does `job`, which may start any number of runs, with the workers kept ready between them.
    ///
    /// In [`Mode::Rayon`] it moves to one of the pool's threads, as with rayon's own `install`, and
    /// other callers wait for it. In the other modes idle workers poll for longer before they sleep.
    pub fn install<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        struct Restore<'a>(&'a AtomicBool, bool);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.fetch_and(self.1, Relaxed);
            }
        }
        if current_worker().is_some() {
            return job();
        }
        let _restore = Restore(&self.in_job, self.in_job.swap(true, Relaxed));
        let (Some((rayon, _)), Some(_turn)) = (&self.rayon, self.enter_rayon()) else {
            return job();
        };
        rayon.install(|| {
            let _outside_tasks = WorkerScope::enter(None);
            job()
        })
    }

    fn enter_rayon(&self) -> Option<MutexGuard<'_, ()>> {
        let (rayon, turn) = self.rayon.as_ref()?;
        rayon.current_thread_index().is_none().then(|| lock(turn))
    }

    pub(crate) fn has_timeline(&self) -> bool {
        self.recorder.as_ref().is_some_and(|recorder| recorder.timeline)
    }

    /// Runs `task` once for each input. `name` labels the run in statistics and progress.
    ///
    /// # Panics
    ///
    /// A task's panic is resumed here, once no other task is running. The pool stays usable.
    pub fn map<I: Send, T: Send>(
        &self,
        name: &'static str,
        inputs: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> T + Sync,
    ) -> Result<Vec<T>, Cancelled> {
        self.try_map(name, inputs, |input| Ok(task(input)))
    }

    /// Like [`map`](Self::map), for tasks that can fail.
    ///
    /// Of the tasks that fail or panic, the lowest-numbered decides the outcome, in every mode.
    /// Tasks after it may be skipped.
    pub fn try_map<I: Send, T: Send, E: From<Cancelled> + Send>(
        &self,
        name: &'static str,
        inputs: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        self.try_map_with(name, inputs, || (), |(), input| task(input))
    }

    /// Like [`try_map`](Self::try_map), with scratch space that a worker makes for its first task
    /// of the run and passes to each later one, even after a task has failed.
    pub fn try_map_with<I: Send, S: Send, T: Send, E: From<Cancelled> + Send>(
        &self,
        name: &'static str,
        inputs: impl IntoIterator<Item = I>,
        new_scratch: impl Fn() -> S + Sync,
        task: impl Fn(&mut S, I) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let task =
            |scratch: &mut Option<S>, input| task(scratch.get_or_insert_with(&new_scratch), input);
        self.run(name, inputs.into_iter().collect(), None, &task)
    }

    pub(crate) fn run<I: Send, S: Send, T: Send, E: From<Cancelled> + Send>(
        &self,
        name: &'static str,
        inputs: Vec<I>,
        window: Option<&Window>,
        task: &Task<'_, I, S, T, E>,
    ) -> Result<Vec<T>, E> {
        if self.cancel.is_cancelled() {
            return Err(Cancelled.into());
        }
        let job = Fallible::new(task, &self.cancel);
        let outputs = if current_worker().is_some() || inputs.is_empty() {
            let run = Run { job: &job, progress: None, entry: None, window };
            Executor::Sequential.execute(&run, inputs)
        } else {
            let _turn = self.enter_rayon();
            let mut executor = lock(&self.executor);
            let _worker = WorkerScope::enter(Some(0));
            let progress = Some(self.progress.announce(name, inputs.len()));
            let entry = self.recorder.as_ref().map(|recorder| recorder.open(name, window));
            executor.execute(&Run { job: &job, progress, entry, window }, inputs)
        };
        job.verdict().map(|()| outputs)
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("mode", &self.mode)
            .field("workers", &self.workers)
            .finish_non_exhaustive()
    }
}
