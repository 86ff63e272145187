//! Times the scheduler against rayon, chili, crossbeam-deque and itself, and prints Markdown tables.
//!
//! Criterion runs one benchmark after another, so drift passes for a difference. Here the
//! contestants take turns, which is what it takes to resolve one per cent.

#[path = "../benches/workloads/mod.rs"]
mod workloads;

use std::cell::RefCell;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::thread;
use std::time::Duration;

use isogrove_scheduler::{Mode, Pool, PoolBuilder, available_cpus};
use rand::{SeedableRng, seq::SliceRandom};
use rayon::prelude::*;

use workloads::{Crossbeam, ITEMS, Ours, STEPS_PER_MICROSECOND, scenarios, time, work};

const ROUNDS: usize = 31;
/// Of 31 sorted samples, these two enclose the median with 97% confidence.
const INTERVAL: [usize; 2] = [9, 21];

#[derive(Clone, Copy)]
struct Load {
    tasks: usize,
    task_micros: u64,
    /// Untimed, before each run.
    pause: fn(),
    runs_per_sample: u32,
}

impl Load {
    const fn new(tasks: usize, task_micros: u64, runs_per_sample: u32) -> Self {
        Self { tasks, task_micros, pause: || (), runs_per_sample }
    }

    fn task(self) -> impl Fn(usize) -> u64 + Sync {
        let steps = self.task_micros * *STEPS_PER_MICROSECOND;
        move |_| work(black_box(steps))
    }

    /// The mean time of a run in microseconds, after a few that wake the threads.
    fn sample<T>(self, run: impl Fn() -> T) -> f64 {
        let one = |_| {
            (self.pause)();
            time(&run)
        };
        (0..self.runs_per_sample / 4).map(one).for_each(drop);
        let total: Duration = (0..self.runs_per_sample).map(one).sum();
        total.as_secs_f64() * 1e6 / f64::from(self.runs_per_sample)
    }
}

type Sampler<'a> = Box<dyn Fn() -> f64 + 'a>;

/// One formatted median and interval for each sampler, taken in shuffled turns.
fn compare(samplers: &[Sampler<'_>]) -> Vec<String> {
    let mut rng = rand_pcg::Pcg32::seed_from_u64(1);
    let mut order: Vec<_> = (0..samplers.len()).collect();
    let mut samples = vec![Vec::new(); samplers.len()];
    for _ in 0..ROUNDS {
        order.shuffle(&mut rng);
        for &turn in &order {
            // Lets the last contestant's threads go to sleep.
            thread::sleep(Duration::from_micros(300));
            samples[turn].push(samplers[turn]());
        }
    }
    let summary = |mut samples: Vec<f64>| {
        samples.sort_by(f64::total_cmp);
        let (median, [low, high]) = (samples[ROUNDS / 2], INTERVAL.map(|rank| samples[rank]));
        let digits = if median < 100.0 { 2 } else { 1 };
        format!("{median:.digits$} ({low:.digits$}–{high:.digits$})")
    };
    samples.into_iter().map(summary).collect()
}

fn print_table(corner: &str, rows: &[&str], columns: &[(&str, Vec<String>)]) {
    let titles: Vec<_> = columns.iter().map(|(title, _)| *title).collect();
    println!("| {corner} | {} |", titles.join(" | "));
    println!("|---|{}", "--:|".repeat(columns.len()));
    for (row, name) in rows.iter().enumerate() {
        let cells: Vec<_> = columns.iter().map(|(_, cells)| cells[row].as_str()).collect();
        println!("| {name} | {} |", cells.join(" | "));
    }
    println!();
}

/// Something that can be sampled under any load.
type Contestant<'a> = (&'a str, Box<dyn Fn(Load) -> f64 + 'a>);

fn contest(corner: &str, contestants: &[Contestant<'_>], loads: &[(&str, Load)]) {
    let column = |load| {
        let samplers =
            contestants.iter().map(|(_, sample)| Box::new(move || sample(load)) as Sampler<'_>);
        compare(&samplers.collect::<Vec<_>>())
    };
    let names: Vec<_> = contestants.iter().map(|(name, _)| *name).collect();
    let columns: Vec<_> = loads.iter().map(|&(title, load)| (title, column(load))).collect();
    print_table(corner, &names, &columns);
}

fn pool(name: &str, builder: PoolBuilder) -> Contestant<'_> {
    let pool = builder.build().unwrap();
    let sample = move |load: Load| {
        pool.install(|| load.sample(|| pool.map("run", 0..load.tasks, load.task())))
    };
    (name, Box::new(sample))
}

fn modes(workers: usize) -> Vec<Contestant<'static>> {
    Mode::ALL.map(|mode| pool(mode.name(), Pool::builder(mode).workers(workers))).into()
}

/// chili has `join` and nothing else.
fn halve(scope: &mut chili::Scope<'_>, outputs: &mut [u64], task: &(impl Fn(usize) -> u64 + Sync)) {
    if let [output] = outputs {
        *output = task(0);
    } else {
        let (low, high) = outputs.split_at_mut(outputs.len() / 2);
        scope.join(|scope| halve(scope, low, task), |scope| halve(scope, high, task));
    }
}

fn against_rayon(workers: usize) {
    let rayon = &rayon::ThreadPoolBuilder::new().num_threads(workers).build().unwrap();
    let bare = |load: Load, min, max| -> Vec<u64> {
        let tasks = (0..load.tasks).into_par_iter().with_min_len(min).with_max_len(max);
        tasks.map(load.task()).collect()
    };
    let outside = move |load: Load| load.sample(|| rayon.install(|| bare(load, 1, usize::MAX)));
    let inside = |load: Load, min, max| rayon.install(|| load.sample(|| bare(load, min, max)));
    let ideal = |load: Load| {
        load.sample(|| (0..load.tasks).map(load.task()).collect::<Vec<_>>()) / workers as f64
    };

    let thread_count = NonZeroUsize::new(workers);
    let chili =
        &chili::ThreadPool::with_config(chili::Config { thread_count, ..Default::default() });
    let with_chili = |load: Load| {
        let scope = RefCell::new(chili.scope());
        load.sample(|| {
            let mut outputs = vec![0; load.tasks];
            halve(&mut scope.borrow_mut(), &mut outputs, &load.task());
            outputs
        })
    };

    let mut contestants = modes(workers);
    let stealing = Pool::builder(Mode::WorkStealing).workers(workers);
    contestants.extend::<[Contestant<'_>; 8]>([
        pool("workstealing, statistics off", stealing.statistics(false)),
        pool("atomic counter, statistics off", stealing.statistics(false).shared_counter(true)),
        ("chili", Box::new(with_chili)),
        ("bare rayon, from outside", Box::new(outside)),
        ("bare rayon, inside `install`", Box::new(move |load| inside(load, 1, usize::MAX))),
        (
            "the same, `with_min_len(tasks / workers)`",
            Box::new(move |load| inside(load, load.tasks / workers, usize::MAX)),
        ),
        ("the same, `with_max_len(1)`", Box::new(move |load| inside(load, 1, 1))),
        ("ideal: a plain loop / workers", Box::new(ideal)),
    ]);
    let serial = || _ = black_box(work(50 * *STEPS_PER_MICROSECOND));
    let idle = || thread::sleep(Duration::from_millis(1));
    contest(
        &format!("µs a run, {workers} workers"),
        &contestants,
        &[
            ("100 × 1 µs", Load::new(100, 1, 40)),
            (
                "100 × 4 µs, after 50 µs of serial work",
                Load { pause: serial, ..Load::new(100, 4, 12) },
            ),
            ("100 × 4 µs, after 1 ms idle", Load { pause: idle, ..Load::new(100, 4, 3) }),
            ("200 × 50 µs", Load::new(200, 50, 1)),
        ],
    );
}

fn one_worker() {
    let mut contestants = modes(1);
    for (name, mode) in [
        ("sequential, statistics off", Mode::Sequential),
        ("workstealing, statistics off", Mode::WorkStealing),
    ] {
        contestants.push(pool(name, Pool::builder(mode).workers(1).statistics(false)));
    }
    let loads = [("100 × 1 µs", Load::new(100, 1, 20)), ("200 × 50 µs", Load::new(200, 50, 1))];
    contest("µs a run, 1 worker", &contestants, &loads);
}

fn statistics_and_crowding(workers: usize) {
    let stealing = Pool::builder(Mode::WorkStealing).workers(workers);
    let contestants = [
        pool("statistics off", stealing.statistics(false)),
        pool("statistics on", stealing),
        pool("timeline on", stealing.timeline(true)),
        pool("64 workers", stealing.workers(64)),
    ];
    let loads = [("100 × 1 µs", Load::new(100, 1, 40)), ("200 × 50 µs", Load::new(200, 50, 1))];
    contest(&format!("µs a run, workstealing, {workers} workers"), &contestants, &loads);
}

fn deques() {
    let all = [scenarios::<Ours>(), scenarios::<Crossbeam>()];
    let samplers = all.as_flattened().iter().map(|&(_, scenario)| {
        Box::new(move || scenario().as_secs_f64() * 1e9 / ITEMS as f64) as Sampler<'_>
    });
    let mut ours = compare(&samplers.collect::<Vec<_>>());
    let theirs = ours.split_off(all[0].len());
    print_table(
        "ns an item",
        &all[0].map(|(name, _)| name),
        &[("isogrove", ours), ("crossbeam-deque", theirs)],
    );
}

fn main() {
    let workers = available_cpus();
    against_rayon(workers);
    statistics_and_crowding(workers);
    one_worker();
    deques();
}
