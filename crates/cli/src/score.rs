//! `score`: streams rows through a saved model.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use isogrove_detect::evaluation::LabelledScores;
use isogrove_detect::{Report, ScoreTable, Scored, SummaryBuilder, Thinning, TopK};
use isogrove_scheduler::Pool;
use isogrove_table::{Format as TableFormat, Output, Table};

use crate::args::{InputArgs, PoolArgs, ThresholdArgs};
use crate::console::Console;
use crate::failure::UsageError;
use crate::outputs::{Outputs, wrote};
use crate::page::{self, PageArgs};
use crate::summary::{RunSummary, Seconds, SummaryArgs, timed};
use crate::writer::{ExtraArgs, Format, FormatArgs, ResultWriter};
use crate::{advice, model_file, show};

/// Without --top, precision and recall are those among this many rows, as in `detect`.
const JUDGED_ROWS: usize = 10;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The saved model
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    threshold: ThresholdArgs,
    /// Score only the first K rows and ever fewer after them, about K (ln(n/K) + 1) of n; the
    /// summary then estimates the figures of all rows
    #[arg(long, value_name = "K", value_parser = RangedU64ValueParser::<u64>::new().range(1..))]
    analyze_sampling: Option<u64>,
    /// Decides which rows --analyze-sampling picks
    #[arg(long, value_name = "N", default_value_t = 42)]
    seed: u64,
    /// Where to write the table: .csv, .tsv, .xlsx, .json, .jsonl or .parquet
    #[arg(long, value_name = "FILE", default_value = "-", help_heading = "Output")]
    output: PathBuf,
    /// Write only the N highest rows, in order of score and with their file
    #[arg(long, value_name = "N", help_heading = "Output", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1_000_000))]
    top: Option<usize>,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    extras: ExtraArgs,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    summary: SummaryArgs,
    #[command(flatten)]
    pool: PoolArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let mut seconds = Seconds::default();
    let format = args.format.resolve(&args.output)?;
    let top = match (args.top, &format) {
        (None, _) => None,
        (
            Some(most),
            &Format::Table(own @ (TableFormat::Csv | TableFormat::Tsv | TableFormat::Xlsx)),
        ) => Some(TopK::new(most, own)),
        _ => {
            let advice = "give --output such an ending, and leave out --format";
            return Err(UsageError(format!("--top writes CSV, TSV or a workbook; {advice}")).into());
        }
    };
    let mut outputs = Outputs::apart_from(args.input.input.iter().chain([&args.model]));
    let destination = format.destination(&args.output);
    let output = outputs.create(destination)?;
    let summary_output = outputs.create_if(args.summary.summary.as_deref())?;
    let page_output = args.page.create(&mut outputs)?;
    let mut model = timed(&mut seconds.read, || model_file::load_for(&args.input, &args.model))?;
    args.threshold.adjust(&mut model)?;

    let pool = &args.pool.pool()?;
    if top.is_none() && args.analyze_sampling.is_none() && !args.extras.only_anomalies {
        timed(&mut seconds.read, || format.check_room(&args.input, &model, pool))?;
    }
    let options = args.page.reading(format.reading(args.input.read_options()));
    let (explains, gives_reasons) =
        (args.extras.wants_explanation(&format), format.wants_reasons(&model));
    let mut report = page_output.map(|output| (Report::new(&model), output));
    let mut labelled = Some(LabelledScores::new(args.top.unwrap_or(JUDGED_ROWS)));
    let mut thinning = args.analyze_sampling.map(|least| Thinning::new(least, args.seed));
    let mut counts = SummaryBuilder::default();
    let mut sink = match top {
        Some(top) => Sink::Top(top, output),
        None => Sink::All(ResultWriter::new(format, output)),
    };

    Console::during(pool, |console| -> Result<()> {
        let work = |file: &Path, table: &Table| {
            let picked = thinning.as_mut().map(|thinning| thinning.pick(table.rows() as u32));
            let scored = timed(&mut seconds.score, || {
                model.assess(&table.block(), picked.as_deref(), pool)
            })?;
            match &thinning {
                Some(thinning) => {
                    let first = thinning.seen() - table.rows() as u64;
                    let weight = |row| thinning.weight(first + row as u64);
                    counts.add_weighted(&scored, table.rows(), weight, pool)?;
                }
                None => counts.add(&scored, pool)?,
            }
            timed(&mut seconds.score, || judge(&mut labelled, table, &scored, pool, console));
            if let Some((report, _)) = &mut report {
                timed(&mut seconds.score, || report.add(Some(file), table, &scored, pool))?;
            }
            let mut results = ScoreTable::new(&model, table, scored);
            if args.extras.only_anomalies {
                results.show_only_flagged();
            }
            if args.input.input.len() > 1 || args.top.is_some() {
                results.name_file(file);
            }
            if let Sink::Top(top, _) = &sink {
                top.shortlist(&mut results);
            }
            if explains {
                timed(&mut seconds.score, || results.explain(pool))?;
            } else if gives_reasons {
                timed(&mut seconds.score, || results.give_reasons(pool))?;
            }
            timed(&mut seconds.write, || match &mut sink {
                Sink::All(writer) => writer.write(&results, pool),
                Sink::Top(top, _) => {
                    top.add(&results);
                    Ok(())
                }
            })
        };
        let files = args.input.files_for(options, &model, console);
        timed(&mut seconds.read, || files.stream(pool, work))?;
        seconds.read -= seconds.score + seconds.write;
        show::unknown_categories(&model, &counts).for_each(|note| console.notice(note));
        timed(&mut seconds.write, || match sink {
            Sink::All(writer) => writer.commit(),
            Sink::Top(top, output) => Ok(top.write(output, pool)?),
        })
    })?;

    if let Some((report, output)) = report {
        timed(&mut seconds.write, || page::write(&report.page(), output))?;
    }
    let accuracy = timed(&mut seconds.rank, || labelled.map(LabelledScores::finish));
    let summary = RunSummary::new(&model, &counts, seconds, accuracy);
    let usual = summary.text(false) + &wrote(destination) + &args.page.wrote();
    args.summary.finish(&summary, summary_output, usual, pool, &outputs)
}

/// Holds a batch's scores against its labels. Where that cannot be done, the rows are still scored,
/// since a label column may only be there to be copied.
fn judge(
    labelled: &mut Option<LabelledScores>,
    table: &Table,
    scored: &Scored,
    pool: &Pool,
    console: &Console,
) {
    let add = |mut so_far: LabelledScores| -> Result<_> {
        let Some(labels) = table.anomalies(pool)? else { return Ok(None) };
        so_far.add(scored, &labels, pool)?;
        Ok(Some(so_far))
    };
    *labelled = labelled.take().map_or(Ok(None), add).unwrap_or_else(|error| {
        console.notice(format_args!("note: accuracy is left out: {}", advice::message(&error)));
        None
    });
}

#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
enum Sink {
    All(ResultWriter),
    Top(TopK, Output),
}
