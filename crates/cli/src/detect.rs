//! The main job: a table in, its rows ranked by score out.

use std::path::PathBuf;

use anyhow::Result;
use isogrove_detect::{Accuracy, Explainer, Judge, Model, Tally};
use isogrove_scheduler::Pool;
use isogrove_table::Output;

use crate::args::{DetectorArgs, InputArgs, JudgeArgs, PoolArgs, Switch};
use crate::console::Console;
use crate::input::Input;
use crate::outputs::{Outputs, wrote};
use crate::pictures::{Gallery, Run};
use crate::selection::Selection;
use crate::sheet::{ExtraArgs, FormatArgs, Results, SheetWriter};
use crate::strangers::Strangers;
use crate::summary::{Seconds, Summary, SummaryArgs, timed};
use crate::{input, memory, show};

#[derive(clap::Args, Clone, Debug)]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub detector: DetectorArgs,
    #[command(flatten)]
    judge: JudgeArgs,

    /// Where to write the ranked table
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
    extras: ExtraArgs,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    pub summary: SummaryArgs,

    #[command(flatten)]
    pub pool: PoolArgs,
    /// Time every mode up to --workers and compare them, instead of writing a ranking
    #[arg(long, switch_from(false))]
    pub benchmark: bool,
    /// Write this run's pictures into this folder, as SVG and PNG [default: none, or speedup with
    /// --benchmark]
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    pub plot: Option<PathBuf>,
}

/// What the job leaves behind, besides its table.
pub struct Outcome {
    pub scores: Vec<f64>,
    pub seconds: Seconds,
    summary: Summary,
    top_rows: String,
}

pub fn run(args: &Args) -> Result<()> {
    let mut outputs = Outputs::apart_from(&args.input.input);
    let destination = args.format.resolve(&args.output)?.destination(&args.output);
    let output = outputs.create(destination)?;
    let summary_output = outputs.create_if(args.summary.summary.as_deref())?;
    let detector = args.detector.detector()?;
    let gallery = (args.plot.as_deref())
        .map(|folder| Gallery::open(folder, &detector, &mut outputs))
        .transpose()?;

    let pool = args.pool.pool()?;
    let outcome = Console::during(&pool, |console| job(args, output, gallery, &pool, console))?;
    let usual = outcome.top_rows + &show::summary(&outcome.summary) + &wrote(destination);
    args.summary.finish(&outcome.summary, summary_output, usual, &pool, &outputs)
}

/// The whole file-to-file job.
pub fn job(
    args: &Args,
    output: Output,
    gallery: Option<Gallery>,
    pool: &Pool,
    console: &Console,
) -> Result<Outcome> {
    let settings = args.judge.settings(args.detector.detector()?, &args.input)?;
    let format = args.format.resolve(&args.output)?;
    let mut seconds = Seconds::default();

    let mut input = Input::new(&args.input);
    input.options = format.reading(input.options);
    let table = timed(&mut seconds.read, || input.read(pool, console))?;
    let row_bytes = memory::row_bytes(table.layout(), args.extras.wants_explanation(&format));
    memory::check_rows(table.rows() as u64, row_bytes)?;
    memory::check_forest(&settings.detector, table.rows() as u64)?;
    if args.summary.verbose {
        console.notice(format_args!("Memory: about {row_bytes} bytes a row"));
    }
    let (rows, everything) = (input::rows(&table), Selection::all(&table));
    let anomalies = timed(&mut seconds.read, || table.anomalies(pool))?;
    if args.input.anomaly_label.is_some()
        && anomalies.as_ref().is_some_and(|labels| !labels.contains(&true))
    {
        console.notice("note: no row has the label that --anomaly-label gives");
    }
    let categories = timed(&mut seconds.read, || everything.categories(pool))?;

    let found =
        timed(&mut seconds.rank, || Judge::detect(settings, &rows, categories.as_ref(), pool))
            .map_err(|error| input::located(error.into(), table.layout()))?;
    (seconds.fit, seconds.score) = (found.fit_time.as_secs_f64(), found.score_time.as_secs_f64());
    seconds.rank -= seconds.fit + seconds.score;
    let mut strangers = Strangers::default();
    strangers.add(&found.scored);
    strangers.report(&found.judge, console);
    if let Some(gallery) = gallery {
        let (table, judge, scored) = (&table, &found.judge, &found.scored);
        gallery.fill(&Run { table, judge, scored }, pool, console)?;
    }

    let mut tally = Tally::default();
    let (results, accuracy) = timed(&mut seconds.rank, || -> Result<_> {
        tally.add(&found.scored, pool)?;
        let against = |labels: Vec<bool>| {
            Accuracy::of(&found.scored.scores, &found.ranking, |row| labels[row], args.top, pool)
        };
        let accuracy = anomalies.map(against).transpose()?;
        let mut results = Results::of_scores(
            &found.judge,
            everything,
            found.scored,
            Some(found.ranking),
            args.extras.only_anomalies,
        );
        if args.extras.wants_explanation(&format) {
            let model = Model::new(
                found.judge.clone(),
                input::schema(table.layout()),
                &rows,
                categories.as_ref(),
            )?;
            results.explain(Some(&Explainer::new(&model)), pool)?;
        }
        Ok((results, accuracy))
    })?;

    let mut writer = SheetWriter::new(format, output);
    timed(&mut seconds.write, || writer.write(&results, pool).and_then(|()| writer.commit()))?;
    Ok(Outcome {
        top_rows: show::fit(&found.judge) + &show::top_rows(&results, args.top),
        summary: Summary::new(&found.judge, &tally, seconds, accuracy),
        scores: results.scores,
        seconds,
    })
}
