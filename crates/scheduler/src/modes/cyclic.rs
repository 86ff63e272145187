//! Work stealing for tasks whose results are consumed in order.
//!
//! Shares of consecutive tasks would have to be held in memory until their turn. So the tasks are
//! dealt round the workers, and owners and thieves alike take a queue's lowest.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::slots::Slots;
use crate::run::{Job, Run};
use crate::threads::{Joining, Threads};

pub(super) fn execute<J: Job>(
    threads: &mut Threads,
    stealing: bool,
    run: &Run<'_, J>,
    inputs: Vec<J::Input>,
) -> Vec<J::Output> {
    let (total, slots) = (inputs.len(), Slots::new(inputs));
    let workers = threads.workers_for(total);
    // Queue `w` holds tasks `w`, `w + workers` and so on, and is stored as its lowest.
    let queues =
        Vec::from_iter((0..workers).map(|first| CachePadded::new(AtomicUsize::new(first))));
    let take = |queue: usize, below: usize| {
        let advance = |task| (task < below.min(total)).then_some(task + workers);
        queues[queue].fetch_update(Relaxed, Relaxed, advance).ok()
    };

    let joining = if stealing { Joining::Optional } else { Joining::Required };
    threads.run(workers, joining, &|worker| {
        let (mut part, mut victims) = (run.on_worker(worker), Pcg32::seed_from_u64(worker as u64));
        let others = if stealing { workers - 1 } else { 0 };
        loop {
            let first = victims.random_range(0..others.max(1));
            let mut sweep =
                (0..others).map(|step| (worker + 1 + (first + step) % others) % workers);
            // Only tasks below its own are stolen, so the lowest of all never waits for the window.
            let overdue = queues[worker].load(Relaxed).saturating_sub(workers);
            let task = (sweep.clone().next().and_then(|victim| take(victim, overdue)))
                .or_else(|| take(worker, total))
                .or_else(|| sweep.find_map(|victim| take(victim, total)));
            let Some(index) = task else { break };
            let stolen = index % workers != worker;
            part.stats.steals += u64::from(stolen);
            // SAFETY: a queue gives each of its numbers once, and none from `total` on.
            unsafe { slots.perform(&mut part, index, stolen) };
        }
    });
    // SAFETY: each queue was seen empty, by its owner or by worker 0, and all have returned.
    unsafe { slots.into_outputs() }
}
