//! One part of a sweep: a workload with its data and settings, and the running of it.

use std::fmt;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, FromArgMatches};
use isogrove_detect::Detector;
use isogrove_harness::{
    Arithmetic, Case, Failure, FitAndScore, Grid, Kind, Method, MixedTrees, Outcome, Study,
    Workload,
};
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::{Output, Reader, Recipe, Table, printable};

use super::recorder::Recorder;
use crate::console::Console;
use crate::failure::WrongCall;
use crate::outputs::{is_stream, shown};
use crate::{detect, input, show};

#[derive(Clone, PartialEq)]
pub enum Source {
    File { name: String, path: PathBuf },
    Generated(Recipe),
}

impl Source {
    /// From `100000x50` or `clusters:100000x50`.
    pub fn generated(text: &str) -> Result<Self, WrongCall> {
        let wrong = |fault: &str| WrongCall(format!("cannot generate {text:?}: {fault}"));
        let (shape, size) = text.trim().split_once(':').unwrap_or(("gaussian", text.trim()));
        let count = |text: &str| text.parse().ok().filter(|&count| count > 0);
        let size =
            size.split_once('x').and_then(|(rows, features)| count(rows).zip(count(features)));
        let (rows, features) =
            size.ok_or_else(|| wrong("give rows and features, as in 100000x10"))?;
        let shape = shape.parse().map_err(|fault: String| wrong(&fault))?;
        Ok(Self::Generated(Recipe { rows, features, shape, ..Recipe::default() }))
    }
}

/// A table, and how the main job would be called on it.
pub struct Setup {
    source: Source,
    args: detect::Args,
    /// The detector's name and settings that are being swept.
    variant: String,
    /// The user's other options.
    options: String,
}

impl Setup {
    pub fn new(source: Source, variant: &[String], options: &[String]) -> Result<Self, WrongCall> {
        let command = clap::Command::new("detect").no_binary_name(true).disable_help_flag(true);
        let words = [&["--input=-".to_owned()], variant, options].concat();
        let matches = detect::Args::augment_args(command).try_get_matches_from(words);
        let args = matches.and_then(|matches| detect::Args::from_arg_matches(&matches)).map_err(
            |error| {
                let message = error.to_string();
                let fault =
                    message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
                WrongCall(Vec::from_iter(fault.split_whitespace().map(printable)).join(" "))
            },
        )?;
        args.detector.detector()?;
        Ok(Self { source, args, variant: variant.join(" "), options: options.join(" ") })
    }

    fn measure(
        &self,
        kind: Kind,
        grid: &Grid,
        method: Method,
        recorder: &mut Recorder,
    ) -> Result<()> {
        let scratch = tempfile::Builder::new()
            .prefix("isogrove-")
            .tempdir()
            .context("cannot make a temporary folder; set TMPDIR")?;
        let (mut args, pool) = (self.args.clone(), Pool::builder(Mode::WorkStealing).build()?);
        let (name, path) = match &self.source {
            Source::File { name, path } => (&**name, path.clone()),
            Source::Generated(recipe) => {
                let path = scratch.path().join("table.csv");
                recipe.write_csv(Output::create(&path)?, &pool)?;
                // Or the kernel would write it back in the middle of the timing.
                fs::File::options().append(true).open(&path)?.sync_all()?;
                (recipe.shape.name(), path)
            }
        };
        args.input.input = vec![path];
        let data = Console::during(&pool, |console| Data::read(&args, &pool, console))?;
        drop(pool);

        let mut case = data.case(kind, name);
        if !self.options.is_empty() {
            case.settings += &format!(", {}", self.options);
        }
        let study = Study::new(case, grid, method);
        if kind == Kind::FileToFile {
            drop(data);
            recorder.measure(study, &FileToFile { args, ranked: scratch.path().join("ranked.csv") })
        } else {
            recorder.measure(study, &data.fit_and_score())
        }
    }
}

pub struct Part {
    pub kind: Kind,
    /// None if the workload takes no data.
    pub setup: Option<Setup>,
}

impl Part {
    /// Finds a misspelled file or column before the earlier parts have taken their time.
    pub fn check(&self) -> Result<()> {
        if let Some(Setup { source: Source::File { path, .. }, args, .. }) = &self.setup {
            if is_stream(path) || (path.exists() && !path.is_file()) {
                let fault = format!(
                    "bench reads its input many times, so {} must be an ordinary file",
                    shown(path)
                );
                return Err(WrongCall(fault).into());
            }
            Reader::open(path, &args.input.read_options())?;
        }
        Ok(())
    }

    pub fn measure(&self, grid: &Grid, method: Method, recorder: &mut Recorder) -> Result<()> {
        if let Some(setup) = &self.setup {
            return setup.measure(self.kind, grid, method, recorder);
        }
        let workers = grid.widest(recorder.cpus());
        let mut measure = |case, grid, method, workload: &dyn Workload| {
            recorder.measure(Study::new(case, grid, method), workload)
        };
        match self.kind {
            Kind::TaskSize => {
                let (sizes, grid) = (
                    Arithmetic::task_sizes(workers),
                    Grid { workers: vec![workers], ..grid.clone() },
                );
                let method = Method { seconds: method.seconds / sizes.len() as f64, ..method };
                sizes.iter().try_for_each(|work| measure(work.case(), &grid, method, work))
            }
            Kind::SlowWorker => {
                let work = Arithmetic::with_slow_worker(workers);
                measure(work.case(), grid, method, &work)
            }
            kind => {
                let order = if kind == Kind::SortedTrees {
                    MixedTrees::ascending
                } else {
                    MixedTrees::shuffled
                };
                let work = order(workers);
                measure(work.case(), grid, method, &work)
            }
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.kind.name().to_owned();
        if let Some(Setup { source, variant, .. }) = &self.setup {
            text += &match source {
                Source::File { name, .. } => format!(" {name} {variant}"),
                Source::Generated(Recipe { shape, rows, features, .. }) => {
                    format!(" {shape}:{rows}x{features} {variant}")
                }
            };
        }
        f.write_str(&printable(text.trim_end()))
    }
}

/// A table in memory, and the detector to fit on it.
pub struct Data {
    table: Table,
    detector: Detector,
}

impl Data {
    pub fn read(args: &detect::Args, pool: &Pool, console: &Console) -> Result<Self> {
        let detector = args.detector.detector()?;
        Ok(Self { table: input::Input::new(&args.input).read(pool, console)?, detector })
    }

    pub fn case(&self, workload: Kind, name: &str) -> Case {
        let detector = self.detector.name();
        Case {
            workload,
            data: name.to_owned(),
            size: self.table.rows(),
            features: self.table.matrix().ncols(),
            detector: detector.to_owned(),
            settings: show::parameters(&serde_json::json!(self.detector)[detector]),
        }
    }

    pub fn fit_and_score(&self) -> FitAndScore<'_> {
        FitAndScore {
            detector: &self.detector,
            matrix: self.table.matrix(),
            unusable: self.table.unusable(),
        }
    }
}

/// The main job, from opening the input to closing a new output and freeing the table.
struct FileToFile {
    args: detect::Args,
    ranked: PathBuf,
}

impl Workload for FileToFile {
    fn run(&self, _: usize, pool: &Pool) -> Result<Outcome, Failure> {
        let outcome =
            detect::job(&self.args, Output::create(&self.ranked)?, None, pool, &Console::SILENT)?;
        let phases = outcome
            .seconds
            .phases()
            .map(|(name, seconds)| (name, Duration::from_secs_f64(seconds.max(0.0))));
        Ok(Outcome { scores: outcome.scores, phases: phases.into() })
    }

    fn tidy(&self) -> Result<(), Failure> {
        Ok(fs::remove_file(&self.ranked)?)
    }
}
