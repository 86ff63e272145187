//! `fit` and `update`: training a model and saving it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use isogrove_detect::{Categories, Model, Tally};
use isogrove_scheduler::Pool;
use isogrove_table::{ReadOptions, Table};

use crate::args::{DetectorArgs, InputArgs, JudgeArgs, PoolArgs};
use crate::console::Console;
use crate::outputs::{Outputs, wrote};
use crate::selection::Selection;
use crate::summary::{Seconds, Summary, SummaryArgs, timed};
use crate::{input, model_file, show};

#[derive(clap::Args, Debug)]
pub struct FitArgs {
    /// Where to save the model
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    detector: DetectorArgs,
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
    let settings = args.common.judge.settings(args.detector.detector()?)?;
    let options = args.input.read_options();
    train(
        &args.input,
        &options,
        &args.model,
        &args.common,
        |table, categories, pool| {
            Ok(Model::fit(
                settings,
                input::schema(table.layout()),
                &input::rows(table),
                categories,
                pool,
            )?)
        },
    )
}

pub fn update(args: &UpdateArgs) -> Result<()> {
    let mut model = model_file::load_for(&args.input.input, &args.model)?;
    args.common.judge.adjust(&mut model)?;
    let options = input::options_for(model.schema(), &args.input);
    train(
        &args.input,
        &options,
        &args.model,
        &args.common,
        |table, categories, pool| {
            model.update(&input::rows(table), categories, pool)?;
            Ok(model)
        },
    )
}

fn train(
    input: &InputArgs,
    options: &ReadOptions,
    path: &Path,
    args: &Common,
    learn: impl FnOnce(&Table, Option<&Categories>, &Pool) -> Result<Model>,
) -> Result<()> {
    let mut outputs = Outputs::apart_from([&input.input]);
    let output = model_file::create(path, &mut outputs)?;
    let summary_output = outputs.create_if(args.summary.summary.as_deref())?;
    let pool = &args.pool.pool()?;

    let (mut seconds, mut tally) = (Seconds::default(), Tally::default());
    let model = Console::during(pool, |console| -> Result<_> {
        let table = timed(&mut seconds.read, || {
            input::read(input, options, pool, console)
        })?;
        let categories = timed(&mut seconds.read, || {
            Selection::all(&table).categories(pool)
        })?;
        let model = timed(&mut seconds.fit, || {
            learn(&table, categories.as_ref(), pool).map_err(|e| input::located(e, table.layout()))
        })?;
        if args.summary.wants_figures() {
            let score = || {
                model
                    .judge()
                    .score(table.matrix(), categories.as_ref(), pool)
            };
            tally.add(&timed(&mut seconds.score, score)?, pool)?;
        }
        Ok(model)
    })?;
    timed(&mut seconds.write, || model_file::save(&model, output))?;

    let summary = Summary::new(model.judge(), &tally, seconds, None);
    let usual = show::fit(model.judge()) + &show::groups(&model) + &wrote(path);
    args.summary
        .finish(&summary, summary_output, usual, pool, &outputs)
}
