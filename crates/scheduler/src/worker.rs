//! What a thread knows about itself, and how it waits.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};
use std::{hint, thread};

thread_local! {
    static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The number of the worker that runs the calling task, or `None` outside a task.
///
/// In a run started inside a task, it is still the worker of the outer task.
#[inline]
pub fn current_worker() -> Option<usize> {
    CURRENT.get()
}

/// How many CPUs this process may use, given its affinity mask and cgroup quota.
pub fn available_cpus() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Numbers a pool's own thread for the rest of its life.
pub(crate) fn become_worker(worker: usize, on_start: fn(usize)) {
    CURRENT.set(Some(worker));
    on_start(worker);
}

pub(crate) fn thread_name(worker: usize) -> String {
    format!("worker-{worker}")
}

/// Gives the calling thread another number, or none, until dropped.
pub(crate) struct WorkerScope(Option<usize>);

impl WorkerScope {
    pub(crate) fn enter(worker: Option<usize>) -> Self {
        Self(CURRENT.replace(worker))
    }
}

impl Drop for WorkerScope {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// How long a worker polls before it goes to sleep.
#[derive(Clone, Copy)]
pub(crate) struct SpinBudget(Duration);

impl SpinBudget {
    /// A few times the cost of a wake-up.
    const WITH_OWN_CPU: Duration = Duration::from_micros(200);
    /// A few microseconds' worth. The yield lets the awaited thread run if it shares this CPU.
    const SPINS_PER_YIELD: u32 = 128;

    /// Workers beyond the CPU count would poll at the expense of one that has work.
    pub(crate) fn of(worker: usize, cpus: usize) -> Self {
        Self(if worker < cpus { Self::WITH_OWN_CPU } else { Duration::ZERO })
    }

    /// Whether the worker polls at all.
    pub(crate) fn is_some(self) -> bool {
        !self.0.is_zero()
    }

    /// Polls `ready`. Returns false when it is time to sleep instead.
    pub(crate) fn poll(self, ready: impl Fn() -> bool) -> bool {
        let mut deadline = None;
        while !ready() {
            if self.0.is_zero() {
                return false;
            }
            for _ in 0..Self::SPINS_PER_YIELD {
                hint::spin_loop();
                if ready() {
                    return true;
                }
            }
            let now = Instant::now();
            if now > *deadline.get_or_insert(now + self.0) {
                return false;
            }
            thread::yield_now();
        }
        true
    }
}
