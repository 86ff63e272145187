//! Taking samples: a warm-up, then rounds in which every configuration runs once, in shuffled order.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use isogrove_scheduler::{Mode, Pool, PoolBuilder};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use crate::stats::median;
use crate::system::{Pinned, disturbances, pin_worker};
use crate::trace::nanoseconds;
use crate::{
    Bound, Config, Control, Ending, Error, Estimate, Kind, Outcome, Series, Study, Trace, Workload,
};

/// Bounds the size of the results, and the time to summarise them.
const MOST_ROUNDS: usize = 400;
/// Fewer can look precise by luck.
const ROUNDS_FOR_PRECISION: usize = 10;
/// Shorter runs are repeated until they fill this, and the sample is their mean.
const LEAST_SAMPLE: Duration = Duration::from_millis(2);
/// Long enough for idle workers to stop polling. A running thread's CPU time is a tick behind.
const SETTLE: Duration = Duration::from_micros(400);

/// The worker counts that get a bound, beside those that are measured.
const BOUND_WORKERS: [usize; 8] = [2, 4, 8, 16, 32, 64, 128, 256];

/// Adds rounds to `study` until its method is satisfied, on a machine with `cpus` usable CPUs.
///
/// `observe` is told of each configuration before it runs. If it breaks, the study keeps the rounds
/// that it has finished, and a later call goes on from there.
pub fn measure(
    study: &mut Study,
    workload: &dyn Workload,
    cpus: usize,
    mut observe: impl FnMut(&Study, Config) -> ControlFlow<()>,
) -> Result<(), Error> {
    let runner = Runner::new(study, workload)?;
    let digest = runner.digest();
    if *study.digest.get_or_insert_with(|| digest.clone()) != digest {
        return Err(Error::DataChanged);
    }
    if study.ending.is_some() {
        return Ok(());
    }

    let mut rng = Pcg64::seed_from_u64(study.rounds() as u64);
    let (mut order, mut warm, mut next_check) =
        (Vec::from_iter(0..study.series.len()), false, ROUNDS_FOR_PRECISION);
    let ending = loop {
        let (start, mut round) = (Instant::now(), Vec::new());
        order.shuffle(&mut rng);
        for &index in &order {
            let config = study.series[index].config;
            if observe(study, config).is_break() {
                return Ok(());
            }
            round.push((index, runner.sample(config)?));
        }
        if !std::mem::replace(&mut warm, true) {
            continue;
        }
        study.spent += nanoseconds(start.elapsed());
        for (index, sample) in round {
            study.series[index].extend(sample);
        }

        let rounds = study.rounds();
        if rounds < study.method.min_runs {
            continue;
        }
        let is_spent = study.spent as f64 >= 1e9 * study.method.seconds || rounds >= MOST_ROUNDS;
        if rounds >= next_check {
            if is_precise(study, cpus) {
                break Ending::Precision;
            }
            next_check = rounds + rounds / 4;
        }
        if is_spent {
            break Ending::Budget;
        }
    };

    let mut traced = study.widest_configs(cpus);
    // Timing each task would swamp the smallest ones.
    traced.retain(|config| {
        study.case.workload != Kind::TaskSize && config.control != Some(Control::NoStatistics)
    });
    let mut candidates = vec![Vec::new(); traced.len()];
    for _ in 0..runner.trace_rounds() {
        for (&config, traces) in traced.iter().zip(&mut candidates) {
            if observe(study, config).is_break() {
                return Ok(());
            }
            traces.push(runner.trace(config, config.pool())?);
        }
    }
    let most_typical = |traces: Vec<Trace>| {
        let usual = median(study.series_of(traces[0].config)?.wall.clone()) as u64;
        traces.into_iter().min_by_key(|trace| trace.elapsed.abs_diff(usual))
    };
    let traces = candidates.into_iter().filter_map(most_typical).collect();
    if let Some(bounds) = bounds(study, &runner, cpus, observe)? {
        (study.traces, study.bounds, study.ending) = (traces, bounds, Some(ending));
    }
    Ok(())
}

/// None if `observe` breaks.
fn bounds(
    study: &Study,
    runner: &Runner,
    cpus: usize,
    mut observe: impl FnMut(&Study, Config) -> ControlFlow<()>,
) -> Result<Option<Vec<Bound>>, Error> {
    let baseline = study.configs().find(Config::is_baseline);
    let Some(baseline) = baseline.filter(|_| study.case.workload.has_bound()) else {
        return Ok(Some(Vec::new()));
    };
    let measured = study.configs().map(|config| config.workers).filter(|&workers| workers <= cpus);
    let mut traces =
        BTreeMap::from_iter(measured.chain(BOUND_WORKERS).map(|workers| (workers, Vec::new())));
    for _ in 0..runner.trace_rounds().min(study.rounds()) {
        for (&workers, traces) in &mut traces {
            if observe(study, baseline).is_break() {
                return Ok(None);
            }
            traces.push(runner.trace(baseline, Pool::builder(Mode::Sequential).cut_for(workers))?);
        }
    }
    let uncut = traces.remove(&1).unwrap_or_default();
    let sequential = Bound::new(1, 0, &uncut).time() as u64;
    Ok(Some(
        traces.iter().map(|(&workers, traces)| Bound::new(workers, sequential, traces)).collect(),
    ))
}

fn is_precise(study: &Study, cpus: usize) -> bool {
    let mut counted = study.series.iter().filter(|series| series.config.workers <= cpus);
    counted.all(|series| {
        Estimate::median(&series.wall)
            .uncertainty()
            .is_some_and(|share| share <= study.method.precision)
    })
}

struct Runner<'a> {
    workload: &'a dyn Workload,
    pinned: bool,
    /// By size.
    references: BTreeMap<usize, Reference>,
}

/// The first sequential run.
struct Reference {
    scores: Vec<f64>,
    time: Duration,
}

impl<'a> Runner<'a> {
    fn new(study: &Study, workload: &'a dyn Workload) -> Result<Self, Error> {
        let mut references = BTreeMap::new();
        for Config { size, .. } in study.configs().filter(Config::is_baseline) {
            let start = Instant::now();
            let Outcome { mut scores, .. } =
                workload.run(size, &Pool::sequential()).map_err(Error::Workload)?;
            let time = start.elapsed();
            workload.conclude(&mut scores).map_err(Error::Workload)?;
            references.insert(size, Reference { scores, time });
        }
        Ok(Self { workload, pinned: study.pinned, references })
    }

    /// Part of the stored format, so not the standard library's hash, which may change.
    fn digest(&self) -> String {
        let scores = self.references.values().flat_map(|reference| &reference.scores);
        let mix = |hash: u64, score: &f64| {
            (hash.rotate_left(5) ^ score.to_bits()).wrapping_mul(0x517c_c1b7_2722_0a95)
        };
        format!("{:016x}", scores.fold(1, mix))
    }

    fn run(&self, config: Config, pool: &Pool) -> Result<Outcome, Error> {
        self.workload.run(config.size, pool).map_err(Error::Workload)
    }

    fn verify(&self, config: Config, mut scores: Vec<f64>) -> Result<(), Error> {
        self.workload.conclude(&mut scores).map_err(Error::Workload)?;
        let expected = &self.references[&config.size].scores;
        let row =
            scores.iter().zip(expected).take_while(|(a, b)| a.to_bits() == b.to_bits()).count();
        if row < scores.len().max(expected.len()) {
            return Err(Error::ScoresDiffer { config, row });
        }
        Ok(())
    }

    /// A new pool for each sample, so that no configuration keeps a lucky or unlucky one. In every
    /// mode its threads have started and gone to sleep before the clock starts.
    fn start(&self, config: Config, builder: PoolBuilder) -> Result<(Pool, Option<Pinned>), Error> {
        // The pool comes first, since threads inherit the CPUs of the one that starts them.
        let pool = if self.pinned { builder.on_start(pin_worker) } else { builder }.build()?;
        let pinned = self.pinned.then(Pinned::caller).transpose()?;
        if self.references[&config.size].time < 2 * LEAST_SAMPLE {
            // A thread's first allocations would be much of so short a run.
            self.verify(config, self.run(config, &pool)?.scores)?;
        } else {
            pool.map("wake", 0..config.workers, drop)
                .map_err(|cancelled| Error::Workload(cancelled.into()))?;
        }
        thread::sleep(SETTLE);
        Ok((pool, pinned))
    }

    fn sample(&self, config: Config) -> Result<Series, Error> {
        let (pool, _pinned) = self.start(config, config.pool())?;
        let once = self.references[&config.size].time.max(Duration::from_micros(10));
        let repeats = LEAST_SAMPLE.div_duration_f64(once).ceil() as u32;
        let (mut wall, mut checking, mut phases) = (Duration::ZERO, Duration::ZERO, Vec::new());
        let (cpu_start, mut counts) = (ProcessTime::now(), Some([0; 2]));
        for _ in 0..repeats {
            let outcome = pool.install(|| {
                let (before, start) = (disturbances(), Instant::now());
                let outcome = self.run(config, &pool);
                wall += start.elapsed();
                let known = counts.zip(before).zip(disturbances());
                counts = known
                    .map(|((sum, before), after)| [0, 1].map(|i| sum[i] + after[i] - before[i]));
                outcome
            })?;

            let start = ThreadTime::now();
            phases.resize(outcome.phases.len(), ("", Duration::ZERO));
            for (total, (name, time)) in phases.iter_mut().zip(outcome.phases) {
                *total = (name, total.1 + time);
            }
            self.verify(config, outcome.scores)?;
            checking += start.elapsed();
        }
        thread::sleep(SETTLE);
        let cpu = cpu_start.elapsed().saturating_sub(checking);

        let mean = |total: Duration| vec![nanoseconds(total / repeats).max(1)];
        let phases =
            phases.into_iter().map(|(name, total)| (name.to_owned(), mean(total))).collect();
        let [switches, faults] =
            [0, 1].map(|i| Vec::from_iter(counts.map(|sum| sum[i].div_ceil(repeats.into()))));
        Ok(Series { config, wall: mean(wall), cpu: mean(cpu), phases, switches, faults })
    }

    /// Several, so that a typical trace can be picked, unless the runs are long.
    fn trace_rounds(&self) -> usize {
        match self.references.values().map(|reference| reference.time.as_millis()).max() {
            Some(1000..) => 1,
            Some(80..) => 3,
            _ => 5,
        }
    }

    fn trace(&self, config: Config, builder: PoolBuilder) -> Result<Trace, Error> {
        let (pool, _pinned) = self.start(config, builder.timeline(true))?;
        let (outcome, stats) = pool.install(|| {
            pool.take_stats();
            (self.run(config, &pool), pool.take_stats())
        });
        self.verify(config, outcome?.scores)?;
        Ok(Trace::new(config, &stats))
    }
}
