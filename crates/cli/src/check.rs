//! `check`: a verdict on a whole batch, by a saved model.

use std::num::ParseFloatError;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use isogrove_detect::{Check, Limits, Report, Verdict};
use isogrove_table::ReadOptions;

use crate::args::{InputArgs, Missing, PoolArgs};
use crate::console::Console;
use crate::failure::{self, UsageError};
use crate::outputs::{Outputs, shown};
use crate::page::{self, PageArgs};
use crate::summary::{RunSummary, Seconds, SummaryArgs, timed};
use crate::{model_file, show};

const FAILED: u8 = 3;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The saved model
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Warn from this share of unusual rows, or of a column's changed cells [default: 5%, or --fail if that is less]
    #[arg(long, value_name = "SHARE", value_parser = share, allow_negative_numbers = true)]
    warn: Option<f64>,
    /// Fail, with exit status 3, from this share [default: 10%]
    #[arg(long, value_name = "SHARE", value_parser = share, allow_negative_numbers = true)]
    fail: Option<f64>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    summary: SummaryArgs,
    #[command(flatten)]
    pool: PoolArgs,
}

/// Reads `0.05` or `5%`.
fn share(text: &str) -> Result<f64, ParseFloatError> {
    match text.trim().strip_suffix('%') {
        // Dividing would not always give the number that the fraction's own digits do.
        Some(percent) => format!("{}e-2", percent.trim()).parse(),
        None => text.trim().parse(),
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let fail = args.fail.unwrap_or(Limits::default().fail);
    let warn = args.warn.unwrap_or(Limits::default().warn.min(fail));
    let limits = Limits { warn, fail }.check().map_err(UsageError::from_error)?;

    let mut seconds = Seconds::default();
    let mut outputs = Outputs::apart_from(args.input.input.iter().chain([&args.model]));
    let summary_output = outputs.create_if(args.summary.summary.as_deref())?;
    let page_output = args.page.create(&mut outputs)?;
    let model = timed(&mut seconds.read, || model_file::load_for(&args.input, &args.model))?;
    let pool = &args.pool.pool()?;
    let check = Check::new(&model, limits, pool).with_context(|| shown(&args.model))?;
    let mut check = check.compare_gaps(args.input.missing != Some(Missing::Median));
    let mut report = page_output.map(|output| (Report::new(&model), output));

    Console::during(pool, |console| -> Result<()> {
        let options = ReadOptions { count_empty_end: true, ..args.input.read_options() };
        let files = args.input.files_for(args.page.reading(options), &model, console);
        timed(&mut seconds.read, || {
            (files.skip_empty(true)).stream(pool, |file, table| {
                timed(&mut seconds.score, || {
                    let scored = check.add(&table.block(), pool)?;
                    report
                        .iter_mut()
                        .try_for_each(|(own, _)| own.add(Some(file), table, &scored, pool))
                })
            })
        })?;
        seconds.read -= seconds.score;
        show::unknown_categories(&model, check.counts()).for_each(|note| console.notice(note));
        let mut blind = check.blind_groups();
        if let Some(first) = blind.next() {
            console.notice(format_args!(
                "note: categories with too few training rows to flag any row: {}, such as \"{}\"",
                1 + blind.count(),
                show::name(first.name())
            ));
        }
        Ok(())
    })?;

    let written =
        report.map_or(Ok(()), |(own, output)| page::write(&own.page_of_check(&check), output));
    let finding = check.finding();
    let (verdict, usual) = (finding.verdict, show::finding(&finding) + &args.page.wrote());
    let mut summary = RunSummary::new(&model, check.counts(), seconds, None);
    (summary.sampled, summary.finding) = (None, Some(finding));
    let reported =
        written.and_then(|()| args.summary.finish(&summary, summary_output, usual, pool, &outputs));
    if verdict != Verdict::Fail {
        return reported.map(|()| ExitCode::SUCCESS);
    }
    // A closed pipe counts as success elsewhere, and must not turn this batch into one.
    if let Err(error) = reported {
        failure::report(&error);
    }
    Ok(ExitCode::from(FAILED))
}
