//! The files that one run writes, opened before the long work, kept apart, and put in place together.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use isogrove_detect::Model;
use isogrove_table::{Output, Transaction, printable};

use crate::failure::UsageError;

pub struct Outputs {
    inputs: Vec<PathBuf>,
    /// Where each output so far will end up.
    claimed: Vec<PathBuf>,
    stdout_is_taken: bool,
    transaction: Transaction,
}

impl Outputs {
    /// For a run that reads `inputs`, which must not be overwritten.
    pub fn apart_from<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        Self {
            inputs: inputs.into_iter().cloned().collect(),
            claimed: Vec::new(),
            stdout_is_taken: false,
            transaction: Transaction::default(),
        }
    }

    /// The file takes its place in [`finish`](Self::finish), once it has been committed.
    pub fn create(&mut self, path: &Path) -> Result<Output> {
        let output = self.claim(path)?;
        let has_content = path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        if has_content && !is_stream(path) && Model::check_destination(path).is_ok() {
            let message = "is a model, which only another model may replace; choose another path";
            return Err(UsageError(format!("{} {message}", shown(path))).into());
        }
        Ok(output)
    }

    /// Like [`create`](Self::create), but refuses to replace anything else than a model.
    pub fn create_model(&mut self, path: &Path) -> Result<Output> {
        let output = self.claim(path)?;
        if !is_stream(path) {
            Model::check_destination(path).map_err(UsageError::from_error)?;
        }
        Ok(output)
    }

    fn claim(&mut self, path: &Path) -> Result<Output> {
        if path.extension().is_some_and(|ending| ending == "gz") {
            let message = "would not be compressed; write to - and pipe that through gzip";
            return Err(UsageError(format!("{} {message}", shown(path))).into());
        }
        let output = Output::create_apart_from(path, &self.inputs)?;
        let place = destination(path);
        let holds_it = |input: &&PathBuf| input.is_dir() && place.starts_with(destination(input));
        if let Some(input) = self.inputs.iter().find(holds_it).filter(|_| !is_stream(path)) {
            let (path, input) = (shown(path), shown(input));
            let message =
                format!("the output {path} is inside the input {input}; choose another path");
            return Err(UsageError(message).into());
        }
        // A device such as /dev/null can take any number of outputs.
        if self.claimed.contains(&place) && (place.is_file() || !place.exists()) {
            return Err(UsageError(format!("two outputs cannot both be {}", shown(path))).into());
        }
        self.claimed.push(place);
        self.stdout_is_taken |= output.is_stdout();
        Ok(output.joining(&self.transaction))
    }

    pub fn create_if(&mut self, path: Option<&Path>) -> Result<Option<Output>> {
        path.map(|path| self.create(path)).transpose()
    }

    /// Prints results for a person, on standard output unless a file is written there, and then
    /// puts the files in place. Nothing that can fail may come after this.
    pub fn finish(&self, text: &str) -> Result<()> {
        let stream: &mut dyn Write =
            if self.stdout_is_taken { &mut io::stderr() } else { &mut io::stdout() };
        match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause.into()),
            _ => Ok(self.transaction.commit()?),
        }
    }
}

/// Makes the folder for a report or for pictures, unless it exists.
pub fn create_folder(path: &Path) -> Result<()> {
    if is_stream(path) {
        return Err(UsageError("several files need a folder, and cannot go to -".into()).into());
    }
    std::fs::create_dir_all(path).with_context(|| format!("cannot make the folder {}", shown(path)))
}

/// One name for a file, however it is spelled and whether or not it exists yet.
fn destination(path: &Path) -> PathBuf {
    let in_folder = || {
        let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
        Some(folder.join(path.file_name()?))
    };
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

/// A path, safe for a terminal.
pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

/// Whether `path` stands for standard input or output.
pub fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Says where a result went, if it went to a file.
pub fn wrote(path: &Path) -> String {
    if (path.is_file() || !path.exists()) && !is_stream(path) {
        format!("\nWrote {}\n", shown(path))
    } else {
        String::new()
    }
}
