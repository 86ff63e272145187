//! What a pool reports about its runs.

use std::ops::{AddAssign, Range};
use std::time::Duration;

use serde::Serialize;

/// What a pool did since it was made, or since its statistics were last taken.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Stats {
    /// The length of that period. The timeline counts from its start.
    pub elapsed: Duration,
    /// One entry for each run name, in order of first use.
    pub runs: Vec<RunStats>,
    /// Every run in order, if the pool was built with a timeline.
    pub timeline: Vec<RunSpan>,
}

impl Stats {
    /// Each worker's figures, summed over all run names.
    pub fn worker_totals(&self) -> Vec<WorkerStats> {
        let mut totals = Vec::new();
        for run in &self.runs {
            totals.resize(run.workers.len(), WorkerStats::default());
            for (total, &worker) in totals.iter_mut().zip(&run.workers) {
                *total += worker;
            }
        }
        totals
    }

    /// The part of [`elapsed`](Self::elapsed) in which no task was running, or `None` if the
    /// timeline is empty.
    pub fn outside_tasks(&self) -> Option<Duration> {
        let inside = self.timeline.iter().map(RunSpan::inside_tasks).reduce(|a, b| a + b)?;
        Some(self.elapsed.saturating_sub(inside))
    }
}

/// The sum of all runs with one name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct RunStats {
    /// The name that the runs were given.
    pub name: &'static str,
    /// How many runs there were.
    pub runs: u64,
    /// Their wall time.
    pub wall: Duration,
    /// One entry for each worker of the pool.
    pub workers: Vec<WorkerStats>,
}

impl RunStats {
    /// Tasks run by all workers together.
    pub fn tasks(&self) -> u64 {
        self.workers.iter().map(|worker| worker.tasks).sum()
    }
}

/// One worker's part in some runs. Only work stealing counts steals: rayon does not reveal its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct WorkerStats {
    /// Tasks run.
    pub tasks: u64,
    /// Those of the tasks that reached this worker by a steal.
    pub stolen_tasks: u64,
    /// Successful steals. One steal can bring several tasks.
    pub steals: u64,
    /// Attempts that found an empty deque or lost a race.
    pub failed_steals: u64,
    /// Time spent running tasks back to back, with the cost of fetching each.
    pub busy: Duration,
    /// The rest of the wall time: waking, looking for work, at a barrier, or finished.
    pub waiting: Duration,
}

impl AddAssign for WorkerStats {
    fn add_assign(&mut self, other: Self) {
        self.tasks += other.tasks;
        self.stolen_tasks += other.stolen_tasks;
        self.steals += other.steals;
        self.failed_steals += other.failed_steals;
        self.busy += other.busy;
        self.waiting += other.waiting;
    }
}

/// One run on the timeline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RunSpan {
    /// The name that the run was given.
    pub name: &'static str,
    /// When the pool began to hand out tasks.
    pub start: Duration,
    /// When it had gathered the results.
    pub end: Duration,
    /// The tasks that ran, in input order.
    pub tasks: Vec<TaskSpan>,
    /// For a [`Pipeline`](crate::Pipeline), when each piece was consumed. That happens inside the
    /// tasks, but in one at a time.
    pub ordered: Vec<Range<Duration>>,
}

impl RunSpan {
    /// The time in which at least one task was running.
    pub fn inside_tasks(&self) -> Duration {
        let mut spans: Vec<_> = self.tasks.iter().map(|task| (task.start, task.end)).collect();
        spans.sort_unstable();
        let (mut inside, mut reached) = (Duration::ZERO, Duration::ZERO);
        for (start, end) in spans {
            inside += end.saturating_sub(start.max(reached));
            reached = reached.max(end);
        }
        inside
    }
}

/// One task on the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct TaskSpan {
    /// Its position among the run's inputs.
    pub index: usize,
    /// The worker that ran it.
    pub worker: usize,
    /// When it began.
    pub start: Duration,
    /// When it returned.
    pub end: Duration,
    /// Whether it reached that worker by a steal.
    pub stolen: bool,
}
