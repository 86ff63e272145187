//! The main job: a table in, its rows ranked by score out.

use std::path::PathBuf;

use anyhow::Result;
use isogrove_detect::evaluation::Performance;
use isogrove_detect::{Detection, Report, ScoreTable, SummaryBuilder, files};
use isogrove_scheduler::Pool;
use isogrove_table::Output;

use crate::args::{DetectorArgs, InputArgs, PoolArgs, Switch, ThresholdArgs};
use crate::console::Console;
use crate::outputs::{Outputs, wrote};
use crate::page::{self, PageArgs};
use crate::pictures::{PlotSet, Run};
use crate::show;
use crate::summary::{RunSummary, Seconds, SummaryArgs, timed};
use crate::writer::{ExtraArgs, Format, FormatArgs, ResultWriter};

#[derive(clap::Args, Clone, Debug)]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub detector: DetectorArgs,
    #[command(flatten)]
    threshold: ThresholdArgs,

    /// Where to write the ranked table: .csv, .tsv, .xlsx, .json, .jsonl or .parquet
    #[arg(long, value_name = "FILE", default_value = "results.csv", help_heading = "Output")]
    pub output: PathBuf,
    /// How many of the highest rows to print
    #[arg(
        long,
        value_name = "N",
        default_value_t = 10,
        help_heading = "Output",
        allow_negative_numbers = true
    )]
    top: usize,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    extras: ExtraArgs,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    pub summary: SummaryArgs,

    #[command(flatten)]
    pub pool: PoolArgs,
    /// Time every mode up to --workers and compare them, instead of writing a ranking
    #[arg(long, switch_from(false), conflicts_with = "report")]
    pub benchmark: bool,
    /// With --benchmark: hold each worker to one CPU, physical cores first
    #[arg(long, switch(), requires = "benchmark")]
    pub pin: Option<bool>,
    /// Write this run's pictures into this folder, as SVG and PNG [default: none, or speedup with
    /// --benchmark]
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    pub plot: Option<PathBuf>,
}

/// What the job leaves behind, besides its table.
pub struct Outcome {
    pub scores: Vec<f64>,
    pub seconds: Seconds,
    summary: RunSummary,
    top_rows: String,
}

pub fn run(args: &Args) -> Result<()> {
    let mut outputs = Outputs::apart_from(&args.input.input);
    let destination = args.format.resolve(&args.output)?.destination(&args.output);
    let output = outputs.create(destination)?;
    let summary_output = outputs.create_if(args.summary.summary.as_deref())?;
    let page_output = args.page.create(&mut outputs)?;
    let detector = args.detector.settings()?.detector().name();
    let plots = (args.plot.as_deref())
        .map(|folder| PlotSet::open(folder, detector, &mut outputs))
        .transpose()?;

    let pool = args.pool.pool()?;
    let outcome = Console::during(&pool, |console| {
        pool.install(|| job(args, output, page_output, plots, &pool, console))
    })?;
    let usual =
        outcome.top_rows + &outcome.summary.text(true) + &wrote(destination) + &args.page.wrote();
    args.summary.finish(&outcome.summary, summary_output, usual, &pool, &outputs)
}

/// The whole file-to-file job.
pub fn job(
    args: &Args,
    output: Output,
    page_output: Option<Output>,
    plots: Option<PlotSet>,
    pool: &Pool,
    console: &Console,
) -> Result<Outcome> {
    let format = args.format.resolve(&args.output)?;
    let explains = args.extras.wants_explanation(&format);
    let needs_sample = explains || format.is_workbook() || page_output.is_some();
    let settings = args.threshold.settings(&args.detector, &args.input)?.keep_sample(needs_sample);
    let mut seconds = Seconds::default();

    let file = args.input.only_file()?;
    let options = args.page.reading(format.reading(args.input.read_options()));
    let files = args.input.files(options, &settings, console);
    let table = timed(&mut seconds.read, || files.read(pool))?;
    if let (Format::Table(format), false) = (&format, args.extras.only_anomalies) {
        format.check_rows(table.rows() as u64)?;
    }
    if args.summary.verbose {
        console
            .notice(format_args!("Memory: about {} bytes a row", files::row_bytes(table.layout())));
    }
    let labels = timed(&mut seconds.read, || table.anomalies(pool))?;
    if args.input.anomaly_label.is_some() && labels.as_ref().is_some_and(|all| !all.contains(&true))
    {
        console.notice("note: no row has the label that --anomaly-label gives");
    }

    let Detection { model, scored, ranking, fit_time, score_time, .. } =
        timed(&mut seconds.rank, || settings.detect(&table, pool))?;
    (seconds.fit, seconds.score) = (fit_time.as_secs_f64(), score_time.as_secs_f64());
    seconds.rank -= seconds.fit + seconds.score;
    if let Some(plots) = plots {
        plots.fill(&Run { table: &table, model: &model, scored: &scored }, pool, console)?;
    }

    let mut counts = SummaryBuilder::default();
    let (results, accuracy) = timed(&mut seconds.rank, || -> Result<_> {
        counts.add(&scored, pool)?;
        let against =
            |labels: Vec<bool>| Performance::of(&scored, &ranking, &labels, args.top, pool);
        let accuracy = labels.map(against).transpose()?;
        let mut results = ScoreTable::new(&model, &table, scored);
        results.show_only(ranking);
        if args.extras.only_anomalies {
            results.show_only_flagged();
        }
        if explains {
            results.explain(pool)?;
        } else if format.wants_reasons(&model) {
            results.give_reasons(pool)?;
        }
        Ok((results, accuracy))
    })?;
    show::unknown_categories(&model, &counts).for_each(|note| console.notice(note));

    let mut report = page_output.map(|output| (Report::new(&model), output));
    if let Some((report, _)) = &mut report {
        timed(&mut seconds.rank, || report.add(Some(file), &table, results.scored(), pool))?;
    }

    let mut writer = ResultWriter::new(format, output);
    timed(&mut seconds.write, || writer.write(&results, pool).and_then(|()| writer.commit()))?;
    if let Some((report, output)) = report {
        timed(&mut seconds.write, || page::write(&report.page(), output))?;
    }
    Ok(Outcome {
        top_rows: show::fit(&model, &results.scored().cutoffs)
            + &show::top_rows(&model, &results, args.top),
        summary: RunSummary::new(&model, &counts, seconds, accuracy),
        scores: results.into_scored().scores,
        seconds,
    })
}
