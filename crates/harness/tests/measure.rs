//! How samples are taken. Nothing here depends on how fast the machine is.

use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use isogrove_harness::{
    Arithmetic, Case, Control, Ending, Error, Failure, Grid, Kind, Method, MixedTrees, Outcome,
    Results, Source, Study, Workload, measure, worker_ladder,
};
use isogrove_scheduler::{Mode, Pool};

const SIX_RUNS: Method = Method { precision: 0.0, seconds: 0.0, min_runs: 6 };

/// Sleeps, and gives the scores that a function of the size and pool chooses.
struct Nap<F>(F);

impl<F: Fn(usize, &Pool) -> Vec<f64> + Sync> Workload for Nap<F> {
    fn run(&self, size: usize, pool: &Pool) -> Result<Outcome, Failure> {
        thread::sleep(Duration::from_millis(1));
        Ok(Outcome {
            scores: self.0(size, pool),
            phases: vec![("nap", Duration::from_micros(700))],
        })
    }
}

fn steady(score: f64) -> impl Workload {
    Nap(move |_, _: &Pool| vec![score, f64::NAN])
}

fn grid() -> Grid {
    Grid {
        modes: Mode::ALL.into(),
        controls: vec![Control::NoStealing],
        workers: vec![2, 3],
        pin: false,
    }
}

fn study(workload: Kind, method: Method) -> Study {
    let case = Case { workload, size: 90, ..Arithmetic::with_slow_worker(1).case() };
    Study::new(case, &grid(), method)
}

fn finish(study: &mut Study, workload: &dyn Workload) -> Result<(), Error> {
    measure(study, workload, 2, |_, _| Continue(()))
}

#[test]
fn every_round_runs_everything_once_in_a_new_order_after_a_warm_up() {
    let (mut study, mut seen) = (study(Kind::FitScore, SIX_RUNS), Vec::new());
    let observe = |_: &Study, config| {
        seen.push(config);
        Continue(())
    };
    measure(&mut study, &steady(1.0), 2, observe).unwrap();

    let configs = Vec::from_iter(study.configs());
    assert_eq!((configs.len(), study.rounds(), study.ending), (11, 6, Some(Ending::Budget)));
    let mut orders = HashSet::new();
    for round in seen.chunks_mut(configs.len()).take(7) {
        orders.insert(format!("{round:?}"));
        round.sort();
        assert_eq!(round, configs);
    }
    assert_eq!(orders.len(), 7);
    for series in &study.series {
        assert!(series.wall.iter().all(|&nanoseconds| nanoseconds >= 1_000_000));
        assert!(
            !cfg!(unix)
                || series.faults.len() == 6 && series.switches.iter().all(|&count| count > 0)
        );
        assert_eq!(series.phases, [("nap".into(), vec![700_000; 6])]);
    }
    let traced = Vec::from_iter(study.traces.iter().map(|trace| trace.config.workers));
    assert_eq!(traced, [1, 2, 2, 2, 2, 2]);
}

#[test]
fn precision_ends_a_study_before_its_budget() {
    let mut study = study(Kind::TaskSize, Method { precision: 1e3, seconds: 1e3, min_runs: 1 });
    finish(&mut study, &steady(1.0)).unwrap();
    assert_eq!((study.rounds(), study.ending), (10, Some(Ending::Precision)));
}

#[test]
fn one_wrong_bit_in_one_run_fails_the_study() {
    let runs = AtomicUsize::new(0);
    let flaky = Nap(|_, pool: &Pool| {
        runs.fetch_add(usize::from(pool.mode() == Mode::Bsp), SeqCst);
        vec![1.0, if runs.load(SeqCst) == 9 { -0.0 } else { 0.0 }]
    });
    let error = finish(&mut study(Kind::FitScore, SIX_RUNS), &flaky).unwrap_err();
    assert!(matches!(error, Error::ScoresDiffer { config, row: 1 } if config.mode == Mode::Bsp));

    let short = Nap(|_, pool: &Pool| vec![1.0; 4 - pool.workers().min(2)]);
    let error = finish(&mut study(Kind::FitScore, SIX_RUNS), &short).unwrap_err();
    assert!(matches!(error, Error::ScoresDiffer { row: 2, .. }));
}

#[test]
fn an_interrupted_study_resumes_from_its_file_on_the_same_data_only() {
    let mut begun = study(Kind::FitScore, SIX_RUNS);
    let stop = |study: &Study, _| {
        if study.rounds() == 2 { Break(()) } else { Continue(()) }
    };
    measure(&mut begun, &steady(1.0), 2, stop).unwrap();
    assert_eq!((begun.rounds(), begun.ending), (2, None));

    let file = Results { studies: vec![begun.clone()], ..Results::here() }.to_json();
    let mut resumed = Results::from_json(file.as_bytes()).unwrap().studies.remove(0);
    assert!(matches!(finish(&mut resumed, &steady(2.0)), Err(Error::DataChanged)));
    finish(&mut resumed, &steady(1.0)).unwrap();
    assert_eq!(resumed.rounds(), 6);
    assert_eq!(resumed.series[3].wall[..2], begun.series[3].wall);
}

#[test]
fn weak_scaling_has_a_baseline_for_each_size() {
    let mut study = study(Kind::Weak, Method { min_runs: 1, ..SIX_RUNS });
    finish(&mut study, &Nap(|size, _: &Pool| vec![1.0; size])).unwrap();
    let (baselines, others): (Vec<_>, Vec<_>) =
        study.configs().partition(|config| config.is_baseline());
    assert_eq!(Vec::from_iter(baselines.iter().map(|config| config.size)), [60, 90]);
    assert!(others.iter().all(|config| config.size == 30 * config.workers));
}

#[test]
fn the_control_never_steals_and_traces_hold_every_task() {
    let trees = MixedTrees::ascending(1);
    let mut study = Study::new(trees.case(), &grid(), Method { min_runs: 1, ..SIX_RUNS });
    finish(&mut study, &trees).unwrap();
    assert!(study.traces.iter().all(|trace| trace.batches[0].tasks.len() == 64));
    let control = study.traces.iter().find(|trace| trace.config.control.is_some()).unwrap();
    let counts = Vec::from_iter(control.counts.iter().map(|counts| (counts.tasks, counts.steals)));
    assert_eq!(counts, [(32, 0), (32, 0)]);
}

#[test]
fn the_ladder_has_the_cpu_count_and_the_top() {
    assert_eq!(worker_ladder(12, 2), [1, 2, 4, 6, 8, 12]);
    assert_eq!(worker_ladder(50, 20), [1, 2, 4, 6, 8, 12, 16, 20, 24, 32, 48, 50]);
    assert_eq!(worker_ladder(1, 64), [1]);
}

#[test]
fn a_bound_is_timed_on_one_thread_with_the_job_cut_for_its_workers() {
    let cuts = Mutex::new(HashSet::new());
    let workload = Nap(|_, pool: &Pool| {
        if pool.mode() == Mode::Sequential {
            cuts.lock().unwrap().insert(pool.workers());
        }
        vec![1.0]
    });
    let mut study = study(Kind::Build, Method { min_runs: 1, ..SIX_RUNS });
    finish(&mut study, &workload).unwrap();
    let workers = Vec::from_iter(study.bounds.iter().map(|bound| bound.workers));
    assert_eq!(workers, [2, 4, 8, 16, 32, 64, 128, 256]);
    assert_eq!(cuts.into_inner().unwrap(), HashSet::from_iter(workers.into_iter().chain([1])));
}

#[test]
#[cfg(target_os = "linux")]
fn pinned_workers_have_one_cpu_each_and_the_caller_gets_its_own_back() {
    let allowed = || {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("Cpus_allowed_list:"))
            .unwrap()
            .trim()
            .to_owned()
    };
    let (before, seen) = (allowed(), Mutex::new(HashSet::new()));
    let workload = Nap(|_, pool: &Pool| {
        if pool.mode() == Mode::Bsp {
            seen.lock().unwrap().insert(pool.map("where", 0..2, |_| allowed()).unwrap());
        }
        vec![1.0]
    });
    let grid = Grid { pin: true, ..grid() };
    let mut study = Study::new(Arithmetic::with_slow_worker(1).case(), &grid, SIX_RUNS);
    finish(&mut study, &workload).unwrap();
    let [cpus] = &Vec::from_iter(seen.into_inner().unwrap())[..] else { panic!() };
    assert!(cpus.iter().all(|list| list.parse::<usize>().is_ok()), "{cpus:?}");
    assert_eq!(cpus[0] == cpus[1], cpus[0] == before);
    assert_eq!(allowed(), before);
}

#[test]
fn the_default_table_grows_with_the_workers() {
    let rows = |text, workers| Source::generated(text).unwrap().recipe(workers).unwrap().rows;
    assert_eq!([2, 20, 64, 192].map(|workers| rows("autox10", workers) / 1_000_000), [1, 1, 4, 10]);
    assert_eq!(rows("500x10", 192), 500);
}
