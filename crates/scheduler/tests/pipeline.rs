//! Pieces that are made in parallel and consumed in order.

mod common;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use isogrove_scheduler::{Cancelled, Mode, Pipeline, Pool};

use common::{deadline, pools, wait_until};

type Numbers = Pipeline<(), usize>;

#[test]
fn each_piece_is_one_task_and_is_consumed_in_order() {
    for pool in pools() {
        let pipeline = Numbers::default();
        for count in [0, 1, 5, 300] {
            let (mut order, mut squares) = (Vec::new(), vec![0; count]);
            let mut places = squares.iter_mut();
            let consume = |(): &mut (), index, _: &mut usize| {
                order.push(index);
                Ok::<_, Cancelled>(places.next().unwrap())
            };
            let make = |(): &mut (), index, piece: &mut usize| *piece = index * index;
            pipeline
                .run(&pool, "square", count, make, consume, |piece, place| *place = *piece)
                .unwrap();
            assert!(order.into_iter().eq(0..count), "{pool:?}");
            assert!(squares.into_iter().eq((0..count).map(|i| i * i)), "{pool:?}");
        }
        assert_eq!(pool.take_stats().runs[0].tasks(), 306, "{pool:?}");
    }
}

#[test]
fn a_stream_longer_than_one_run_keeps_its_numbers() {
    let (_deadline, mut next) = (deadline(), 0);
    let consume = |(): &mut (), index, piece: &mut usize| {
        assert_eq!((index, *piece), (next, next));
        next += 1;
        Ok::<_, Cancelled>(())
    };
    let pool = Pool::new(Mode::WorkStealing, 2).unwrap();
    Numbers::default()
        .run(&pool, "long", 70_000, |(), i, piece| *piece = i, consume, |_, ()| ())
        .unwrap();
    assert_eq!(next, 70_000);
}

#[test]
fn a_slow_consumer_holds_back_the_makers() {
    for pool in pools() {
        let made = AtomicUsize::new(0);
        let consume = |(): &mut (), index, _: &mut usize| {
            if index % 100 == 0 {
                thread::sleep(Duration::from_millis(3));
            }
            assert!(made.load(SeqCst) <= index + 2 * pool.workers() + 14, "{pool:?}");
            Ok::<_, Cancelled>(())
        };
        let make = |(): &mut (), _, _: &mut usize| _ = made.fetch_add(1, SeqCst);
        Numbers::default().run(&pool, "slow", 200, make, consume, |_, ()| ()).unwrap();
    }
}

#[test]
fn an_error_a_panic_or_a_cancellation_releases_those_that_wait() {
    for pool in pools() {
        for fault in ["error", "panic", "cancel"] {
            let (mut consumed, finished) = (0, AtomicUsize::new(0));
            let make = |(): &mut (), index, _: &mut usize| {
                if index == 7 {
                    thread::sleep(Duration::from_millis(2));
                    match fault {
                        "panic" => resume_unwind(Box::new(())),
                        "cancel" => pool.cancel_handle().cancel(),
                        _ => {}
                    }
                }
            };
            let consume = |(): &mut (), index, _: &mut usize| {
                if (fault, index) == ("error", 7) {
                    return Err(Cancelled);
                }
                consumed += 1;
                Ok(())
            };
            let finish = |_: &usize, ()| _ = finished.fetch_add(1, SeqCst);
            let run = || Numbers::default().run(&pool, "fail", 500, make, consume, finish);
            let outcome = catch_unwind(AssertUnwindSafe(run)).ok();
            assert_eq!(outcome, (fault != "panic").then_some(Err(Cancelled)), "{pool:?}");
            assert_eq!(finished.into_inner(), consumed, "{pool:?}");
            assert!(fault == "cancel" || consumed == 7, "{pool:?}");
        }
    }
}

#[test]
fn the_pieces_of_a_stalled_worker_are_stolen_and_the_timeline_shows_the_ordered_part() {
    let _deadline = deadline();
    let pool = Pool::builder(Mode::WorkStealing).workers(2).timeline(true).build().unwrap();
    let made = AtomicUsize::new(0);
    let make = |(): &mut (), index, _: &mut usize| {
        wait_until(|| index > 0 || made.load(SeqCst) == 9);
        made.fetch_add(1, SeqCst);
    };
    Numbers::default()
        .run(&pool, "stall", 10, make, |_, _, _| Ok::<_, Cancelled>(()), |_, ()| ())
        .unwrap();
    let run = pool.take_stats().timeline.remove(0);
    assert!(run.tasks.iter().all(|task| task.stolen == (task.worker != task.index % 2)));
    assert!(run.tasks.iter().filter(|task| task.stolen).count() >= 4);
    assert_eq!(run.ordered.len(), 10);
    assert!(run.ordered.windows(2).all(|pair| pair[0].end <= pair[1].start));
}
