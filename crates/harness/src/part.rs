//! One part of a sweep: a workload, with its data and settings.

use std::path::{Path, PathBuf};

use isogrove_scheduler::Pool;
use isogrove_table::Recipe;

use crate::{Data, Error, Failure, Kind, Workload};

/// Where a table comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A file: its name in the results, and its path.
    File(String, PathBuf),
    /// It is generated for the part, and removed afterwards.
    Generated(Recipe),
}

impl Source {
    /// From `100000x50` or `clusters:100000x50`.
    pub fn generated(text: &str) -> Result<Self, Error> {
        let wrong = |fault: &str| Error::Plan(format!("cannot generate {text:?}: {fault}"));
        let (shape, size) = text.trim().split_once(':').unwrap_or(("gaussian", text.trim()));
        let count = |text: &str| text.parse().ok().filter(|&count| count > 0);
        let size = size.split_once('x').and_then(|(rows, width)| count(rows).zip(count(width)));
        let (rows, features) =
            size.ok_or_else(|| wrong("give rows and features, as in 100000x10"))?;
        let shape = shape.parse().map_err(|fault: String| wrong(&fault))?;
        Ok(Self::Generated(Recipe { rows, features, shape, ..Recipe::default() }))
    }
}

/// The settings that a sweep varies. Those that are absent stay as the [`Job`] has them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    /// The detector's name.
    pub detector: Option<String>,
    /// The number of trees.
    pub trees: Option<usize>,
    /// The rows drawn for each tree.
    pub sample: Option<usize>,
}

/// How a sweep's tables are read and ranked.
pub trait Job {
    /// Reads a table into memory.
    fn read(&self, input: &Path, pool: &Pool) -> Result<Data, Failure>;

    /// The whole job, from opening `input` to closing a new `output`.
    fn file_to_file(&self, input: &Path, output: &Path) -> Box<dyn Workload>;
}

/// One entry of a [`Plan`](crate::Plan).
#[derive(Clone, Debug)]
pub struct Part {
    /// What is timed.
    pub kind: Kind,
    /// None if the workload takes no data.
    pub source: Option<Source>,
    /// Its settings.
    pub variant: Variant,
}
