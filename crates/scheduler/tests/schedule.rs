//! Who runs which task, and what the statistics say about it.

mod common;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use isogrove_scheduler::{Mode, Placement, Pool, RunSpan, Stats, TaskSpan, current_worker};

use common::{deadline, meet, wait_until};

const MS: Duration = Duration::from_millis(1);

#[test]
fn without_stealing_each_worker_runs_its_share_in_ascending_order() {
    let _deadline = deadline();
    for (placement, expected) in [
        (Placement::Half, [0, 0, 0, 0, 0, 1, 1, 2, 2, 3]),
        (Placement::Even, [0, 0, 0, 1, 1, 1, 2, 2, 3, 3]),
    ] {
        let builder = Pool::builder(Mode::WorkStealing).workers(4).timeline(true);
        let pool = builder.placement(placement).stealing(false).build().unwrap();
        let workers = pool.map("placed", 0..10, |_| current_worker().unwrap());
        assert_eq!(workers.unwrap(), expected);

        let stats = pool.take_stats();
        for share in stats.timeline[0].tasks.chunk_by(|a, b| a.worker == b.worker) {
            assert!(share.is_sorted_by_key(|task| task.start));
        }
        assert!(
            stats.worker_totals().iter().all(|worker| worker.steals + worker.failed_steals == 0)
        );
    }
}

#[test]
fn every_other_task_gets_done_while_one_blocks_its_worker() {
    let _deadline = deadline();
    for mode in [Mode::Parallel, Mode::Rayon, Mode::WorkStealing] {
        let pool = Pool::builder(mode).workers(2).timeline(true).build().unwrap();
        let done = AtomicUsize::new(0);
        let task = |i| {
            // Rayon keeps a piece of two tasks together.
            wait_until(|| i > 0 || done.load(SeqCst) >= if mode == Mode::Rayon { 98 } else { 99 });
            done.fetch_add(1, SeqCst);
        };
        pool.map("blocked", 0..100, task).unwrap();

        if mode == Mode::WorkStealing {
            let stats = pool.take_stats();
            let tasks = &stats.timeline[0].tasks;
            for task in tasks.iter().filter(|task| task.worker != task.index / 50) {
                assert!(task.stolen, "{task:?}");
            }
            for (worker, totals) in stats.worker_totals().iter().enumerate() {
                let stolen = tasks.iter().filter(|task| task.worker == worker && task.stolen);
                assert_eq!(totals.stolen_tasks, stolen.count() as u64);
                assert_eq!(totals.steals > 0, totals.stolen_tasks > 0);
            }
            assert!(tasks.iter().any(|task| task.stolen));
        }
    }
}

#[test]
fn no_superstep_starts_before_the_last_has_ended() {
    let _deadline = deadline();
    let pool = Pool::builder(Mode::Bsp).workers(3).timeline(true).build().unwrap();
    pool.map("steps", 0..11, |i| thread::sleep(MS * u32::from(i % 4 == 0))).unwrap();
    let stats = pool.take_stats();
    let tasks = &stats.timeline[0].tasks;
    for task in tasks {
        assert_eq!(task.worker, task.index % 3);
        assert!(tasks[..task.index / 3 * 3].iter().all(|earlier| earlier.end <= task.start));
    }
}

#[test]
fn statistics_merge_by_name_and_start_afresh_when_taken() {
    let _deadline = deadline();
    for mode in Mode::ALL {
        let pool = Pool::new(mode, 3).unwrap();
        for _ in 0..2 {
            pool.map("nap", 0..4, |_| thread::sleep(MS)).unwrap();
            pool.map("none", 0..9, |_| ()).unwrap();
        }
        let stats = pool.take_stats();
        let counts = stats.runs.iter().map(|run| (run.name, run.runs, run.tasks()));
        assert!(counts.eq([("nap", 2, 8), ("none", 2, 18)]), "{stats:?}");
        assert_eq!(stats.outside_tasks(), None);

        let nap = &stats.runs[0];
        assert_eq!(nap.workers.len(), pool.workers());
        for worker in &nap.workers {
            assert!(worker.busy >= MS * worker.tasks as u32);
            assert_eq!(worker.busy + worker.waiting, nap.wall);
        }
        assert_eq!(pool.take_stats().runs, []);
    }
}

#[test]
fn the_timeline_holds_every_task_within_its_run() {
    let _deadline = deadline();
    for mode in Mode::ALL {
        let pool = Pool::builder(mode).workers(3).timeline(true).build().unwrap();
        let workers = pool.map("first", 0..30, |_| current_worker().unwrap());
        thread::sleep(MS);
        pool.map("second", 0..2, |_| thread::sleep(MS)).unwrap();

        let stats = pool.take_stats();
        let [first, second] = &stats.timeline[..] else { panic!("{stats:?}") };
        let seen = first.tasks.iter().map(|task| (task.index, task.worker));
        assert!(seen.eq(workers.unwrap().into_iter().enumerate()));
        assert!(first.end + MS <= second.start && second.end <= stats.elapsed);
        for task in &second.tasks {
            assert!([second.start, task.start, task.start + MS, task.end, second.end].is_sorted());
        }
        assert!((MS..=stats.elapsed - MS).contains(&stats.outside_tasks().unwrap()));
    }
}

#[test]
fn overlapping_tasks_count_once_against_the_time_outside_them() {
    let task = |(start, end): (u32, u32)| TaskSpan {
        index: 0,
        worker: 0,
        start: MS * start,
        end: MS * end,
        stolen: false,
    };
    let tasks = [(12, 15), (2, 8), (3, 4), (6, 10)].map(task).to_vec();
    let run = RunSpan { name: "run", start: MS, end: MS * 16, tasks, ordered: vec![] };
    let stats = Stats { elapsed: MS * 20, runs: vec![], timeline: vec![run] };
    assert_eq!(stats.outside_tasks(), Some(MS * 9));
}

/// A thread that is polling is runnable (`R`); a parked one sleeps (`S`).
#[test]
#[cfg(target_os = "linux")]
fn idle_workers_go_to_sleep() {
    use std::{fs, path::Path};

    let falls_asleep = |thread: &Path| {
        let asleep = |_| {
            thread::sleep(MS);
            let status = fs::read_to_string(Path::new("/proc").join(thread).join("status"));
            status.unwrap().contains("State:\tS")
        };
        (0..10_000).any(asleep)
    };
    for mode in [Mode::Parallel, Mode::Bsp, Mode::Rayon, Mode::WorkStealing] {
        let pool = Pool::new(mode, 2).unwrap();
        let both = AtomicUsize::new(0);
        let own_thread = |_| {
            meet(&both, 2);
            (current_worker(), fs::read_link("/proc/thread-self").unwrap())
        };
        let (_, helper) = pool.map("meet", 0..2, own_thread).unwrap().into_iter().max().unwrap();
        assert!(falls_asleep(&helper), "{mode}");
    }
}
