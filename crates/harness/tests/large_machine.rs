//! The report of a machine with 192 CPUs. Its times are made up, from laws whose peaks are known.
#![cfg(feature = "report")]

use std::fs;
use std::path::Path;

use isogrove_harness::{
    Analysis, Batch, Bound, Config, Ending, Folder, Plan, Report, Results, Study, Task, Trace,
    WorkerCounts,
};
use isogrove_scheduler::Mode;

const CPUS: usize = 192;
const WORK: f64 = 5e8;

/// A barrier costs 0.2 ms for each worker, so `bsp` is fastest near √(500 / 0.2) = 50 of them.
fn nanoseconds(config: Config) -> f64 {
    let each = if config.mode == Mode::Bsp { 2e5 } else { 2e3 };
    1e6 + WORK / config.workers as f64 + each * (config.workers - 1) as f64
}

fn trace(config: Config) -> Trace {
    let (tasks, workers, elapsed) = (4 * CPUS, config.workers, nanoseconds(config) as u64);
    let (length, step) =
        (WORK as u64 / tasks as u64, (elapsed - 1_000_000) / (tasks / workers) as u64);
    let task = |index: usize| {
        let start = 1_000_000 + (index / workers) as u64 * step;
        Task { worker: index % workers, start, length, stolen: false }
    };
    let counts = WorkerCounts { tasks: (tasks / workers) as u64, stolen_tasks: 0, steals: 0 };
    let tasks = (0..tasks).map(task).collect();
    let batch =
        Batch { name: "score".into(), start: 1_000_000, end: elapsed, tasks, ordered: Vec::new() };
    Trace {
        config,
        elapsed,
        outside_tasks: 1_000_000,
        counts: vec![counts; workers],
        batches: vec![batch],
    }
}

fn results() -> Results {
    let mut results = Results::from_json(include_bytes!("results-v1.json")).unwrap();
    let machine = &mut results.machine;
    (machine.usable_cpus, machine.cores, machine.threads_per_core) = (CPUS, Some(96), Some(2));
    (machine.sockets, machine.numa_nodes) = (Some(2), Some(8));
    let (plan, case) = (Plan::default(), results.studies[0].case.clone());
    let mut study = Study::new(case, &plan.grid(CPUS).unwrap(), plan.method().unwrap());
    for series in &mut study.series {
        let time = nanoseconds(series.config) as u64;
        series.wall = (0..7).map(|round| time + round * time / 2000).collect();
        series.cpu = series.wall.clone();
    }
    study.traces = study.widest_configs(CPUS).into_iter().map(trace).collect();
    study.bounds = [2, 64, CPUS, 256]
        .map(|workers| Bound::new(workers, 501_000_000, &study.traces[..1]))
        .into();
    study.ending = Some(Ending::Precision);
    results.studies = vec![study];
    Results::from_json(results.to_json().as_bytes()).unwrap()
}

#[test]
fn each_mode_has_its_own_best_worker_count() {
    let best = Analysis::of(&results().studies[0], CPUS).best_counts;
    assert_eq!(best.len(), 7);
    for config in best {
        assert_eq!(config.workers, if config.mode == Mode::Bsp { 48 } else { CPUS }, "{config}");
    }
}

#[test]
fn the_report_names_the_peak_and_its_graphs_stay_readable() {
    let place = Path::new(env!("CARGO_TARGET_TMPDIR")).join("large-machine");
    Report::new(&[results()], &[]).write(&Folder::create(&place, Vec::new()).unwrap()).unwrap();
    let read = |name: &str| fs::read_to_string(place.join(name)).unwrap();
    let tables = read("report.md");
    for text in [
        "parallel, rayon and workstealing tie",
        "as its workers wait 91% of the time",
        "Fewer workers suit bsp (24.07× on 48)",
        "threads a core: 2; sockets: 2; NUMA nodes: 8",
        "Above 96 workers",
    ] {
        assert!(tables.contains(text), "{text} is not in {tables}");
    }

    // On a logarithmic axis, each doubling takes the same room.
    let speedup = read("speedup-fit-score-example-50000x10.svg");
    let place_of = |label: &str| -> f64 {
        let tag = speedup
            .split("<text ")
            .filter(|tag| tag.split(['>', '<']).nth(1).unwrap().trim() == label)
            .last();
        tag.unwrap().split('"').nth(1).unwrap().parse().unwrap()
    };
    assert!((place_of("2") - place_of("1") - (place_of("128") - place_of("64"))).abs() < 20.0);
    assert!(read("workers-fit-score-example-50000x10.svg").contains("workers 186–191"));
    assert!(!read("timeline-fit-score-example-50000x10.svg").contains("sequential"));
    assert!(read("bounds.csv").contains("fit-score,example-50000x10,64,56.85"));
}
