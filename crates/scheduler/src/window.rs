//! Keeps the tasks of an ordered run close to the one whose result is consumed next.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crate::sync::lock;

/// A task may start once it is less than `width` ahead of the results consumed.
///
/// Every mode starts the lowest task that is left before any that would wait for it.
pub(crate) struct Window {
    width: usize,
    /// Written by whoever is consuming.
    consumed: AtomicUsize,
    /// When each result was consumed, if the pool keeps a timeline.
    pub(crate) spans: Option<Mutex<Vec<Range<Instant>>>>,
}

impl Window {
    pub(crate) fn new(width: usize, timed: bool) -> Self {
        Self { width, consumed: AtomicUsize::new(0), spans: timed.then(Mutex::default) }
    }

    pub(crate) fn consumed(&self) -> usize {
        self.consumed.load(Relaxed)
    }

    pub(crate) fn admits(&self, task: usize) -> bool {
        task < self.consumed() + self.width
    }

    pub(crate) fn advance(&self) {
        self.consumed.store(self.consumed() + 1, Relaxed);
    }

    /// Does work that no other task can do at the same time.
    pub(crate) fn in_order<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(spans) = &self.spans else { return work() };
        let (start, result) = (Instant::now(), work());
        lock(spans).push(start..Instant::now());
        result
    }

    /// The consumer is behind and has a window's worth to do, so nobody needs waking promptly. The
    /// naps grow, in case it is blocked on a pipe.
    #[cold]
    pub(crate) fn wait(&self, task: usize, give_up: impl Fn() -> bool) {
        let start = Instant::now();
        while !self.admits(task) && !give_up() {
            let nap = start.elapsed() / 4;
            thread::sleep(nap.clamp(Duration::from_micros(20), Duration::from_millis(20)));
        }
    }
}
