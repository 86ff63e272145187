//! The main job: a table in, its rows ranked by score out.

use std::path::PathBuf;

use anyhow::Result;
use isogrove_detect::{Accuracy, Fitted, Rows, Tally, Threshold, rank};
use isogrove_scheduler::Pool;
use isogrove_table::{Field, Output, Reader, Table, TableWriter, TextColumn};

use crate::args::{DetectorArgs, InputArgs, PoolArgs, Switch};
use crate::console::Console;
use crate::outputs::{Outputs, wrote};
use crate::show;
use crate::summary::{Seconds, Summary, timed};

#[derive(clap::Args, Clone, Debug)]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub detector: DetectorArgs,
    /// Flag rows above this: a score (0.6), a scaled score (0.5s) or a percentile (90%) [default: 0.6]
    #[arg(long, allow_negative_numbers = true)]
    pub threshold: Option<Threshold>,

    /// Where to write the ranked table
    #[arg(
        long,
        value_name = "FILE",
        default_value = "results.csv",
        help_heading = "Output"
    )]
    pub output: PathBuf,
    /// How many of the highest rows to print
    #[arg(
        long,
        value_name = "N",
        default_value_t = 10,
        help_heading = "Output",
        allow_negative_numbers = true
    )]
    pub top: usize,
    /// Write the run's figures here, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub summary: Option<PathBuf>,
    /// Also print phase times, the kernel in use, and each worker's tasks and steals
    #[arg(long, switch_from(false), help_heading = "Output")]
    pub verbose: bool,

    #[command(flatten)]
    pub pool: PoolArgs,
    /// Time every mode up to --workers and compare them, instead of writing a ranking
    #[arg(long, switch_from(false))]
    pub benchmark: bool,
}

/// All that the job found.
pub struct Detection {
    pub table: Table,
    pub fitted: Fitted,
    pub scores: Vec<f64>,
    pub ranking: Vec<u32>,
    pub cutoff: f64,
    pub tally: Tally,
    pub accuracy: Option<Accuracy>,
    pub seconds: Seconds,
}

pub fn run(args: &Args) -> Result<()> {
    let mut outputs = Outputs::apart_from([&args.input.input]);
    let output = outputs.create(&args.output)?;
    let summary = outputs.create_if(args.summary.as_deref())?;

    let pool = args.pool.pool()?;
    let found = Console::during(&pool, |console| job(args, output, &pool, console))?;
    if let Some(summary) = summary {
        let forest = found.fitted.forest();
        let model = serde_json::json!({
            "detector": "iforest", "trees": forest.trees().len(), "sample": forest.sample(), "seed": args.detector.seed,
        });
        Summary::new(
            &found.tally,
            found.cutoff,
            found.seconds,
            model,
            found.accuracy,
        )
        .write(summary)?;
    }

    let mut report = show::detection(&found, args.top);
    report += &wrote(&args.output);
    if args.verbose {
        let kernel = found.fitted.forest().kernel_for(found.scores.len());
        report += &show::details(&found.seconds, &kernel.to_string(), &pool);
    }
    outputs.print(&report)
}

/// The whole file-to-file job.
pub fn job(args: &Args, output: Output, pool: &Pool, console: &Console) -> Result<Detection> {
    let detector = args.detector.detector()?;
    let mut seconds = Seconds::default();

    let (table, anomalies) = timed(&mut seconds.read, || -> Result<_> {
        let table = read(&args.input, pool, console)?;
        let anomalies = table.anomalies(pool)?;
        Ok((table, anomalies))
    })?;
    let rows = Rows::with_unusable(table.matrix(), table.unusable());
    let fitted = timed(&mut seconds.fit, || detector.fit(&rows, pool))?;
    let scores = timed(&mut seconds.score, || fitted.score(table.matrix(), pool))?;

    let (ranking, cutoff, tally, accuracy) = timed(&mut seconds.rank, || -> Result<_> {
        let threshold = args.threshold.unwrap_or(detector.default_threshold());
        let cutoff = threshold.cutoff(&fitted, &scores, pool)?;
        let ranking = rank(&scores, pool)?;
        let judge =
            |labels: Vec<bool>| Accuracy::of(&scores, &ranking, |row| labels[row], args.top, pool);
        let accuracy = anomalies.map(judge).transpose()?;
        Ok((ranking, cutoff, Tally::of(&scores, cutoff, pool)?, accuracy))
    })?;

    timed(&mut seconds.write, || -> Result<()> {
        let path_length = fitted.forest().mean_path_length();
        let no_labels: TextColumn = std::iter::repeat_n("", table.rows()).collect();
        let mut header = ["PointID", "AnomalyScore", "AvgPathLength", "Label"]
            .map(String::from)
            .to_vec();
        let mut fields = vec![
            Field::RowId { offset: 0 },
            Field::Number {
                values: &scores,
                decimals: 6,
            },
            Field::Derived {
                values: &scores,
                derive: &path_length,
                decimals: 4,
            },
            Field::Text(table.label().unwrap_or(&no_labels)),
        ];
        header.extend(table.layout().kept.iter().map(ToString::to_string));
        fields.extend(table.kept().iter().map(Field::Text));
        let mut writer = TableWriter::new(output, header)?;
        writer.write_in_order(&ranking, &fields, pool)?;
        Ok(writer.commit()?)
    })?;

    Ok(Detection {
        table,
        fitted,
        scores,
        ranking,
        cutoff,
        tally,
        accuracy,
        seconds,
    })
}

/// Reads a whole table, and tells the user what was made of it.
pub fn read(input: &InputArgs, pool: &Pool, console: &Console) -> Result<Table> {
    let reader = Reader::open(&input.input, &input.read_options())?;
    console.notice(show::columns(reader.layout()));
    let table = reader.read_to_end(pool)?;
    for notice in table.notices() {
        console.notice(format_args!("note: {notice}"));
    }
    Ok(table)
}
