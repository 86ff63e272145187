//! Compares detectors on labelled tables.

mod charts;
mod sets;
mod standings;
mod tables;
mod trial;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::builder::{RangedU64ValueParser, Resettable};
use isogrove_detect::Detector;
use isogrove_scheduler::Pool;
use serde::Serialize;

use self::sets::Source;
use self::standings::Standing;
use self::trial::Trial;
use crate::args::{DetectorArgs, InputArgs, PoolArgs, by_name};
use crate::console::Console;
use crate::failure::WrongCall;
use crate::outputs::{Outputs, wrote};
use crate::summary::write_json;

const MOST_SEEDS: u64 = 1000;

#[derive(clap::Args, Debug)]
#[command(mut_arg("input", |arg| arg.value_name("PATH").help("Labelled tables, or folders of them")))]
#[command(mut_arg("label", |arg| arg.default_value("label").help("The column of ground truth")))]
#[command(mut_arg("anomaly_label", |arg| arg.requires(Resettable::Reset)))]
#[command(mut_arg("keep", |arg| arg.hide(true)))]
#[command(mut_arg("category", |arg| arg.hide(true)))]
#[command(mut_arg("missing", |arg| arg.hide(true)))]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,

    /// The detectors to compare, each with its default settings [default: all]
    #[arg(long, alias = "detectors", value_name = "NAMES", help_heading = "Detector")]
    #[arg(num_args = 1.., value_delimiter = ',', value_parser = by_name())]
    detector: Vec<Detector>,
    /// How many times to run each, with consecutive seeds
    #[arg(long, value_name = "N", default_value_t = 5, help_heading = "Detector")]
    #[arg(value_parser = RangedU64ValueParser::<u64>::new().range(1..=MOST_SEEDS))]
    seeds: u64,
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 42, help_heading = "Detector")]
    seed: u64,

    /// Write a line for each set and detector here, as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write every figure here, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    summary: Option<PathBuf>,
    /// Draw ROC and precision-recall curves, and accuracy against time, in this folder
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    pool: PoolArgs,
}

impl Args {
    /// In the order given, and each once.
    fn detectors(&self) -> Vec<Detector> {
        let mut detectors = Vec::new();
        for detector in &self.detector {
            if !detectors.contains(detector) {
                detectors.push(detector.clone());
            }
        }
        if detectors.is_empty() {
            return Detector::all();
        }
        detectors
    }

    fn check(&self) -> Result<(), WrongCall> {
        let input = &self.input;
        let unused = [
            ("keep", !input.keep.is_empty()),
            ("category", input.category.is_some()),
            ("missing", input.missing.is_some()),
        ];
        match unused.into_iter().find(|&(_, is_given)| is_given) {
            Some((option, _)) => Err(WrongCall(format!("--{option} does not apply to evaluate"))),
            None => Ok(()),
        }
    }
}

/// What the detectors made of one table.
#[derive(Serialize)]
struct Set {
    name: String,
    /// Those that could be scored.
    rows: usize,
    features: usize,
    anomalies: usize,
    /// One for each detector that applies.
    results: Vec<Trial>,
    not_applicable: Vec<Refusal>,
}

#[derive(Serialize)]
struct Refusal {
    detector: &'static str,
    reason: String,
}

#[derive(Serialize)]
struct Evaluation {
    seeds: Vec<u64>,
    workers: usize,
    sets: Vec<Set>,
    /// The best first.
    detectors: Vec<Standing>,
}

pub fn run(args: &Args) -> Result<()> {
    args.check()?;
    let sources = sets::find(&args.input.input)?;
    let mut outputs = Outputs::apart_from(sources.iter().map(|source| &source.path));
    let csv = outputs.create_if(args.output.as_deref())?;
    let json = outputs.create_if(args.summary.as_deref())?;
    let plot = args.plot.as_deref();
    let pictures = plot.map(charts::Folder::create);
    let pictures = pictures.transpose()?;

    let pool = args.pool.pool()?;
    let evaluation = Console::during(&pool, |console| evaluate(args, sources, &pool, console))?;

    if let Some(output) = csv {
        tables::write_csv(&evaluation, output)?;
    }
    if let Some(output) = json {
        write_json(&evaluation, output)?;
    }
    let mut report = tables::report(&evaluation);
    report.extend(args.output.iter().chain(&args.summary).map(|path| wrote(path)));
    if let Some(folder) = pictures {
        report += &folder.draw(&evaluation, &mut outputs)?;
    }
    outputs.print(&report)
}

fn evaluate(
    args: &Args,
    sources: Vec<Source>,
    pool: &Pool,
    console: &Console,
) -> Result<Evaluation> {
    let seeds = Vec::from_iter((0..args.seeds).map(|step| args.seed.wrapping_add(step)));
    let (detectors, options) = (args.detectors(), args.input.read_options());
    let mut sets = Vec::new();
    for source in sources {
        let Some(data) = source.read(&options, pool, console)? else {
            continue;
        };
        let (mut results, mut not_applicable) = (Vec::new(), Vec::new());
        for detector in &detectors {
            let seeded = seeds.iter().map(|&seed| DetectorArgs::seeded(detector, seed));
            match Trial::run(&seeded.collect::<Result<Vec<_>, _>>()?, &data, pool) {
                Ok(trial) => results.push(trial),
                Err(error) => not_applicable
                    .push(Refusal { detector: detector.name(), reason: error.to_string() }),
            }
        }
        sets.push(Set {
            name: source.name,
            rows: data.rows,
            features: data.table.matrix().ncols(),
            anomalies: data.anomalies,
            results,
            not_applicable,
        });
    }

    let Some(first) = sets.first() else {
        bail!("none of the files is a labelled table; name the column of labels with --label");
    };
    let standings = standings::of(&detectors, &sets);
    if standings.is_empty() {
        let Refusal { detector, reason } = &first.not_applicable[0];
        bail!("--detector {detector} applies to none of the sets: {reason}");
    }
    Ok(Evaluation { seeds, workers: pool.workers(), sets, detectors: standings })
}
