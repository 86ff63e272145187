//! `fit` and `update`: training a model and saving it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use isogrove_detect::{Dataset, Model, Settings, SummaryBuilder};
use isogrove_scheduler::Pool;

use crate::args::{DetectorArgs, InputArgs, PoolArgs, Switch, ThresholdArgs};
use crate::console::Console;
use crate::outputs::{Outputs, wrote};
use crate::pictures::{PlotSet, Run};
use crate::summary::{RunSummary, Seconds, SummaryArgs, timed};
use crate::{model_file, show};

#[derive(clap::Args, Debug)]
pub struct FitArgs {
    /// Where to save the model
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    detector: DetectorArgs,
    /// Keep in the model the sample of training rows that `update` needs
    #[arg(long, switch_from(false))]
    updatable: bool,
    /// Write pictures of the training rows into this folder, as SVG and PNG; the input must then be
    /// one file that fits in memory
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args, Debug)]
pub struct UpdateArgs {
    /// The model to add the rows to; it is replaced only if all goes well
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args, Debug)]
struct Common {
    #[command(flatten)]
    threshold: ThresholdArgs,
    #[command(flatten)]
    summary: SummaryArgs,
    #[command(flatten)]
    pool: PoolArgs,
}

pub fn fit(args: &FitArgs) -> Result<()> {
    let settings = args.common.threshold.settings(&args.detector, &args.input)?;
    let settings = settings.exact_thresholds(true).updatable(args.updatable);
    let plot = args.plot.as_deref().map(|folder| (folder, settings.detector().name()));
    let _lock = model_file::lock(&args.model)?;
    train(&args.input, Start::New(&settings), &args.model, &args.common, plot)
}

pub fn update(args: &UpdateArgs) -> Result<()> {
    let _lock = model_file::lock(&args.model)?;
    let mut model = model_file::load_for(&args.input, &args.model)?;
    args.common.threshold.adjust(&mut model)?;
    train(&args.input, Start::Earlier(model.into()), &args.model, &args.common, None)
}

enum Start<'a> {
    New(&'a Settings),
    Earlier(Box<Model>),
}

impl Start<'_> {
    fn learn(self, data: &dyn Dataset, pool: &Pool) -> Result<Model> {
        Ok(match self {
            Self::New(settings) => settings.fit_on(data, pool)?,
            Self::Earlier(mut model) => model.update_on(data, pool).map(|()| *model)?,
        })
    }
}

fn train(
    input: &InputArgs,
    start: Start,
    path: &Path,
    args: &Common,
    plot: Option<(&Path, &str)>,
) -> Result<()> {
    let mut outputs = Outputs::apart_from(&input.input);
    let output = outputs.create_model(path)?;
    let summary_output = outputs.create_if(args.summary.summary.as_deref())?;
    let plots = plot.map(|(folder, detector)| PlotSet::open(folder, detector, &mut outputs));
    let (plots, pool) = (plots.transpose()?, &args.pool.pool()?);

    let (mut seconds, mut counts) = (Seconds::default(), SummaryBuilder::default());
    let model = Console::during(pool, |console| -> Result<_> {
        let files = match &start {
            Start::New(settings) => input.files(input.read_options(), settings, console),
            Start::Earlier(model) => input.files_for(input.read_options(), model, console),
        };
        if let Some(plots) = plots {
            input.only_file()?;
            let table = &timed(&mut seconds.read, || files.read(pool))?;
            let model = timed(&mut seconds.fit, || start.learn(table, pool))?;
            let scored = &timed(&mut seconds.score, || model.assess(&table.block(), None, pool))?;
            counts.add(scored, pool)?;
            plots.fill(&Run { table, model: &model, scored }, pool, console)?;
            return Ok(model);
        }
        let data = timed(&mut seconds.fit, || files.open(pool))?;
        let model = timed(&mut seconds.fit, || start.learn(&data, pool))?;
        seconds.fit -= data.reading_time().as_secs_f64();
        if args.summary.wants_figures() {
            let counted = data.for_each_block(pool, &mut |block| {
                let scored = timed(&mut seconds.score, || model.assess(block, None, pool))?;
                Ok(counts.add(&scored, pool)?)
            });
            counted.map_err(isogrove_detect::Error::from)?;
        }
        seconds.read = data.reading_time().as_secs_f64();
        Ok(model)
    })?;
    timed(&mut seconds.write, || model.save_to(output, pool))?;

    let (summary, cutoffs) =
        (RunSummary::new(&model, &counts, seconds, None), model.cutoffs(pool)?);
    let usual = show::fit(&model, &cutoffs)
        + &show::groups(&model, &cutoffs)
        + &wrote(path)
        + show::privacy(&model);
    args.summary.finish(&summary, summary_output, usual, pool, &outputs)
}
