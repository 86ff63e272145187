//! Work stealing: a deque for each worker, and random victims.
//!
//! A deque holds blocks of consecutive tasks, small and low-numbered at the owner's end, large and
//! high-numbered at the thieves'. Whoever takes a block runs its first task and pushes the rest
//! back as smaller blocks. So owners and thieves both go through tasks in ascending order, a few
//! steals balance a whole run, and every task that has not started can still be stolen. Only tasks
//! that have proved very short are taken several at a time: see [`Grain`].

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_utils::{Backoff, CachePadded};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::grain::Grain;
use super::slots::Slots;
use crate::deque::{Steal, Stealer, Worker};
use crate::options::Placement;
use crate::run::{Job, Run};
use crate::stats::WorkerStats;
use crate::sync::lock;
use crate::threads::{Joining, Threads};

pub(crate) struct Stealing {
    pub(super) threads: Threads,
    pub(super) enabled: bool,
    lanes: Box<[Lane]>,
    placement: Placement,
    /// The tasks of all runs so far. It also numbers the runs, so no lane is ever reset.
    tasks: u64,
}

struct Lane {
    /// Locked by the lane's worker for the run.
    owner: CachePadded<Mutex<Owner>>,
    counts: CachePadded<Counts>,
    stealer: Stealer,
}

struct Owner {
    deque: Worker,
    victims: Pcg32,
}

#[derive(Default)]
struct Counts {
    /// The last run in which the lane's share was claimed: by its worker, or by a thief.
    claimed: AtomicU64,
    /// Tasks that the lane's worker has ever started. Only that worker writes it.
    started: AtomicU64,
}

/// One run, as a worker that looks for tasks sees it.
#[derive(Clone, Copy)]
struct Shares<'a> {
    lanes: &'a [Lane],
    placement: Placement,
    workers: usize,
    total: usize,
    /// [`Stealing::tasks`], with this run's.
    end: u64,
}

impl Stealing {
    pub(crate) fn new(threads: Threads, placement: Placement, enabled: bool) -> Self {
        let lane = |worker| {
            let (deque, victims) = (Worker::new(), Pcg32::seed_from_u64(worker as u64));
            let (stealer, counts) = (deque.stealer(), CachePadded::default());
            Lane { owner: Mutex::new(Owner { deque, victims }).into(), counts, stealer }
        };
        let lanes = (0..threads.workers_for(usize::MAX)).map(lane).collect();
        Self { threads, enabled, lanes, placement, tasks: 0 }
    }

    pub(super) fn execute<J: Job>(
        &mut self,
        run: &Run<'_, J>,
        inputs: Vec<J::Input>,
    ) -> Vec<J::Output> {
        let (total, slots) = (inputs.len(), Slots::new(inputs));
        self.tasks += total as u64;
        let (workers, enabled) = (self.threads.workers_for(total), self.enabled);
        let shares = Shares {
            lanes: &self.lanes,
            placement: self.placement,
            workers,
            total,
            end: self.tasks,
        };

        // The tasks of a worker that wakes late get stolen, so nobody has to wait for it.
        let joining = if enabled { Joining::Optional } else { Joining::Required };
        let shared_slots = &slots;
        self.threads.run(workers, joining, &move |worker| {
            let Lane { owner, counts, .. } = &shares.lanes[worker];
            let (owner, mut part) = (&mut *lock(owner), run.on_worker(worker));
            let (mut own, mut stolen) = (shares.claim(worker), false);
            loop {
                let (mut next, mut grain) =
                    (Some(own.clone()).filter(|own| !own.is_empty()), Grain::new());
                while let Some(Range { start, end }) = next {
                    let most = grain.next(own.end - start);
                    let taken = start..end.min(start + most);
                    push_blocks(&mut owner.deque, taken.end..end, most);
                    counts
                        .started
                        .store(counts.started.load(Relaxed) + taken.len() as u64, Relaxed);
                    grain.count(taken.len());
                    // SAFETY: shares do not overlap and are claimed once, a deque gives each block
                    // to one worker, and that worker has put back all of it but these tasks.
                    taken.for_each(|index| unsafe {
                        shared_slots.perform(&mut part, index, stolen)
                    });
                    next = owner.deque.pop().map(|word| Block(word).tasks());
                }
                part.rest();
                (own, stolen) = match enabled {
                    true => (shares.steal(worker, &mut owner.victims, &mut part.stats), true),
                    false => break,
                };
                if own.is_empty() {
                    break;
                }
            }
        });
        // SAFETY: worker 0 saw that every task had started, or else every worker emptied its own
        // deque; and all have returned.
        unsafe { slots.into_outputs() }
    }
}

impl Shares<'_> {
    /// The share of `lane`, or nothing if another worker was first.
    fn claim(&self, lane: usize) -> Range<usize> {
        let claimed = &self.lanes[lane].counts.claimed;
        let won = claimed.load(Relaxed) != self.end && claimed.swap(self.end, Relaxed) != self.end;
        if won { share(self.placement, lane, self.workers, self.total) } else { 0..0 }
    }

    /// Sweeps the other lanes from a random one on. Returns nothing once every task has started.
    ///
    /// Empty deques do not prove that: a block is in none while it is being split. So the counters
    /// are summed, but only after a whole sweep has found nothing.
    fn steal(&self, thief: usize, victims: &mut Pcg32, stats: &mut WorkerStats) -> Range<usize> {
        let (others, backoff) = (self.workers - 1, Backoff::new());
        loop {
            let (first, mut contended) = (victims.random_range(0..others.max(1)), false);
            for offset in (first..others).chain(0..first) {
                let victim = (thief + 1 + offset) % self.workers;
                let outcome = self.lanes[victim].stealer.steal();
                let tasks = match outcome {
                    Steal::Success(word) => Block(word).tasks(),
                    Steal::Empty => self.claim(victim),
                    Steal::Retry => 0..0,
                };
                if !tasks.is_empty() {
                    stats.steals += 1;
                    return tasks;
                }
                contended |= outcome == Steal::Retry;
                stats.failed_steals += 1;
            }
            let started = self.lanes.iter().map(|lane| lane.counts.started.load(Relaxed));
            if !contended && started.sum::<u64>() == self.end {
                return 0..0;
            }
            backoff.snooze();
        }
    }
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

/// Pushes the highest tasks first, each time as a block of at most half of what is left, until
/// that is less than `least`.
#[inline]
fn push_blocks(deque: &mut Worker, mut tasks: Range<usize>, least: usize) {
    while !tasks.is_empty() {
        let log_len = tasks.len().div_ceil(2).max(least.min(tasks.len())).ilog2();
        tasks.end -= 1 << log_len;
        deque.push(Block::new(tasks.end, log_len).0);
    }
}

/// A power of two of consecutive tasks: the first, above the logarithm of their number.
#[derive(Clone, Copy)]
struct Block(u64);

impl Block {
    const LENGTH_BITS: u32 = 6;

    #[inline]
    fn new(first: usize, log_len: u32) -> Self {
        Self((first as u64) << Self::LENGTH_BITS | u64::from(log_len))
    }

    #[inline]
    fn tasks(self) -> Range<usize> {
        let first = (self.0 >> Self::LENGTH_BITS) as usize;
        first..first + (1 << (self.0 % (1 << Self::LENGTH_BITS)))
    }
}
