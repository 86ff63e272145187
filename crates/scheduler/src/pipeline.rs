//! Numbered pieces of work that are made in parallel and consumed in order.
//!
//! A task takes the lowest piece not yet taken, so pieces finish nearly in order whichever task
//! runs first. It leaves the piece in a queue. Whoever finds the next piece in line there, and the
//! turn free, takes the turn and consumes pieces until the queue has a gap. No task waits for
//! another: one that finds too many pieces in flight ends, and a later run takes up the rest.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Cancelled, Pool};

/// A piece fits a core's cache; a task is long enough to repay its scheduling.
const PIECES_PER_TASK: usize = 4;
/// Bounds the tasks that find nothing to do behind a stalled one.
const TASKS_PER_WORKER_AND_RUN: usize = 256;

/// Scratch spaces `S` and pieces `P`, kept between runs so that their pages are touched once.
#[derive(Debug, Default)]
pub struct Pipeline<S, P> {
    scratches: Mutex<Vec<S>>,
    pieces: Mutex<Vec<P>>,
}

struct Queue<P, C> {
    taken: usize,
    consumed: usize,
    in_flight: usize,
    ready: BTreeMap<usize, P>,
    /// Absent while a task has the turn, and for good after a failure.
    consume: Option<C>,
}

impl<S: Default + Send, P: Default + Send> Pipeline<S, P> {
    /// Passes pieces `0..count` through `make` in parallel, `consume` in order, and `finish` in
    /// parallel again. Every piece that was consumed is finished, even if a later one fails.
    pub fn run<T, E: From<Cancelled> + Send>(
        &self,
        pool: &Pool,
        name: &'static str,
        count: usize,
        make: impl Fn(&mut S, usize, &mut P) + Sync,
        consume: impl FnMut(&mut S, usize, &mut P) -> Result<T, E> + Send,
        finish: impl Fn(&P, T) + Sync,
    ) -> Result<(), E> {
        let most_in_flight = 2 * pool.workers() + 14;
        let queue = Mutex::new(Queue {
            taken: 0,
            consumed: 0,
            in_flight: 0,
            ready: BTreeMap::new(),
            consume: Some(consume),
        });
        let task = |(): &mut (), _| {
            let mut scratch = lock(&self.scratches).pop().unwrap_or_default();
            for _ in 0..PIECES_PER_TASK {
                let Some(index) = lock(&queue).take(count, most_in_flight) else {
                    break;
                };
                let mut piece = lock(&self.pieces).pop().unwrap_or_default();
                make(&mut scratch, index, &mut piece);
                lock(&queue).ready.insert(index, piece);

                let mut consumed = Vec::new();
                let outcome = take_turn(&queue, &mut scratch, &mut consumed);
                for (piece, receipt) in consumed {
                    finish(&piece, receipt);
                    lock(&self.pieces).push(piece);
                    lock(&queue).in_flight -= 1;
                }
                outcome?;
            }
            lock(&self.scratches).push(scratch);
            Ok::<(), E>(())
        };
        loop {
            let left = count - lock(&queue).taken;
            if left == 0 {
                return Ok(());
            }
            let tasks = left
                .div_ceil(PIECES_PER_TASK)
                .max(left.min(pool.workers()))
                .min(TASKS_PER_WORKER_AND_RUN * pool.workers());
            pool.try_map_with(name, 0..tasks, || (), task)?;
        }
    }
}

impl<P, C> Queue<P, C> {
    fn take(&mut self, count: usize, most_in_flight: usize) -> Option<usize> {
        (self.taken < count && self.in_flight < most_in_flight).then(|| {
            self.taken += 1;
            self.in_flight += 1;
            self.taken - 1
        })
    }
}

fn take_turn<S, P, T, E>(
    queue: &Mutex<Queue<P, impl FnMut(&mut S, usize, &mut P) -> Result<T, E>>>,
    scratch: &mut S,
    consumed: &mut Vec<(P, T)>,
) -> Result<(), E> {
    let mut state = lock(queue);
    let Some(mut consume) = state.consume.take() else {
        return Ok(());
    };
    loop {
        let index = state.consumed;
        let Some(mut piece) = state.ready.remove(&index) else {
            // Given back under the lock that saw the gap, so whoever fills it finds the turn free.
            state.consume = Some(consume);
            return Ok(());
        };
        state.consumed += 1;
        drop(state);
        let receipt = consume(scratch, index, &mut piece)?;
        consumed.push((piece, receipt));
        state = lock(queue);
    }
}

/// The pool reports a task's panic, so a poisoned lock has nothing to add.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
