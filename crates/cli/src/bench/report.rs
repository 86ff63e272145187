//! The `report` command: result files in, tables and graphs out.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use isogrove_harness::{Folder, Report, Results, merge};

use super::output::publish;
use crate::failure::UsageError;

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

pub fn run(args: &Args) -> Result<()> {
    let tolerance = args.tolerance;
    if !(0.0..f64::INFINITY).contains(&tolerance) {
        return Err(UsageError(format!("--tolerance must be 0 or more, but is {tolerance}")).into());
    }
    let mut files = Vec::from_iter(args.results.iter().map(|path| Results::locate(path)));
    let runs = merge(files.iter().map(|file| Results::load(file)).collect::<Result<Vec<_>, _>>()?);
    let (mut report, mut slower) = (Report::new(&runs, &args.note), 0);
    if let Some(baseline) = args.baseline.as_deref().map(Results::locate) {
        slower = report.compare(&Results::load(&baseline)?, tolerance)?;
        files.push(baseline);
    }
    let published = publish(&report, &Folder::create(&args.output, files)?, &report.to_string());
    ensure!(
        slower == 0,
        "configurations more than {tolerance}% slower than the baseline: {slower}"
    );
    published
}
