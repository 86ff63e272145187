//! Watching a run from another thread.
//!
//! Each worker counts in a cache line of its own, and the watcher does the adding up. Counts carry
//! the number of their run, so that nobody has to reset another worker's line.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use crossbeam_utils::CachePadded;

use crate::sync::lock;

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The name that the run was given.
    pub name: &'static str,
    /// Tasks finished.
    pub done: usize,
    /// Tasks in the run.
    pub total: usize,
}

/// Reads a pool's progress from any thread. Made by [`Pool::progress_handle`](crate::Pool::progress_handle).
#[derive(Clone, Debug)]
pub struct ProgressHandle(Arc<Board>);

#[derive(Debug)]
struct Board {
    current: CachePadded<Mutex<Current>>,
    counters: Box<[CachePadded<Counter>]>,
}

#[derive(Debug, Default)]
struct Current {
    run: u64,
    name_and_total: Option<(&'static str, usize)>,
}

/// Written by one worker only.
#[derive(Debug, Default)]
pub(crate) struct Counter {
    run: AtomicU64,
    done: AtomicUsize,
}

impl Counter {
    #[inline]
    pub(crate) fn add_one(&self) {
        self.done.store(self.done.load(Relaxed) + 1, Relaxed);
    }
}

impl ProgressHandle {
    pub(crate) fn new(workers: usize) -> Self {
        Self(Arc::new(Board {
            current: CachePadded::default(),
            counters: (0..workers).map(|_| CachePadded::default()).collect(),
        }))
    }

    /// The run under way, or `None` between runs.
    pub fn current(&self) -> Option<Progress> {
        let current = lock(&self.0.current);
        let (name, total) = current.name_and_total?;
        let counters = self.0.counters.iter();
        let done = counters
            .filter(|counter| counter.run.load(Acquire) == current.run)
            .map(|counter| counter.done.load(Relaxed))
            .sum();
        Some(Progress { name, done, total })
    }

    /// Shows a run until the announcement is dropped.
    pub(crate) fn announce(&self, name: &'static str, total: usize) -> Announcement<'_> {
        let mut current = lock(&self.0.current);
        current.run += 1;
        current.name_and_total = Some((name, total));
        Announcement { board: &self.0, run: current.run }
    }
}

pub(crate) struct Announcement<'a> {
    board: &'a Board,
    run: u64,
}

impl Announcement<'_> {
    pub(crate) fn counter(&self, worker: usize) -> &Counter {
        let counter = &self.board.counters[worker];
        if counter.run.load(Relaxed) != self.run {
            counter.done.store(0, Relaxed);
            counter.run.store(self.run, Release);
        }
        counter
    }
}

impl Drop for Announcement<'_> {
    fn drop(&mut self) {
        lock(&self.board.current).name_and_total = None;
    }
}
