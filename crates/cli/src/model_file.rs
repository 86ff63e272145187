//! Opening and locking models.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use isogrove_detect::Model;

use crate::args::InputArgs;
use crate::failure::UsageError;
use crate::outputs::{is_stream, shown};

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

/// Waits until no other run is changing the model at `path`, and keeps others waiting for as long
/// as the result is held. Runs that only read need no lock, since a model is replaced whole.
pub fn lock(path: &Path) -> Result<Option<File>> {
    let note = |text: &str| _ = writeln!(io::stderr(), "note: {} {text}", shown(path));
    // Elsewhere a lock would also keep readers out.
    while cfg!(unix) && path.is_file() && !is_stream(path) {
        // NFS locks only files that are open for writing. What cannot be is reported later.
        let Ok(file) = File::options().append(true).open(path) else { break };
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                note("is being changed by another run; waiting for that");
                file.lock().with_context(|| format!("cannot lock {}", shown(path)))?;
            }
            Err(TryLockError::Error(cause)) => {
                note(&format!("cannot be locked ({cause}), so change it by one run at a time"));
                break;
            }
        }
        // The run before may have put a new file in the place of the one that we have locked.
        if same_file::Handle::from_file(file.try_clone()?)? == same_file::Handle::from_path(path)? {
            return Ok(Some(file));
        }
    }
    Ok(None)
}
