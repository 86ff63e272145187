//! How many tasks a worker takes from its deque at once.

use std::time::{Duration, Instant};

/// Tasks that together take this long repay the fence of a pop, and no thief misses them.
const WORTH_A_POP: Duration = Duration::from_micros(8);
/// Bounds what a worker holds back if the tasks suddenly grow long.
const MOST: usize = 16;

/// Starts at one task, and follows the time that the last few took.
pub(super) struct Grain {
    tasks: usize,
    since: Instant,
    counted: usize,
}

impl Grain {
    pub(super) fn new() -> Self {
        Self { tasks: 1, since: Instant::now(), counted: 0 }
    }

    /// A power of two. It falls to one as the `left` tasks of the worker's share run out.
    #[inline]
    pub(super) fn next(&mut self, left: usize) -> usize {
        if self.counted >= 4 * self.tasks {
            let now = Instant::now();
            let each = (now - self.since).as_nanos() as usize / self.counted;
            let tasks = (WORTH_A_POP.as_nanos() as usize / each.max(1)).clamp(1, MOST);
            *self = Self { tasks, since: now, counted: 0 };
        }
        1 << self.tasks.min(left / 2).max(1).ilog2()
    }

    #[inline]
    pub(super) fn count(&mut self, tasks: usize) {
        self.counted += tasks;
    }
}
