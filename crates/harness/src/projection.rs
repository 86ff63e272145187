//! A model of speedup on more cores than were measured. It knows nothing of memory bandwidth.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use isogrove_scheduler::Mode;

use crate::{Batch, Trace};

/// The speedup on `workers` cores of the mode that `parallel` is a trace of.
///
/// The tasks take as long as they did in `sequential`, plus the mode's cost of fetching one. They go
/// to whichever worker is free first, or in BSP one to each worker, step by step. The time that
/// `parallel` spent outside tasks stays serial.
pub fn project(sequential: &Trace, parallel: &Trace, workers: usize) -> f64 {
    let (fetch, workers) = (fetch_time(parallel), workers.max(1));
    let makespan = |batch: &Batch| {
        let lengths =
            Vec::from_iter(batch.tasks.iter().map(|task| task.length.saturating_add(fetch)));
        match parallel.config.mode {
            Mode::Bsp => in_steps(&lengths, workers),
            _ => greedily(&lengths, workers),
        }
    };
    let in_tasks: f64 = sequential.batches.iter().map(makespan).sum();
    sequential.elapsed as f64 / (parallel.outside_tasks as f64 + in_tasks)
}

/// A short gap between two tasks of one worker. At a barrier only the last to arrive does not
/// wait, so this is the median of the shortest gaps, one in as many as there are workers.
fn fetch_time(trace: &Trace) -> u64 {
    let mut gaps = Vec::new();
    for batch in &trace.batches {
        let mut tasks = batch.tasks.clone();
        tasks.sort_by_key(|task| (task.worker, task.start));
        let neighbours = tasks.windows(2).filter(|pair| pair[0].worker == pair[1].worker);
        gaps.extend(neighbours.map(|pair| pair[1].start.saturating_sub(pair[0].end())));
    }
    gaps.sort_unstable();
    gaps.get(gaps.len() / (2 * trace.config.workers)).copied().unwrap_or(0)
}

fn in_steps(lengths: &[u64], workers: usize) -> f64 {
    lengths
        .chunks(workers)
        .filter_map(|step| step.iter().max())
        .map(|&longest| longest as f64)
        .sum()
}

fn greedily(lengths: &[u64], workers: usize) -> f64 {
    let mut free_at = BinaryHeap::from(vec![Reverse(0u64); workers]);
    for &length in lengths {
        if let Some(mut first) = free_at.peek_mut() {
            first.0 = first.0.saturating_add(length);
        }
    }
    free_at.into_iter().map(|time| time.0).max().unwrap_or(0) as f64
}
