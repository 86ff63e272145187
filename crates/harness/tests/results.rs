//! What is read from, and concluded about, a version 1 file whose figures can be worked by hand.

use isogrove_harness::{
    Analysis, Bound, Cause, Direction, Error, Estimate, Results, Warning, compare, merge,
};
use isogrove_scheduler::Mode;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const VERSION_1: &str = include_str!("results-v1.json");

fn fixture() -> Results {
    Results::from_json(VERSION_1.as_bytes()).unwrap()
}

/// The fixture, with every wall time of its BSP series times `factor`.
fn with_bsp_times(factor: f64) -> Results {
    let mut results = fixture();
    for wall in &mut results.studies[0].series[1].wall {
        *wall = (*wall as f64 * factor) as u64;
    }
    results
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-9 * expected, "{found}, not {expected}");
}

#[test]
fn version_1_is_written_as_it_is_read() {
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    assert_eq!(json(&fixture().to_json()), json(VERSION_1));
}

#[test]
fn other_and_damaged_files_are_refused() {
    for (from, to, message) in [
        ("\"version\": 1", "\"version\": 2", "version 2"),
        ("isogrove-benchmark", "other", "not a benchmark result file"),
        ("\"complete\": true,", "", "not a benchmark result file"),
        ("[10000000, 10100000,", "[10100000,", "differ in length"),
        ("[10000000, 10100000,", "[0, 10100000,", "no time"),
        ("\"mode\": \"sequential\"", "\"mode\": \"bsp\"", "baseline"),
        ("\"workers\": 4", "\"workers\": 4000000000", "worker count"),
        ("[1, 5500000", "[2, 5500000", "unknown worker"),
        ("\"usable_cpus\": 2", "\"usable_cpus\": 0", "no CPUs"),
    ] {
        let error = Results::from_json(VERSION_1.replacen(from, to, 1).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(message), "{to}: {error}");
    }
}

#[test]
fn the_figures_follow_their_definitions() {
    let analysis = Analysis::of(&fixture().studies[0], 2);
    let [sequential, bsp, _, stealing, crowded] = &analysis.rows[..] else { panic!() };
    assert_near(sequential.time.value, 0.010);
    assert_near(stealing.speedup.value, 1.6);
    assert_near(stealing.efficiency().value, 0.8);
    assert_near(stealing.karp_flatt.unwrap(), 0.25);
    assert_near(stealing.throughput(), 8e6);
    assert_near(stealing.cpu, 0.012);
    assert_near(stealing.phases[0].speedup.unwrap().value, 2.0);
    assert_near(bsp.against_stealing.unwrap().value, 1.28);
    assert!(crowded.oversubscribed && !stealing.oversubscribed);
    assert_eq!((sequential.karp_flatt, crowded.karp_flatt), (None, None));
}

#[test]
fn a_lower_median_alone_does_not_win() {
    let verdict = Analysis::of(&fixture().studies[0], 2).verdict.unwrap();
    assert_eq!(verdict.best.mode, Mode::WorkStealing);
    assert_eq!(Vec::from_iter(verdict.level.iter().map(|config| config.mode)), [Mode::Rayon]);
    assert_eq!(
        Vec::from_iter(verdict.slower.iter().map(|config| config.mode)),
        [Mode::Bsp, Mode::Sequential]
    );
}

#[test]
fn intervals_cover_the_truth_about_95_times_in_100() {
    let mut rng = Pcg64::seed_from_u64(1);
    // Skewed, as times are. Its median is scale × (1 + ln 2).
    let mut times = |scale: f64| {
        Vec::from_iter((0..21).map(|_| (scale * (1.0 - rng.random::<f64>().ln())) as u64))
    };
    let covers = |estimate: Estimate, truth| {
        usize::from(!estimate.is_surely_above(truth) && !estimate.is_surely_below(truth))
    };
    let mut covered = [0; 3];
    for _ in 0..200 {
        let (slow, fast) = (times(2e6), times(1e6));
        covered[0] += covers(Estimate::median(&fast), 1e6 * (1.0 + 2f64.ln()));
        covered[1] += covers(Estimate::ratio(&slow, &fast), 2.0);
        covered[2] += covers(Estimate::paired_ratio(&slow, &fast), 2.0);
    }
    assert!(covered.iter().all(|count| (180..=198).contains(count)), "{covered:?}");
    assert_eq!(Estimate::median(&[4, 1, 9, 2]), Estimate { value: 3.0, interval: None });
}

#[test]
fn pairing_cancels_drift() {
    let below = Vec::from_iter((10..30).map(|round| round * 1000));
    let above = Vec::from_iter(below.iter().map(|time| time * 11 / 10));
    assert!(Estimate::paired_ratio(&above, &below).is_surely_above(1.09));
    assert!(!Estimate::ratio(&above, &below).is_surely_above(1.0));
}

#[test]
fn doubts_are_raised_only_with_cause() {
    let warnings = |change: fn(&mut Results)| {
        let mut results = fixture();
        results.studies[0].method.precision = 0.05;
        change(&mut results);
        let study = &results.studies[0];
        Warning::about(study, &Analysis::of(study, 2), &results.machine)
    };
    assert_eq!(warnings(|_| ()), []);
    assert_eq!(warnings(|results| results.studies[0].ending = None), [Warning::Unfinished]);
    assert_eq!(warnings(|results| results.machine.cores = Some(1)), [Warning::SharedCores(1)]);
    let starved = warnings(|results| results.studies[0].series[0].cpu.fill(5_000_000));
    assert!(matches!(starved[..], [Warning::Starved { .. }]));
    let superlinear = warnings(|results| results.studies[0].series[1].wall.fill(4_000_000));
    assert!(matches!(superlinear[..], [Warning::Superlinear(_)]));
    let disturbed = warnings(|results| results.studies[0].series[1].wall[..2].fill(30_000_000));
    assert!(matches!(
        disturbed[..],
        [Warning::Noisy { .. }, Warning::Outliers { count: 2, total: 28 }]
    ));
}

#[test]
fn only_like_is_pooled_with_like() {
    let rounds = |change: fn(&mut Results)| {
        let mut other = with_bsp_times(1.01);
        change(&mut other);
        let of_run = |run: &Results| Vec::from_iter(run.studies.iter().map(|study| study.rounds()));
        Vec::from_iter(merge([fixture(), other]).iter().map(of_run))
    };
    assert_eq!(rounds(|_| ()), [[14]]);
    assert_eq!(rounds(|other| other.machine.name = "node2".into()), [[7], [7]]);
    assert_eq!(rounds(|other| other.program.version = "9.0.0".into()), [[7], [7]]);
    assert_eq!(rounds(|other| other.studies[0].case.settings = "trees 5".into()), [[7, 7]]);
    assert_eq!(rounds(|other| other.studies[0].digest = Some("0".into())), [[7, 7]]);
    assert_eq!(rounds(|other| other.studies[0].series.truncate(4)), [[7, 7]]);
    assert_eq!(merge([fixture(), fixture()]), [fixture()]);
}

#[test]
fn a_change_counts_beyond_the_tolerance() {
    for (factor, direction) in
        [(1.2, Direction::Regressed), (1.04, Direction::Unproven), (0.8, Direction::Improved)]
    {
        let changes = compare(&fixture(), &with_bsp_times(factor), 0.05).unwrap();
        let directions = Vec::from_iter(changes.iter().map(|change| change.direction));
        assert_eq!(
            directions,
            [Direction::Unproven, direction, Direction::Unproven, Direction::Unproven]
        );
    }
    let mut other = fixture();
    other.studies[0].case.features += 1;
    assert!(matches!(compare(&fixture(), &other, 0.05), Err(Error::NothingInCommon)));
    other.machine.cpu = "Another CPU".into();
    assert!(matches!(compare(&fixture(), &other, 0.05), Err(Error::OtherMachine(..))));
}

#[test]
fn the_bound_schedules_the_tasks_and_keeps_the_rest_serial() {
    // Tasks of 3, 1, 3 and 1 ms follow 2 ms of serial work.
    let mut traces = fixture().studies.remove(0).traces;
    traces.truncate(1);
    let [two, many] = [2, 64].map(|workers| Bound::new(workers, 10_000_000, &traces));
    assert_near(two.speedup(), 10.0 / (2.0 + 4.0));
    assert_near(many.speedup(), 10.0 / (2.0 + 3.0));
    let limit = |bound: &Bound| bound.limit().map(|(step, _)| (step.name.clone(), step.cause));
    assert_eq!(limit(&two), Some(("score".into(), Cause::Serial)));
    assert_eq!(limit(&many), Some(("score".into(), Cause::Tasks)));

    // Now the last half millisecond of each is in order, and the first is ready after 2.5 ms.
    let batch = &mut traces[0].batches[0];
    batch.ordered = batch.tasks.iter().map(|task| [task.end() - 500_000, 500_000]).collect();
    let many = Bound::new(64, 10_000_000, &traces);
    assert_near(many.speedup(), 10.0 / (2.0 + 2.5 + 4.0 * 0.5));
    assert_eq!(limit(&many), Some(("score".into(), Cause::Ordered)));
}

#[test]
fn a_disturbed_timing_makes_no_dip_in_the_bounds() {
    let mut study = fixture().studies.remove(0);
    study.bounds =
        [2, 4, 8].map(|workers| Bound::new(workers, 10_000_000, &study.traces[..1])).into();
    study.bounds[1].steps[0].time += 9_000_000;
    let bounds = Analysis::of(&study, 2).bounds;
    assert_eq!(Vec::from_iter(bounds.iter().map(Bound::time)), [6e6, 6e6, 5e6]);
}

#[test]
fn a_trace_splits_into_work_waiting_and_serial_time() {
    let results = fixture();
    let [_, bsp, stealing] = &results.studies[0].traces[..] else { panic!() };
    let split = bsp.split();
    assert_eq!([split.work, split.waiting, split.serial], [4e6, 2e6, 2e6]);
    assert_eq!(
        [0, 1, 2, 3].map(|task| stealing.batches[0].starts_a_steal(task)),
        [false, false, true, false]
    );
}
