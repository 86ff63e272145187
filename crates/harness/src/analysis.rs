//! What a study's samples support.

use isogrove_scheduler::Mode;

use crate::stats::{karp_flatt, median};
use crate::{Bound, Config, Estimate, Kind, Series, Study};

/// One is called faster only if the whole interval shows this much. The margin also keeps false
/// calls rare when several are compared.
const MARGIN: f64 = 1.01;

/// The figures of one configuration. Times are in seconds.
#[derive(Clone, Debug)]
pub struct Row {
    /// How it was run.
    pub config: Config,
    /// Whether it has more workers than the machine has usable CPUs.
    pub oversubscribed: bool,
    /// The median of a run.
    pub time: Estimate,
    /// The median CPU time of a run.
    pub cpu: f64,
    /// The sequential median over this one.
    pub speedup: Estimate,
    /// The serial fraction, where it means something: under Amdahl's law, on CPUs that exist.
    pub karp_flatt: Option<f64>,
    /// This median over that of work stealing with as many workers.
    pub against_stealing: Option<Estimate>,
    /// Whether no mode with as many workers is measurably faster.
    pub leads: bool,
    /// The median context switches and page faults of a run, if they were counted.
    pub disturbances: Option<[f64; 2]>,
    /// The parts of the run that were timed apart.
    pub phases: Vec<Phase>,
}

/// The figures of one phase of a [`Row`].
#[derive(Clone, Debug)]
pub struct Phase {
    /// As the workload calls it.
    pub name: String,
    /// Its median.
    pub time: Estimate,
    /// Over the same phase of the sequential run.
    pub speedup: Option<Estimate>,
    /// As in [`Row::leads`].
    pub leads: bool,
}

fn is_slower(samples: &[u64], than: &[u64]) -> bool {
    Estimate::paired_ratio(samples, than).is_surely_above(MARGIN)
}

fn phase_of<'a>(series: &'a Series, name: &str) -> Option<&'a Vec<u64>> {
    series.phases.iter().find(|phase| phase.0 == name).map(|phase| &phase.1)
}

fn fastest<'a>(field: impl Iterator<Item = &'a Vec<u64>>) -> Option<&'a Vec<u64>> {
    field.min_by_key(|samples| median(samples.to_vec()) as u64)
}

impl Row {
    fn new(series: &Series, study: &Study, cpus: usize) -> Option<Self> {
        let config = series.config;
        let baseline = study.series_of(config.baseline())?;
        let speedup = Estimate::paired_ratio(&baseline.wall, &series.wall);
        let stealing = Config { mode: Mode::WorkStealing, control: None, ..config };
        let rival = study.series_of(stealing).filter(|_| stealing != config);
        let is_rival = |other: Config| {
            other.control.is_none()
                && (Config { mode: other.mode, control: None, ..config } == other
                    || other == config.baseline())
        };
        let field = || study.series.iter().filter(|other| is_rival(other.config));
        let phase = |(name, samples): &(String, Vec<u64>)| Phase {
            name: name.clone(),
            time: Estimate::median(samples).scaled(1e-9),
            speedup: phase_of(baseline, name).map(|alone| Estimate::paired_ratio(alone, samples)),
            leads: !fastest(field().filter_map(|rival| phase_of(rival, name)))
                .is_some_and(|best| is_slower(samples, best)),
        };
        let has_fraction =
            (2..=cpus).contains(&config.workers) && study.case.workload.obeys_amdahl();
        Some(Self {
            config,
            oversubscribed: config.workers > cpus,
            time: Estimate::median(&series.wall).scaled(1e-9),
            cpu: median(series.cpu.clone()) * 1e-9,
            speedup,
            karp_flatt: has_fraction.then(|| karp_flatt(speedup.value, config.workers)),
            against_stealing: rival.map(|rival| Estimate::paired_ratio(&series.wall, &rival.wall)),
            leads: !fastest(field().map(|rival| &rival.wall))
                .is_some_and(|best| is_slower(&series.wall, best)),
            disturbances: (!series.faults.is_empty() && !series.switches.is_empty())
                .then(|| [&series.switches, &series.faults].map(|counts| median(counts.clone()))),
            phases: series.phases.iter().map(phase).collect(),
        })
    }

    /// The speedup for each worker.
    pub fn efficiency(&self) -> Estimate {
        self.speedup.scaled(1.0 / self.config.workers as f64)
    }

    /// Rows, or tasks, a second.
    pub fn throughput(&self) -> f64 {
        self.config.size as f64 / self.time.value
    }
}

/// Which mode won at the study's [widest](Study::widest) worker count. Controls take no part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The one with the lowest median.
    pub best: Config,
    /// Those that the samples show to be slower.
    pub slower: Vec<Config>,
    /// Those that the samples cannot tell from it.
    pub level: Vec<Config>,
}

/// A study in figures.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// One for each series; none if no round was finished.
    pub rows: Vec<Row>,
    /// For each parallel mode and control, the fewest workers that cannot be told from its fastest
    /// count. Oversubscribed counts take no part, and weak scaling has none.
    pub best_counts: Vec<Config>,
    /// The study's bounds, none below an earlier one: more workers can run a job as it is cut for
    /// fewer, so a dip would only be a disturbed timing.
    pub bounds: Vec<Bound>,
    /// None if there are not two modes to compare.
    pub verdict: Option<Verdict>,
}

impl Analysis {
    /// For a study from a machine with `cpus` usable CPUs.
    pub fn of(study: &Study, cpus: usize) -> Self {
        let measured = study.series.iter().filter(|series| !series.wall.is_empty());
        Self {
            rows: measured.filter_map(|series| Row::new(series, study, cpus)).collect(),
            best_counts: best_counts(study, cpus),
            bounds: rising(&study.bounds),
            verdict: verdict(study, cpus),
        }
    }

    /// The figures of `config`.
    pub fn row(&self, config: Config) -> Option<&Row> {
        self.rows.iter().find(|row| row.config == config)
    }
}

fn rising(bounds: &[Bound]) -> Vec<Bound> {
    let mut rising = bounds.to_vec();
    for later in 1..rising.len() {
        if rising[later - 1].time() < rising[later].time() {
            rising[later].steps = rising[later - 1].steps.clone();
        }
    }
    rising
}

fn best_counts(study: &Study, cpus: usize) -> Vec<Config> {
    let counts = |series: &&Series| !series.config.is_baseline() && series.config.workers <= cpus;
    let mut all = Vec::from_iter(study.series.iter().filter(counts));
    all.retain(|series| !series.wall.is_empty() && study.case.workload != Kind::Weak);
    all.sort_by_key(|series| (series.config.mode, series.config.control, series.config.workers));
    let best = |mode: &[&Series]| {
        let best = fastest(mode.iter().map(|series| &series.wall))?;
        // Without intervals nothing can be told apart, and the fastest stands.
        let is_level = |series: &&&Series| {
            series.wall == *best
                || study.rounds() >= crate::LEAST_RUNS && !is_slower(&series.wall, best)
        };
        mode.iter().find(is_level).map(|series| series.config)
    };
    all.chunk_by(|a, b| a.config.name() == b.config.name()).filter_map(best).collect()
}

fn verdict(study: &Study, cpus: usize) -> Option<Verdict> {
    let modes = study.widest_configs(cpus).into_iter().filter(|config| config.control.is_none());
    let mut field = Vec::from_iter(modes.filter_map(|config| study.series_of(config)));
    field.sort_by_cached_key(|series| median(series.wall.clone()) as u64);
    let (best, others) =
        field.split_first().filter(|(_, others)| !others.is_empty() && study.rounds() > 0)?;
    let mut verdict = Verdict { best: best.config, slower: Vec::new(), level: Vec::new() };
    for other in others {
        if is_slower(&other.wall, &best.wall) {
            verdict.slower.push(other.config);
        } else {
            verdict.level.push(other.config);
        }
    }
    Some(verdict)
}
