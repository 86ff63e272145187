//! Synthetic data.

use std::path::PathBuf;

use anyhow::Result;
use isogrove_table::{CountRecipe, Format, MAX_COLUMNS, Recipe, Shape};

use crate::args::PoolArgs;
use crate::console::Console;
use crate::failure::UsageError;
use crate::outputs::Outputs;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Points(Shape),
    Counts,
}

fn kind(name: &str) -> Result<Kind, String> {
    if name.eq_ignore_ascii_case("fusionrp") {
        return Ok(Kind::Counts);
    }
    name.parse().map(Kind::Points).map_err(|shapes| shapes + ", fusionrp")
}

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Where to write the table, whose last column is the label, or for fusionrp the count
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// The number of rows, anomalies included; for fusionrp, of entities
    #[arg(long, value_name = "N", default_value_t = Recipe::default().rows)]
    rows: usize,
    /// The number of features [default: 10, or 2 for a shape in the plane and for fusionrp]
    #[arg(long, value_name = "N")]
    features: Option<usize>,
    /// The share of rows that are anomalies [default: 0.01]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    anomaly_ratio: Option<f64>,
    /// gaussian, clusters or mixed; in the plane, blobs, square, ring or nested-rings; or fusionrp
    /// for cells of counts
    #[arg(long, default_value = Shape::default().name(), value_parser = kind)]
    shape: Kind,
    /// For fusionrp: the chance that an event founds an entity [default: 0.1]
    #[arg(long, value_name = "CHANCE", allow_negative_numbers = true)]
    s: Option<f64>,
    /// For fusionrp: how events divide among the features, as in 1,0.5,2 [default: 1 for each]
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', allow_hyphen_values = true)]
    alpha: Vec<f64>,
    /// The same seed gives the same file
    #[arg(long, value_name = "N", default_value_t = Recipe::default().seed)]
    seed: u64,
    #[command(flatten)]
    pool: PoolArgs,
}

pub fn run(args: &Args) -> Result<()> {
    if !matches!(Format::of_path(&args.output), Ok(Format::Csv)) {
        return wrong_call("generate writes CSV; choose another ending");
    }
    match args.shape {
        Kind::Points(shape) => points(args, shape),
        Kind::Counts => counts(args),
    }
}

fn wrong_call(message: &str) -> Result<()> {
    Err(UsageError(message.into()).into())
}

fn counts(args: &Args) -> Result<()> {
    if args.anomaly_ratio.is_some_and(|ratio| ratio != 0.0) {
        return wrong_call("--anomaly-ratio does not apply to --shape fusionrp");
    }
    let alpha = match (&args.alpha[..], args.features) {
        ([], None) => vec![1.0; 2],
        ([], Some(features @ 2..MAX_COLUMNS)) => vec![1.0; features],
        ([], Some(_)) => {
            return wrong_call(&format!("--features must be from 2 to {}", MAX_COLUMNS - 1));
        }
        (alpha, Some(features)) if alpha.len() != features => {
            return wrong_call("--alpha must have a number for each of --features");
        }
        (alpha, _) => alpha.to_vec(),
    };
    let recipe =
        CountRecipe { entities: args.rows, s: args.s.unwrap_or(0.1), alpha, seed: args.seed };
    let mut outputs = Outputs::apart_from([]);
    let (output, pool) = (outputs.create(&args.output)?, args.pool.pool()?);
    Console::during(&pool, |_| recipe.write_csv(output, &pool))?;
    outputs.finish("")
}

fn points(args: &Args, shape: Shape) -> Result<()> {
    if args.s.is_some() || !args.alpha.is_empty() {
        return wrong_call("--s and --alpha apply only to --shape fusionrp");
    }
    let usual_features = if shape.is_planar() { 2 } else { Recipe::default().features };
    let recipe = Recipe {
        rows: args.rows,
        features: args.features.unwrap_or(usual_features),
        anomaly_ratio: args.anomaly_ratio.unwrap_or(Recipe::default().anomaly_ratio),
        shape,
        seed: args.seed,
    };
    let mut outputs = Outputs::apart_from([]);
    let (output, pool) = (outputs.create(&args.output)?, args.pool.pool()?);
    Console::during(&pool, |_| recipe.write_csv(output, &pool))?;
    outputs.finish("")
}
