//! Opening and saving models.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use isogrove_detect::Model;
use isogrove_table::Output;

use crate::args::{InputArgs, Missing};
use crate::failure::WrongCall;
use crate::outputs::{Outputs, is_stream, shown};

pub fn load(path: &Path) -> Result<Model> {
    let model = if is_stream(path) {
        Model::from_reader(io::stdin().lock())
    } else {
        File::open(path).map_err(Into::into).and_then(Model::from_reader)
    };
    model.with_context(|| shown(path))
}

/// Loads the model that `input` will be read for.
pub fn load_for(input: &InputArgs, path: &Path) -> Result<Model> {
    if is_stream(path) && input.input.iter().any(|file| is_stream(file)) {
        return Err(WrongCall("--input and --model cannot both be standard input".into()).into());
    }
    let mut model = load(path)?;
    if let Some(missing) = input.missing {
        model.set_fill_missing(missing == Missing::Median)?;
    }
    Ok(model)
}

/// Opens `path` for a model, unless that would replace something else.
pub fn create(path: &Path, outputs: &mut Outputs) -> Result<Output> {
    let output = outputs.create(path)?;
    if !is_stream(path) && !Model::may_replace(path).with_context(|| shown(path))? {
        let message = "is not a model, so --model will not replace it; choose another path";
        return Err(WrongCall(format!("{} {message}", shown(path))).into());
    }
    Ok(output)
}

pub fn save(model: &Model, mut output: Output) -> Result<()> {
    output.write_bytes(&model.to_bytes())?;
    Ok(output.commit_durably()?)
}
