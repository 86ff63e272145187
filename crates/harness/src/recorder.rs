//! Measures the parts of a sweep, and keeps the result file up to date.

use std::fs::File;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use isogrove_scheduler::{Mode, Pool};
use isogrove_table::{Output, printable};

use crate::{
    Arithmetic, Build, Case, Config, Data, Error, Folder, Grid, Job, Kind, LEAST_RUNS, Method,
    MixedTrees, Part, Results, Source, Study, Workload, measure, worker_ladder,
};

/// The most work that a kill without warning can lose, give or take a round.
const CHECKPOINT: Duration = Duration::from_secs(5);

type Observer<'a> = dyn FnMut(&Study, Option<Config>) -> ControlFlow<()> + 'a;

/// Runs studies, and saves them in a folder as it goes.
pub struct Recorder<'a> {
    folder: &'a Folder,
    results: Results,
    observe: Box<Observer<'a>>,
}

impl<'a> Recorder<'a> {
    /// With `resume`, goes on from the folder's result file if there is one. `observe` is told of
    /// each study as it begins, and then of each configuration before it runs. If it breaks, the
    /// finished rounds are saved and the outcome is [`Error::Interrupted`].
    pub fn new(
        folder: &'a Folder,
        resume: bool,
        observe: impl FnMut(&Study, Option<Config>) -> ControlFlow<()> + 'a,
    ) -> Result<Self, Error> {
        folder.open(Results::FILE)?;
        let (mut results, file) = (Results::here(), folder.path.join(Results::FILE));
        if resume && file.exists() {
            let earlier = Results::load(&file)?;
            if (&earlier.machine, &earlier.program) != (&results.machine, &results.program) {
                let machine = printable(&earlier.machine.to_string()).into_owned();
                return Err(Error::OtherBuild(machine).on_path("cannot resume", &file));
            }
            results.studies = earlier.studies;
        }
        Ok(Self { folder, results, observe: Box::new(observe) })
    }

    /// Measures a part of a plan. `job` must have the part's variant.
    pub fn part(
        &mut self,
        part: &Part,
        job: &dyn Job,
        grid: &Grid,
        method: Method,
    ) -> Result<(), Error> {
        let Some(source) = &part.source else { return self.synthetic(part.kind, grid, method) };
        let scratch = tempfile::TempDir::with_prefix("isogrove-").map_err(|cause| {
            Error::Io(cause).on_path("cannot make a temporary folder in", &std::env::temp_dir())
        })?;
        let pool = Pool::builder(Mode::WorkStealing).build()?;
        let table = scratch.path().join("table.csv");
        let recipe = source.recipe(grid.widest(self.results.machine.usable_cpus));
        if let Some(recipe) = &recipe {
            recipe.write_csv(Output::create(&table)?, &pool)?;
            // Or the kernel would write it back in the middle of the timing.
            File::options().append(true).open(&table)?.sync_all()?;
        }
        let (name, path) = match source {
            Source::File(name, path) => (&**name, path),
            Source::Generated(recipe) | Source::Scaled(recipe) => (recipe.shape.name(), &table),
        };
        let data = job.read(path, &pool).map_err(Error::Workload)?;
        drop(pool);
        let study = Study::new(data.case(part.kind, name), grid, method);
        match part.kind {
            Kind::Build => self.study(study, &Build::new(&data)),
            Kind::FileToFile => {
                drop(data);
                self.study(study, &*job.file_to_file(path, &scratch.path().join("ranked.csv")))
            }
            _ => self.study(study, &data),
        }
    }

    fn synthetic(&mut self, kind: Kind, grid: &Grid, method: Method) -> Result<(), Error> {
        let workers = grid.widest(self.results.machine.usable_cpus);
        let trees = match kind {
            Kind::TaskSize => {
                let sizes = Arithmetic::task_sizes(workers);
                let grid = Grid { workers: vec![workers], ..grid.clone() };
                let method = Method { seconds: method.seconds / sizes.len() as f64, ..method };
                let study = |work: &Arithmetic| Study::new(work.case(), &grid, method);
                return sizes.iter().try_for_each(|work| self.study(study(work), work));
            }
            Kind::SlowWorker => {
                let work = Arithmetic::with_slow_worker(workers);
                return self.study(Study::new(work.case(), grid, method), &work);
            }
            Kind::SortedTrees => MixedTrees::ascending(workers),
            _ => MixedTrees::shuffled(workers),
        };
        self.study(Study::new(trees.case(), grid, method), &trees)
    }

    /// Times every mode on up to `workers`, in seconds. Returns how many rows there was time for.
    pub fn quick(
        &mut self,
        data: &Data,
        name: &str,
        workers: usize,
        pin: bool,
    ) -> Result<usize, Error> {
        /// Fewer rows do not shorten fitting, so extreme settings may leave time for only one run.
        const METHOD: Method = Method { precision: 0.02, seconds: 5.0, min_runs: 1 };
        let (cpus, whole) = (self.results.machine.usable_cpus, data.case(Kind::FitScore, name));
        let workers = worker_ladder(workers, cpus);
        let grid = Grid { modes: Mode::ALL.into(), controls: Vec::new(), workers, pin };
        let share = |config: &Config| 1.0 / config.workers.min(cpus) as f64;
        let runs_a_round: f64 = grid.configs(&whole).iter().map(share).sum();
        let allowed = METHOD.seconds / ((LEAST_RUNS + 1) as f64 * runs_a_round);
        let mut rows = 16_000 + data.unusable_start();
        while rows < whole.size {
            let start = Instant::now();
            data.run(rows, &Pool::sequential()).map_err(Error::Workload)?;
            if 2.0 * start.elapsed().as_secs_f64() > allowed {
                break;
            }
            rows *= 2;
        }
        let size = rows.min(whole.size);
        self.study(Study::new(Case { size, ..whole }, &grid, METHOD), data).map(|()| size)
    }

    /// Measures `study`, or what is left of it if it was begun before.
    pub fn study(&mut self, mut study: Study, workload: &dyn Workload) -> Result<(), Error> {
        let Self { folder, results, observe } = self;
        let earlier = results.studies.iter().position(|earlier| earlier.has_plan_of(&study));
        if let Some(place) = earlier {
            let method = study.method;
            study = results.studies.remove(place);
            if study.method != method {
                (study.method, study.ending) = (method, None);
            }
        }
        let place = earlier.unwrap_or(results.studies.len());
        let save = |study: &Study| {
            let mut results = results.clone();
            results.studies.insert(place, study.clone());
            if study.rounds() > 0 { folder.write(Results::FILE, results.to_json()) } else { Ok(()) }
        };

        let (mut flow, mut saved_at, mut saved) = (observe(&study, None), Instant::now(), Ok(()));
        let measured =
            measure(&mut study, workload, results.machine.usable_cpus, |study, config| {
                if saved_at.elapsed() > CHECKPOINT {
                    (saved, saved_at) = (save(study), Instant::now());
                }
                flow = if saved.is_ok() {
                    observe(study, Some(config))
                } else {
                    ControlFlow::Break(())
                };
                flow
            });
        let heading = printable(&study.case.to_string()).into_owned();
        measured.map_err(|cause| Error::During(heading, cause.into()))?;
        saved.and_then(|()| save(&study))?;
        results.studies.insert(place, study);
        if flow.is_break() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Marks the result file as complete.
    pub fn finish(mut self) -> Result<Results, Error> {
        self.results.complete = true;
        self.folder.write(Results::FILE, self.results.to_json())?;
        Ok(self.results)
    }
}
