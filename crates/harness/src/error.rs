use std::path::Path;

use isogrove_scheduler::PoolError;
use isogrove_table::printable;

use crate::{Config, Failure};

/// Why a benchmark could not be run, read or compared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The workload itself failed.
    #[error(transparent)]
    Workload(Failure),
    /// A table could not be generated or read, or a file written.
    #[error(transparent)]
    Table(#[from] isogrove_table::Error),
    /// A graph could not be drawn.
    #[cfg(feature = "report")]
    #[error(transparent)]
    Plot(#[from] isogrove_plot::Error),
    /// The system refused something.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// What was being done, and why it failed.
    #[error("{0}")]
    During(String, #[source] Box<Self>),
    /// A setting of the plan, by its name in a plan file, and what is wrong with it.
    #[error("{0} {1}")]
    Setting(&'static str, String),
    /// The plan cannot be carried out as it is written.
    #[error("{0}")]
    Plan(String),
    /// The observer asked to stop. Finished rounds are saved.
    #[error("interrupted")]
    Interrupted,
    /// A sweep was to be resumed from the results that this describes.
    #[error("it is from another machine or build; choose another folder. {0}")]
    OtherBuild(String),
    /// A pool could not be made.
    #[error(transparent)]
    Pool(#[from] PoolError),
    /// A run's scores were not the sequential ones.
    #[error(
        "{config} gave other scores than the first sequential run, from row {row} on; its times would mean nothing"
    )]
    ScoresDiffer {
        /// The run that differed.
        config: Config,
        /// The first row that did.
        row: usize,
    },
    /// A study was resumed on other data.
    #[error("the data gives other scores than when this study was begun; start it afresh")]
    DataChanged,
    /// Not JSON, or not of the right shape.
    #[error("not a benchmark result file")]
    Syntax(#[from] serde_json::Error),
    /// From another release.
    #[error("the results are in version {0} of the format, which this release cannot read")]
    Version(u64),
    /// Well formed, but it contradicts itself.
    #[error("the result file is damaged: {0}")]
    Damaged(&'static str),
    /// Times from unlike machines were to be compared.
    #[error("times from different machines cannot be compared: {0}, and {1}")]
    OtherMachine(String, String),
    /// Two runs were to be compared that share no measurement.
    #[error("the two runs have no workload, data, settings and worker count in common")]
    NothingInCommon,
}

impl Error {
    pub(crate) fn on_path(self, doing: &str, path: &Path) -> Self {
        Self::During(format!("{doing} {}", printable(&path.to_string_lossy())), self.into())
    }
}
