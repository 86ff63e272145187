//! `fit` and `update`: training a model and saving it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use isogrove_detect::{Detector, Model, Tally};
use isogrove_scheduler::Pool;

use crate::args::{DetectorArgs, InputArgs, JudgeArgs, PoolArgs};
use crate::console::Console;
use crate::input::{Input, Passes};
use crate::outputs::{Outputs, wrote};
use crate::pictures::{Gallery, Run};
use crate::selection::Selection;
use crate::summary::{Seconds, Summary, SummaryArgs, timed};
use crate::{input, memory, model_file, show};

#[derive(clap::Args, Debug)]
pub struct FitArgs {
    /// Where to save the model
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    detector: DetectorArgs,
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
    judge: JudgeArgs,
    #[command(flatten)]
    summary: SummaryArgs,
    #[command(flatten)]
    pool: PoolArgs,
}

pub fn fit(args: &FitArgs) -> Result<()> {
    let detector = args.detector.detector()?;
    let settings = args.common.judge.settings(detector.clone(), &args.input)?;
    train(
        &args.input,
        &Input::new(&args.input),
        &args.model,
        &args.common,
        args.plot.as_deref().map(|folder| (folder, &detector)),
        |passes, pool| {
            memory::check_forest(&settings.detector, passes.estimated_rows.unwrap_or(u64::MAX))?;
            Model::fit_from(settings, input::schema(&passes.layout), passes, pool)
        },
    )
}

pub fn update(args: &UpdateArgs) -> Result<()> {
    let mut model = model_file::load_for(&args.input, &args.model)?;
    args.common.judge.adjust(&mut model)?;
    let input = Input::for_model(&args.input, &model);
    train(&args.input, &input, &args.model, &args.common, None, |passes, pool| {
        model.update_from(passes, pool)?;
        Ok(model)
    })
}

fn train(
    files: &InputArgs,
    input: &Input,
    path: &Path,
    args: &Common,
    plot: Option<(&Path, &Detector)>,
    learn: impl FnOnce(&mut Passes, &Pool) -> Result<Model>,
) -> Result<()> {
    let mut outputs = Outputs::apart_from(&files.input);
    let output = model_file::create(path, &mut outputs)?;
    let summary_output = outputs.create_if(args.summary.summary.as_deref())?;
    let gallery = plot.map(|(folder, detector)| Gallery::open(folder, detector, &mut outputs));
    let mut gallery = gallery.transpose()?;
    let pool = &args.pool.pool()?;

    let (mut seconds, mut tally) = (Seconds::default(), Tally::default());
    let model = Console::during(pool, |console| -> Result<_> {
        let mut passes =
            timed(&mut seconds.fit, || Passes::open(input, gallery.is_some(), pool, console))?;
        let model = timed(&mut seconds.fit, || learn(&mut passes, pool));
        let model = model.map_err(|error| input::located(error, &passes.layout))?;
        seconds.fit -= passes.seconds_reading;
        if args.summary.wants_figures() || gallery.is_some() {
            passes.each_batch(|table| {
                let (judge, categories) = (model.judge(), Selection::all(table).categories(pool)?);
                let scored = &timed(&mut seconds.score, || {
                    judge.score(table.matrix(), categories.as_ref(), pool)
                })?;
                tally.add(scored, pool)?;
                let run = Run { table, judge, scored };
                gallery.take().map_or(Ok(()), |gallery| gallery.fill(&run, pool, console))
            })?;
        }
        seconds.read = passes.seconds_reading;
        Ok(model)
    })?;
    timed(&mut seconds.write, || model_file::save(&model, output))?;

    let summary = Summary::new(model.judge(), &tally, seconds, None);
    let usual = show::fit(model.judge()) + &show::groups(&model) + &wrote(path);
    args.summary.finish(&summary, summary_output, usual, pool, &outputs)
}
