//! Numbered pieces of work that are made in parallel and consumed in order.
//!
//! Each piece is a task, which the pool's mode hands out in nearly ascending order. The task leaves
//! its piece in a queue. Whoever finds the next piece in line there, and the consumer free, consumes
//! pieces until the queue has a gap. A piece that is made in its turn takes the lock twice.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Mutex;

use crate::cancel::Cancelled;
use crate::pool::Pool;
use crate::sync::lock;
use crate::window::Window;

/// A run lists its tasks, so an endless stream is cut into runs of this many.
const PIECES_PER_RUN: usize = 1 << 16;

/// Scratch spaces `S` and pieces `P`, kept between runs so that their pages are touched once.
#[derive(Debug, Default)]
pub struct Pipeline<S, P> {
    /// For each worker, its scratch space and the piece that it fills next.
    buffers: Mutex<Vec<(S, P)>>,
    spare: Mutex<Vec<P>>,
}

/// A worker's buffers, which go back to the pipeline when its part in a run ends.
struct Borrowed<'a, B: Default>(B, &'a Mutex<Vec<B>>);

impl<B: Default> Drop for Borrowed<'_, B> {
    fn drop(&mut self) {
        lock(self.1).push(mem::take(&mut self.0));
    }
}

struct Queue<'a, P, T, C> {
    made: BTreeMap<usize, P>,
    /// Waiting for any worker to finish them.
    consumed: Vec<(P, T)>,
    spare: &'a mut Vec<P>,
    /// Absent while a task is consuming, and for good after a failure.
    consume: Option<&'a mut C>,
}

impl<S: Default + Send, P: Default + Send> Pipeline<S, P> {
    /// Passes pieces `0..count` through `make` in parallel, `consume` in order, and `finish` in
    /// parallel again. Every piece that was consumed is finished, even if a later one fails. Only
    /// a few pieces for each worker exist at once.
    pub fn run<T: Send, E: From<Cancelled> + Send>(
        &self,
        pool: &Pool,
        name: &'static str,
        count: usize,
        make: impl Fn(&mut S, usize, &mut P) + Sync,
        mut consume: impl FnMut(&mut S, usize, &mut P) -> Result<T, E> + Send,
        finish: impl Fn(&P, T) + Sync,
    ) -> Result<(), E> {
        let spare = &mut *lock(&self.spare);
        for first in (0..count).step_by(PIECES_PER_RUN) {
            let window = Window::new(2 * pool.workers() + 14, pool.has_timeline());
            let (made, consume) = (BTreeMap::new(), Some(&mut consume));
            let queue = Mutex::new(Queue { made, consumed: Vec::new(), spare, consume });
            let borrow = || Borrowed(lock(&self.buffers).pop().unwrap_or_default(), &self.buffers);
            let task = |buffers: &mut Option<_>, index| {
                let Borrowed((scratch, own), _) = buffers.get_or_insert_with(borrow);
                make(scratch, first + index, own);
                let (mut state, mut outcome) = (lock(&queue), Ok(()));
                state.made.insert(index, mem::take(own));
                loop {
                    let next = window.consumed();
                    if state.consume.is_some()
                        && let Some(mut piece) = state.made.remove(&next)
                        && let Some(consume) = state.consume.take()
                    {
                        drop(state);
                        let receipt =
                            window.in_order(|| consume(scratch, first + next, &mut piece));
                        state = lock(&queue);
                        match receipt {
                            Ok(receipt) => {
                                state.consumed.push((piece, receipt));
                                state.consume = Some(consume);
                                window.advance();
                            }
                            Err(error) => outcome = Err(error),
                        }
                    } else if let Some((piece, receipt)) = state.consumed.pop() {
                        let is_last = state.consumed.is_empty();
                        drop(state);
                        finish(&piece, receipt);
                        if is_last {
                            *own = piece;
                            return outcome;
                        }
                        state = lock(&queue);
                        state.spare.push(piece);
                    } else {
                        *own = state.spare.pop().unwrap_or_default();
                        return outcome;
                    }
                }
            };
            let tasks = Vec::from_iter(0..PIECES_PER_RUN.min(count - first));
            pool.run(name, tasks, Some(&window), &task)?;
        }
        Ok(())
    }
}
