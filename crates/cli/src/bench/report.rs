//! The `report` command: result files in, tables and graphs out.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use isogrove_harness::{Change, Error, Results, Shift, compare, merge};

use super::document::{self, Block, Table};
use super::folder::{Folder, RESULTS};
use super::sections::{Sections, Subject};
use super::words;
use crate::failure::WrongCall;
use crate::outputs::shown;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Result files of `isogrove bench`, or the folders that hold them
    #[arg(value_name = "RESULTS", required = true)]
    results: Vec<PathBuf>,
    /// The folder for the report
    #[arg(long, value_name = "DIR", default_value = "report")]
    output: PathBuf,
    /// Earlier results from a like machine to compare with; a regression fails the command
    #[arg(long, value_name = "RESULTS")]
    baseline: Option<PathBuf>,
    /// How much slower than the baseline is not yet a regression
    #[arg(
        long,
        value_name = "PERCENT",
        default_value_t = 5.0,
        requires = "baseline",
        allow_negative_numbers = true
    )]
    tolerance: f64,
    /// A warning to put at the top of the report; can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Vec<String>,
}

fn result_file(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    if path.is_dir() { path.join(RESULTS) } else { path.to_owned() }
}

pub fn load(path: &Path) -> Result<Results> {
    let read = || anyhow::Ok(Results::from_json(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", shown(path)))
}

pub fn run(args: &Args) -> Result<()> {
    if !(0.0..f64::INFINITY).contains(&args.tolerance) {
        return Err(
            WrongCall(format!("--tolerance must be 0 or more, but is {}", args.tolerance)).into()
        );
    }
    let files = Vec::from_iter(args.results.iter().map(result_file));
    let baseline = args.baseline.as_ref().map(result_file);
    let runs = merge(files.iter().map(|file| load(file)).collect::<Result<Vec<_>>>()?);
    let changes = baseline
        .as_ref()
        .map(|file| anyhow::Ok(changes(&load(file)?, &runs, args.tolerance / 100.0)?))
        .transpose()?;

    let folder = Folder::create(&args.output, files.into_iter().chain(baseline).collect())?;
    let subjects = Subject::all(&runs);
    let mut blocks = Sections::full(&runs, &subjects, &args.note).blocks;
    blocks.extend(changes.iter().flat_map(|changes| comparison(changes, args.tolerance)));
    let wrote = folder.write_report(&blocks, &subjects)?;
    let printed = io::stdout().write_all((document::plain(&blocks) + &wrote).as_bytes());

    let regressions =
        changes.iter().flatten().filter(|change| change.shift == Shift::Regressed).count();
    ensure!(
        regressions == 0,
        "configurations more than {}% slower than the baseline: {regressions}",
        args.tolerance
    );
    Ok(printed?)
}

fn changes(before: &Results, runs: &[Results], tolerance: f64) -> Result<Vec<Change>, Error> {
    let each = runs.iter().map(|after| compare(before, after, tolerance));
    Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
}

fn comparison(changes: &[Change], tolerance: f64) -> [Block; 3] {
    let line = |change: &Change| {
        let judgement = match change.shift {
            Shift::Regressed => "REGRESSED",
            Shift::Improved => "improved",
            Shift::Unproven if change.ratio.interval.is_none() => "too few runs",
            Shift::Unproven => "",
        };
        let [before, after] = change.seconds.map(words::milliseconds);
        let study = format!("{} ({})", words::heading(&change.case), words::settings(&change.case));
        vec![
            study,
            change.config.to_string(),
            judgement.into(),
            before,
            after,
            words::ratio(change.ratio),
        ]
    };
    let header = ["Study", "Mode", "Change", "Before, ms", "After, ms", "After / before"];
    [
        Block::Heading("Against the baseline".into()),
        Block::Text(format!("A change counts when its whole 95% interval is beyond {tolerance}%.")),
        Block::Table(Table::new(header, 3, changes.iter().map(line))),
    ]
}
