//! The contract that every mode keeps.

mod common;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use isogrove_scheduler::{
    Cancelled, MAX_WORKERS, Mode, Placement, Pool, PoolError, Progress, current_worker,
};
use rayon::prelude::*;

use common::{deadline, meet, pools, wait_until};

#[derive(Debug, PartialEq)]
enum Failure {
    Task(usize),
    Cancelled,
}

impl From<Cancelled> for Failure {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

/// Panics without printing.
fn raise(payload: usize) -> ! {
    resume_unwind(Box::new(payload))
}

fn panic_payload<T>(run: impl FnOnce() -> T) -> usize {
    let payload = catch_unwind(AssertUnwindSafe(run)).err().expect("a panic");
    *payload.downcast().unwrap()
}

#[test]
fn each_task_runs_once_and_results_keep_their_order() {
    for pool in pools() {
        for total in [0, 1, 2, 3, 17, 100, 513, 5000] {
            let mut visits = vec![0; total];
            let squares = pool.map("square", visits.iter_mut().enumerate(), |(i, visits)| {
                *visits += 1;
                i * i
            });
            assert_eq!(squares, Ok((0..total).map(|i| i * i).collect()), "{pool:?}");
            assert_eq!(visits, vec![1; total], "{pool:?}");
        }
    }
}

#[test]
fn all_workers_run_at_once_and_know_their_numbers() {
    for pool in pools() {
        let everyone = AtomicUsize::new(0);
        let greet = |_| {
            meet(&everyone, pool.workers());
            (current_worker().unwrap(), thread::current().id())
        };
        let mut seen = pool.map("meet", 0..pool.workers(), greet).unwrap();
        seen.sort_by_key(|&(worker, _)| worker);
        assert!(seen.iter().map(|&(worker, _)| worker).eq(0..pool.workers()), "{pool:?}");
        assert_eq!(seen[0].1 == thread::current().id(), pool.mode() != Mode::Rayon);
        assert_eq!(current_worker(), None);
    }
}

#[test]
fn scratch_is_made_once_by_each_worker_that_needs_it() {
    for pool in pools() {
        for total in [0, 1, 200] {
            let made = AtomicUsize::new(0);
            let new_scratch = || {
                made.fetch_add(1, SeqCst);
                current_worker()
            };
            let task = |maker: &mut Option<usize>, _| {
                assert_eq!(*maker, current_worker());
                Ok::<_, Cancelled>(*maker)
            };
            let mut workers = pool.try_map_with("scratch", 0..total, new_scratch, task).unwrap();
            workers.sort_unstable();
            workers.dedup();
            assert_eq!(made.into_inner(), workers.len(), "{pool:?}");
        }
    }
}

#[test]
fn the_lowest_failing_task_wins_even_when_it_fails_last() {
    for pool in pools() {
        let result = pool.try_map("fail", 0..100, |i| match i {
            20 => {
                thread::sleep(Duration::from_millis(2));
                Err(Failure::Task(i))
            }
            21..90 => Err(Failure::Task(i)),
            90.. => raise(i),
            _ => Ok(i),
        });
        assert_eq!(result, Err(Failure::Task(20)), "{pool:?}");
    }
}

#[test]
fn a_panic_reaches_the_caller_leaks_nothing_and_leaves_the_pool_usable() {
    for pool in pools() {
        for culprit in [0, 31, 49] {
            let token = Arc::new(());
            let inputs = (0..50).map(|i| (i, Arc::clone(&token)));
            let task = |(i, token)| if i >= culprit { raise(i) } else { token };
            assert_eq!(panic_payload(|| pool.map("panic", inputs, task)), culprit);
            assert_eq!(Arc::strong_count(&token), 1, "{pool:?}");
            assert_eq!(pool.map("after", 0..3, |i| i), Ok(vec![0, 1, 2]));
        }
    }
}

#[test]
fn a_panic_in_making_or_dropping_scratch_reaches_the_caller() {
    struct Bomb(bool);
    impl Drop for Bomb {
        fn drop(&mut self) {
            if self.0 {
                raise(2);
            }
        }
    }

    for pool in pools() {
        let run = |new_scratch: &(dyn Fn() -> Bomb + Sync)| {
            panic_payload(|| {
                pool.try_map_with("bomb", 0..40, new_scratch, |_, i| Ok::<_, Cancelled>(i))
            })
        };
        assert_eq!(run(&|| raise(1)), 1);
        let made = AtomicUsize::new(0);
        assert_eq!(run(&|| Bomb(made.fetch_add(1, SeqCst) == 0)), 2);
        assert_eq!(pool.map("after", 0..3, |i| i), Ok(vec![0, 1, 2]));
    }
}

#[test]
fn cancellation_stops_new_tasks_and_lasts_until_reset() {
    for pool in pools() {
        let handle = pool.cancel_handle();
        let started = AtomicUsize::new(0);
        let result = pool.try_map("cancel", 0..1000, |_| {
            if started.fetch_add(1, SeqCst) == 0 {
                let handle = handle.clone();
                thread::spawn(move || handle.cancel());
            }
            wait_until(|| handle.is_cancelled());
            Ok(())
        });
        assert_eq!(result, Err(Failure::Cancelled));
        assert!(started.into_inner() <= pool.workers(), "{pool:?}");
        assert_eq!(pool.map("still", 0..0, |i| i), Err(Cancelled));
        handle.reset();
        assert_eq!(pool.map("again", 0..3, |i| i), Ok(vec![0, 1, 2]));
    }
}

#[test]
fn a_run_inside_a_task_stays_on_its_thread() {
    for pool in pools() {
        let result = pool.try_map("outer", 0..20, |_| {
            let inner = pool.map("inner", 0..5, |_| thread::current().id())?;
            Ok::<_, Cancelled>(inner == [thread::current().id(); 5])
        });
        assert_eq!(result, Ok(vec![true; 20]), "{pool:?}");
        assert_eq!(pool.take_stats().runs.len(), 1);
    }
}

#[test]
fn runs_inside_install_still_use_every_worker() {
    for pool in pools() {
        let (everyone, caller) = (AtomicUsize::new(0), thread::current().id());
        let mut seen = pool.install(|| {
            assert_eq!(current_worker(), None);
            assert_eq!(thread::current().id() == caller, pool.mode() != Mode::Rayon);
            let greet = |_| (meet(&everyone, pool.workers()), current_worker().unwrap()).1;
            pool.install(|| pool.map("meet", 0..pool.workers(), greet).unwrap())
        });
        seen.sort_unstable();
        assert!(seen.into_iter().eq(0..pool.workers()), "{pool:?}");
        assert_eq!(panic_payload(|| pool.install(|| raise(7))), 7);
        assert_eq!(pool.take_stats().runs[0].tasks(), pool.workers() as u64);
    }
}

#[test]
fn a_vector_is_filled_part_by_part() {
    for pool in pools() {
        let fill = |failing| {
            pool.try_fill_with(
                "fill",
                [2, 0, 3, 1],
                || (),
                |(), index, part: &mut [usize]| {
                    part.iter_mut().skip(1).for_each(|value| *value = index + 1);
                    if index == failing { Err(Failure::Task(index)) } else { Ok(()) }
                },
            )
        };
        assert_eq!(fill(9), Ok(vec![0, 1, 0, 3, 3, 0]), "{pool:?}");
        assert_eq!(fill(2), Err(Failure::Task(2)), "{pool:?}");
    }
}

#[test]
fn tasks_may_use_rayon_themselves() {
    for pool in pools() {
        let sums = pool.map("sum", 0..50, |n| (0..=n).into_par_iter().sum::<u64>());
        assert_eq!(sums, Ok((0..50).map(|n| n * (n + 1) / 2).collect()));
    }
}

#[test]
fn several_threads_can_share_a_pool() {
    for pool in pools() {
        thread::scope(|scope| {
            for offset in [0, 100, 200] {
                let pool = &pool;
                scope.spawn(move || {
                    let run = || pool.map("shared", 0..20, |i| i + offset);
                    for turn in 0..10 {
                        let sums = if turn % 2 == 0 { run() } else { pool.install(run) };
                        assert_eq!(sums, Ok((offset..offset + 20).collect()));
                    }
                });
            }
        });
        assert_eq!(pool.take_stats().runs[0].tasks(), 600, "{pool:?}");
    }
}

#[test]
fn far_more_workers_than_cpus_finish() {
    let _deadline = deadline();
    for mode in Mode::ALL {
        let pool = Pool::new(mode, 64).unwrap();
        for _ in 0..20 {
            assert_eq!(pool.map("crowd", 0..200, |i| i), Ok((0..200).collect()));
        }
    }
}

#[test]
fn progress_counts_the_current_run_only() {
    for pool in pools() {
        let handle = pool.progress_handle();
        pool.map("earlier", 0..100, |_| ()).unwrap();
        assert_eq!(handle.current(), None);

        // One task for each worker, so that none is queued behind the one that watches.
        let total = pool.workers();
        let everyone = AtomicUsize::new(0);
        let watch = |i| {
            assert_eq!(handle.current().unwrap().done, 0);
            meet(&everyone, total);
            wait_until(|| i > 0 || handle.current().unwrap().done == total - 1);
            handle.current()
        };
        let seen = pool.map("watched", 0..total, watch).unwrap();
        assert_eq!(seen[0], Some(Progress { name: "watched", done: total - 1, total }));
    }
}

#[test]
fn worker_counts_out_of_range_are_refused_in_every_mode() {
    for mode in Mode::ALL {
        assert!(matches!(Pool::new(mode, 0), Err(PoolError::NoWorkers)));
        let error = Pool::new(mode, MAX_WORKERS + 1).unwrap_err();
        assert_eq!(error.to_string(), "the number of workers must be at most 4096, but is 4097");
    }
    assert_eq!(Pool::new(Mode::Sequential, 8).unwrap().workers(), 1);
}

#[test]
fn names_are_parsed_and_printed() {
    let names = ["sequential", "parallel", "bsp", "rayon", "workstealing"];
    assert_eq!(Mode::ALL.map(|mode| mode.to_string()), names);
    assert_eq!(names.map(|name| name.parse().ok()), Mode::ALL.map(Some));
    assert_eq!("channel".parse(), Ok(Mode::Parallel));
    assert_eq!("Even".parse(), Ok(Placement::Even));
    assert_eq!(
        "odd".parse::<Placement>().unwrap_err().to_string(),
        r#"unknown placement "odd"; choose one of half, even"#
    );
}
