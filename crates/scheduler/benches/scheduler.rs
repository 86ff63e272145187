//! The deque beside crossbeam's, and what each mode adds to a task.

mod workloads;

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use isogrove_scheduler::{Mode, Pool};

use workloads::{Crossbeam, ITEMS, Ours, STEPS_PER_MICROSECOND, scenarios, work};

fn deque(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("deque");
    group.throughput(Throughput::Elements(ITEMS));
    for (library, scenarios) in
        [("isogrove", scenarios::<Ours>()), ("crossbeam", scenarios::<Crossbeam>())]
    {
        for (name, scenario) in scenarios {
            group.bench_function(BenchmarkId::new(name, library), |bencher| {
                bencher.iter_custom(|repeats| (0..repeats).map(|_| scenario()).sum());
            });
        }
    }
}

fn overhead(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("overhead");
    for (name, tasks, steps) in
        [("10000 empty tasks", 10_000, 0), ("100 tasks of 1 us", 100, *STEPS_PER_MICROSECOND)]
    {
        group.throughput(Throughput::Elements(tasks));
        for mode in Mode::ALL {
            let pool = Pool::builder(mode).build().unwrap();
            group.bench_function(BenchmarkId::new(name, mode), |bencher| {
                bencher.iter(|| pool.map(name, 0..tasks, |_| work(steps)));
            });
        }
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    deque(&mut criterion);
    overhead(&mut criterion);
    criterion.final_summary();
}
