//! Model-checks the lock-free modules that ship, compiled against loom's primitives.
//! `check_fences.sh` shows that these models notice a weakened ordering.

#[path = "../src/deque.rs"]
mod deque;
#[path = "../src/job_slot.rs"]
mod job_slot;
mod sync {
    pub(crate) use std::sync::Arc;

    use loom::sync::atomic::{self, Ordering};
    pub(crate) use loom::sync::atomic::{AtomicPtr, fence};

    /// Loom treats a `SeqCst` load as an acquiring one but does model fences, so such a load gets
    /// a leading fence here, as it does when compiled for POWER.
    pub(crate) struct AtomicU64(atomic::AtomicU64);

    impl AtomicU64 {
        pub(crate) fn new(value: u64) -> Self {
            Self(atomic::AtomicU64::new(value))
        }

        pub(crate) fn load(&self, order: Ordering) -> u64 {
            if order == Ordering::SeqCst {
                fence(order);
            }
            self.0.load(order)
        }
    }

    impl std::ops::Deref for AtomicU64 {
        type Target = atomic::AtomicU64;

        fn deref(&self) -> &Self::Target {
            &self.0
        }
    }
}

use std::iter;
use std::ptr::NonNull;

use loom::thread::{self, JoinHandle};

use deque::{Steal, Worker};
use job_slot::JobSlot;
use sync::Arc;

fn model(scenario: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.check(scenario);
}

fn thief(worker: &Worker, attempts: usize) -> JoinHandle<Vec<u64>> {
    let stealer = worker.stealer();
    thread::spawn(move || {
        let steal = |_| match stealer.steal() {
            Steal::Success(item) => Some(item),
            Steal::Empty | Steal::Retry => None,
        };
        (0..attempts).filter_map(steal).collect()
    })
}

/// Drains the deque while the thieves run, and checks that items 1 to `pushed` each came out once.
fn assert_each_taken_once(
    mut worker: Worker,
    mut taken: Vec<u64>,
    thieves: impl IntoIterator<Item = JoinHandle<Vec<u64>>>,
    pushed: u64,
) {
    taken.extend(iter::from_fn(|| worker.pop()));
    taken.extend(thieves.into_iter().flat_map(|thief| thief.join().unwrap()));
    taken.sort_unstable();
    assert_eq!(taken, Vec::from_iter(1..=pushed));
}

#[test]
fn steals_race_with_pushes() {
    model(|| {
        let mut worker = Worker::with_capacity(2);
        let thieves = [thief(&worker, 2)];
        (1..=2).for_each(|item| worker.push(item));
        assert_each_taken_once(worker, vec![], thieves, 2);
    });
}

#[test]
fn steals_race_with_pops() {
    model(|| {
        let mut worker = Worker::with_capacity(4);
        (1..=3).for_each(|item| worker.push(item));
        let thieves = [thief(&worker, 3)];
        assert_each_taken_once(worker, vec![], thieves, 3);
    });
}

#[test]
fn two_thieves_race_with_pops() {
    model(|| {
        let mut worker = Worker::with_capacity(2);
        (1..=2).for_each(|item| worker.push(item));
        let thieves = [thief(&worker, 1), thief(&worker, 1)];
        assert_each_taken_once(worker, vec![], thieves, 2);
    });
}

#[test]
fn steals_race_with_growth() {
    model(|| {
        let mut worker = Worker::with_capacity(1);
        worker.push(1);
        let thieves = [thief(&worker, 2)];
        (2..=3).for_each(|item| worker.push(item));
        assert_each_taken_once(worker, vec![], thieves, 3);
    });
}

#[test]
fn a_stalled_thief_races_with_the_reuse_of_its_slot() {
    model(|| {
        let mut worker = Worker::with_capacity(1);
        worker.push(1);
        let thieves = [thief(&worker, 2)];
        let taken = Vec::from_iter(worker.pop());
        worker.push(2);
        assert_each_taken_once(worker, taken, thieves, 2);
    });
}

/// The lender writes before it offers and after it sees the slot empty; the borrower reads between.
/// Loom fails the model if any two of those accesses are unordered.
#[test]
#[allow(unsafe_code)]
fn a_loan_is_used_only_between_its_offer_and_its_return() {
    struct Loaned(loom::cell::UnsafeCell<u8>);
    // SAFETY: the closures below never dereference the cell's pointer; loom only notes the access.
    unsafe impl Sync for Loaned {}

    model(|| {
        let shared = Arc::new((JobSlot::new(), Loaned(0.into())));
        let borrower = thread::spawn({
            let shared = Arc::clone(&shared);
            move || {
                let (slot, loaned) = &*shared;
                if slot.has_offer() && slot.take().is_some() {
                    loaned.0.with(|_| ());
                    slot.leave();
                }
            }
        });

        let (slot, loaned) = &*shared;
        let loan = NonNull::from(loaned).cast();
        for _ in 0..2 {
            loaned.0.with_mut(|_| ());
            slot.offer(loan);
            thread::yield_now();
            slot.withdraw(loan);
            while !slot.is_empty() {
                thread::yield_now();
            }
        }
        loaned.0.with_mut(|_| ());
        borrower.join().unwrap();
    });
}
