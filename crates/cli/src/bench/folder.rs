//! The folder that a benchmark's files go to.

use std::path::{Path, PathBuf};

use anyhow::Result;
use isogrove_table::Output;

use super::document::{self, Block};
use super::sections::Subject;
use super::sheets;
use crate::outputs::{create_folder, shown};

pub const RESULTS: &str = "results.json";
const PAGE: &str = "report.html";
const TABLES: &str = "report.md";
const SUMMARY: &str = "summary.csv";
const SAMPLES: &str = "samples.csv";

pub struct Folder {
    path: PathBuf,
    /// Never overwritten.
    inputs: Vec<PathBuf>,
}

impl Folder {
    /// Makes the folder, and checks before the long work that a report can be written there.
    pub fn create(path: &Path, inputs: Vec<PathBuf>) -> Result<Self> {
        create_folder(path)?;
        let folder = Self { path: path.to_owned(), inputs };
        for name in [PAGE, TABLES, SUMMARY, SAMPLES] {
            folder.open(name)?;
        }
        Ok(folder)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn open(&self, name: &str) -> Result<Output> {
        Ok(Output::create_apart_from(self.file(name), &self.inputs)?)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let mut output = self.open(name)?;
        output.write_bytes(content.as_ref())?;
        Ok(output.commit()?)
    }

    /// Returns a line that tells the user where to look.
    pub fn write_report(&self, blocks: &[Block], subjects: &[Subject]) -> Result<String> {
        self.write(SAMPLES, sheets::samples(subjects))?;
        self.write(SUMMARY, sheets::summary(subjects))?;
        for block in blocks {
            if let Block::Figure(stem, picture) = block {
                self.write(&format!("{stem}.svg"), picture.svg()?)?;
                self.write(&format!("{stem}.png"), picture.png()?)?;
            }
        }
        self.write(TABLES, document::markdown(blocks))?;
        self.write(PAGE, document::html(blocks)?)?;
        Ok(format!(
            "\nWrote {}, and beside it the graphs, tables and samples.\n",
            shown(&self.file(PAGE))
        ))
    }
}
