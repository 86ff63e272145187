//! Compares detectors on labelled tables.

mod charts;
mod tables;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, Resettable};
use isogrove_detect::evaluation::{Evaluation, Refusal, TableFile, find_tables};
use isogrove_detect::files::Event;
use isogrove_detect::{Error, Files, Settings};
use isogrove_scheduler::Pool;
use isogrove_table::{Format, ReadFault};
use serde_json::{Map, json};

use crate::args::{InputArgs, Missing, PoolArgs, note};
use crate::console::Console;
use crate::failure::UsageError;
use crate::outputs::{Outputs, create_folder, shown, wrote};
use crate::show;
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
    #[arg(num_args = 1.., value_delimiter = ',', value_parser = PossibleValuesParser::new(Settings::DETECTORS))]
    detector: Vec<String>,
    /// How many times to run each, with consecutive seeds
    #[arg(long, value_name = "N", default_value_t = 5, help_heading = "Detector")]
    #[arg(value_parser = RangedU64ValueParser::<u64>::new().range(1..=MOST_SEEDS))]
    seeds: u64,
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 42, help_heading = "Detector")]
    seed: u64,

    /// Write a line for each set and detector here: .csv, .tsv, .xlsx, .json, .jsonl or .parquet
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
    fn seeds(&self) -> Vec<u64> {
        (0..self.seeds).map(|step| self.seed.wrapping_add(step)).collect()
    }

    /// In the order given and each once, with its settings for each seed.
    fn detectors(&self) -> Result<Vec<Vec<Settings>>, Error> {
        let given = Vec::from_iter(self.detector.iter().map(String::as_str));
        let names = if given.is_empty() { Settings::DETECTORS } else { &given };
        let seeded = |name| {
            let options = |seed: u64| Map::from_iter([("seed".to_owned(), seed.into())]);
            self.seeds().into_iter().map(|seed| Settings::named(name, options(seed))).collect()
        };
        let firsts = (0..names.len()).filter(|&at| !names[..at].contains(&names[at]));
        firsts.map(|at| seeded(names[at])).collect()
    }

    fn check(&self) -> Result<(), UsageError> {
        let input = &self.input;
        let unused = [
            ("keep", !input.keep.is_empty()),
            ("category", input.category.is_some()),
            ("missing", input.missing.is_some()),
        ];
        match unused.into_iter().find(|&(_, is_given)| is_given) {
            Some((option, _)) => Err(UsageError(format!("--{option} does not apply to evaluate"))),
            None => Ok(()),
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    args.check()?;
    let sources = find_tables(&args.input.input)?;
    let mut outputs = Outputs::apart_from(sources.iter().map(|source| &source.path));
    let format = args.output.as_ref().map(Format::of_path).transpose()?;
    let table = outputs.create_if(args.output.as_deref())?;
    let json = outputs.create_if(args.summary.as_deref())?;
    let plot = args.plot.as_deref();
    plot.map(create_folder).transpose()?;

    let pool = args.pool.pool()?;
    let evaluation = Console::during(&pool, |console| evaluate(args, sources, &pool, console))?;

    if let Some((output, format)) = table.zip(format) {
        tables::write(&evaluation, output, format)?;
    }
    if let Some(output) = json {
        let Evaluation { sets, detectors, .. } = &evaluation;
        let figures = json!({ "seeds": args.seeds(), "workers": pool.workers(), "sets": sets, "detectors": detectors });
        write_json(&figures, output)?;
    }
    let mut report = tables::report(&evaluation, args.seeds as usize);
    report.extend(args.output.iter().chain(&args.summary).map(|path| wrote(path)));
    if let Some(folder) = plot {
        report +=
            &charts::draw(folder, &evaluation, args.seeds as usize, pool.workers(), &mut outputs)?;
    }
    outputs.finish(&report)
}

fn evaluate(
    args: &Args,
    sources: Vec<TableFile>,
    pool: &Pool,
    console: &Console,
) -> Result<Evaluation> {
    let (detectors, mut evaluation) = (args.detectors()?, Evaluation::default());
    for TableFile { path, name, is_from_folder, .. } in sources {
        let file = shown(&path);
        let files = Files::new([path], args.input.read_options()).observer(|event| match event {
            Event::Opened(layout) => {
                console
                    .notice(format_args!("{file}: {}", show::columns(layout).replace('\n', ". ")));
            }
            Event::Notice(_, own) => {
                note(own, Missing::Score)
                    .inspect(|note| console.notice(format_args!("note: {file}: {note}")));
            }
            _ => {}
        });
        let table = match files.read(pool) {
            Err(Error::Table(isogrove_table::Error::Read {
                fault: ReadFault::UnknownColumn { option: "label", .. },
                ..
            })) if is_from_folder => {
                console
                    .notice(format_args!("{file}: passed over, since it has no column of labels"));
                continue;
            }
            table => table?,
        };
        let Some(labels) = table.anomalies(pool).with_context(|| file.clone())? else {
            bail!("evaluate needs a column of labels; name it with --label");
        };
        evaluation.add(name, &table, &labels, &detectors, pool).with_context(|| file.clone())?;
    }

    let Some(first) = evaluation.sets.first() else {
        bail!("none of the files is a labelled table; name the column of labels with --label");
    };
    if evaluation.detectors.is_empty() {
        let Refusal { detector, reason } = &first.not_applicable[0];
        bail!("--detector {detector} applies to none of the sets: {reason}");
    }
    Ok(evaluation)
}
