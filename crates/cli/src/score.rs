//! `score`: streams rows through a saved model.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use isogrove_detect::{Explainer, Tally, Thinning};

use crate::args::{InputArgs, JudgeArgs, PoolArgs};
use crate::console::Console;
use crate::outputs::{Outputs, wrote};
use crate::selection::Selection;
use crate::sheet::{ExtraArgs, FormatArgs, Results, SheetWriter};
use crate::strangers::Strangers;
use crate::summary::{Seconds, Summary, SummaryArgs, timed};
use crate::{input, model_file, show};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The saved model
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    /// Score only the first K rows and ever fewer after them, about K (ln(n/K) + 1) of n; the
    /// summary then estimates the figures of all rows
    #[arg(long, value_name = "K", value_parser = RangedU64ValueParser::<u64>::new().range(1..))]
    analyze_sampling: Option<u64>,
    /// Decides which rows --analyze-sampling picks
    #[arg(long, value_name = "N", default_value_t = 42)]
    seed: u64,
    /// Where to write the table
    #[arg(
        long,
        value_name = "FILE",
        default_value = "-",
        help_heading = "Output"
    )]
    output: PathBuf,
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
    let mut outputs = Outputs::apart_from([&args.input.input, &args.model]);
    let destination = format.destination(&args.output);
    let output = outputs.create(destination)?;
    let summary_output = outputs.create_if(args.summary.summary.as_deref())?;
    let mut model = timed(&mut seconds.read, || {
        model_file::load_for(&args.input.input, &args.model)
    })?;
    args.judge.adjust(&mut model)?;

    let (judge, pool) = (model.judge(), &args.pool.pool()?);
    let options = format.reading(input::options_for(model.schema(), &args.input));
    let explainer = args
        .extras
        .wants_explanation(&format)
        .then(|| Explainer::new(&model));
    let mut thinning = args
        .analyze_sampling
        .map(|least| Thinning::new(least, args.seed));
    let (mut tally, mut strangers) = (Tally::default(), Strangers::default());
    let mut writer = SheetWriter::new(format, output);

    Console::during(pool, |console| -> Result<()> {
        let mut streaming = 0.0;
        timed(&mut streaming, || {
            let reader = input::open(&args.input, &options, console)?;
            input::stream(reader, pool, console, |table| {
                let picked = thinning
                    .as_mut()
                    .map(|thinning| thinning.pick(table.rows() as u32));
                let selection = Selection {
                    table,
                    rows: picked.as_deref(),
                };
                let results = timed(&mut seconds.score, || -> Result<_> {
                    let scored = judge.score(
                        selection.matrix().view(),
                        selection.categories(pool)?.as_ref(),
                        pool,
                    )?;
                    let point_id = |place| table.first_row() + selection.row(place) as u64;
                    match &thinning {
                        Some(thinning) => tally.add_sample(
                            &scored,
                            table.rows(),
                            |place| thinning.weight(point_id(place)),
                            pool,
                        )?,
                        None => tally.add(&scored, pool)?,
                    }
                    strangers.add(&scored);
                    let mut results = Results::of_scores(
                        judge,
                        selection,
                        scored,
                        None,
                        args.extras.only_anomalies,
                    );
                    results.explain(explainer.as_ref(), pool)?;
                    Ok(results)
                })?;
                timed(&mut seconds.write, || writer.write(&results, pool))
            })
        })?;
        seconds.read += streaming - seconds.score - seconds.write;
        strangers.report(judge, console);
        timed(&mut seconds.write, || writer.commit())
    })?;

    let summary = Summary::new(judge, &tally, seconds, None);
    let usual = show::summary(&summary) + &wrote(destination);
    args.summary
        .finish(&summary, summary_output, usual, pool, &outputs)
}
