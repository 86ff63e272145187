//! `export`: writes a model as ONNX or SQL.

use std::path::PathBuf;

use anyhow::Result;
use isogrove_detect::Export;
use isogrove_scheduler::Pool;

use crate::failure::UsageError;
use crate::model_file;
use crate::outputs::{Outputs, is_stream, wrote};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The saved model, fitted with --detector iforest
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Where to write it: a name that ends in .onnx or .sql, or - for SQL on standard output
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// The table that the SQL selects from, such as orders or shop.orders [default: data]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// The columns that the SQL selects before AnomalyScore, by name [default: the model's]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    keep: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let named = if is_stream(&args.output) { "-.sql".as_ref() } else { args.output.as_path() };
    let form = Export::of_path(named, args.table, args.keep).map_err(UsageError::from_error)?;
    let mut outputs = Outputs::apart_from([&args.model]);
    let output = outputs.create(&args.output)?;
    model_file::load(&args.model)?.export_to(&form, output, &Pool::sequential())?;
    outputs.finish(wrote(&args.output).trim_start())
}
