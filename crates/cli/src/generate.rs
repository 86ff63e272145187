//! Synthetic data.

use std::path::PathBuf;

use anyhow::Result;
use isogrove_table::{Output, Recipe, Shape};

use crate::args::PoolArgs;
use crate::console::Console;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Where to write the table, whose last column is the label
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// The number of rows, anomalies included
    #[arg(long, value_name = "N", default_value_t = Recipe::default().rows)]
    rows: usize,
    /// The number of features [default: 10, or 2 for a shape in the plane]
    #[arg(long, value_name = "N")]
    features: Option<usize>,
    /// The share of rows that are anomalies
    #[arg(long, value_name = "SHARE", default_value_t = Recipe::default().anomaly_ratio, allow_negative_numbers = true)]
    anomaly_ratio: f64,
    /// gaussian, clusters or mixed; or in the plane, blobs, square, ring or nested-rings
    #[arg(long, default_value_t = Shape::default())]
    shape: Shape,
    /// The same seed gives the same file
    #[arg(long, value_name = "N", default_value_t = Recipe::default().seed)]
    seed: u64,
    #[command(flatten)]
    pool: PoolArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let usual_features = if args.shape.is_planar() {
        2
    } else {
        Recipe::default().features
    };
    let recipe = Recipe {
        rows: args.rows,
        features: args.features.unwrap_or(usual_features),
        anomaly_ratio: args.anomaly_ratio,
        shape: args.shape,
        seed: args.seed,
    };
    let (output, pool) = (Output::create(&args.output)?, args.pool.pool()?);
    Ok(Console::during(&pool, |_| recipe.write_csv(output, &pool))?)
}
