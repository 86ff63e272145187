//! Opening and saving models.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use isogrove_detect::Model;
use isogrove_table::Output;

use crate::args::InputArgs;
use crate::failure::UsageError;
use crate::outputs::{Outputs, is_stream, shown};

pub fn load(path: &Path) -> Result<Model> {
    let model =
        if is_stream(path) { Model::from_reader(io::stdin().lock()) } else { Model::load(path) };
    model.with_context(|| shown(path))
}

/// Loads the model that `input` will be read for.
pub fn load_for(input: &InputArgs, path: &Path) -> Result<Model> {
    if is_stream(path) && input.input.iter().any(|file| is_stream(file)) {
        return Err(UsageError("--input and --model cannot both be standard input".into()).into());
    }
    let mut model = load(path)?;
    model.adjust(|settings| input.apply(settings))?;
    Ok(model)
}

/// Opens `path` for a model, unless that would replace something else.
pub fn create(path: &Path, outputs: &mut Outputs) -> Result<Output> {
    let output = outputs.create(path)?;
    if !is_stream(path) {
        Model::check_destination(path).map_err(UsageError::from_error)?;
    }
    Ok(output)
}
