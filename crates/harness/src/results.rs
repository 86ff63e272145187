//! The result file, as `docs/benchmarking.md` describes it. Every time is in nanoseconds.

use std::fs;
use std::path::{Path, PathBuf};

use isogrove_scheduler::MAX_WORKERS;
use serde::{Deserialize, Serialize};

use crate::config::widest;
use crate::{Bound, Case, Config, Error, Grid, LEAST_RUNS, Machine, Program, Trace};

const VERSION: u64 = 1;

/// The studies of one build on one machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// What measured.
    pub program: Program,
    /// Where.
    pub machine: Machine,
    /// False if the sweep had studies left to do.
    pub complete: bool,
    /// In the order in which they were begun.
    pub studies: Vec<Study>,
}

/// One case, run in several ways that took turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    /// What was run.
    pub case: Case,
    /// When to stop.
    pub method: Method,
    /// A hash of the sequential scores, which tells whether two studies had the same data.
    pub digest: Option<String>,
    /// The time that its rounds have taken.
    pub spent: u64,
    /// None until it is finished.
    pub ending: Option<Ending>,
    /// Each has one sample from every round.
    pub series: Vec<Series>,
    /// Of the baseline, and of each mode at [`Self::widest`].
    pub traces: Vec<Trace>,
    /// Whether each worker was held to one CPU.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    /// By ascending worker count, if the workload [has them](crate::Kind::has_bound).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bounds: Vec<Bound>,
}

/// When a study stops.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Method {
    /// Once every median's [uncertainty](crate::Estimate::uncertainty) is this small; 0.01 by default.
    /// Oversubscribed configurations need not reach it.
    pub precision: f64,
    /// Or once its rounds have taken this long; 10 by default.
    pub seconds: f64,
    /// But never before this many rounds; [`LEAST_RUNS`] by default.
    pub min_runs: usize,
}

impl Method {
    /// A median that is more [uncertain](crate::Estimate::uncertainty) than this is called noisy.
    pub(crate) fn noise_limit(&self) -> f64 {
        (2.0 * self.precision).max(0.02)
    }
}

impl Default for Method {
    fn default() -> Self {
        Self { precision: 0.01, seconds: 10.0, min_runs: LEAST_RUNS }
    }
}

/// Why a study stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Every median was precise enough.
    Precision,
    /// Its time was up, or it had done the most rounds.
    Budget,
}

/// The samples of one configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Series {
    /// How it was run.
    #[serde(flatten)]
    pub config: Config,
    /// The time of a run.
    pub wall: Vec<u64>,
    /// The CPU time of all threads.
    pub cpu: Vec<u64>,
    /// The parts of `wall` that were timed apart.
    pub phases: Vec<(String, Vec<u64>)>,
    /// The context switches of a run; none if they were not counted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub switches: Vec<u64>,
    /// Its page faults, likewise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<u64>,
}

impl Series {
    /// One without samples.
    pub fn new(config: Config) -> Self {
        let [wall, cpu, switches, faults] = Default::default();
        Self { config, wall, cpu, phases: Vec::new(), switches, faults }
    }

    pub(crate) fn columns(&mut self) -> impl Iterator<Item = &mut Vec<u64>> {
        let phases = self.phases.iter_mut().map(|phase| &mut phase.1);
        [&mut self.wall, &mut self.cpu, &mut self.switches, &mut self.faults]
            .into_iter()
            .chain(phases)
    }

    /// Appends the samples of `more`, which has the same phases unless `self` is empty.
    pub(crate) fn extend(&mut self, mut more: Self) {
        if self.wall.is_empty() {
            *self = more;
            return;
        }
        for (samples, more) in self.columns().zip(more.columns()) {
            samples.append(more);
        }
        // Counts that only one of the two has would not line up with the rounds.
        for counts in [&mut self.switches, &mut self.faults] {
            if counts.len() != self.wall.len() {
                counts.clear();
            }
        }
    }
}

impl Study {
    /// One that is yet to be [measured](crate::measure).
    pub fn new(case: Case, grid: &Grid, method: Method) -> Self {
        let series = grid.configs(&case).into_iter().map(Series::new).collect();
        let (traces, bounds, pinned) = (Vec::new(), Vec::new(), grid.pin);
        Self { series, case, method, digest: None, spent: 0, ending: None, traces, pinned, bounds }
    }

    /// How many samples each series has.
    pub fn rounds(&self) -> usize {
        self.series.first().map_or(0, |series| series.wall.len())
    }

    /// The ways in which it is run.
    pub fn configs(&self) -> impl Iterator<Item = Config> + Clone {
        self.series.iter().map(|series| series.config)
    }

    /// Whether the two run the same case in the same ways.
    pub fn has_plan_of(&self, other: &Self) -> bool {
        (&self.case, self.pinned) == (&other.case, other.pinned)
            && self.configs().eq(other.configs())
    }

    /// The most workers that it runs without oversubscribing `cpus`, or else the fewest.
    pub fn widest(&self, cpus: usize) -> usize {
        let parallel = self.configs().filter(|config| !config.is_baseline());
        widest(parallel.map(|config| config.workers), cpus)
    }

    /// The configurations at [`Self::widest`], after their baseline.
    pub fn widest_configs(&self, cpus: usize) -> Vec<Config> {
        let widest = self.widest(cpus);
        let mut configs = Vec::from_iter(self.configs().filter(|config| config.workers == widest));
        configs.extend(configs.first().map(Config::baseline));
        configs.sort();
        configs.dedup();
        configs
    }

    /// The samples of `config`.
    pub(crate) fn series_of(&self, config: Config) -> Option<&Series> {
        self.series.iter().find(|series| series.config == config)
    }

    /// The trace of the baseline.
    pub fn sequential_trace(&self) -> Option<&Trace> {
        self.traces.iter().find(|trace| trace.config.is_baseline())
    }

    fn check(&self) -> Result<(), Error> {
        let demand = |holds: bool, fault| holds.then_some(()).ok_or(Error::Damaged(fault));
        let traced = self.traces.iter().map(|trace| trace.config);
        for config in self.configs().chain(traced) {
            demand((1..=MAX_WORKERS).contains(&config.workers), "a worker count is out of range")?;
            demand(self.series_of(config.baseline()).is_some(), "a baseline is missing")?;
        }
        for series in &self.series {
            let mut columns =
                series.phases.iter().map(|phase| &phase.1).chain([&series.wall, &series.cpu]);
            demand(
                columns.all(|column| column.len() == self.rounds()),
                "the series differ in length",
            )?;
            let is_whole = |counts: &&Vec<u64>| [0, self.rounds()].contains(&counts.len());
            demand([&series.switches, &series.faults].iter().all(is_whole), "counts are missing")?;
            demand(!series.wall.contains(&0), "a run took no time")?;
        }
        let is_sound = |bound: &Bound| (1..=MAX_WORKERS).contains(&bound.workers);
        demand(self.bounds.iter().all(is_sound), "a bound's worker count is out of range")?;
        for trace in &self.traces {
            let mut tasks = trace.batches.iter().flat_map(|batch| &batch.tasks);
            demand(
                tasks.all(|task| task.worker < trace.config.workers),
                "a task ran on an unknown worker",
            )?;
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
enum Format {
    #[serde(rename = "isogrove-benchmark")]
    Benchmark,
}

/// What every version begins with.
#[derive(Serialize, Deserialize)]
struct Header {
    format: Format,
    version: u64,
}

impl Results {
    /// None yet, from this build on this machine.
    pub fn here() -> Self {
        let (program, machine) = (Program::this(), Machine::this());
        Self { program, machine, complete: false, studies: Vec::new() }
    }

    /// The contents of a result file.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct File<'a> {
            #[serde(flatten)]
            header: Header,
            time_unit: &'static str,
            #[serde(flatten)]
            results: &'a Results,
        }
        let header = Header { format: Format::Benchmark, version: VERSION };
        let file = File { header, time_unit: "nanosecond", results: self };
        serde_json::to_string(&file).expect("results hold nothing that JSON cannot") + "\n"
    }

    /// The name of a sweep's result file in its folder.
    pub const FILE: &str = "results.json";

    /// The result file that `path` is, or holds if it is a folder.
    pub fn locate(path: &Path) -> PathBuf {
        if path.is_dir() { path.join(Self::FILE) } else { path.to_owned() }
    }

    /// Reads and checks a result file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let read = || Self::from_json(&fs::read(path)?);
        read().map_err(|cause| cause.on_path("cannot read", path))
    }

    /// Checks the contents of a result file.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        let header: Header = serde_json::from_slice(json)?;
        if header.version != VERSION {
            return Err(Error::Version(header.version));
        }
        let results: Self = serde_json::from_slice(json)?;
        if results.machine.usable_cpus == 0 {
            return Err(Error::Damaged("the machine has no CPUs"));
        }
        results.studies.iter().try_for_each(Study::check)?;
        Ok(results)
    }
}
