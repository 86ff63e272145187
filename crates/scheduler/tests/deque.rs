//! The deque against crossbeam's, and under real contention.

mod common;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{iter, thread};

use isogrove_scheduler::deque::{Steal, Worker};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Debug)]
enum Step {
    Push(u64),
    Pop,
    Steal,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![5 => any::<u64>().prop_map(Step::Push), 2 => Just(Step::Pop), 2 => Just(Step::Steal)]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn agrees_with_crossbeam(capacity in 0..9_usize, steps in prop::collection::vec(step(), 0..400)) {
        let (mut ours, theirs) = (Worker::with_capacity(capacity), crossbeam_deque::Worker::new_lifo());
        for step in steps {
            match step {
                Step::Push(item) => {
                    ours.push(item);
                    theirs.push(item);
                }
                Step::Pop => prop_assert_eq!(ours.pop(), theirs.pop()),
                Step::Steal => {
                    let expected = theirs.stealer().steal().success().map_or(Steal::Empty, Steal::Success);
                    prop_assert_eq!(ours.stealer().steal(), expected);
                }
            }
        }
        prop_assert!(iter::from_fn(|| ours.pop()).eq(iter::from_fn(|| theirs.pop())));
    }
}

#[test]
fn a_stealer_outlives_its_worker() {
    let mut worker = Worker::with_capacity(1);
    (7..20).for_each(|item| worker.push(item));
    let stealer = worker.stealer();
    drop(worker);
    assert_eq!(stealer.steal(), Steal::Success(7));
}

#[test]
fn a_stampede_of_thieves_takes_each_item_once_while_the_deque_grows() {
    const ITEMS: u64 = 50_000;
    let _deadline = common::deadline();

    for _ in 0..10 {
        let mut worker = Worker::with_capacity(1);
        let stealer = worker.stealer();
        let (robbed, finished) = (AtomicBool::new(false), AtomicBool::new(false));
        let thief = || {
            let mut loot = Vec::new();
            while !finished.load(SeqCst) {
                match stealer.steal() {
                    Steal::Success(item) => {
                        loot.push(item);
                        robbed.store(true, SeqCst);
                    }
                    Steal::Empty => thread::yield_now(),
                    Steal::Retry => {}
                }
            }
            loot
        };

        let mut taken = Vec::new();
        thread::scope(|scope| {
            let thieves: Vec<_> = (0..8).map(|_| scope.spawn(thief)).collect();
            worker.push(0);
            common::wait_until(|| robbed.load(SeqCst));
            for item in 1..ITEMS {
                worker.push(item);
                if item % 5 == 0 {
                    taken.extend(worker.pop());
                }
            }
            taken.extend(iter::from_fn(|| worker.pop()));
            finished.store(true, SeqCst);
            taken.extend(thieves.into_iter().flat_map(|thief| thief.join().unwrap()));
        });
        taken.sort_unstable();
        assert!(taken.into_iter().eq(0..ITEMS));
    }
}
