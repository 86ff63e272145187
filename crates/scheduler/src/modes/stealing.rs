//! Work stealing: a deque for each worker, and random victims.
//!
//! A deque holds blocks of consecutive tasks, small and low-numbered at the owner's end, large and
//! high-numbered at the thieves'. Whoever takes a block runs its first task and pushes the rest
//! back as smaller blocks. So owners and thieves both go through tasks in ascending order, a few
//! steals balance a whole run, and every task that has not started can still be stolen.

use std::io;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::{Backoff, CachePadded};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::slots::Slots;
use crate::deque::{Steal, Stealer, Worker};
use crate::options::Placement;
use crate::run::{Job, Run};
use crate::stats::WorkerStats;
use crate::sync::lock;
use crate::threads::{Joining, Threads};

pub(crate) struct Stealing {
    threads: Threads,
    lanes: Box<[Lane]>,
    placement: Placement,
    enabled: bool,
}

struct Lane {
    /// Locked by the caller to place tasks, and then by the lane's worker for the run.
    owner: CachePadded<Mutex<Owner>>,
    /// Tasks that the lane's worker has started in this run.
    started: CachePadded<AtomicUsize>,
    stealer: Stealer,
}

struct Owner {
    deque: Worker,
    victims: Pcg32,
}

impl Stealing {
    pub(super) fn start(workers: usize, placement: Placement, enabled: bool) -> io::Result<Self> {
        let lane = |worker| {
            let deque = Worker::new();
            let stealer = deque.stealer();
            let victims = Pcg32::seed_from_u64(worker as u64);
            Lane {
                owner: Mutex::new(Owner { deque, victims }).into(),
                started: CachePadded::default(),
                stealer,
            }
        };
        Ok(Self {
            threads: Threads::start(workers)?,
            lanes: (0..workers).map(lane).collect(),
            placement,
            enabled,
        })
    }

    pub(super) fn execute<J: Job>(
        &mut self,
        run: &Run<'_, J>,
        inputs: Vec<J::Input>,
    ) -> Vec<J::Output> {
        let total = inputs.len();
        let slots = Slots::new(inputs);
        let lanes = &self.lanes[..self.threads.workers_for(total)];
        for (worker, lane) in lanes.iter().enumerate() {
            let tasks = share(self.placement, worker, lanes.len(), total);
            push_blocks(&mut lock(&lane.owner).deque, tasks, false);
            lane.started.store(0, Relaxed);
        }

        // The tasks of a worker that wakes late get stolen, so nobody has to wait for it.
        let enabled = self.enabled;
        let joining = if enabled { Joining::Optional } else { Joining::Required };
        self.threads.run(lanes.len(), joining, &|worker| {
            let Owner { deque, victims } = &mut *lock(&lanes[worker].owner);
            let mut part = run.on_worker(worker);
            for started in 1.. {
                let next = deque.pop().map(Block).or_else(|| {
                    part.rest();
                    enabled.then(|| steal(lanes, worker, total, victims, &mut part.stats))?
                });
                let Some(block) = next else { break };
                let Range { start, end } = block.tasks();
                push_blocks(deque, start + 1..end, block.is_stolen());
                lanes[worker].started.store(started, Relaxed);
                slots.perform(&mut part, start, block.is_stolen());
            }
        });
        slots.into_outputs()
    }
}

/// Sweeps the other lanes from a random one on, until a steal succeeds or every task has started.
///
/// Empty deques do not prove the latter: a block is in none while it is being split.
fn steal(
    lanes: &[Lane],
    thief: usize,
    total: usize,
    victims: &mut Pcg32,
    stats: &mut WorkerStats,
) -> Option<Block> {
    let others = lanes.len() - 1;
    let backoff = Backoff::new();
    while lanes.iter().map(|lane| lane.started.load(Relaxed)).sum::<usize>() < total {
        let first = victims.random_range(0..others);
        for offset in (first..others).chain(0..first) {
            if let Steal::Success(word) = lanes[(thief + 1 + offset) % lanes.len()].stealer.steal()
            {
                stats.steals += 1;
                return Some(Block(word | Block::STOLEN));
            }
            stats.failed_steals += 1;
        }
        backoff.snooze();
    }
    None
}

/// The tasks that `worker` starts with.
fn share(placement: Placement, worker: usize, workers: usize, total: usize) -> Range<usize> {
    let even = |tasks: Range<usize>, part: usize, parts: usize| {
        let (each, extra) = (tasks.len() / parts, tasks.len() % parts);
        let edge = |part: usize| tasks.start + part * each + part.min(extra);
        edge(part)..edge(part + 1)
    };
    let half = total.div_ceil(2);
    match placement {
        Placement::Half if workers > 1 && worker == 0 => 0..half,
        Placement::Half if workers > 1 => even(half..total, worker - 1, workers - 1),
        _ => even(0..total, worker, workers),
    }
}

/// Pushes the highest tasks first, each time as a block of at most half of what is left.
#[inline]
fn push_blocks(deque: &mut Worker, mut tasks: Range<usize>, stolen: bool) {
    while !tasks.is_empty() {
        let log_len = tasks.len().div_ceil(2).ilog2();
        tasks.end -= 1 << log_len;
        deque.push(Block::new(tasks.end, log_len, stolen).0);
    }
}

/// A power of two of consecutive tasks. From the high bits down: the first task, whether the block
/// was ever stolen (one bit), and the logarithm of its length (six bits).
#[derive(Clone, Copy)]
struct Block(u64);

impl Block {
    const STOLEN: u64 = 1 << 6;
    const FIRST_SHIFT: u32 = 7;

    #[inline]
    fn new(first: usize, log_len: u32, stolen: bool) -> Self {
        Self(
            ((first as u64) << Self::FIRST_SHIFT)
                | (u64::from(stolen) * Self::STOLEN)
                | u64::from(log_len),
        )
    }

    #[inline]
    fn tasks(self) -> Range<usize> {
        let first = (self.0 >> Self::FIRST_SHIFT) as usize;
        first..first + (1 << (self.0 % Self::STOLEN))
    }

    #[inline]
    fn is_stolen(self) -> bool {
        self.0 & Self::STOLEN != 0
    }
}
