//! The folder that a benchmark's files go to.

use std::path::{Path, PathBuf};

use isogrove_table::Output;

use crate::Error;

/// Where results and reports are written. Each file is replaced whole or not at all.
#[derive(Debug)]
pub struct Folder {
    pub(crate) path: PathBuf,
    inputs: Vec<PathBuf>,
}

impl Folder {
    /// Makes the folder, and checks before the long work that a report can be written there
    /// without replacing any of `inputs`.
    pub fn create(path: &Path, inputs: Vec<PathBuf>) -> Result<Self, Error> {
        if path == Path::new("-") {
            return Err(Error::Plan("several files need a folder, and cannot go to -".into()));
        }
        std::fs::create_dir_all(path)
            .map_err(|cause| Error::Io(cause).on_path("cannot make the folder", path))?;
        let folder = Self { path: path.to_owned(), inputs };
        for name in ["report.html", "report.md", "summary.csv", "samples.csv", "bounds.csv"] {
            folder.open(name)?;
        }
        Ok(folder)
    }

    pub(crate) fn open(&self, name: &str) -> Result<Output, Error> {
        Ok(Output::create_apart_from(self.path.join(name), &self.inputs)?)
    }

    /// Removes a file, unless it is gone or is one of the inputs.
    #[cfg(feature = "report")]
    pub(crate) fn remove(&self, name: &str) -> Result<(), Error> {
        let path = self.path.join(name);
        if path.is_file() && self.open(name).is_ok() {
            std::fs::remove_file(&path)
                .map_err(|cause| Error::Io(cause).on_path("cannot remove", &path))?;
        }
        Ok(())
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<(), Error> {
        let mut output = self.open(name)?;
        output.write_bytes(content.as_ref())?;
        Ok(output.commit()?)
    }
}
