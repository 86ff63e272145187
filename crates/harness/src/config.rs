//! The ways in which one case is run.

use std::fmt;

use isogrove_scheduler::{Mode, Placement, Pool, PoolBuilder};
use serde::{Deserialize, Serialize};

use crate::{Case, Kind};

/// Work stealing with one part changed, to measure what that part is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Control {
    /// Every worker starts with an equal share, and stealing stays on.
    EvenPlacement,
    /// The same shares, with stealing off: OpenMP's static schedule.
    NoStealing,
    /// One counter in place of the deques: OpenMP's dynamic schedule.
    AtomicCounter,
    /// Nothing is counted or timed by the pool.
    NoStatistics,
}

impl Control {
    /// Every control.
    pub const ALL: [Self; 4] =
        [Self::EvenPlacement, Self::NoStealing, Self::AtomicCounter, Self::NoStatistics];

    /// The name in options, files and tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::EvenPlacement => "even-placement",
            Self::NoStealing => "no-stealing",
            Self::AtomicCounter => "atomic-counter",
            Self::NoStatistics => "no-statistics",
        }
    }
}

/// One way to run a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Config {
    /// Rows or tasks. It is the case's size, except in weak scaling.
    pub size: usize,
    /// One, if the mode is sequential.
    pub workers: usize,
    /// The scheduler.
    pub mode: Mode,
    /// What is changed.
    pub control: Option<Control>,
}

impl Config {
    /// The control's name, or else the mode's.
    pub fn name(&self) -> &'static str {
        self.control.map_or(self.mode.name(), Control::name)
    }

    /// The sequential run of the same work.
    pub fn baseline(&self) -> Self {
        Self { size: self.size, workers: 1, mode: Mode::Sequential, control: None }
    }

    /// Whether this is a sequential run.
    pub fn is_baseline(&self) -> bool {
        *self == self.baseline()
    }

    pub(crate) fn pool(&self) -> PoolBuilder {
        let builder = Pool::builder(self.mode).workers(self.workers);
        match self.control {
            None => builder,
            Some(Control::EvenPlacement) => builder.placement(Placement::Even),
            Some(Control::AtomicCounter) => builder.shared_counter(true),
            Some(Control::NoStealing) => builder.stealing(false).placement(Placement::Even),
            Some(Control::NoStatistics) => builder.statistics(false),
        }
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_baseline() {
            f.write_str(self.name())
        } else {
            write!(f, "{} × {}", self.name(), self.workers)
        }
    }
}

/// Modes and controls, each at every worker count. The sequential baseline is always added.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The modes to time.
    pub modes: Vec<Mode>,
    /// The controls to time beside them.
    pub controls: Vec<Control>,
    /// The worker counts.
    pub workers: Vec<usize>,
    /// Whether each worker is held to one CPU, with physical cores taken first.
    pub pin: bool,
}

impl Grid {
    /// The most workers that do not oversubscribe `cpus`, or else the fewest.
    pub fn widest(&self, cpus: usize) -> usize {
        widest(self.workers.iter().copied(), cpus)
    }

    /// In weak scaling the most workers get all of the case's rows, and fewer get their share.
    pub(crate) fn configs(&self, case: &Case) -> Vec<Config> {
        let modes =
            self.modes.iter().filter(|&&mode| mode != Mode::Sequential).map(|&mode| (mode, None));
        let controls = self.controls.iter().map(|&control| (Mode::WorkStealing, Some(control)));
        let most = self.workers.iter().copied().max().unwrap_or(1);
        let mut configs = Vec::new();
        for &workers in &self.workers {
            let size = match case.workload {
                Kind::Weak => (case.size * workers).div_ceil(most),
                _ => case.size,
            };
            let config = |(mode, control)| Config { size, workers, mode, control };
            configs.push(config((Mode::Sequential, None)).baseline());
            configs.extend(modes.clone().chain(controls.clone()).map(config));
        }
        configs.sort();
        configs.dedup();
        configs
    }
}

/// 1, 2, 4, 6, 8, 12, 16, 24, 32, 48 and so on below `most`, then `most`; and `cpus` if it is less.
pub fn worker_ladder(most: usize, cpus: usize) -> Vec<usize> {
    let rungs = (2..usize::BITS - 1).flat_map(|power| [1 << power, 3 << (power - 1)]);
    let mut ladder =
        Vec::from_iter([1, 2, cpus, most].into_iter().chain(rungs).filter(|&count| count <= most));
    ladder.sort_unstable();
    ladder.dedup();
    ladder
}

pub(crate) fn widest(counts: impl Iterator<Item = usize> + Clone, cpus: usize) -> usize {
    let fitting = counts.clone().filter(|&count| count <= cpus).max();
    fitting.or_else(|| counts.min()).unwrap_or(1)
}
