//! `score`: streams rows through a saved model.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use isogrove_detect::{Explainer, Judge, Tally, Thinning};
use isogrove_scheduler::Pool;
use isogrove_table::{Output, Table};

use crate::args::{InputArgs, JudgeArgs, PoolArgs};
use crate::console::Console;
use crate::failure::WrongCall;
use crate::input::Input;
use crate::leaders::Leaders;
use crate::outputs::{Outputs, wrote};
use crate::selection::Selection;
use crate::sheet::{ExtraArgs, Format, FormatArgs, Results, SheetWriter};
use crate::strangers::Strangers;
use crate::summary::{Seconds, Summary, SummaryArgs, timed};
use crate::{model_file, show};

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
    #[arg(long, value_name = "FILE", default_value = "-", help_heading = "Output")]
    output: PathBuf,
    /// Write only the N highest rows, in order of score and with their file
    #[arg(long, value_name = "N", help_heading = "Output", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1_000_000))]
    top: Option<usize>,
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
    if args.top.is_some() && !matches!(format, Format::Table(isogrove_table::Format::Csv)) {
        return Err(WrongCall(
            "--top writes CSV only; give --output another ending, and leave out --format".into(),
        )
        .into());
    }
    let mut outputs = Outputs::apart_from(args.input.input.iter().chain([&args.model]));
    let destination = format.destination(&args.output);
    let output = outputs.create(destination)?;
    let summary_output = outputs.create_if(args.summary.summary.as_deref())?;
    let mut model = timed(&mut seconds.read, || model_file::load_for(&args.input, &args.model))?;
    args.judge.adjust(&mut model)?;

    let (judge, pool) = (model.judge(), &args.pool.pool()?);
    let mut input = Input::for_model(&args.input, &model);
    input.options = format.reading(input.options);
    let explainer = args.extras.wants_explanation(&format).then(|| Explainer::new(&model));
    let mut batches = Batches {
        judge,
        only_flagged: args.extras.only_anomalies,
        thinning: args.analyze_sampling.map(|least| Thinning::new(least, args.seed)),
        tally: Tally::default(),
        strangers: Strangers::default(),
    };
    let mut sink = match args.top {
        Some(most) => Sink::Top(Leaders::new(most), output),
        None => Sink::All(SheetWriter::new(format, output)),
    };

    Console::during(pool, |console| -> Result<()> {
        let mut streaming = 0.0;
        let work = |file: &Path, table: &Table| {
            let mut results = timed(&mut seconds.score, || batches.score(table, pool))?;
            if input.has_several_files() || args.top.is_some() {
                results.name_file(file);
            }
            if let Sink::Top(leaders, _) = &sink {
                leaders.shortlist(&mut results);
            }
            timed(&mut seconds.score, || results.explain(explainer.as_ref(), pool))?;
            timed(&mut seconds.write, || sink.write(&results, pool))
        };
        timed(&mut streaming, || input.stream(pool, console, work))?;
        seconds.read += streaming - seconds.score - seconds.write;
        batches.strangers.report(judge, console);
        timed(&mut seconds.write, || sink.commit(pool))
    })?;

    let summary = Summary::new(judge, &batches.tally, seconds, None);
    let usual = show::summary(&summary) + &wrote(destination);
    args.summary.finish(&summary, summary_output, usual, pool, &outputs)
}

/// What is carried from one batch to the next.
struct Batches<'a> {
    judge: &'a Judge,
    only_flagged: bool,
    thinning: Option<Thinning>,
    tally: Tally,
    strangers: Strangers,
}

impl<'a> Batches<'a> {
    fn score<'t>(&mut self, table: &'t Table, pool: &Pool) -> Result<Results<'t>>
    where
        'a: 't,
    {
        let picked = self.thinning.as_mut().map(|thinning| thinning.pick(table.rows() as u32));
        let selection = Selection { table, rows: picked.as_deref() };
        let categories = selection.categories(pool)?;
        let scored = self.judge.score(selection.matrix().view(), categories.as_ref(), pool)?;
        match &self.thinning {
            Some(thinning) => {
                let first = thinning.seen() - table.rows() as u64;
                let weight = |place| thinning.weight(first + selection.row(place) as u64);
                self.tally.add_sample(&scored, table.rows(), weight, pool)?;
            }
            None => self.tally.add(&scored, pool)?,
        }
        self.strangers.add(&scored);
        Ok(Results::of_scores(self.judge, selection, scored, None, self.only_flagged))
    }
}

#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
enum Sink {
    All(SheetWriter),
    Top(Leaders, Output),
}

impl Sink {
    fn write(&mut self, results: &Results, pool: &Pool) -> Result<()> {
        match self {
            Self::All(writer) => writer.write(results, pool)?,
            Self::Top(leaders, _) => leaders.add(results),
        }
        Ok(())
    }

    fn commit(self, pool: &Pool) -> Result<()> {
        match self {
            Self::All(writer) => writer.commit(),
            Self::Top(leaders, output) => leaders.write(output, pool),
        }
    }
}
