//! `categorize`: gives each row the category that it fits best.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use isogrove_detect::{ScoreTable, Threshold};
use isogrove_table::Table;

use crate::args::{InputArgs, PoolArgs};
use crate::console::Console;
use crate::outputs::{Outputs, wrote};
use crate::summary::{Seconds, timed, write_json};
use crate::writer::{FormatArgs, ResultWriter};
use crate::{model_file, show};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A model that was fitted with --category
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Give no category to a row that this would flag even in its best one: a scaled score (0.5s),
    /// a score (0.6) or a percentile (90%)
    #[arg(long, allow_negative_numbers = true)]
    threshold: Option<Threshold>,
    #[command(flatten)]
    input: InputArgs,
    /// Where to write the table
    #[arg(long, value_name = "FILE", default_value = "-", help_heading = "Output")]
    output: PathBuf,
    /// Write the run's figures here, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    summary: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    pool: PoolArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let format = args.format.resolve(&args.output)?;
    format.refuse_explanation()?;
    let mut outputs = Outputs::apart_from(args.input.input.iter().chain([&args.model]));
    let destination = format.destination(&args.output);
    let output = outputs.create(destination)?;
    let summary = outputs.create_if(args.summary.as_deref())?;
    let model = model_file::load_for(&args.input, &args.model)?;
    let pool = &args.pool.pool()?;
    if !model.has_categories() {
        return Err(isogrove_detect::Error::NoCategories.into());
    }

    format.check_room(&args.input, &model, pool)?;
    let options = format.reading(args.input.read_options());
    let mut writer = ResultWriter::new(format, output);
    let (mut seconds, mut streaming) = (Seconds::default(), 0.0);
    let (mut assigned, mut rows, mut unscored) = (vec![0u64; model.groups().len()], 0, 0);
    let work = |file: &Path, table: &Table| {
        let best =
            timed(&mut seconds.score, || model.categorize(&table.block(), args.threshold, pool))?;
        for &group in best.groups.iter().flatten() {
            assigned[group as usize] += 1;
        }
        rows += table.rows() as u64;
        unscored += best.scaled_scores.iter().filter(|score| score.is_nan()).count() as u64;
        let mut results = ScoreTable::of_best_fit(&model, table, best);
        if args.input.input.len() > 1 {
            results.name_file(file);
        }
        timed(&mut seconds.write, || writer.write(&results, pool))
    };
    Console::during(pool, |console| {
        timed(&mut streaming, || {
            args.input.files_for(options, &model, console).without_categories().stream(pool, work)
        })
    })?;
    seconds.read = streaming - seconds.score - seconds.write;
    timed(&mut seconds.write, || writer.commit())?;

    let flagged = rows - unscored - assigned.iter().sum::<u64>();
    let counts = || model.groups().iter().map(|group| group.name()).zip(&assigned);
    if let Some(summary) = summary {
        let entry = |(name, rows): (&[u8], _)| serde_json::json!({ "category": String::from_utf8_lossy(name), "rows": rows });
        let figures = serde_json::json!({
            "rows": rows, "unscored": unscored, "flagged": flagged,
            "categories": Vec::from_iter(counts().map(entry)), "seconds": seconds,
        });
        write_json(&figures, summary)?;
    }
    let lines = counts().map(|(name, rows)| vec![rows.to_string(), show::name(name)]);
    let mut report = show::grid(&["Rows", "Category"], 1, lines);
    writeln!(
        report,
        "Of {rows} rows, {flagged} fit no category and {unscored} could not be scored"
    )?;
    outputs.finish(&(report + &wrote(destination)))
}
