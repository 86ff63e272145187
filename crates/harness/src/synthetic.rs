//! Workloads on which the schedulers differ. Each grows with the workers that it is made for.

use std::hint::black_box;

use isogrove_forest::{Forest, Params, Population};
use isogrove_scheduler::{Pool, current_worker};
use ndarray::{Array2, s};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::case::SLOWNESS;
use crate::{Case, Failure, Kind, Outcome, Workload};

fn case(workload: Kind, tasks: usize, settings: String) -> Case {
    let (data, detector) = (String::new(), String::new());
    Case { workload, data, size: tasks, features: 0, detector, settings }
}

/// Each task grows one isolation tree and scores a row with it. The samples are spread evenly on a
/// logarithmic scale, so that most tasks are short and a few are long.
#[derive(Clone, Debug)]
pub struct MixedTrees {
    kind: Kind,
    matrix: Array2<f64>,
    samples: Vec<usize>,
}

impl MixedTrees {
    const SMALLEST: usize = 256;
    const LARGEST: usize = 16_384;

    /// The worst order for equal shares of consecutive tasks.
    pub fn ascending(workers: usize) -> Self {
        let mut rng = Pcg64::seed_from_u64(1);
        let tasks = 64 * workers;
        let sample = |task| {
            let growth =
                ((Self::LARGEST / Self::SMALLEST) as f64).powf(task as f64 / (tasks - 1) as f64);
            (Self::SMALLEST as f64 * growth).round() as usize
        };
        Self {
            kind: Kind::SortedTrees,
            matrix: Array2::from_shape_simple_fn((Self::LARGEST, 4), || rng.random()),
            samples: (0..tasks).map(sample).collect(),
        }
    }

    /// A bad order for barriers, since every step lasts as long as its longest task.
    pub fn shuffled(workers: usize) -> Self {
        let mut trees = Self { kind: Kind::MixedTrees, ..Self::ascending(workers) };
        trees.samples.shuffle(&mut Pcg64::seed_from_u64(2));
        trees
    }

    /// Its description in the results.
    pub fn case(&self) -> Case {
        let settings =
            format!("one tree each, samples from {} to {}", Self::SMALLEST, Self::LARGEST);
        case(self.kind, self.samples.len(), settings)
    }
}

impl Workload for MixedTrees {
    fn run(&self, _: usize, pool: &Pool) -> Result<Outcome, Failure> {
        let scores = pool.try_map("grow", self.samples.iter().zip(0..), |(&sample, seed)| {
            let params = Params { trees: 1, sample, seed, ..Params::default() };
            let tree = Forest::grow(Population::all(self.matrix.view()), params, pool)?;
            tree.score(self.matrix.slice(s![..1, ..]), pool).map(|scores| scores[0])
        })?;
        Ok(Outcome { scores, phases: Vec::new() })
    }
}

/// Equal tasks of arithmetic that touches no memory, so that only the scheduler can cost time.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    kind: Kind,
    tasks: usize,
    steps: usize,
}

impl Arithmetic {
    /// A few milliseconds' worth: a step takes about a nanosecond.
    const STEPS_PER_WORKER: usize = 1 << 21;
    const SLOW_WORKER: usize = 1;

    fn new(kind: Kind, workers: usize, steps: usize) -> Self {
        Self { kind, tasks: workers * (Self::STEPS_PER_WORKER / steps), steps }
    }

    /// The same work in ever larger tasks, from under a tenth of a microsecond up.
    pub fn task_sizes(workers: usize) -> [Self; 7] {
        std::array::from_fn(|rung| Self::new(Kind::TaskSize, workers, 64 << (2 * rung)))
    }

    /// The second worker does each of its tasks several times over, like a slow or shared core.
    pub fn with_slow_worker(workers: usize) -> Self {
        Self::new(Kind::SlowWorker, workers, 1 << 16)
    }

    /// Its description in the results.
    pub fn case(&self) -> Case {
        let mut settings = format!("{} steps of arithmetic each", self.steps);
        if self.kind == Kind::SlowWorker {
            settings += &format!(", worker {} takes {} times as long", Self::SLOW_WORKER, SLOWNESS);
        }
        case(self.kind, self.tasks, settings)
    }
}

impl Workload for Arithmetic {
    fn run(&self, _: usize, pool: &Pool) -> Result<Outcome, Failure> {
        let scores = pool.map("compute", 0..self.tasks as u64, |task| {
            if self.kind == Kind::SlowWorker && current_worker() == Some(Self::SLOW_WORKER) {
                black_box(churn(task, (SLOWNESS - 1) * self.steps));
            }
            churn(task, self.steps) as f64
        })?;
        Ok(Outcome { scores, phases: Vec::new() })
    }
}

/// Each step needs the one before it, so the compiler can neither skip nor vectorise any.
#[inline(never)]
fn churn(start: u64, steps: usize) -> u64 {
    (0..steps).fold(start + 1, |state, _| state.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29))
}
