//! The `bench` command, and `--benchmark`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use isogrove_harness::{Folder, Job, Part, Plan, Report, Source, Variant};
use isogrove_scheduler::{Mode, Pool, available_cpus};
use isogrove_table::printable;

use super::job::Detect;
use super::output::{publish, recorder};
use crate::args::Switch;
use crate::detect;
use crate::failure::UsageError;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A TOML file with any of the sweep's options; those given here win
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The folder for the results, the report and the graphs
    #[arg(long, value_name = "DIR", default_value = "scaling")]
    output: PathBuf,
    /// Keep what the folder's results.json holds, and measure only the rest
    #[arg(long, switch_from(false))]
    resume: bool,
    /// Print the sweep's parts with their numbers, and run nothing
    #[arg(long, switch_from(false))]
    list: bool,
    /// Run only this part
    #[arg(long, value_name = "N")]
    part: Option<usize>,
    #[command(flatten)]
    sweep: PlanArgs,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Sweep (lists take commas)")]
struct PlanArgs {
    /// A table to time; can be repeated
    #[arg(long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// Tables to generate, as 100000x50 or clusters:100000x50; auto rows are a million for every 20 workers [default: autox10 if no --input]
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    generate: Vec<String>,
    /// Any of fit-score, build, file-to-file, weak, mixed-trees, sorted-trees, slow-worker, task-size [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    workloads: Vec<String>,
    /// Modes, and the controls even-placement, no-stealing, atomic-counter and no-statistics [default: all but the last]
    #[arg(long, alias = "mode", value_name = "NAMES", value_delimiter = ',')]
    modes: Vec<String>,
    /// Worker counts [default: 1,2,4,6,8,12,16,24... up to --max-workers]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    workers: Vec<usize>,
    /// Leave out worker counts above this [default: the usable CPUs, unless --workers is given]
    #[arg(long, value_name = "N")]
    max_workers: Option<usize>,
    /// Hold each worker to one CPU, physical cores first
    #[arg(long, switch())]
    pin: Option<bool>,
    /// Detectors [default: iforest]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    detector: Vec<String>,
    /// Numbers of trees [default: 100; for build, 256 a worker and at least 4096]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    trees: Vec<usize>,
    /// Rows drawn for each tree [default: 256]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    sample: Vec<usize>,
    /// Stop a part once every median is known this closely [default: 1]
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true)]
    precision: Option<f64>,
    /// Or once its timed rounds have taken this long [default: 10]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// But run everything at least this often; intervals need 6 [default: 6]
    #[arg(long, value_name = "N")]
    min_runs: Option<usize>,
    /// After --, options of `isogrove detect` for every table, such as --label class
    #[arg(last = true, value_name = "DETECT OPTIONS")]
    options: Vec<String>,
}

impl PlanArgs {
    /// Takes from `file` whatever the options leave open.
    fn over(self, file: Plan) -> Plan {
        fn or<T>(given: Vec<T>, stored: Vec<T>) -> Vec<T> {
            if given.is_empty() { stored } else { given }
        }
        let (input, generate, base) = if self.input.is_empty() && self.generate.is_empty() {
            (file.input, file.generate, file.base)
        } else {
            (self.input, self.generate, PathBuf::new())
        };
        Plan {
            input,
            generate,
            base,
            workloads: or(self.workloads, file.workloads),
            modes: or(self.modes, file.modes),
            workers: or(self.workers, file.workers),
            max_workers: self.max_workers.or(file.max_workers),
            pin: self.pin.unwrap_or(file.pin),
            detector: or(self.detector, file.detector),
            trees: or(self.trees, file.trees),
            sample: or(self.sample, file.sample),
            precision: self.precision.or(file.precision),
            seconds: self.seconds.or(file.seconds),
            min_runs: self.min_runs.or(file.min_runs),
            options: or(self.options, file.options),
        }
    }
}

fn describe(Part { kind, source, variant: Variant { detector, trees, sample } }: &Part) -> String {
    let mut words = vec![kind.name().to_owned()];
    words.extend(source.iter().map(|source| match source {
        Source::File(name, _) => name.clone(),
        Source::Generated(table) => format!("{}:{}x{}", table.shape, table.rows, table.features),
        Source::Scaled(table) => format!("{}:autox{}", table.shape, table.features),
    }));
    words.extend(detector.as_ref().map(|name| format!("--detector={name}")));
    words.extend(trees.map(|count| format!("--trees={count}")));
    words.extend(sample.map(|count| format!("--sample={count}")));
    printable(&words.join(" ")).into_owned()
}

pub fn run(args: Args) -> Result<()> {
    let plan =
        args.sweep.over(args.plan.as_deref().map(Plan::read).transpose()?.unwrap_or_default());
    let (grid, method, mut all) = (plan.grid(available_cpus())?, plan.method()?, Vec::new());
    for part in plan.parts()? {
        all.push((Detect::for_part(&part, &plan.options, grid.widest(available_cpus()))?, part));
    }
    if args.list {
        let lines =
            (0..).zip(&all).map(|(number, (_, part))| format!("{number}\t{}\n", describe(part)));
        return Ok(io::stdout().write_all(String::from_iter(lines).as_bytes())?);
    }
    let parts = match args.part {
        None => &all[..],
        Some(part) => all.get(part..=part).ok_or_else(|| {
            UsageError(format!("--part must be from 0 to {}, but is {part}", all.len() - 1))
        })?,
    };
    parts.iter().try_for_each(|(job, part)| job.check(part))?;

    let folder = Folder::create(&args.output, plan.files().chain(args.plan).collect())?;
    let mut recorder = recorder(&folder, args.resume)?;
    for (number, (job, part)) in (1..).zip(parts) {
        let _ = writeln!(io::stderr(), "[{number}/{}] {}", parts.len(), describe(part));
        recorder.part(part, job, &grid, method)?;
    }
    let runs = [recorder.finish()?];
    let report = Report::new(&runs, &[]);
    publish(&report, &folder, &report.to_string())
}

pub fn compare_modes(args: &detect::Args) -> Result<()> {
    if args.summary.summary.is_some() || args.input.category.is_some() {
        let advice = "--benchmark takes neither --summary nor --category; its figures go to summary.csv in --plot";
        return Err(UsageError(advice.into()).into());
    }
    let args = &mut args.clone();
    args.detector.vary(&Variant::default(), None)?;
    let _ =
        writeln!(io::stderr(), "--benchmark times fitting and scoring only, and writes no ranking");
    let (file, pool) = (args.input.only_file()?, Pool::builder(Mode::WorkStealing).build()?);
    let data =
        Detect(args.clone(), String::new()).read(file, &pool).map_err(anyhow::Error::from_boxed)?;
    let folder =
        Folder::create(args.plot.as_deref().unwrap_or(Path::new("speedup")), vec![file.clone()])?;
    let mut recorder = recorder(&folder, false)?;
    let (timed, rows) = (
        recorder.quick(
            &data,
            &file.to_string_lossy(),
            args.pool.workers(),
            args.pin == Some(true),
        )?,
        data.table.rows(),
    );
    let notes = Vec::from_iter((timed < rows).then(|| {
        format!("To finish in seconds, only the first {timed} of {rows} rows were timed. `isogrove bench --input FILE` times all.")
    }));
    let runs = [recorder.finish()?];
    let report = Report::new(&runs, &notes);
    let warnings = String::from_iter(notes.iter().map(|note| format!("Warning: {note}\n")));
    publish(&report, &folder, &(report.brief() + &warnings))
}
